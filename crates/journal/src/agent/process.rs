//! Where a process id has its meaning. A workspace may be shared with a container or another machine.

use std::fs;

use super::record::Process;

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

/// The name of this machine.
pub fn host_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().replace(' ', "-")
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

    /// Whether its id means the same process to the caller.
    pub fn is_in_sight(&self) -> bool {
        is_here(&self.namespace)
    }
}
