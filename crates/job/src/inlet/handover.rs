//! Gives a long backlog to a courier, so that the command can return at once.
//!
//! Over a socket go the descriptors, then one line of JSON, then the bytes that were in memory.
//! Nothing of it touches a file that has a name.

use std::fs::File;
use std::io::{self, BufRead, BufReader, IoSlice, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::time::Duration;

use porthole_producer::{Producer, Snapshot};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
};
use serde::{Deserialize, Serialize};

use super::backlog::{Bytes, Step};
use super::spill::MAX_FILES;
use super::{Inlet, State};

/// Less than this on disk takes less time to mask than a person would notice.
const LONG_BYTES: usize = 32 << 20;
const PATIENCE: Duration = Duration::from_secs(2);
/// The spool's lock, and one file more than are kept.
const CONTROL_BYTES: usize = rustix::cmsg_space!(ScmRights(MAX_FILES + 2));

#[derive(Serialize, Deserialize)]
struct Manifest {
    mirror: Snapshot,
    steps: Vec<Step<Place>>,
}

#[derive(Serialize, Deserialize)]
struct Place {
    /// The file's number among the descriptors, and the start in it. Otherwise the bytes follow.
    file: Option<(usize, u64)>,
    length: usize,
}

impl Inlet {
    /// Whether the activity has ended, with much still to be masked.
    pub fn has_long_backlog(&self) -> bool {
        let state = self.0.state.lock();
        state.backlog.has_ending() && state.backlog.spilled_bytes() > LONG_BYTES
    }

    /// Leaves the rest to the process that calls [`take_over`](Self::take_over) at the socket's
    /// other end. If that fails, nothing has changed.
    pub fn hand_over(&self, socket: &UnixStream) -> io::Result<()> {
        let mut state = self.0.state.lock();
        state.is_halted = true;
        self.0.has_moved.wait_while_for(&mut state, |state| state.is_masking, PATIENCE);
        let sent = self.send(&state, socket);
        match sent {
            Ok(()) => self.0.mirror.abdicate(),
            Err(_) => {
                state.is_halted = false;
                self.0.has_step.notify_one();
            }
        }
        sent
    }

    fn send(&self, state: &State, mut socket: &UnixStream) -> io::Result<()> {
        let snapshot = (!state.is_masking).then(|| self.0.mirror.snapshot()).flatten();
        let (mirror, lock) = snapshot.ok_or(io::ErrorKind::Unsupported)?;
        let mut files = vec![lock];
        let mut place = |bytes| match bytes {
            Bytes::Held(bytes) => Ok(Place { file: None, length: bytes.len() }),
            Bytes::Spilled { file, start, length } => {
                let is_new = files.last().is_none_or(|last| !Arc::ptr_eq(last, &file));
                files.extend(is_new.then_some(file));
                Ok(Place { file: Some((files.len() - 1, start)), length })
            }
        };
        let steps = state.backlog.steps().map(|step| step.clone().map(&mut place));
        let manifest = Manifest { mirror, steps: steps.collect::<io::Result<_>>()? };

        let descriptors: Vec<_> = files.iter().map(|file| file.as_fd()).collect();
        let mut room = [MaybeUninit::uninit(); CONTROL_BYTES];
        let mut control = SendAncillaryBuffer::new(&mut room);
        if !control.push(SendAncillaryMessage::ScmRights(&descriptors)) {
            return Err(io::ErrorKind::QuotaExceeded.into());
        }
        socket.set_write_timeout(Some(PATIENCE))?;
        sendmsg(socket, &[IoSlice::new(b" ")], &mut control, SendFlags::empty())?;
        socket.write_all(&[serde_json::to_vec(&manifest)?, b"\n".into()].concat())?;
        state.backlog.steps().filter_map(Step::held).try_for_each(|bytes| socket.write_all(bytes))
    }

    /// Masks and mirrors all that was [handed over](Self::hand_over).
    pub fn take_over(socket: &UnixStream, producer: &Producer) -> io::Result<()> {
        let mut room = [MaybeUninit::uninit(); CONTROL_BYTES];
        let mut control = RecvAncillaryBuffer::new(&mut room);
        recvmsg(socket, &mut [IoSliceMut::new(&mut [0])], &mut control, RecvFlags::empty())?;
        let mut descriptors = Vec::<OwnedFd>::new();
        for message in control.drain() {
            if let RecvAncillaryMessage::ScmRights(received) = message {
                descriptors.extend(received);
            }
        }
        let mut files = descriptors.into_iter().map(File::from);
        let lock = files.next().ok_or(io::ErrorKind::UnexpectedEof)?;
        let files: Vec<_> = files.map(Arc::new).collect();

        let (mut input, mut line) = (BufReader::new(socket), String::new());
        input.read_line(&mut line)?;
        let Manifest { mirror, steps } = serde_json::from_str(&line)?;
        let mut bytes = |Place { file, length }| match file {
            Some((number, start)) => {
                let file =
                    files.get(number.wrapping_sub(1)).ok_or(io::ErrorKind::NotFound)?.clone();
                Ok(Bytes::Spilled { file, start, length })
            }
            None => {
                let mut bytes = vec![0; length];
                input.read_exact(&mut bytes).map(|()| Bytes::Held(Arc::new(bytes)))
            }
        };
        let steps: Vec<_> =
            steps.into_iter().map(|step| step.map(&mut bytes)).collect::<Result<_, _>>()?;
        drop(files);
        let mirror = mirror.resume(producer, lock)?;
        for step in steps {
            step.apply(&mirror);
            mirror.wait_for_takers(|| false);
        }
        Ok(())
    }
}
