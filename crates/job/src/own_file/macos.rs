//! Who has which file open, from libproc.
#![allow(unsafe_code, reason = "libproc's system calls are not in the standard library")]

use std::ffi::{OsString, c_int, c_void};
use std::fs::File;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::{io, mem};

use rustix::process::{Pid, getpid};

/// More processes than macOS allows, and more descriptors than it gives a process by default.
const MOST_ENTRIES: usize = 32 * 1024;
const PROC_PIDFDVNODEINFO: c_int = 1;

/// `struct vnode_fdinfo` of `<sys/proc_info.h>`.
#[repr(C)]
struct VnodeFdInfo {
    file: [u64; 3],
    vnode: libc::vnode_info,
}

/// Opens the file of `fd` afresh for reading, and gives its name too.
pub fn reopen(fd: BorrowedFd) -> io::Result<(File, PathBuf)> {
    let name = PathBuf::from(OsString::from_vec(rustix::fs::getpath(fd)?.into_bytes()));
    let flags = libc::O_NONBLOCK | libc::O_NOCTTY;
    Ok((File::options().read(true).custom_flags(flags).open(&name)?, name))
}

pub fn identity(fd: BorrowedFd) -> io::Result<(u32, u64)> {
    identity_in(getpid(), fd.as_raw_fd()).ok_or_else(io::Error::last_os_error)
}

pub fn identity_in(process: Pid, descriptor: i32) -> Option<(u32, u64)> {
    let size = size_of::<VnodeFdInfo>() as c_int;
    // SAFETY: the struct is plain numbers, and the call writes no more than its size.
    let (info, filled) = unsafe {
        let mut info: VnodeFdInfo = mem::zeroed();
        let (pid, place) = (process.as_raw_pid(), (&raw mut info).cast());
        let filled = libc::proc_pidfdinfo(pid, descriptor, PROC_PIDFDVNODEINFO, place, size);
        (info, filled)
    };
    (filled == size).then_some((info.vnode.vi_stat.vst_dev, info.vnode.vi_stat.vst_ino))
}

pub fn descriptors(process: Pid) -> io::Result<Vec<i32>> {
    let entries = list(libc::proc_fdinfo { proc_fd: 0, proc_fdtype: 0 }, |place, size| {
        // SAFETY: `place` has `size` bytes.
        let bytes = unsafe {
            libc::proc_pidinfo(process.as_raw_pid(), libc::PROC_PIDLISTFDS, 0, place, size)
        };
        bytes / size_of::<libc::proc_fdinfo>() as c_int
    })?;
    Ok(entries.iter().map(|entry| entry.proc_fd).collect())
}

pub fn processes() -> io::Result<Vec<Pid>> {
    // SAFETY: `place` has `size` bytes.
    let ids = list(0, |place, size| unsafe { libc::proc_listallpids(place, size) })?;
    Ok(ids.into_iter().filter_map(Pid::from_raw).collect())
}

/// Has `fill` write entries to a place of some size in bytes, and say how many.
fn list<T: Clone>(blank: T, fill: impl FnOnce(*mut c_void, c_int) -> c_int) -> io::Result<Vec<T>> {
    let mut entries = vec![blank; MOST_ENTRIES];
    match fill(entries.as_mut_ptr().cast(), size_of_val(&*entries) as c_int) {
        count @ 1.. => entries.truncate(count as usize),
        _ => return Err(io::Error::last_os_error()),
    }
    Ok(entries)
}
