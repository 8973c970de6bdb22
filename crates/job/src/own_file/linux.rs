//! Who has which file open, from `/proc`. Files are told apart by name, since asking a file for
//! more can hang on a network mount that has gone.

use std::fs::{self, File};
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use rustix::process::Pid;

/// Opens the file of `fd` afresh for reading, even if it has been deleted, and gives its name too.
pub fn reopen(fd: BorrowedFd) -> io::Result<(File, PathBuf)> {
    let flags = libc::O_NONBLOCK | libc::O_NOCTTY;
    Ok((File::options().read(true).custom_flags(flags).open(link_of(fd))?, identity(fd)?))
}

pub fn identity(fd: BorrowedFd) -> io::Result<PathBuf> {
    fs::read_link(link_of(fd))
}

pub fn identity_in(process: Pid, descriptor: i32) -> Option<PathBuf> {
    fs::read_link(format!("/proc/{}/fd/{descriptor}", process.as_raw_pid())).ok()
}

pub fn descriptors(process: Pid) -> io::Result<Vec<i32>> {
    numbers_in(&format!("/proc/{}/fd", process.as_raw_pid()))
}

pub fn processes() -> io::Result<Vec<Pid>> {
    Ok(numbers_in("/proc")?.into_iter().filter_map(Pid::from_raw).collect())
}

fn link_of(fd: BorrowedFd) -> String {
    format!("/proc/self/fd/{}", fd.as_raw_fd())
}

fn numbers_in(folder: &str) -> io::Result<Vec<i32>> {
    let entries = fs::read_dir(folder)?.flatten();
    Ok(entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect())
}
