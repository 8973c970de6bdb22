//! Where a workspace keeps what.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::Deserialize;

use crate::error::{During, Result};
use crate::files::{self, Stamp, if_present};

const PREFIX: &str = "agent-activity.";
pub(crate) const LOG: &str = "jsonl";
pub(crate) const SUMMARIES: &str = "summaries.jsonl";
/// Holds the `seq` of the last event whose totals and summary are written.
pub(crate) const COUNTER: &str = "seq";
/// Counts the times that events have been erased, after each of which readers start again.
pub(crate) const ERASURES: &str = "erasures";
/// The first second of the year 10000, which no archive's name can hold.
const END_OF_DAYS: f64 = 253_402_300_800.0;

/// The journal of one workspace. Making one touches no file.
#[derive(Clone, Debug)]
pub struct Journal {
    root: PathBuf,
    /// The server that its events are also sent to.
    pub(crate) destination: Option<String>,
}

impl Journal {
    /// The journal of the workspace at `root`.
    pub fn new(root: impl Into<PathBuf>) -> Self {
        Self { root: root.into(), destination: None }
    }

    /// The same journal, leaving a copy of each event that it writes in the [`Outbox`](crate::Outbox)
    /// for the server at `url`.
    pub fn forwarding_to(self, url: Option<String>) -> Self {
        Self { destination: url, ..self }
    }

    /// Changes whenever an event is written, by any writer, and whenever some are erased.
    pub fn stamp(&self) -> Option<Stamp> {
        // Two rotations within one tick of the file system's clock can restore inode and length.
        let changes = self.count(COUNTER).wrapping_add(self.count(ERASURES));
        Some(Stamp::of(&self.file(LOG))?.with_seq(changes))
    }

    /// The number in the file with this ending.
    pub(crate) fn count(&self, ending: &str) -> u64 {
        files::read_text(&self.file(ending), 64)
            .ok()
            .and_then(|it| it.trim().parse().ok())
            .unwrap_or(0)
    }

    /// The room of the owner's latest message, which an event from the command line falls back on.
    pub fn owners_room(&self) -> Option<String> {
        #[derive(Deserialize)]
        struct Latest {
            channel: String,
            channel_id: String,
        }
        let latest: Latest = files::read_json(&self.state().join("last-owner-activity.json"))?;
        Some(latest.channel_id).filter(|room| latest.channel == "ag2space" && !room.is_empty())
    }

    /// The server that its events are also sent to.
    pub fn destination(&self) -> Option<&str> {
        self.destination.as_deref()
    }

    /// Where agents' sessions are kept between their hook calls.
    pub fn agents_folder(&self) -> PathBuf {
        self.state().join("agents")
    }

    /// The workspace's folder.
    pub fn root(&self) -> &Path {
        &self.root
    }

    pub(crate) fn state(&self) -> PathBuf {
        self.root.join("state")
    }

    /// The file `state/agent-activity.<ending>`.
    pub(crate) fn file(&self, ending: &str) -> PathBuf {
        self.state().join(format!("{PREFIX}{ending}"))
    }

    /// The archive of `day`, as [`day_of`] names it.
    pub(crate) fn archive(&self, day: &str) -> PathBuf {
        let dot = if day.is_empty() { "" } else { "." };
        self.file(&format!("archive.{day}{dot}jsonl"))
    }

    /// The days that have an archive, oldest first.
    pub(crate) fn archive_days(&self) -> Result<Vec<String>> {
        let state = self.state();
        let entries = if_present(fs::read_dir(&state)).during("list", &state)?;
        let names = entries.into_iter().flatten().flatten().map(|entry| entry.file_name());
        let mut days: Vec<_> =
            names.filter_map(|name| archive_day(name.to_str()?).map(str::to_owned)).collect();
        days.sort();
        Ok(days)
    }

    /// The path of the log, the summaries or an archive, by its file name; of nothing else.
    pub(crate) fn public_file(&self, name: &str) -> Option<PathBuf> {
        let known = matches!(name.strip_prefix(PREFIX)?, LOG | SUMMARIES);
        (known || archive_day(name).is_some()).then(|| self.state().join(name))
    }
}

/// The time for an event's `ts`. Whole microseconds survive a round trip through any JSON parser.
pub fn now() -> f64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0.0, |since| since.as_micros() as f64 / 1e6)
}

/// The UTC day of `ts` as `YYYY-MM-DD`, which sorts as days do. Empty if it has none.
pub(crate) fn day_of(ts: f64) -> String {
    if !(0.0..END_OF_DAYS).contains(&ts) {
        return String::new();
    }
    let time = SystemTime::UNIX_EPOCH + Duration::from_secs(ts as u64);
    let mut day = humantime::format_rfc3339_seconds(time).to_string();
    day.truncate("YYYY-MM-DD".len());
    day
}

/// Whether `text` has the shape of `pattern`, in which `0` stands for any digit.
pub fn has_shape(text: &str, pattern: &str) -> bool {
    let fits = |(c, p): (u8, u8)| if p == b'0' { c.is_ascii_digit() } else { c == p };
    text.len() == pattern.len() && text.bytes().zip(pattern.bytes()).all(fits)
}

fn archive_day(name: &str) -> Option<&str> {
    match name.strip_prefix(PREFIX)?.strip_prefix("archive")?.strip_suffix(".jsonl")? {
        "" => Some(""),
        dated => dated.strip_prefix('.').filter(|day| has_shape(day, "0000-00-00")),
    }
}

/// Every UTC day from one time to another, as a summary lists them: at most the last ten years.
pub(crate) fn days_between(start: f64, end: f64) -> Vec<String> {
    const DAY_SECONDS: f64 = 86_400.0;
    const MAX_DAYS: i64 = 3_660;
    let [first, last] = [start, end].map(|ts| (ts / DAY_SECONDS) as i64);
    let days = first.max(last.saturating_sub(MAX_DAYS - 1))..=last;
    days.map(|day| day_of(day as f64 * DAY_SECONDS)).collect()
}
