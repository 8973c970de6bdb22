//! Mirrors one shell command of an agent, by reading the file that the host gave it as stdout.
//!
//! The host deletes that file when the command ends, so the prefix hands [`start`] a descriptor of
//! it before the command runs. All else is left to a detached process, which nothing waits for.
//! Where there is no prefix, or it runs in a sandbox, the hook hands over the host's report instead.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::AsFd;
use std::process::Stdio;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{env, io, thread};

use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;
use porthole_journal::agent::{Exit, Report, ShellCall, split_trailer};
use porthole_producer::{
    ConnectError, Correlation, FollowedFile, Mirror, OffsetReader, OpenSpec, Producer, Pump, Slice,
    Status,
};

use super::progress::Progress;
use super::{detach, forwarder, has_ended, secrets};
use crate::workspace::Workspace;

/// The prefix puts the host's script here. As an argument, the command's own `pgrep -f` would find it.
pub const SCRIPT_VARIABLE: &str = "PORTHOLE_SCRIPT";

/// The longest that new output, or the command's end, goes unnoticed.
const LONGEST_WAIT: Duration = Duration::from_millis(40);
/// How long a follower that the prefix has started gets to take a call that was over at once.
const PREFIX_WAIT: Duration = Duration::from_millis(500);
/// How long the host gets to name a background job.
const JOB_ID_WAIT: Duration = Duration::from_millis(500);
/// How long it gets to tell the exit code, once the process has gone. It tells none after Esc;
/// for a background job it may wait for the agent's next step.
const EXIT_WAIT: Duration = Duration::from_secs(5);
const BACKGROUND_EXIT_WAIT: Duration = Duration::from_secs(600);
/// How long a server that should be there gets to take the output of a command that has ended.
const DELIVERY_WAIT: Duration = Duration::from_secs(60);

/// Has the file that is this process's stdin followed, for as long as process `pid` runs.
pub fn start(pid: i32, workspace: &Workspace) -> Result<()> {
    // Only ever opened and read: the host kills a command whose file is linked or moved.
    let (file, name) = porthole_job::reopen(io::stdin().as_fd())?;
    ensure!(file.metadata()?.is_file(), "the command's output does not go to a file");
    let job = format!("--job={}", name.file_stem().unwrap_or_default().display());
    detach(workspace, &["--follow", &pid.to_string(), &job], file.into())?;
    Ok(())
}

/// Has the output shown that the host has reported to the hook, in `input`.
pub fn start_reported(input: &[u8], workspace: &Workspace) -> Result<()> {
    let mut follower = detach(workspace, &["--reported"], Stdio::piped())?;
    Ok(follower.stdin.take().context("no pipe")?.write_all(input)?)
}

/// The detached process. `job` is what the host would call the command in the background.
pub fn run(pid: i32, job: Option<String>, workspace: &Workspace) -> Result<()> {
    let session = env::var("CLAUDE_CODE_SESSION_ID")?;
    let script = env::var_os(SCRIPT_VARIABLE).context("no script")?;
    let file = File::from(rustix::io::dup(io::stdin())?);
    let journal = workspace.journal();
    let claimed = ShellCall::claim(&journal, &session, &script.to_string_lossy())?;
    let mut call = claimed.context("the hook has noted no such call")?;
    forwarder::wake(&journal, workspace);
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
    show(call, Some(pid), Ok(file), workspace)
}

/// The detached process of [`start_reported`].
pub fn run_reported(workspace: &Workspace) -> Result<()> {
    let mut input = Vec::new();
    io::stdin().read_to_end(&mut input)?;
    thread::sleep(PREFIX_WAIT);
    let claimed = ShellCall::claim_reported(&workspace.journal(), &input)?;
    let (call, Report { file, parts }) = claimed.context("a follower has the call")?;
    let file = file.filter(|path| path.is_file()).and_then(|path| File::open(path).ok());
    show(call, None, file.ok_or(parts), workspace)
}

/// Mirrors a call's file, or for want of one the parts of its text, and settles it.
fn show(
    call: ShellCall,
    pid: Option<i32>,
    source: Result<File, Vec<String>>,
    workspace: &Workspace,
) -> Result<()> {
    let job_id = call.job.clone().filter(|_| call.background);
    let label = if call.command.trim().is_empty() { "bash" } else { &call.command };
    let producer = Producer::in_workspace(workspace.root()).in_session(call.session());
    let mirror = producer.open_with(OpenSpec {
        correlation: Some(Correlation { call_id: Some(call.id.clone()), job_id }),
        ..OpenSpec::new("bash", label)
    });
    let progress = Progress::new(secrets());
    let watch = Arc::new(Mutex::new(Watch { pid, call, progress, ended: None }));
    let mut pump = Pump::new(&mirror).every(LONGEST_WAIT);
    match source {
        Ok(file) => {
            pump = pump.source(Output { file: FollowedFile::of(file), watch: watch.clone() })
        }
        Err(parts) => parts.iter().enumerate().for_each(|(index, part)| {
            if index > 0 {
                mirror.lost(None, None);
            }
            mirror.output(None, part.as_bytes());
        }),
    }
    let pumped = pump.run(|rest| {
        thread::sleep(rest);
        watch.lock().is_over(&mirror)
    });
    match (pumped, watch.lock().call.exit.take()) {
        (Err(error), _) => mirror.end(Status::Killed, Some(&format!("output lost: {error}"))),
        (_, Some(Exit::Code(0))) => mirror.end(Status::Completed, Some("exit code: 0")),
        (_, Some(Exit::Code(code))) => mirror.fail(format_args!("exit code: {code}")),
        (_, Some(Exit::Failed(reason))) => mirror.fail(reason),
        (_, Some(Exit::Stopped(reason))) => mirror.end(Status::Killed, Some(&reason)),
        (_, None) => mirror.end(Status::Killed, Some("ended; no exit code was reported")),
    }
    if !matches!(workspace.server(), Err(ConnectError::NoServer | ConnectError::BadAddress(_))) {
        // Nobody waits for this process, so it can outwait a slow server or a short outage.
        let began = Instant::now();
        while !producer.is_delivered()
            && began.elapsed() < DELIVERY_WAIT
            && workspace.root().exists()
        {
            thread::sleep(LONGEST_WAIT);
        }
    }
    Ok(producer.finish()?)
}

/// What is known of the command, from its process and from the hooks.
struct Watch {
    /// `None` if only the host can say when it ends.
    pid: Option<i32>,
    call: ShellCall,
    progress: Progress,
    /// When its process was first found to have gone.
    ended: Option<Instant>,
}

impl Watch {
    fn look(&mut self) {
        let is_told = self.call.exit.is_some() || self.call.orphaned;
        if self.ended.is_none() && self.pid.map_or(is_told, has_ended) {
            self.ended = Some(Instant::now());
        }
        if self.call.exit.is_none() {
            self.call.refresh();
        }
    }

    fn is_over(&mut self, mirror: &Mirror) -> bool {
        self.look();
        if self.call.background
            && let Some(line) = self.progress.due()
        {
            mirror.set_detail(&line);
        }
        let may_be_told = self.call.background && !self.call.orphaned;
        let patience = if may_be_told { BACKGROUND_EXIT_WAIT } else { EXIT_WAIT };
        match (&self.call.exit, self.ended) {
            // A command may outlive the turn that was cut short, in the background.
            (Some(Exit::Stopped(_)), None) => false,
            (Some(_), _) => true,
            (None, ended) => ended.is_some_and(|when| when.elapsed() > patience),
        }
    }
}

/// The command's output, less the line with which the host closes a background job's file.
struct Output {
    file: FollowedFile,
    watch: Arc<Mutex<Watch>>,
}

impl OffsetReader for Output {
    fn read(&mut self, offset: u64) -> io::Result<Slice> {
        let mut slice = self.file.read(offset)?;
        let mut watch = self.watch.lock();
        if let Some((output, exit)) = split_trailer(&slice.bytes) {
            watch.look();
            if watch.call.background && (watch.ended.is_some() || watch.pid.is_none()) {
                watch.call.exit = Some(exit);
                slice.bytes.truncate(output.len());
            }
        }
        watch.progress.push(&slice.bytes);
        Ok(slice)
    }

    fn seal(&mut self) {
        self.file.seal();
    }
}
