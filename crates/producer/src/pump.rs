//! Feeds a mirror from sources that must be polled, such as files or another program's buffers.

use std::io;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use porthole_core::Channel;

use crate::{Mirror, PAUSE};

/// The wait after a pass that found output. It doubles with each pass that finds none.
const SHORTEST_WAIT: Duration = Duration::from_millis(2);
/// A last pass stops after this many rounds, should a source never run dry.
const MAX_LAST_ROUNDS: usize = 1 << 16;

/// Output that can be read from any offset, without taking it from other readers.
pub trait OffsetReader {
    /// Some or all of what there is from `offset` on. No bytes means that there is no more yet.
    fn read(&mut self, offset: u64) -> io::Result<Slice>;

    /// Where the output came from.
    fn channel(&self) -> Option<Channel> {
        None
    }

    /// The work has finished. A source that others may go on writing to notes where to stop.
    fn seal(&mut self) {}
}

/// What an [`OffsetReader`] found.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Slice {
    /// The output, which may be cut anywhere.
    pub bytes: Vec<u8>,
    /// The offset after it.
    pub next: u64,
    /// Output before `bytes` is gone. If `next` shows how much, the gap has that size.
    pub lossy: bool,
}

/// Tells a running [`Pump`] that the work has finished.
#[derive(Default)]
pub struct Finished {
    flag: Mutex<bool>,
    changed: Condvar,
}

impl Finished {
    /// Cuts the pump's wait short, for its last pass.
    pub fn set(&self) {
        *self.flag.lock() = true;
        self.changed.notify_all();
    }

    /// Waits up to `patience`, and says whether the work has finished.
    pub fn wait(&self, patience: Duration) -> bool {
        let mut flag = self.flag.lock();
        self.changed.wait_while_for(&mut flag, |finished| !*finished, patience);
        *flag
    }
}

/// Moves output from sources to a mirror. It never ends the activity.
pub struct Pump<'a> {
    mirror: Mirror,
    taps: Vec<Tap<'a>>,
    longest_wait: Duration,
}

struct Tap<'a> {
    source: Box<dyn OffsetReader + Send + 'a>,
    offset: u64,
    /// A stream of its own, so that no other source's bytes land inside a character or a secret.
    mirror: Mirror,
}

impl<'a> Pump<'a> {
    /// A pump with no sources, which looks at least every 150 ms.
    pub fn new(mirror: &Mirror) -> Self {
        Self { mirror: mirror.clone(), taps: Vec::new(), longest_wait: Duration::from_millis(150) }
    }

    /// Adds a source, to be read from offset 0.
    pub fn source(mut self, source: impl OffsetReader + Send + 'a) -> Self {
        self.taps.push(Tap { source: Box::new(source), offset: 0, mirror: self.mirror.branch() });
        self
    }

    /// Sets the longest wait between passes. While output is coming, the waits are shorter.
    pub fn every(self, wait: Duration) -> Self {
        Self { longest_wait: wait.max(SHORTEST_WAIT), ..self }
    }

    /// Reads each source once, in the order given, and says whether any had something. An async
    /// program calls this between its own sleeps, and [`drain`](Self::drain) at the end.
    pub fn round(&mut self) -> io::Result<bool> {
        let mut found = false;
        for Tap { source, offset, mirror } in &mut self.taps {
            let Slice { bytes, next, lossy } = source.read(*offset)?;
            if lossy {
                let lost = next.saturating_sub(*offset).saturating_sub(bytes.len() as u64);
                mirror.lost(source.channel(), Some(lost).filter(|&lost| lost > 0));
            }
            mirror.output(source.channel(), &bytes);
            found |= !bytes.is_empty() || next != *offset;
            *offset = next;
        }
        Ok(found)
    }

    /// The last pass: takes all that the sources have.
    pub fn drain(&mut self) -> io::Result<()> {
        self.taps.iter_mut().for_each(|tap| tap.source.seal());
        last_rounds(&self.mirror.clone(), || self.round())
    }

    /// Pumps until the work has finished, and then drains. `wait` sleeps for at most the time that
    /// it is given and says whether the work has finished, as [`Finished::wait`] does.
    ///
    /// A source's error stops the pump. The work goes on, and its ending is still the caller's to
    /// give.
    pub fn run(&mut self, wait: impl FnMut(Duration) -> bool) -> io::Result<()> {
        rounds(&self.mirror.clone(), self.longest_wait, || self.round(), wait)?;
        self.drain()
    }
}

/// Calls `round`, which says whether it found output, until `wait` says that the work has finished.
pub(crate) fn rounds(
    mirror: &Mirror,
    longest_wait: Duration,
    mut round: impl FnMut() -> io::Result<bool>,
    mut wait: impl FnMut(Duration) -> bool,
) -> io::Result<()> {
    let mut rest = Duration::ZERO;
    loop {
        rest = if round()? {
            // The sources keep their output, so waiting here loses none and slows no job.
            mirror.keep_pace();
            Duration::ZERO
        } else {
            (rest * 2).clamp(SHORTEST_WAIT, longest_wait)
        };
        if rest >= PAUSE.min(longest_wait) {
            mirror.pause();
        }
        if wait(rest) {
            return Ok(());
        }
    }
}

/// Calls `round` until it finds nothing.
pub(crate) fn last_rounds(
    mirror: &Mirror,
    mut round: impl FnMut() -> io::Result<bool>,
) -> io::Result<()> {
    for _ in 0..MAX_LAST_ROUNDS {
        if !round()? {
            break;
        }
        mirror.keep_pace();
    }
    Ok(())
}
