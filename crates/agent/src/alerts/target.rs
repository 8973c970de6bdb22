//! Where alerts go, and how they get there.

use std::io::{Seek, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::str::FromStr;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use porthole_core::alerts::{Message, Request, Service};
use porthole_core::stable_hash;
use rustix::process::{Pid, Signal, kill_process_group};

use crate::poster::{Failure, Poster};

const COMMAND_PATIENCE: Duration = Duration::from_secs(10);
/// How a shell exits when it finds no such command.
const NOT_FOUND: i32 = 127;

/// A URL to post to, or a command to run.
#[derive(Clone)]
pub struct Target {
    way: Way,
    service: Service,
    /// Names it in the ledger, and gives no secret away.
    pub(super) fingerprint: String,
}

#[derive(Clone)]
enum Way {
    Url(Box<Poster>),
    /// Run by `sh`. What an alert says goes to its stdin, and is never part of it.
    Command(String),
}

impl FromStr for Target {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (text, fingerprint) = (text.trim(), format!("{:016x}", stable_hash(text.trim())));
        let is_scheme =
            |scheme: &&str| scheme.bytes().all(|it| it.is_ascii_alphabetic() || it == b'+');
        let Some(scheme) = text.split_once("://").map(|(scheme, _)| scheme).filter(is_scheme)
        else {
            let way = (!text.is_empty()).then(|| Way::Command(text.to_owned()));
            return Ok(Self {
                way: way.ok_or("give a URL or a command")?,
                service: Service::Json,
                fingerprint,
            });
        };
        let named = scheme.split_once('+').map(|(name, _)| name);
        let poster = Poster::new(&text[named.map_or(0, |name| name.len() + 1)..], None)?;
        let url = poster.url();
        let name = named
            .unwrap_or_else(|| Service::name_at(url.host_str().unwrap_or_default(), url.path()));
        let chat = url
            .query_pairs()
            .find(|(name, _)| name == "chat_id")
            .map(|(_, chat)| chat.into_owned());
        Ok(Self {
            service: Service::named(name, chat)?,
            way: Way::Url(Box::new(poster)),
            fingerprint,
        })
    }
}

impl Target {
    /// What a log may call it.
    pub(super) fn name(&self) -> &str {
        match &self.way {
            Way::Url(poster) => poster.url().host_str().unwrap_or_default(),
            Way::Command(_) => "a command",
        }
    }

    /// It blocks until the target has taken the message, or has not. A command outlives a server
    /// that is killed, so its success also makes the file `receipt`.
    pub(super) fn send(&self, message: &Message, receipt: &Path) -> Result<(), Failure> {
        let Request { headers, body } = self.service.request(message);
        match &self.way {
            Way::Url(poster) => {
                let headers =
                    Vec::from_iter(headers.into_iter().map(|(name, text)| (name, in_ascii(text))));
                poster.post_with(&headers, &body).map(drop)
            }
            Way::Command(command) => run(command, &body, receipt).map_err(Failure::of),
        }
    }
}

/// A header's value, as RFC 2047 writes text of any script. ntfy reads that.
fn in_ascii(text: String) -> String {
    match text.is_ascii() && !text.contains("=?") {
        true => text,
        false => format!("=?UTF-8?B?{}?=", BASE64_STANDARD.encode(text)),
    }
}

fn run(command: &str, alert: &str, receipt: &Path) -> Result<()> {
    // A file, so that a command which does not read it blocks nobody.
    let mut input = tempfile::tempfile()?;
    input.write_all(alert.as_bytes())?;
    input.rewind()?;
    let mut shell = Command::new("/bin/sh");
    shell
        .args(["-c", r#"/bin/sh -c "$1" || exit; true 2>/dev/null >"$2"; exit 0"#, "sh", command])
        .arg(receipt);
    let mut child = shell.stdin(input).stdout(Stdio::null()).process_group(0).spawn()?;
    let began = Instant::now();
    while began.elapsed() < COMMAND_PATIENCE {
        match child.try_wait()? {
            Some(status) if status.success() => return Ok(()),
            Some(status) if status.code() == Some(NOT_FOUND) => {
                bail!("the shell found no such command; a URL must begin with https:// or http://")
            }
            Some(status) => bail!("the command ended with {status}"),
            None => thread::sleep(Duration::from_millis(20)),
        }
    }
    kill_process_group(Pid::from_child(&child), Signal::KILL)?;
    child.wait()?;
    bail!("the command took more than {} s", COMMAND_PATIENCE.as_secs())
}
