//! One stream of the job's output, from its pipe or pseudo-terminal to where it was meant to go.

use std::io::{self, IsTerminal};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use mio::unix::SourceFd;
use mio::{Registry, Waker};
use porthole_core::Channel;
use rustix::io::Errno;

use crate::Inlet;
use crate::inherited;
use crate::outlet::Outlet;
use crate::sequel::Sequel;
use crate::start::this_program;

/// What a pipe holds. Porthole queues little more, so a slow reader still paces the job.
const QUEUE_BYTES: usize = 64 * 1024;
/// After this much output, the stream takes larger steps, to switch between processes less often.
const FLOOD_BYTES: usize = 8 << 20;
pub const FLOOD_QUEUE_BYTES: usize = 256 * 1024;
#[cfg(target_os = "linux")]
const FLOOD_PIPE_BYTES: usize = 1 << 20;

/// What copying needs besides the stream.
pub struct Copier<'a> {
    pub buffer: Vec<u8>,
    pub inlet: &'a Inlet,
    pub waker: Arc<Waker>,
}

pub struct Stream {
    /// The reading end, until there is nothing more to read or nowhere to put it.
    pub source: Option<Arc<OwnedFd>>,
    pub outlet: Outlet,
    /// Porthole's descriptors that this stream serves: both, after `2>&1`.
    descriptors: Vec<BorrowedFd<'static>>,
    channel: Option<Channel>,
    pub is_pty: bool,
    /// Whether a read may find something. Readiness is announced only when it changes.
    pub ready: bool,
    /// Whether the last writer has gone, which is announced only once.
    pub hung_up: bool,
    copied: usize,
}

impl Stream {
    pub fn new(
        source: OwnedFd,
        descriptors: Vec<BorrowedFd<'static>>,
        channel: Option<Channel>,
    ) -> io::Result<Self> {
        rustix::io::ioctl_fionbio(&source, true)?;
        Ok(Self {
            is_pty: source.is_terminal(),
            source: Some(Arc::new(source)),
            outlet: Outlet::new(descriptors[0]),
            descriptors,
            channel,
            ready: false,
            hung_up: false,
            copied: 0,
        })
    }

    /// How much to read now: nothing if there is nothing, or no room for it.
    pub fn appetite(&self) -> usize {
        let limit = if self.copied < FLOOD_BYTES { QUEUE_BYTES } else { FLOOD_QUEUE_BYTES };
        // The queue must run empty before bytes can go past it again.
        let must_wait = self.can_tee() && !self.outlet.flush(Duration::ZERO);
        if self.ready && self.source.is_some() && !must_wait { self.outlet.room(limit) } else { 0 }
    }

    /// Whether the system can give the reader the job's own pages, which spares a flood two copies.
    fn can_tee(&self) -> bool {
        cfg!(target_os = "linux")
            && self.copied >= FLOOD_BYTES
            && !self.is_pty
            && self.outlet.is_pipe
    }

    /// Copies one read of up to `most` bytes, and returns its size.
    pub fn copy(&mut self, most: usize, copier: &mut Copier) -> usize {
        let Some(source) = self.source.as_ref().filter(|_| most > 0) else { return 0 };
        let teed = self.can_tee().then(|| self.outlet.tee(source.as_fd(), most)).flatten();
        let bytes = match rustix::io::read(source, &mut copier.buffer[..teed.unwrap_or(most)]) {
            Ok(length @ 1..) => &copier.buffer[..length],
            Err(Errno::AGAIN) => &[][..],
            // Linux reports a pseudo-terminal's end as an error.
            Ok(0) | Err(_) => {
                self.source = None;
                return 0;
            }
        };
        // A pipe gives all it has, so a short read has emptied it.
        let may_have_more = bytes.len() == most || teed.is_some() || self.is_pty || self.hung_up;
        self.ready = !bytes.is_empty() && may_have_more;
        if !bytes.is_empty() && teed.is_none() {
            self.outlet.write(bytes, &copier.waker);
        }
        copier.inlet.output(self.channel, bytes);
        #[cfg(target_os = "linux")]
        if (self.copied..self.copied + bytes.len()).contains(&FLOOD_BYTES) {
            for pipe in [source.as_fd(), self.outlet.fd] {
                if rustix::pipe::fcntl_getpipe_size(pipe).is_ok_and(|it| it < FLOOD_PIPE_BYTES) {
                    let _ = rustix::pipe::fcntl_setpipe_size(pipe, FLOOD_PIPE_BYTES);
                }
            }
        }
        self.copied += bytes.len();
        bytes.len()
    }

    /// Copies what has been written so far, however full the queue, and not much that comes later.
    pub fn drain(&mut self, copier: &mut Copier) {
        let Some(source) = &self.source else { return };
        // A pseudo-terminal counts only a small part of what it holds.
        let mut left = rustix::io::ioctl_fionread(source).unwrap_or(0) as usize + 2 * QUEUE_BYTES;
        while let copied @ 1.. = self.copy(left.min(copier.buffer.len()), copier) {
            left -= copied;
        }
    }

    /// Passes a closing on, in either direction, as if the job and its reader shared one pipe.
    pub fn pass_closing(&mut self, registry: &Registry) {
        if self.outlet.has_failed() {
            self.source = None;
        }
        if self.source.is_none()
            && !self.descriptors.is_empty()
            && self.outlet.flush(Duration::ZERO)
        {
            let _ = registry.deregister(&mut SourceFd(&self.outlet.fd.as_raw_fd()));
            self.descriptors.drain(..).for_each(inherited::release);
        }
    }

    /// If a child that the job left behind can still write, leaves a process to copy for it.
    pub fn leave_relay(&mut self, sequel: &Sequel) -> io::Result<()> {
        let Some(source) = self.source.take() else { return Ok(()) };
        rustix::io::ioctl_fionbio(&source, false)?;
        let mut relay = this_program()?;
        relay.arg("relay").env(Sequel::VARIABLE, sequel.for_channel(self.channel));
        relay.current_dir("/").stderr(Stdio::null());
        relay.stdin(source.try_clone()?).stdout(self.outlet.fd.as_fd().try_clone_to_owned()?);
        // Out of the group, and with Porthole's signals blocked, it lives as long as the child.
        relay.process_group(0).spawn().map(drop)
    }
}
