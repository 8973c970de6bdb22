//! Whether a process is blocked reading its terminal or the job's stdin.

use std::fs;
use std::path::{Path, PathBuf};

use procfs::process::Stat;

/// Of a process with more threads, only the first are looked at.
const MAX_THREADS: usize = 32;

#[cfg(target_arch = "x86_64")]
const OLDER_CALLS: (&[i64], &[i64]) = (&[libc::SYS_select], &[libc::SYS_epoll_wait]);
#[cfg(not(target_arch = "x86_64"))]
const OLDER_CALLS: (&[i64], &[i64]) = (&[], &[]);

/// What a process's descriptor is open on.
pub fn target(pid: i32, descriptor: u64) -> Option<PathBuf> {
    fs::read_link(format!("/proc/{pid}/fd/{descriptor}")).ok()
}

pub fn is_awaited(process: &Stat, stdin: Option<&Path>) -> bool {
    let pid = process.pid;
    let is_input = |descriptor| {
        target(pid, descriptor).is_some_and(|it| {
            let name = it.to_string_lossy();
            Some(&*it) == stdin
                || name.starts_with("/dev/tty")
                || name.starts_with("/dev/pts/") && name != "/dev/pts/ptmx"
        })
    };
    let threads = match process.num_threads {
        1 => vec![PathBuf::from(format!("/proc/{pid}"))],
        _ => fs::read_dir(format!("/proc/{pid}/task"))
            .into_iter()
            .flatten()
            .flatten()
            .map(|it| it.path())
            .take(MAX_THREADS)
            .collect(),
    };
    threads.iter().any(|thread| match fs::read_to_string(thread.join("syscall")) {
        Ok(call) => awaited(&call, thread).into_iter().any(is_input),
        // Only an ancestor may read that on some systems. The place where it sleeps tells less.
        Err(_) => {
            fs::read_to_string(thread.join("wchan"))
                .is_ok_and(|it| it.ends_with("pipe_read") || it.contains("tty_read"))
                && is_input(0)
        }
    })
}

/// The descriptors that a thread waits to read, from its line in `syscall`: see proc_pid_syscall(5).
fn awaited(call: &str, thread: &Path) -> Vec<u64> {
    let mut words = call.split(' ');
    let number = words.next().and_then(|word| word.parse().ok());
    let first =
        words.next().and_then(|word| u64::from_str_radix(word.strip_prefix("0x")?, 16).ok());
    let Some((number, first)) = number.zip(first) else { return Vec::new() };
    if [libc::SYS_read, libc::SYS_readv, libc::SYS_splice].contains(&number) {
        vec![first]
    } else if (number == libc::SYS_pselect6 || OLDER_CALLS.0.contains(&number)) && first == 1 {
        // Its sets are in the process's memory, but with a count of 1 they can hold only stdin.
        vec![0]
    } else if number == libc::SYS_epoll_pwait || OLDER_CALLS.1.contains(&number) {
        let watched =
            fs::read_to_string(thread.join(format!("fdinfo/{first}"))).unwrap_or_default();
        watched.lines().filter_map(read_by_epoll).collect()
    } else {
        Vec::new()
    }
}

/// From a line such as `tfd: 17 events: 19 data: 11`.
fn read_by_epoll(line: &str) -> Option<u64> {
    let ["tfd:", descriptor, _, events, ..] = line.split_whitespace().collect::<Vec<_>>()[..]
    else {
        return None;
    };
    (i32::from_str_radix(events, 16).ok()? & libc::EPOLLIN != 0).then(|| descriptor.parse().ok())?
}
