//! What no hook reports: a host that was killed, and a turn that was cut short with Esc.

use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::time::SystemTime;

use porthole_core::SessionState;
use porthole_core::mask::Secrets;
use serde_json::Value;

use super::record::{Process, Record};
use super::store;
use crate::files::{self, Stamp};
use crate::hook::tail_of;
use crate::task_file::names_in;
use crate::{Journal, now};

/// A record is deleted once its session has been quiet for this long.
const RECORD_SECONDS: i64 = 30 * 24 * 3600;
const TRANSCRIPT_BYTES: u64 = 16 * 1024;

/// Looks after the sessions of one workspace. It reads a record again only when that has changed.
#[derive(Default)]
pub struct Sweeper {
    known: HashMap<String, (Option<Stamp>, Record)>,
}

impl Sweeper {
    /// Ends what has ended in silence, and says whether any session may still need that.
    pub fn sweep(&mut self, journal: &Journal, has_gone: impl Fn(&Process) -> bool) -> bool {
        let (folder, mut known) = (store::folder(journal), HashMap::new());
        for name in names_in(&folder) {
            let path = folder.join(&name);
            let stamp = Stamp::of(&path);
            if stamp.is_some_and(|it| it.modified().0 + RECORD_SECONDS < now() as i64) {
                let _ = fs::remove_file(&path);
                continue;
            }
            let unchanged = self.known.remove(&name).filter(|(old, _)| *old == stamp);
            let Some(record) = unchanged.map(|(_, it)| it).or_else(|| store::read(&path)) else {
                continue;
            };
            let is_gone = |it: &Record| !it.ended && it.process.as_ref().is_some_and(&has_gone);
            if is_gone(&record) || was_interrupted(&record) || !record.unwritten.is_empty() {
                // A failure leaves the record as it is, for the next sweep.
                let _ = store::update(journal, &record.id, &Secrets::default(), |session| {
                    if !is_gone(&session.record) {
                        return was_interrupted(&session.record).then(|| session.interrupt());
                    }
                    if session.record.turn.is_some() {
                        let line = "Claude Code exited in the middle of its work";
                        session.abandon_calls(true);
                        session.close_turn(line, SessionState::Failed, line);
                        session.record.ended = true;
                    } else {
                        session.end("Session ended");
                    }
                    None
                });
                known.insert(name, (None, record));
            } else {
                known.insert(name, (stamp, record));
            }
        }
        self.known = known;
        self.known.values().any(|(_, record)| !record.ended && record.process.is_some())
    }
}

/// Whether the transcript's last message is the host's note of an interruption of the open turn.
fn was_interrupted(record: &Record) -> bool {
    let noted_at = || {
        let (tail, _) = tail_of(Path::new(record.transcript.as_ref()?), TRANSCRIPT_BYTES)?;
        let mut entries =
            files::lines(&tail).into_iter().rev().flat_map(serde_json::from_slice::<Value>);
        let last = entries.find(|entry| entry["type"] == "user" || entry["type"] == "assistant")?;
        let text =
            last["message"]["content"][0]["text"].as_str().filter(|_| last["type"] == "user")?;
        let time = humantime::parse_rfc3339(last["timestamp"].as_str()?).ok()?;
        let seconds = time.duration_since(SystemTime::UNIX_EPOCH).ok()?.as_secs_f64();
        text.starts_with("[Request interrupted by user").then_some(seconds)
    };
    record.turn.as_ref().is_some_and(|turn| noted_at().is_some_and(|time| time > turn.started))
}
