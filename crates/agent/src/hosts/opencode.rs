//! OpenCode: one plugin, which hands its events to one process of ours, a line each.

mod events;
mod install;
mod snapshots;
mod tools;

use std::io::BufRead;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use porthole_eventlog::{Result, now};
use porthole_job::Kin;
use porthole_workspace::Workspace;
use serde::Deserialize;
use serde_json::Value;

use self::events::Sessions;
use super::commands::Command;
use super::desk::Desk;
use super::{Adapter, Wanted, passed_over};
use crate::sessions::Surroundings;

/// How OpenCode is watched.
pub static ADAPTER: Adapter = Adapter {
    id: "opencode",
    name: "OpenCode",
    tested: "1.19.5",
    installer: install::INSTALLER,
    catch_up: |_| {},
    runner: Kin::parent,
    runs: Command::is_among_arguments,
};

/// Lines that wait here. Past that they wait in the plugin, which has a limit of its own.
const QUEUED_LINES: usize = 1_024;
/// How long a busy lock or a full disk is borne for one event.
const PATIENCE_SECONDS: f64 = 600.0;
const RETRY: Duration = Duration::from_millis(100);

/// What the plugin writes.
#[derive(Deserialize)]
struct Line {
    /// In milliseconds since the epoch.
    at: Option<f64>,
    directory: Option<String>,
    event: Value,
}

/// Where and when an event is taken.
struct Occasion<'a> {
    workspace: &'a Workspace,
    surroundings: &'a Surroundings,
    wanted: Wanted,
    folder: Option<&'a str>,
    at: f64,
}

impl Occasion<'_> {
    /// Nothing waits for this process, so it can outwait a busy lock.
    fn at_desk<T>(&self, session: &str, mut work: impl FnMut(&mut Desk) -> T) -> Option<T> {
        let began = now();
        loop {
            let outcome: Result<T> =
                ADAPTER.at_desk(self.workspace, session, self.surroundings, |desk| {
                    desk.begin(self.folder, self.wanted, self.at);
                    work(desk)
                });
            match outcome {
                Err(error) if error.may_pass() && now() - began < PATIENCE_SECONDS => {
                    thread::sleep(RETRY)
                }
                outcome => return outcome.ok(),
            }
        }
    }
}

/// Takes the plugin's lines until they end, and then ends their sessions.
pub fn listen(workspace: &Workspace, input: impl BufRead + Send + 'static, wanted: Wanted) {
    // Read apart from the work, so that an OpenCode which exits has nothing left unwritten.
    let (sender, lines) = mpsc::sync_channel(QUEUED_LINES);
    thread::spawn(move || {
        input.split(b'\n').map_while(std::io::Result::ok).try_for_each(|line| sender.send(line))
    });
    // This process stands for the agent: it ends when it has taken all that the agent has said.
    let surroundings = &Surroundings::of_this_process(Some(std::process::id().cast_signed()));
    let mut sessions = Sessions::default();
    for line in lines.iter().filter(|line| !line.trim_ascii().is_empty()) {
        let unknown = match serde_json::from_str(&String::from_utf8_lossy(&line)) {
            Ok(Line { at, directory, event }) => {
                let at = at.map_or_else(now, |ms| ms / 1000.0);
                sessions.take(
                    &event,
                    &Occasion { workspace, surroundings, wanted, folder: directory.as_deref(), at },
                )
            }
            Err(_) => Some("input that is no event".to_owned()),
        };
        unknown.into_iter().for_each(|name| passed_over::count(workspace, &ADAPTER, [name]));
    }
    sessions.end(&Occasion { workspace, surroundings, wanted, folder: None, at: now() }, false);
}
