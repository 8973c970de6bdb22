//! What no hook reports: an agent that was killed, and whatever only its transcript tells.

use std::collections::HashMap;
use std::fs;

use porthole_eventlog::{Journal, Stamp, files, now};

use crate::hosts::claude;
use crate::sessions::{self, Process, SessionFile};

/// A session's file is deleted once the session has been quiet for this long.
const FILE_SECONDS: i64 = 30 * 24 * 3600;

/// Looks after the sessions of one workspace. It reads a file again only when that has changed.
#[derive(Default)]
pub struct Sweeper {
    known: HashMap<String, (Option<Stamp>, SessionFile)>,
}

impl Sweeper {
    /// Ends what has ended in silence, and says whether any session may still need that.
    pub fn sweep(&mut self, journal: &Journal, has_gone: impl Fn(&Process) -> bool) -> bool {
        let (folder, mut known) = (journal.agents_folder(), HashMap::new());
        let unheard = |file: &SessionFile| {
            let is_gone = !file.conversation.ended && file.process.as_ref().is_some_and(&has_gone);
            claude::unheard(file, is_gone)
        };
        for name in files::names_in(&folder) {
            let path = folder.join(&name);
            let mut stamp = Stamp::of(&path);
            if stamp.is_some_and(|it| it.modified().0 + FILE_SECONDS < now() as i64) {
                let _ = fs::remove_file(&path);
                continue;
            }
            let unchanged = self.known.remove(&name).filter(|(old, _)| *old == stamp);
            let Some(file) = unchanged.map(|(_, it)| it).or_else(|| sessions::read(&path)) else {
                continue;
            };
            if !unheard(&file).is_empty() || !file.unwritten.is_empty() {
                // A failure leaves the file as it is, for the next sweep.
                let _ = sessions::update(journal, &file.conversation.id, |it| {
                    it.take(unheard(&it.file))
                });
                stamp = None;
            }
            known.insert(name, (stamp, file));
        }
        self.known = known;
        self.known.values().any(|(_, file)| !file.conversation.ended && file.process.is_some())
    }
}
