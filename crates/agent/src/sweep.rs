//! What no hook reports: an agent that was killed, and whatever only its transcript tells.

use std::collections::HashMap;
use std::fs;
use std::time::SystemTime;

use porthole_core::Caps;
use porthole_eventlog::{Journal, Stamp, files, now};
use porthole_workspace::Workspace;

use crate::hosts::claude;
use crate::sessions::{self, Process, SessionFile};
use crate::turns::{Shelf, reporter};

/// A session's file is deleted once the session has been quiet for this long.
const FILE_SECONDS: i64 = 30 * 24 * 3600;

/// Looks after the sessions of one workspace. It reads a file again only when that has changed.
#[derive(Default)]
pub struct Sweeper {
    known: HashMap<String, (Option<Stamp>, SessionFile)>,
    /// How each shelf stood when a reporter was last asked for.
    reported: HashMap<String, SystemTime>,
}

impl Sweeper {
    /// Ends what has ended in silence, and says whether any session may still need that.
    pub fn sweep(&mut self, journal: &Journal, has_gone: impl Fn(&Process) -> bool) -> bool {
        let (folder, mut known) = (journal.agents_folder(), HashMap::new());
        let unheard = |file: &SessionFile| {
            let is_gone = !file.conversation.ended && file.process.as_ref().is_some_and(&has_gone);
            match file.notes {
                // Its tender sees to the rest, for as long as there is anything.
                Some(ref notes) => {
                    Vec::from_iter(is_gone.then(|| notes.farewell(&file.conversation)))
                }
                None => claude::unheard(file, is_gone),
            }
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

    /// Has shipped what a sweep has added to turns, and what a reporter has left, as at a reboot.
    /// Shelves that nobody has touched for as long as history lasts are deleted.
    pub fn see_to_turns(&mut self, workspace: &Workspace) {
        let (journal, before) = (workspace.journal(), std::mem::take(&mut self.reported));
        let all = Shelf::all_in(&journal);
        for folder in files::names_in(&all).map(|name| all.join(name)) {
            let changed = fs::metadata(&folder).and_then(|it| it.modified());
            if changed.is_ok_and(|at| at.elapsed().is_ok_and(|age| age > Caps::USUAL.age)) {
                let _ = fs::remove_dir_all(folder);
            }
        }
        let is_ours = |file: &&SessionFile| {
            file.conversation.seat.is_some() && file.destination.as_deref() == journal.destination()
        };
        for session in self
            .known
            .values()
            .map(|(_, file)| file)
            .filter(is_ours)
            .map(|file| &file.conversation.id)
        {
            let Some(changed) = Shelf::of(&journal, session).changed_at() else { continue };
            // Whoever has only just written starts one itself, which can read the transcript too.
            if changed.elapsed().is_ok_and(|age| age.as_secs() == 0) {
                continue;
            }
            if before.get(session) != Some(&changed) {
                reporter::wake(workspace, session, None);
            }
            self.reported.insert(session.clone(), changed);
        }
    }
}
