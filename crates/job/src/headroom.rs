//! Whether this process has room to watch a job. Running short in mid-job would end the job too,
//! so that is asked first.

#![allow(unsafe_code, reason = "the allocator is told to ask the system for less")]

use std::hint::black_box;
use std::io;
use std::os::fd::AsFd;

use rustix::process::{Resource, getrlimit};

/// Watching holds up to 17 descriptors, and needs a few more to leave a relay. A flood takes up to
/// nine, and is lost if there are none.
const DESCRIPTORS: usize = 32;
/// The ring, the queues and the threads' stacks, and as much again for the allocator.
const MEMORY_BYTES: usize = 128 << 20;
/// Below these limits, Porthole's own threads and processor time could be what ends the job.
const LEAST_LIMITS: [(Resource, u64, &str); 2] =
    [(Resource::Nproc, 64, "processes"), (Resource::Cpu, 60, "seconds of processor time")];

/// Says what is short, if anything is. Descriptors and memory are tried, since several limits
/// apply to each.
pub fn check_headroom() -> io::Result<()> {
    let short = |count, what| io::Error::other(format!("there is no room for {count} {what}"));
    for (resource, least, what) in LEAST_LIMITS {
        if getrlimit(resource).current.is_some_and(|limit| limit < least) {
            return Err(short(least as usize, what));
        }
    }
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    if getrlimit(Resource::As).current.is_some() {
        // Otherwise each thread reserves 64 MiB of addresses for itself, which no check foresees.
        // SAFETY: this only sets a number in the allocator, which locks it.
        unsafe { libc::mallopt(libc::M_ARENA_MAX, 1) };
    }
    let copies = (0..DESCRIPTORS).map(|_| io::stderr().as_fd().try_clone_to_owned());
    copies.collect::<io::Result<Vec<_>>>().map_err(|_| short(DESCRIPTORS, "more open files"))?;
    let mut memory = Vec::<u8>::new();
    memory
        .try_reserve_exact(MEMORY_BYTES)
        .map_err(|_| short(MEMORY_BYTES >> 20, "MiB of memory"))?;
    black_box(memory);
    Ok(())
}
