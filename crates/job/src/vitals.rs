//! Looks at a job's processes about once a second. It only reads what the kernel publishes of them.

#[cfg(target_os = "linux")]
mod input;
#[cfg(target_os = "linux")]
mod tree;

use porthole_core::glance::Vitals;
use porthole_producer::Mirror;

/// Gives `mirror` the vitals of process `pid` and its descendants, until its activity ends.
#[cfg(target_os = "linux")]
pub fn watch_vitals(pid: i32, mirror: &Mirror) {
    use std::thread::sleep;
    use std::time::Duration;

    /// A job that is over sooner than the first wait is never looked at.
    const WAITS: [Duration; 3] =
        [Duration::from_millis(200), Duration::from_millis(500), Duration::from_secs(1)];

    let mirror = mirror.clone();
    let watch = move || {
        let mut look = vitals_of(pid);
        for wait in WAITS.into_iter().chain(std::iter::repeat(WAITS[2])) {
            sleep(wait);
            if !mirror.set_vitals(look()) {
                return;
            }
        }
    };
    // Where vitals cannot be had, none show.
    let _ = crate::signals::spawn_deaf("porthole-vitals", watch);
}

/// Vitals are read only on Linux.
#[cfg(not(target_os = "linux"))]
pub fn watch_vitals(_: i32, _: &Mirror) {}

/// Each call gives what process `pid` and its descendants have done since the call before.
#[cfg(target_os = "linux")]
pub fn vitals_of(pid: i32) -> impl FnMut() -> Option<Vitals> {
    let mut tree = tree::Tree::of(pid);
    move || tree.look()
}

/// Vitals are read only on Linux.
#[cfg(not(target_os = "linux"))]
pub fn vitals_of(_: i32) -> impl FnMut() -> Option<Vitals> {
    || None
}
