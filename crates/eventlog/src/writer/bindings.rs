//! Which agent session each open task belongs to.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::error::Result;
use crate::files;
use crate::layout::Journal;
use crate::lock::{self, Patience};

const BINDINGS: &str = "sessions.json";
const LOCK: &str = "sessions.lock";

/// Session ids by task id.
pub struct Bindings(BTreeMap<String, Value>);

impl Bindings {
    /// A missing or corrupt file reads as empty.
    pub fn read(journal: &Journal) -> Self {
        Self(files::read_json(&journal.file(BINDINGS)).unwrap_or_default())
    }

    /// Whether any session has this task.
    pub fn has(&self, task: &str) -> bool {
        self.0.contains_key(task)
    }

    /// The tasks that a session has.
    pub fn tasks_of(&self, session: &str) -> Vec<&str> {
        self.0.iter().filter(|(_, owner)| *owner == session).map(|(id, _)| id.as_str()).collect()
    }

    /// Binds the task unless a session has it, and says whether it did.
    pub fn claim(journal: &Journal, task: &str, session: &str) -> Result<bool> {
        Self::update(journal, |all| {
            !all.has(task) && all.0.insert(task.to_owned(), session.into()).is_none()
        })
    }

    /// Drops the bindings of finished tasks. A failure is no reason to fail their done events: the
    /// hook tries again whenever it finds such a binding.
    pub fn release(journal: &Journal, tasks: &[&str]) {
        let current = Self::read(journal);
        if tasks.iter().any(|task| current.has(task)) {
            let _ = Self::update(journal, |all| {
                all.0.retain(|task, _| !tasks.contains(&task.as_str()));
                true
            });
        }
    }

    fn update(journal: &Journal, change: impl FnOnce(&mut Self) -> bool) -> Result<bool> {
        let _lock = lock::acquire(journal, LOCK, Patience::BRIEF)?;
        let mut all = Self::read(journal);
        let changed = change(&mut all);
        if changed {
            files::replace(&journal.file(BINDINGS), files::json_line(&all.0).as_bytes())?;
        }
        Ok(changed)
    }
}
