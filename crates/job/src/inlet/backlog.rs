//! What has come from the job and has yet to reach the mirror: the older part on disk, the newer in
//! memory.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use porthole_core::{Channel, Size, Status};
use porthole_producer::Mirror;
use serde::{Deserialize, Serialize};

/// Small writes are joined up to this size, if they come within this time.
const JOINED_BYTES: usize = 64 * 1024;
const JOINED_MS: u64 = 10;
/// What a step costs beside its bytes.
const STEP_BYTES: usize = 128;
/// Output this short is the last to be lost: beside a flood, it is likely the error.
const REMARK_BYTES: usize = 4096;

#[derive(Clone, Serialize, Deserialize)]
pub enum Step<B = Bytes> {
    Output { channel: Option<Channel>, at: u64, bytes: B },
    Pause,
    Lost(Option<Channel>),
    Interrupt(Option<Channel>),
    Resize(Size),
    End { status: Status, detail: Option<String>, at: u64 },
}

#[derive(Clone)]
pub enum Bytes {
    Held(Arc<Vec<u8>>),
    /// The file closes, and so frees its room, with the last of these.
    Spilled {
        file: Arc<File>,
        start: u64,
        length: usize,
    },
}

impl Bytes {
    fn read(&self) -> io::Result<Cow<'_, [u8]>> {
        match self {
            Self::Held(bytes) => Ok(Cow::Borrowed(bytes)),
            Self::Spilled { file, start, length } => {
                let mut bytes = vec![0; *length];
                file.read_exact_at(&mut bytes, *start).map(|()| bytes.into())
            }
        }
    }
}

impl<B> Step<B> {
    /// The same step, with its bytes in another form.
    pub fn map<C>(self, change: impl FnOnce(B) -> io::Result<C>) -> io::Result<Step<C>> {
        Ok(match self {
            Self::Output { channel, at, bytes } => {
                Step::Output { channel, at, bytes: change(bytes)? }
            }
            Self::Pause => Step::Pause,
            Self::Lost(channel) => Step::Lost(channel),
            Self::Interrupt(channel) => Step::Interrupt(channel),
            Self::Resize(size) => Step::Resize(size),
            Self::End { status, detail, at } => Step::End { status, detail, at },
        })
    }
}

impl Step {
    pub fn apply(&self, mirror: &Mirror) {
        match self {
            Self::Output { channel, at, bytes } => match bytes.read() {
                Ok(bytes) => mirror.output_at(*channel, &bytes, *at),
                Err(_) => mirror.interrupt(*channel),
            },
            Self::Pause => mirror.pause(),
            Self::Lost(channel) => mirror.lost(*channel, None),
            Self::Interrupt(channel) => mirror.interrupt(*channel),
            Self::Resize(size) => mirror.resize(*size),
            Self::End { status, detail, at } => mirror.end_at(*status, detail.as_deref(), *at),
        }
    }

    pub fn is_on_disk(&self) -> bool {
        self.spilled().is_some()
    }

    pub fn held(&self) -> Option<&Arc<Vec<u8>>> {
        let Self::Output { bytes: Bytes::Held(bytes), .. } = self else { return None };
        Some(bytes)
    }

    pub fn spilled(&self) -> Option<(&Arc<File>, usize)> {
        let Self::Output { bytes: Bytes::Spilled { file, length, .. }, .. } = self else {
            return None;
        };
        Some((file, *length))
    }

    fn held_bytes(&self) -> usize {
        STEP_BYTES + self.held().map_or(0, |bytes| bytes.len())
    }

    /// Puts the mark of a loss in the place of output.
    fn lose(&mut self) {
        if let Self::Output { channel, .. } = *self {
            *self = Self::Interrupt(channel);
        }
    }
}

#[derive(Default)]
pub struct Backlog {
    older: VecDeque<Step>,
    newer: VecDeque<Step>,
    /// What `newer` takes.
    held_bytes: usize,
    /// The step that was taken last is on disk, and may still be being read.
    was_on_disk: bool,
    endings: usize,
}

impl Backlog {
    pub fn steps(&self) -> impl Iterator<Item = &Step> {
        self.older.iter().chain(&self.newer)
    }

    pub fn is_empty(&self) -> bool {
        self.older.is_empty() && self.newer.is_empty()
    }

    pub fn has_ending(&self) -> bool {
        self.endings > 0
    }

    pub fn is_on_disk(&self) -> bool {
        self.was_on_disk || self.older.iter().any(Step::is_on_disk)
    }

    pub fn held_bytes(&self) -> usize {
        self.held_bytes
    }

    pub fn spilled_bytes(&self) -> usize {
        self.older.iter().filter_map(Step::spilled).map(|(_, length)| length).sum()
    }

    pub fn older_steps(&self) -> usize {
        self.older.len()
    }

    pub fn push_output(&mut self, channel: Option<Channel>, new: &[u8], now: u64) {
        if let Some(Step::Output { channel: last, at, bytes: Bytes::Held(bytes) }) =
            self.newer.back_mut()
            && *last == channel
            && now.abs_diff(*at) < JOINED_MS
            && bytes.len() + new.len() <= JOINED_BYTES
            && let Some(bytes) = Arc::get_mut(bytes)
        {
            bytes.extend_from_slice(new);
            self.held_bytes += new.len();
            return;
        }
        self.push(Step::Output { channel, at: now, bytes: Bytes::Held(Arc::new(new.to_vec())) });
    }

    pub fn push(&mut self, step: Step) {
        self.endings += usize::from(matches!(step, Step::End { .. }));
        self.held_bytes += step.held_bytes();
        self.newer.push_back(step);
    }

    pub fn pop(&mut self) -> Option<Step> {
        let step = self.older.pop_front().or_else(|| self.pop_newer());
        self.was_on_disk = step.as_ref().is_some_and(Step::is_on_disk);
        self.endings -= usize::from(matches!(step, Some(Step::End { .. })));
        step
    }

    fn pop_newer(&mut self) -> Option<Step> {
        self.newer.pop_front().inspect(|step| self.held_bytes -= step.held_bytes())
    }

    /// The oldest bytes in memory.
    pub fn next_to_spill(&mut self) -> Option<Arc<Vec<u8>>> {
        while self.newer.front()?.held().is_none() {
            let step = self.pop_newer();
            self.older.extend(step);
        }
        self.newer.front()?.held().cloned()
    }

    /// Notes where `held` is on disk, unless it has been taken or lost meanwhile.
    pub fn note_spilled(&mut self, held: &Arc<Vec<u8>>, place: Bytes) {
        if self.newer.front().and_then(Step::held).is_some_and(|first| Arc::ptr_eq(first, held)) {
            let step = self.pop_newer().and_then(|step| step.map(|_| Ok(place)).ok());
            self.older.extend(step);
        }
    }

    pub fn lose_oldest_held(&mut self) {
        let is_bulk = |step: &Step| step.held().is_some_and(|bytes| bytes.len() > REMARK_BYTES);
        let Some(index) = self.newer.iter().position(is_bulk) else {
            let step = self.pop_newer().map(|mut step| (step.lose(), step).1);
            return step.into_iter().for_each(|step| push_once(&mut self.older, step));
        };
        let mut later = self.newer.split_off(index);
        later[0].lose();
        later.into_iter().for_each(|step| push_once(&mut self.newer, step));
        self.held_bytes = self.newer.iter().map(Step::held_bytes).sum();
    }

    /// Loses what is in the oldest file, and gives that file, since closing it takes a while.
    pub fn lose_oldest_file(&mut self) -> Option<Arc<File>> {
        let oldest = self.older.iter().find_map(Step::spilled)?.0.clone();
        for mut step in std::mem::take(&mut self.older) {
            if step.spilled().is_some_and(|(file, _)| Arc::ptr_eq(file, &oldest)) {
                step.lose();
            }
            push_once(&mut self.older, step);
        }
        Some(oldest)
    }

    /// Takes all the steps, with marks for those that are on disk or being read from it.
    pub fn give_up_disk(&mut self) -> Vec<Step> {
        let channels = [None, Some(Channel::Stdout), Some(Channel::Stderr)].map(Step::Interrupt);
        let Self { older, newer, .. } = std::mem::take(self);
        let rest = older.into_iter().filter(|step| !step.is_on_disk()).chain(newer);
        channels.into_iter().chain(rest).collect()
    }
}

/// Adds a step, unless it marks a loss that is marked already with no output since.
fn push_once(steps: &mut VecDeque<Step>, step: Step) {
    let mut since_output = steps.iter().rev().take_while(|it| !matches!(it, Step::Output { .. }));
    let is_said = match step {
        Step::Interrupt(channel) => {
            since_output.any(|it| matches!(it, Step::Interrupt(own) if *own == channel))
        }
        Step::Pause => since_output.any(|it| matches!(it, Step::Pause)),
        _ => false,
    };
    steps.extend((!is_said).then_some(step));
}

#[cfg(test)]
mod tests {
    use super::*;

    fn summary(backlog: &Backlog) -> Vec<usize> {
        backlog.steps().map(|step| step.held().map_or(0, |bytes| bytes.len())).collect()
    }

    #[test]
    fn a_flood_gives_way_from_its_oldest_end_and_leaves_one_mark() {
        let (mut backlog, out, err) =
            (Backlog::default(), Some(Channel::Stdout), Some(Channel::Stderr));
        backlog.push_output(err, b"warning\n", 0);
        (1..=3).for_each(|extra| backlog.push_output(out, &vec![0; JOINED_BYTES + extra], 0));
        backlog.push_output(err, b"error", 0);
        backlog.push_output(err, b"\n", 1);
        backlog.lose_oldest_held();
        backlog.lose_oldest_held();
        assert_eq!(summary(&backlog), [8, 0, JOINED_BYTES + 3, 6]);
        assert!(matches!(backlog.steps().nth(1), Some(Step::Interrupt(Some(Channel::Stdout)))));
        while backlog.pop().is_some() {}
        assert_eq!(backlog.held_bytes(), 0);
    }
}
