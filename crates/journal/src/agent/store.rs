//! The sessions' records on disk: `state/agents/<hash of the id>.json`, each its own lock.

use std::io::Read;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use porthole_core::mask::Secrets;

use super::record::Record;
use super::session::Session;
use crate::error::During;
use crate::reader::hash_of;
use crate::{Error, Journal, Patience, Result, files, lock, now};

/// How many rows wait for a journal whose lock is stuck. The oldest go first.
const UNWRITTEN_ROWS: usize = 200;

pub fn folder(journal: &Journal) -> PathBuf {
    journal.state().join("agents")
}

pub fn path(journal: &Journal, session: &str) -> PathBuf {
    folder(journal).join(format!("{:016x}.json", hash_of(session)))
}

/// Takes no lock: a read that meets a write gives `None`, and the next one will not.
pub fn read(path: &Path) -> Option<Record> {
    files::read_json(path)
}

/// Changes a session's record, and writes the rows that come of it.
pub fn update<T>(
    journal: &Journal,
    id: &str,
    secrets: &Secrets,
    change: impl FnOnce(&mut Session) -> T,
) -> Result<T> {
    let (folder, path) = (folder(journal), path(journal, id));
    files::create_folder(&folder)?;
    let file = files::private().open(&path);
    let mut file =
        lock::hold(journal, file.during("write", &path)?, path.clone(), Patience::BRIEF)?;
    let mut before = Vec::new();
    file.read_to_end(&mut before).during("read", &path)?;
    let record =
        Record { id: id.to_owned(), ..serde_json::from_slice(&before).unwrap_or_default() };

    let mut session = Session::new(record, secrets, now());
    let outcome = change(&mut session);
    let mut record = session.record;
    let rows = std::mem::take(&mut record.unwritten);
    // In place, since the file is the lock; and in one write, which a kill cannot tear.
    let save = |record: &Record| {
        let mut bytes = files::json_line(record).into_bytes();
        bytes.resize(bytes.len().max(before.len()), b' ');
        file.write_all_at(&bytes, 0).during("write", &path)
    };
    // First, so that followers learn of an exit whatever becomes of the journal.
    save(&record)?;
    if !rows.is_empty() {
        let journal = journal.clone().forwarding_to(record.destination.clone());
        // Rows that are already late are no reason to hold the agent again.
        let is_late = rows[0].ts < session.now;
        let patience = if is_late { Patience::NONE } else { Patience::BRIEF };
        match journal.append(rows.clone(), patience) {
            Err(Error::Busy(_)) => {
                record.unwritten = rows[rows.len().saturating_sub(UNWRITTEN_ROWS)..].to_vec();
                save(&record)?;
            }
            other => drop(other?),
        }
    }
    Ok(outcome)
}
