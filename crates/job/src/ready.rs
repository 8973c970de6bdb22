//! Waits for one descriptor, with `select`: on macOS, `poll` answers `POLLNVAL` for a terminal.
#![allow(unsafe_code, reason = "`select` takes descriptors as bare numbers")]

use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::time::Duration;

use rustix::event::{FdSetElement, Timespec, fd_set_insert, fd_set_num_elements, select};

/// Whether a read would not wait, after waiting up to `patience` for that, or until a signal.
pub fn is_readable(fd: impl AsFd, patience: Option<Duration>) -> bool {
    is_ready(fd.as_fd(), false, patience)
}

/// The same for a write.
pub fn is_writable(fd: impl AsFd, patience: Option<Duration>) -> bool {
    is_ready(fd.as_fd(), true, patience)
}

fn is_ready(fd: BorrowedFd, to_write: bool, patience: Option<Duration>) -> bool {
    let bound = fd.as_raw_fd() + 1;
    let mut set = vec![FdSetElement::default(); fd_set_num_elements(1, bound)];
    fd_set_insert(&mut set, fd.as_raw_fd());
    let (read, write) = if to_write { (None, Some(&mut *set)) } else { (Some(&mut *set), None) };
    let patience = patience.and_then(|patience| Timespec::try_from(patience).ok());
    // SAFETY: the set's one descriptor is borrowed, and so open.
    unsafe { select(bound, read, write, None, patience.as_ref()) == Ok(1) }
}
