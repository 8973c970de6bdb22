//! How a process's ending reads.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use porthole_core::Status;

/// The status of a process that ended so, with `exit code: N` or `signal: NAME`.
pub fn ending_of(exit: ExitStatus) -> (Status, String) {
    let code = exit.code().unwrap_or(1);
    match exit.signal() {
        Some(signal) => (Status::Killed, format!("signal: {}", signal_name(signal))),
        None if code == 0 => (Status::Completed, "exit code: 0".to_owned()),
        None => (Status::Failed, format!("exit code: {code}")),
    }
}

/// The status that a shell gives for a process whose ending has this detail.
pub fn exit_code_in(detail: &str) -> Option<u8> {
    if let Some(code) = detail.strip_prefix("exit code: ") {
        return code.parse().ok();
    }
    let name = detail.strip_prefix("signal: ")?;
    (1..128).find(|signal| signal_name((*signal).into()) == name).map(|signal: u8| 128 + signal)
}

fn signal_name(signal: i32) -> String {
    macro_rules! name {
        ($($name:ident)*) => {
            match signal {
                $(libc::$name => stringify!($name).to_owned(),)*
                _ => format!("SIG{signal}"),
            }
        };
    }
    name!(
        SIGHUP SIGINT SIGQUIT SIGILL SIGTRAP SIGABRT SIGBUS SIGFPE SIGKILL SIGUSR1 SIGSEGV SIGUSR2
        SIGPIPE SIGALRM SIGTERM SIGXCPU SIGXFSZ SIGVTALRM SIGPROF SIGIO SIGSYS
    )
}
