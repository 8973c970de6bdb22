//! What a hook call knows beside its input.

use std::env;

use porthole_core::mask::Secrets;

use super::process::Process;

/// Where an agent runs.
pub struct Surroundings {
    /// The machine's name.
    pub host: String,
    /// The agent's own process, if it says which that is.
    pub process: Option<Process>,
    /// Its pane in tmux, if it is in one.
    pub pane: Option<String>,
    /// What to keep out of events.
    pub secrets: Secrets,
}

impl Surroundings {
    /// Those of this process, which the agent with this process id has started.
    pub fn of_this_process(agent: Option<i32>) -> Self {
        let host = porthole_job::short_host_name();
        let pane = env::var("TMUX_PANE").ok().filter(|pane| !pane.is_empty());
        Self { host, pane, process: agent.map(Process::with_id), secrets: secrets() }
    }
}

/// The secrets in this process's environment.
pub fn secrets() -> Secrets {
    let text = |it: std::ffi::OsString| it.to_string_lossy().into_owned();
    Secrets::from_environment(env::vars_os().map(|(name, value)| (text(name), text(value))), &[])
}
