//! A shell command of the agent's, as its follower sees it.

use porthole_core::conversation::KnownStep;
use porthole_core::signal::Exit;
use porthole_eventlog::Journal;

use super::store;

/// A step whose command has started.
pub struct ShellCall {
    journal: Journal,
    session: String,
    /// The step's id.
    pub id: String,
    /// The key that its turn expects its output to have.
    pub activity: Option<String>,
    /// The command as the agent wrote it.
    pub command: String,
    /// Whether the agent leaves it running and goes on.
    pub background: bool,
    /// The agent's id for it, once it is in the background.
    pub job: Option<String>,
    /// How it ended, once the agent has said.
    pub exit: Option<Exit>,
    /// Whether its session has ended.
    pub orphaned: bool,
}

impl ShellCall {
    /// The folder of its session.
    pub(crate) fn folder(&self) -> Option<std::path::PathBuf> {
        let file = super::store::read(&super::store::path(&self.journal, &self.session))?;
        Some(file.folder).filter(|folder| !folder.is_empty()).map(Into::into)
    }

    pub(crate) fn new(journal: &Journal, session: &str, step: &KnownStep, command: String) -> Self {
        Self {
            journal: journal.clone(),
            session: session.to_owned(),
            id: step.id.clone(),
            activity: step.activity.clone(),
            command,
            background: step.background,
            job: step.job.clone(),
            exit: step.exit.clone(),
            orphaned: false,
        }
    }

    /// The id of its session.
    pub fn session(&self) -> &str {
        &self.session
    }

    /// Looks at what the hooks have left since.
    pub fn refresh(&mut self) {
        let Some(file) = store::read(&store::path(&self.journal, &self.session)) else { return };
        self.orphaned = file.conversation.ended;
        if let Some(step) = file.conversation.step(&self.id).cloned() {
            (self.background, self.job, self.exit) = (step.background, step.job, step.exit);
        }
    }
}
