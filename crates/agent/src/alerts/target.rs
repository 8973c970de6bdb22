//! Where alerts go, and how they get there.

use std::io::{Seek, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::str::FromStr;
use std::sync::mpsc::{self, SyncSender};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use rustix::process::{Pid, Signal, kill_process_group};

use crate::poster::Poster;

/// How often a target with nothing new to send looks at its retries.
const LOOK: Duration = Duration::from_millis(250);
/// The pauses before each further attempt.
const RETRIES: [Duration; 3] =
    [Duration::from_secs(1), Duration::from_secs(4), Duration::from_secs(15)];
const COMMAND_PATIENCE: Duration = Duration::from_secs(10);
/// Alerts that may wait for one slow target. Later ones are dropped, and logged.
const QUEUE: usize = 256;

/// A URL to post to, or a command to run.
#[derive(Clone)]
pub struct Target(Way);

#[derive(Clone)]
enum Way {
    Url(Poster),
    /// Run by `sh`. What an alert says goes to its stdin, and is never part of it.
    Command(String),
}

impl FromStr for Target {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let scheme = text.trim().split_once("://").map(|(scheme, _)| scheme);
        match scheme {
            Some(scheme) if scheme.bytes().all(|it| it.is_ascii_alphabetic()) => {
                Poster::new(text, None).map(Way::Url).map(Self)
            }
            _ if text.trim().is_empty() => Err("give a URL or a command".into()),
            _ => Ok(Self(Way::Command(text.to_owned()))),
        }
    }
}

impl Target {
    /// One thread for each target, so that a failing one holds up no other. An alert that is
    /// waiting to be tried again holds up no later one either.
    pub(super) fn start(self) -> SyncSender<String> {
        let (queue, alerts) = mpsc::sync_channel::<String>(QUEUE);
        thread::spawn(move || {
            let mut again: Vec<(Instant, usize, String)> = Vec::new();
            loop {
                let due = again.iter().position(|(when, ..)| *when <= Instant::now());
                let (failures, alert) = match due.map(|at| again.remove(at)) {
                    Some((_, failures, alert)) => (failures, alert),
                    None => match alerts.recv_timeout(LOOK) {
                        Ok(alert) => (0, alert),
                        Err(mpsc::RecvTimeoutError::Timeout) => continue,
                        Err(mpsc::RecvTimeoutError::Disconnected) => return,
                    },
                };
                let Err(cause) = self.send(&alert) else { continue };
                match RETRIES.get(failures) {
                    Some(pause) => {
                        tracing::warn!("an alert failed, and will be tried again: {cause}");
                        again.push((Instant::now() + *pause, failures + 1, alert));
                    }
                    None => tracing::warn!("an alert failed, and is given up: {cause}"),
                }
            }
        });
        queue
    }

    fn send(&self, alert: &str) -> Result<()> {
        match &self.0 {
            Way::Url(poster) => poster.post(alert).or_else(|why| bail!("{}: {why}", poster.host())),
            Way::Command(command) => run(command, alert),
        }
    }
}

fn run(command: &str, alert: &str) -> Result<()> {
    // A file, so that a command which does not read it blocks nobody.
    let mut input = tempfile::tempfile()?;
    input.write_all(alert.as_bytes())?;
    input.rewind()?;
    let mut shell = Command::new("/bin/sh");
    let mut child =
        shell.args(["-c", command]).stdin(input).stdout(Stdio::null()).process_group(0).spawn()?;
    let began = Instant::now();
    while began.elapsed() < COMMAND_PATIENCE {
        match child.try_wait()? {
            Some(status) if status.success() => return Ok(()),
            Some(status) => bail!("the command ended with {status}"),
            None => thread::sleep(Duration::from_millis(20)),
        }
    }
    kill_process_group(Pid::from_child(&child), Signal::KILL)?;
    child.wait()?;
    bail!("the command took more than {} s", COMMAND_PATIENCE.as_secs())
}
