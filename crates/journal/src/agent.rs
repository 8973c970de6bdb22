//! The hook for prompts. A type that has grown since the first release keeps its old shape here,
//! because programs build it and match on it.

use porthole_agent::hosts::claude;
use porthole_agent::sessions;
pub use porthole_agent::sessions::Process;
pub use porthole_agent::sweep::Sweeper;
use porthole_core::mask::Secrets;
use porthole_core::signal;
use serde::{Deserialize, Serialize};

use crate::{Journal, Result};

/// How a shell command ended, as its host tells it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Exit {
    /// With this exit code.
    Code(i32),
    /// It failed, and the host gives this reason and no code.
    Failed(String),
    /// It was stopped, for this reason.
    Stopped(String),
}

impl From<signal::Exit> for Exit {
    fn from(exit: signal::Exit) -> Self {
        match exit {
            signal::Exit::Code(code) | signal::Exit::Answer(code) => Self::Code(code),
            signal::Exit::Failed(reason) => Self::Failed(reason),
            signal::Exit::Stopped(reason) => Self::Stopped(reason),
            signal::Exit::Untold => Self::Stopped("its agent did not say how it ended".into()),
        }
    }
}

/// Where an agent runs.
pub struct Surroundings {
    /// The machine's name.
    pub host: String,
    /// The agent's own process, if it says which that is.
    pub process: Option<Process>,
    /// What to keep out of events.
    pub secrets: Secrets,
}

/// Writes the events that one hook call gives, with `input` as Claude Code sent it.
pub fn narrate(journal: &Journal, input: &[u8], surroundings: &Surroundings) -> Result<()> {
    let surroundings = sessions::Surroundings {
        host: surroundings.host.clone(),
        process: surroundings.process.clone(),
        pane: None,
        secrets: surroundings.secrets.clone(),
    };
    claude::narrate(journal, input, &surroundings)
}

/// Parts a background command's output from the line that the host adds once it has ended.
pub fn split_trailer(output: &[u8]) -> Option<(&[u8], Exit)> {
    claude::split_trailer(output).map(|(body, exit)| (body, exit.into()))
}

/// A step whose command has started.
pub struct ShellCall {
    call: sessions::ShellCall,
    /// The step's id.
    pub id: String,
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
    /// Takes the step of this session that `script` runs, if there is one that nobody has taken.
    pub fn claim(journal: &Journal, session: &str, script: &str) -> Result<Option<Self>> {
        Ok(sessions::ShellCall::claim(journal, session, script)?.map(|call| Self {
            id: call.id.clone(),
            command: call.command.clone(),
            background: call.background,
            job: call.job.clone(),
            exit: call.exit.clone().map(Exit::from),
            orphaned: call.orphaned,
            call,
        }))
    }

    /// Looks at what the hooks have left since.
    pub fn refresh(&mut self) {
        self.call.refresh();
        let sessions::ShellCall { background, job, exit, orphaned, .. } = &self.call;
        (self.background, self.orphaned) = (*background, *orphaned);
        (self.job, self.exit) = (job.clone(), exit.clone().map(Exit::from));
    }
}
