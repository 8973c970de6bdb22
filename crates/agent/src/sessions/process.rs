//! Where a process id has its meaning. A workspace may be shared with a container or another machine.

use std::fs;

use porthole_job::host_name;
use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process};
use serde::{Deserialize, Serialize};

/// A process of this machine, as seen from one namespace of process ids.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Process {
    /// Its id.
    pub pid: i32,
    /// Where that id means this process.
    pub namespace: String,
}

/// This process's place: `HOST NAMESPACE BOOT`. The first release left out the last word.
pub fn here() -> String {
    let ids = fs::read_link("/proc/self/ns/pid").unwrap_or_default();
    format!("{} {} {}", host_name(), ids.display(), boot().unwrap_or_default())
}

/// Whether `place` is this process's. A host's name changes with the network, and its boot with a
/// restart, so either will do.
pub fn is_here(place: &str) -> bool {
    let here = here();
    let [there, here] = [place, &here].map(|place| place.split(' ').collect::<Vec<_>>());
    let agree = |word: usize| there.get(word) == here.get(word);
    agree(1) && (agree(0) || agree(2) && here.get(2).is_some_and(|boot| !boot.is_empty()))
}

#[cfg(not(target_os = "macos"))]
fn boot() -> Option<String> {
    Some(fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?.trim().to_owned())
}

#[cfg(target_os = "macos")]
fn boot() -> Option<String> {
    use sysctl::Sysctl;
    sysctl::Ctl::new("kern.bootsessionuuid").ok()?.value_string().ok()
}

impl Process {
    /// The process that has this id, as the caller sees ids.
    pub fn with_id(pid: i32) -> Self {
        Self { pid, namespace: here() }
    }
}

/// Whether an agent's process is known to have ended.
pub fn has_gone(process: &Process) -> bool {
    is_here(&process.namespace) && has_ended(process.pid)
}

/// Whether no live process has this id.
pub fn has_ended(pid: i32) -> bool {
    // One that its parent has not yet waited for can still be signalled.
    let stat = fs::read(format!("/proc/{pid}/stat")).unwrap_or_default();
    let after_name = stat.rsplit(|&byte| byte == b')').next().unwrap_or_default();
    after_name.starts_with(b" Z")
        || Pid::from_raw(pid.max(0)).is_some_and(|pid| test_kill_process(pid) == Err(Errno::SRCH))
}
