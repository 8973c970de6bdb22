//! Mirrors one shell command of an agent, by reading the file that the host gave it as stdout.
//!
//! The host deletes that file when the command ends, so the prefix hands [`start`] a descriptor of
//! it before the command runs. All else is left to a detached process, which nothing waits for.

use std::fs::File;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{env, io, thread};

use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;
use porthole_journal::agent::{Exit, ShellCall, split_trailer};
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
    let (source, name) = stdin_file()?;
    // Only ever opened and read: the host kills a command whose file is linked or moved.
    let file =
        File::options().read(true).custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY).open(source)?;
    ensure!(file.metadata()?.is_file(), "the command's output does not go to a file");
    let job = format!("--job={}", name.file_stem().unwrap_or_default().display());
    Ok(detach(workspace, &["--follow", &pid.to_string(), &job], file.into())?)
}

/// A path that opens stdin's file afresh, and that file's own path.
#[cfg(not(target_os = "macos"))]
fn stdin_file() -> io::Result<(PathBuf, PathBuf)> {
    let link = PathBuf::from("/proc/self/fd/0");
    std::fs::read_link(&link).map(|name| (link, name))
}

#[cfg(target_os = "macos")]
fn stdin_file() -> io::Result<(PathBuf, PathBuf)> {
    use std::os::unix::ffi::OsStringExt;
    let path = rustix::fs::getpath(io::stdin())?.into_bytes();
    let path = PathBuf::from(std::ffi::OsString::from_vec(path));
    Ok((path.clone(), path))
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

    let job_id = call.job.clone().or(job).filter(|_| call.background);
    let label = if call.command.trim().is_empty() { "bash" } else { &call.command };
    let producer = Producer::in_workspace(workspace.root()).in_session(session);
    let mirror = producer.open_with(OpenSpec {
        correlation: Some(Correlation { call_id: Some(call.id.clone()), job_id }),
        ..OpenSpec::new("bash", label)
    });
    let progress = Progress::new(secrets());
    let watch = Arc::new(Mutex::new(Watch { pid, call, progress, ended: None }));
    let output = Output { file: FollowedFile::of(file), watch: watch.clone() };
    let pumped = Pump::new(&mirror).every(LONGEST_WAIT).source(output).run(|rest| {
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
    pid: i32,
    call: ShellCall,
    progress: Progress,
    /// When its process was first found to have gone.
    ended: Option<Instant>,
}

impl Watch {
    fn look(&mut self) {
        if self.ended.is_none() && has_ended(self.pid) {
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
        let patience = if self.call.background { BACKGROUND_EXIT_WAIT } else { EXIT_WAIT };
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
            if watch.call.background && watch.ended.is_some() {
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
