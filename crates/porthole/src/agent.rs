//! The processes that work beside an agent, and never between it and its commands.

pub mod follower;
pub mod forwarder;
mod progress;

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Stdio};
use std::{env, fs, path};

use porthole_core::mask::Secrets;
use porthole_journal::agent::{Process, Surroundings, host_name};
use rustix::io::Errno;
use rustix::process::{Pid, setsid, test_kill_process};

use crate::workspace::Workspace;

/// What a hook call can see of the agent that made it.
pub fn surroundings() -> Surroundings {
    let pid = env::var("CLAUDE_PID").ok().and_then(|pid| pid.parse().ok());
    Surroundings {
        host: host_name().split('.').next().unwrap_or_default().to_owned(),
        process: pid.map(Process::with_id),
        secrets: secrets(),
    }
}

pub fn secrets() -> Secrets {
    let text = |it: std::ffi::OsString| it.to_string_lossy().into_owned();
    Secrets::from_environment(env::vars_os().map(|(name, value)| (text(name), text(value))), &[])
}

/// Whether an agent's process is known to have ended.
pub fn has_gone(process: &Process) -> bool {
    process.is_in_sight() && has_ended(process.pid)
}

/// Whether no live process has this id.
pub fn has_ended(pid: i32) -> bool {
    // One that its parent has not yet waited for can still be signalled.
    let stat = fs::read(format!("/proc/{pid}/stat")).unwrap_or_default();
    let after_name = stat.rsplit(|&byte| byte == b')').next().unwrap_or_default();
    after_name.starts_with(b" Z")
        || Pid::from_raw(pid.max(0)).is_some_and(|pid| test_kill_process(pid) == Err(Errno::SRCH))
}

/// Starts `porthole hook ARGS` with none of the agent's pipes, folders or signals.
#[allow(unsafe_code)]
fn detach(workspace: &Workspace, args: &[&str], input: Stdio) -> io::Result<Child> {
    let mut command = porthole_job::this_program()?;
    command.arg("hook").args(args).arg("--workspace").arg(path::absolute(workspace.root())?);
    command.current_dir("/").stdin(input).stdout(Stdio::null()).stderr(Stdio::null());
    // SAFETY: `setsid` is one system call, which is safe between fork and exec.
    unsafe { command.pre_exec(|| Ok(setsid().map(drop)?)) };
    command.spawn()
}
