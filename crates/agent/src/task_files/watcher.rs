//! Noticing task files as they land.

use std::collections::HashMap;

use porthole_eventlog::files::names_in;
use porthole_eventlog::{Reader, Result, Stamp, now};

use super::file::{Folders, TaskFile};

/// Writes the `queued` notice for each waiting task that has no event yet.
#[derive(Debug, Default)]
pub struct TaskWatcher {
    files: HashMap<String, Progress>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Progress {
    /// It looked like this last time, and may still be being written.
    Seen(Option<Stamp>),
    /// It lacked a header, and will be read again if it changes.
    Incomplete(Option<Stamp>),
    Handled,
}

impl TaskWatcher {
    /// Looks at the `tasks` folder. A file is read once it is the same at two looks in an event.
    pub fn look(&mut self, reader: &Reader) -> Result<()> {
        let folders = Folders(reader.journal().root());
        let folder = folders.tasks_folder();
        let names =
            names_in(&folder).filter(|name| name.ends_with(".txt") && !name.starts_with('.'));
        let mut files = HashMap::new();
        let mut waiting = Vec::new();
        for name in names {
            let before = self.files.get(&name).copied();
            if before == Some(Progress::Handled) {
                files.insert(name, Progress::Handled);
                continue;
            }
            let path = folder.join(&name);
            let stamp = Stamp::of(&path);
            let progress = if before == Some(Progress::Incomplete(stamp)) {
                Progress::Incomplete(stamp)
            } else if before != Some(Progress::Seen(stamp)) {
                Progress::Seen(stamp)
            } else if let Some(event) = TaskFile::read(&path).ok().and_then(|f| f.queued_row(now()))
            {
                waiting.push((stamp.map(Stamp::modified), name.clone(), event));
                Progress::Handled
            } else {
                Progress::Incomplete(stamp)
            };
            files.insert(name, progress);
        }
        waiting.sort_by(|a, b| (a.0, &a.1).cmp(&(b.0, &b.1)));
        let unanswered = waiting
            .into_iter()
            .filter(|(_, name, _)| !folders.is_answered(name.strip_suffix(".txt").unwrap_or(name)));
        // After a failure the files stay as they were, so the next look tries again.
        reader.open_tasks(unanswered.map(|(.., event)| event.into()).collect())?;
        self.files = files;
        Ok(())
    }
}
