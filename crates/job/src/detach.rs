//! Starting a process of Porthole's that nothing waits for.
#![allow(unsafe_code, reason = "the child makes system calls between `fork` and `exec`")]

use std::io;
use std::os::unix::process::CommandExt;
use std::path::{self, Path};
use std::process::{Child, Command, Stdio};

use rustix::process::{nice, setsid};

use crate::inherited::open_descriptors;
use crate::signals::SignalSet;
use crate::start::this_program;

/// Starts `porthole ARGS` with none of the caller's pipes, locks, folders or signals.
pub fn detach(workspace: &Path, args: &[&str], input: Stdio) -> io::Result<Child> {
    detached(workspace, args)?.stdin(input).spawn()
}

/// The command for [`detach`].
pub fn detached(workspace: &Path, args: &[&str]) -> io::Result<Command> {
    let mut command = this_program()?;
    command.args(args).arg("--workspace").arg(path::absolute(workspace)?);
    command.current_dir("/").stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    let (descriptors, none) = (open_descriptors(), SignalSet::of(&[]));
    let leave = move || {
        setsid()?;
        for &fd in descriptors.iter().filter(|&&fd| fd > 2) {
            // SAFETY: this only marks a descriptor, which may be closed.
            unsafe { libc::fcntl(fd, libc::F_SETFD, libc::FD_CLOEXEC) };
        }
        none.block_only();
        Ok(())
    };
    // SAFETY: `leave` makes only calls that are safe between `fork` and `exec`.
    unsafe { command.pre_exec(leave) };
    Ok(command)
}

/// Lets whatever the user runs next come before this detached process.
pub fn give_way() {
    let _ = nice(10);
    // Linux shares the cores between sessions first, and this one is alone in its own. See sched(7).
    let _ = std::fs::write("/proc/self/autogroup", "10");
}
