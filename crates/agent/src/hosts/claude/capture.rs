//! Getting a shell command's output, by reading the file that the host gave it as stdout.
//!
//! The host deletes that file when the command ends, so the prefix hands [`tap`] a descriptor of it
//! before the command runs. All else is left to a detached process, which nothing waits for. Where
//! there is no prefix, or it runs in a sandbox, the hook hands over the host's report instead.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::process::Stdio;
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Context, Result, ensure};
use porthole_core::conversation::KnownStep;
use porthole_core::signal::{Act, Class};
use porthole_core::{Host, stable_hash};
use porthole_eventlog::Journal;
use porthole_job::detach;
use porthole_producer::SystemHost;
use porthole_workspace::Workspace;

use super::hook::update;
use super::payload::Payload;
use super::report::Report;
use super::script::{SCRIPT_VARIABLE, command_of, split_trailer};
use crate::follower::{Follower, Source};
use crate::forwarder;
use crate::sessions::{self, ShellCall, is_here};
use crate::turns::reporter;

/// How long a follower that the prefix has started gets to take a call that was over at once.
const PREFIX_WAIT: Duration = Duration::from_millis(500);
/// How long the host gets to name a background job.
const JOB_ID_WAIT: Duration = Duration::from_millis(500);

/// Has the file that is this process's stdin followed, for as long as process `pid` runs.
pub fn tap(pid: i32, workspace: &Workspace) -> Result<()> {
    // Only ever opened and read: the host kills a command whose file is linked or moved.
    let (file, name) = porthole_job::reopen(io::stdin().as_fd())?;
    ensure!(file.metadata()?.is_file(), "the command's output does not go to a file");
    let job = format!("--job={}", name.file_stem().unwrap_or_default().display());
    detach(workspace.root(), &["hook", "--follow", &pid.to_string(), &job], file.into())?;
    Ok(())
}

/// The detached process of [`tap`]. `job` is what the host would call the command in the background.
pub fn follow(pid: i32, job: Option<String>, workspace: &Workspace) -> Result<()> {
    let session = env::var("CLAUDE_CODE_SESSION_ID")?;
    let script = env::var_os(SCRIPT_VARIABLE).context("no script")?;
    let source = Source::File(rustix::io::dup(io::stdin())?.into());
    let journal = workspace.journal();
    let claimed = ShellCall::claim(&journal, &session, &script.to_string_lossy())?;
    forwarder::wake(&journal, workspace);
    let mut call = claimed.context("the hook has noted no such call")?;
    reporter::wake(workspace, &session, Some(super::ID));
    let began = Instant::now();
    while call.background
        && call.job.is_none()
        && call.exit.is_none()
        && began.elapsed() < JOB_ID_WAIT
    {
        thread::sleep(Duration::from_millis(10));
        call.refresh();
    }
    call.job = call.job.or(job);
    Follower { call, pid: Some(pid), started_at: None, split_trailer }.show(source, workspace)
}

/// Has the output shown that the host has reported to the hook, in `input`.
pub fn hand_over_report(input: &[u8], workspace: &Workspace) -> Result<()> {
    let mut follower = detach(workspace.root(), &["hook", "--reported"], Stdio::piped())?;
    Ok(follower.stdin.take().context("no pipe")?.write_all(input)?)
}

/// The detached process of [`hand_over_report`].
pub fn follow_report(workspace: &Workspace) -> Result<()> {
    let mut input = Vec::new();
    io::stdin().read_to_end(&mut input)?;
    let payload = Payload::parse(&input).context("no payload")?;
    let Report { file, parts } = Report::of(&payload).context("no report")?;
    let started_at = Some(SystemHost.now().saturating_sub(payload.duration_ms));
    thread::sleep(PREFIX_WAIT);
    let (journal, id) = (workspace.journal(), payload.tool_use_id.as_deref().unwrap_or_default());
    let command = payload.tool_input["command"].as_str().unwrap_or_default();
    let claimed = update(&journal, &payload.session_id, |session| {
        let step = session.file.conversation.step(id).filter(|step| !step.followed)?;
        let call = ShellCall::new(&journal, &payload.session_id, step, command.to_owned());
        session.take([Act::Capture { step: id.to_owned(), is_late: true }]);
        Some(call)
    });
    let call = claimed?.context("a follower has the call")?;
    let file = file.filter(|path| path.is_file()).and_then(|path| File::open(path).ok());
    let source = file.map_or(Source::Parts(parts), Source::File);
    Follower { call, pid: None, started_at, split_trailer }.show(source, workspace)
}

impl ShellCall {
    /// Takes the call that Claude Code's `script` runs, so that no other follower does, and says
    /// that it no longer waits. `None` if the hook has noted no such call, or if the caller is in
    /// the command's sandbox, where it would die with the command.
    pub fn claim(
        journal: &Journal,
        session: &str,
        script: &str,
    ) -> porthole_eventlog::Result<Option<Self>> {
        let Some(command) = command_of(script).filter(|_| sessions::exists(journal, session))
        else {
            return Ok(None);
        };
        update(journal, session, |open| {
            let step = step_running(&command, &open.file.conversation.steps)?;
            let call = Self::new(journal, session, step, command);
            let is_free = open.file.hook_place.as_deref().is_none_or(is_here);
            open.take(is_free.then(|| Act::Capture { step: call.id.clone(), is_late: false }));
            open.take([Act::WaitEnd(Some(call.id.clone()))]);
            is_free.then_some(call)
        })
    }
}

/// The prefix is told no id, so its step is found by its command.
fn step_running<'a>(command: &str, steps: &'a [KnownStep]) -> Option<&'a KnownStep> {
    let fingerprint = stable_hash(command.trim());
    let is_same = |it: &&KnownStep| it.fingerprint == fingerprint;
    // A quick command may be over before its follower gets here; a refused one never ran.
    let has_run = |it: &KnownStep| !it.answered || it.exit.is_some() || it.job.is_some();
    let mut free =
        steps.iter().filter(|it| it.class == Class::Command && !it.followed && has_run(it));
    let open: Vec<_> = free.clone().filter(|it| !it.answered).collect();
    // Another hook may have rewritten the command. Only a lone step is then safe to take.
    let is_lone = open.len() == 1 && !steps.iter().filter(is_same).any(|it| it.reported);
    let lone = open.first().copied().filter(|_| is_lone);
    open.iter().copied().find(is_same).or_else(|| free.rfind(is_same)).or(lone)
}
