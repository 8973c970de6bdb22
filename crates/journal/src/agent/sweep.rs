//! What no hook reports: a host that was killed, and whatever only its transcript tells.

use std::collections::HashMap;
use std::fs;

use porthole_core::SessionState;
use porthole_core::mask::Secrets;

use super::record::{Process, Record};
use super::store;
use super::transcript::News;
use crate::files::Stamp;
use crate::task_file::names_in;
use crate::{Journal, now};

/// A record is deleted once its session has been quiet for this long.
const RECORD_SECONDS: i64 = 30 * 24 * 3600;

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
            if is_gone(&record)
                || !News::of(&record, None).is_empty()
                || !record.unwritten.is_empty()
            {
                // A failure leaves the record as it is, for the next sweep.
                let _ = store::update(journal, &record.id, &Secrets::default(), |session| {
                    News::of(&session.record, None).without_quotes().tell(session);
                    if !is_gone(&session.record) {
                        return;
                    }
                    if session.record.turn.is_some() {
                        let line = "Claude Code exited in the middle of its work";
                        session.abandon_calls(true);
                        session.close_turn(line, SessionState::Failed, line);
                        session.record.ended = true;
                    } else {
                        session.end("Session ended");
                    }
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
