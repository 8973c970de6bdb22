//! Starting the job's process, or becoming it.
#![allow(unsafe_code, reason = "the child makes a system call between `fork` and `exec`")]

use std::os::unix::process::CommandExt;
use std::process::Command;
use std::{env, io};

use crate::inherited::Inheritance;

/// Why there is no job.
pub enum StartError {
    /// The system would not run the program.
    Program(io::Error),
    /// Porthole lacks something it needs to watch, such as a descriptor. The command is unspoilt.
    Watching(io::Error),
}

impl StartError {
    /// A shortage may be Porthole's doing, and the program may start without it.
    pub(crate) fn of_spawning(error: io::Error) -> Self {
        match error.raw_os_error() {
            Some(libc::EAGAIN | libc::ENOMEM | libc::EMFILE | libc::ENFILE) => {
                Self::Watching(error)
            }
            _ => Self::Program(error),
        }
    }
}

/// Replaces this process with `command`, unwatched. Returns only if that fails.
pub fn run_bare(mut command: Command) -> io::Error {
    Inheritance::get().pass_to(&mut command);
    command.exec()
}

/// Starts `command` as a child that inherits what Porthole did.
pub fn spawn(mut command: Command) -> io::Result<i32> {
    // SIGKILL cannot be forwarded, and whoever sends it to Porthole means it for the job. The
    // witness sees to that everywhere, but Linux does so even if the witness is killed too.
    #[cfg(target_os = "linux")]
    // SAFETY: one system call, which is safe between `fork` and `exec`.
    unsafe {
        use rustix::process::{Signal, set_parent_process_death_signal};
        command.pre_exec(|| {
            let _ = set_parent_process_death_signal(Some(Signal::KILL));
            Ok(())
        })
    };
    Inheritance::get().pass_to(&mut command);
    Ok(command.spawn()?.id() as i32)
}

/// This program again. On Linux that works even once an upgrade has deleted its file.
pub fn this_program() -> io::Result<Command> {
    let path = env::current_exe()?;
    let mut command =
        Command::new(if path.exists() { path.as_os_str() } else { "/proc/self/exe".as_ref() });
    command.arg0(path);
    Ok(command)
}
