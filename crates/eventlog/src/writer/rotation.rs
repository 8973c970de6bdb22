//! Moving the log's oldest lines to the archives.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;

use porthole_core::events::Event;
use serde::Deserialize;

use crate::error::{During, Result};
use crate::files;
use crate::layout::{Journal, LOG, day_of};

/// Lines that stay in the log.
const LIVE_LINES: usize = 400;
/// Fewer stay if they would be larger than this, since every writer copies the log.
const LIVE_BYTES: usize = 512 << 10;

/// Archives all but the newest lines of `log`, of which the last `added` were just written.
pub(super) fn rotate(journal: &Journal, log: &mut Vec<u8>, added: usize) -> Result<()> {
    let lines = files::lines(log);
    let old = overflow(&lines);
    if old.is_empty() {
        return Ok(());
    }
    // A writer that was killed in mid-rotation leaves the log too long, and some of its lines in
    // the archives. Otherwise equal lines are distinct, unless their `seq` says that they are not.
    let interrupted = !overflow(&lines[..lines.len().saturating_sub(added)]).is_empty()
        || old.iter().all(|line| Event::parse(line).is_some_and(|r| r.seq.is_some()));
    let mut by_day = BTreeMap::<String, Vec<u8>>::new();
    for line in old {
        by_day.entry(day_of_line(line)).or_default().extend_from_slice(line);
    }
    for (day, block) in &by_day {
        let path = journal.archive(day);
        if !(interrupted && complete(&path, block).during("write", &path)?) {
            files::append_lines(&path, block)?;
        }
    }
    let archived: usize = old.iter().map(|line| line.len()).sum();
    log.drain(..archived);
    files::replace(&journal.file(LOG), log)
}

/// The oldest lines, for which the log has no room.
fn overflow<'a>(lines: &'a [&'a [u8]]) -> &'a [&'a [u8]] {
    let mut bytes = 0;
    let fits = |line: &&&[u8]| {
        bytes += line.len();
        bytes <= LIVE_BYTES
    };
    let live = lines.iter().rev().take(LIVE_LINES).take_while(fits).count().max(1);
    &lines[..lines.len().saturating_sub(live)]
}

/// Any object with a `ts` can be dated, even if it is no event.
pub(crate) fn day_of_line(line: &[u8]) -> String {
    #[derive(Deserialize)]
    struct Dated {
        ts: f64,
    }
    let text = String::from_utf8_lossy(line);
    let text = text.trim_start_matches('\u{feff}').trim();
    match serde_json::from_str(text) {
        Ok(Dated { ts }) if text.starts_with('{') => day_of(ts),
        _ => String::new(),
    }
}

/// If the archive ends with the start of `block`, even in mid-line, adds the rest of it.
fn complete(path: &Path, block: &[u8]) -> std::io::Result<bool> {
    let mut archive = files::open_to_append(path)?;
    let (tail, whole) = files::read_tail(&archive, block.len() as u64 + 1)?;
    let line_starts = whole.then_some(0).into_iter().chain(files::line_ends(&tail));
    let rest = line_starts
        .filter(|start| *start < tail.len())
        .find_map(|start| block.strip_prefix(&tail[start..]));
    rest.map_or(Ok(false), |rest| archive.write_all(rest).map(|()| true))
}
