//! Starting a process that the agent does not wait for.
#![allow(unsafe_code, reason = "the child leaves the agent's session between `fork` and `exec`")]

use std::os::unix::process::CommandExt;
use std::process::{Child, Stdio};
use std::{io, path};

use porthole_workspace::Workspace;
use rustix::process::setsid;

/// Starts `porthole hook ARGS` with none of the agent's pipes, folders or signals.
pub fn detach(workspace: &Workspace, args: &[&str], input: Stdio) -> io::Result<Child> {
    let mut command = porthole_job::this_program()?;
    command.arg("hook").args(args).arg("--workspace").arg(path::absolute(workspace.root())?);
    command.current_dir("/").stdin(input).stdout(Stdio::null()).stderr(Stdio::null());
    // SAFETY: `setsid` is one system call, which is safe between fork and exec.
    unsafe { command.pre_exec(|| Ok(setsid().map(drop)?)) };
    command.spawn()
}
