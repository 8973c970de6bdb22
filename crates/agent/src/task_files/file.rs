//! Task files, in which other programs leave the messages for an agent, and their results.

use std::path::{Path, PathBuf};

use porthole_core::events::{BareEvent, Kind, Task, first_chars};
use porthole_core::mask::Secrets;
use porthole_eventlog::files::{self, names_in};
use porthole_eventlog::{During, Result, has_shape, is_bookkeeping};

/// How much of a task file is searched for headers.
const TASK_FILE_BYTES: u64 = 16 * 1024 * 1024;
/// The headers of a task file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TaskFile {
    /// The task as events carry it. Its id is the `id` header, else the file's stem.
    pub task: Task,
    /// The room that the message came from.
    pub room: Option<String>,
    /// The sender's display name.
    pub sender: Option<String>,
}

impl TaskFile {
    /// Reads the file at `path`.
    pub fn read(path: &Path) -> Result<Self> {
        Self::read_masking(path, &Secrets::default())
    }

    /// The same, with the values of these secrets masked in the task's text too.
    pub fn read_masking(path: &Path, secrets: &Secrets) -> Result<Self> {
        let text = files::read_text(path, TASK_FILE_BYTES).during("read", path)?;
        // The first line with a key decides, even an empty one: the message's body comes later.
        let header = |key: &str| {
            let mut lines = text.split(['\r', '\n']);
            let value = lines.find_map(|line| line.strip_prefix(key)?.strip_prefix(':'))?;
            Some(value.trim().to_owned()).filter(|value| !value.is_empty())
        };
        let task = Task {
            id: header("id").unwrap_or_else(|| stem(path)),
            from: header("user_id"),
            text: header("task")
                .map(|text| first_chars(&secrets.mask(&text), Task::TEXT_CHARS).to_owned()),
            event: header("source_message_id"),
            into: None,
        };
        Ok(Self { task, room: header("channel_id"), sender: header("sender_name") })
    }

    /// The `queued` notice, if the file is a user's message that a card could sit under.
    pub fn queued_row(self, ts: f64) -> Option<BareEvent> {
        let Self { task, room, .. } = self;
        let complete = room.is_some() && task.text.is_some() && task.event.is_some();
        (complete && !is_bookkeeping(&task.id)).then(|| BareEvent {
            room,
            task: Some(task),
            ..BareEvent::new(ts, Kind::Notice, "queued")
        })
    }
}

pub fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

/// Where the workspace in this folder has its tasks and their results.
pub(super) struct Folders<'a>(pub &'a Path);

impl Folders<'_> {
    pub fn tasks_folder(&self) -> PathBuf {
        self.0.join("tasks")
    }

    /// The file of task `id`, waiting or archived.
    pub fn task_file(&self, id: &str, secrets: &Secrets) -> Option<TaskFile> {
        let (tasks, name) = (self.tasks_folder(), format!("{id}.txt"));
        let read = |path: PathBuf| TaskFile::read_masking(&path, secrets).ok();
        read(tasks.join(&name)).or_else(|| read(tasks.join("archive").join(&name)))
    }

    pub fn result_path(&self, id: &str) -> PathBuf {
        self.0.join("results").join(format!("{id}.txt"))
    }

    /// Whether the task has a result, in any of the places that results are moved to.
    pub fn is_answered(&self, id: &str) -> bool {
        let results = self.0.join("results");
        let archive = results.join("archive");
        let is_result = |name: &str| {
            let suffix = name.strip_prefix(id).and_then(|rest| rest.strip_suffix(".txt"));
            let is_number =
                |text: &str| !text.is_empty() && text.bytes().all(|c| c.is_ascii_digit());
            suffix.is_some_and(|s| s.is_empty() || s.strip_prefix('-').is_some_and(is_number))
        };
        let holds_result = |folder: &Path| names_in(folder).any(|name| is_result(&name));
        self.result_path(id).exists()
            || names_in(&archive).any(|name| {
                is_result(&name) || has_shape(&name, "0000-00") && holds_result(&archive.join(name))
            })
            || names_in(&results).any(|name| {
                has_shape(&name, "archive-0000-00-00") && holds_result(&results.join(name))
            })
    }
}
