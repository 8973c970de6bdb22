//! An activity whose files are still being written: it runs, or some of it has yet to be stored.

use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use porthole_core::frames::Output;
use porthole_core::{
    Additions, Annotated, Dates, Handle, RingReader, Row, Size, Source, Timed, Write,
};
use porthole_segments::{Folder, Saved, Segments};
use porthole_store::{Caps, Checkpoint};

use crate::disk::Disk;
use crate::error::Result;

pub struct Recording {
    pub folder: Folder,
    handle: Handle,
    /// It also keeps the row within reach after the roster has let it go.
    ring: RingReader,
    state: Mutex<State>,
}

struct State {
    writer: Segments,
    /// The terminal's size at the end of the output.
    size: Option<Size>,
    /// The row as it was last stored, or is about to be.
    saved: Saved,
    /// Whether the folder and the database have that row.
    is_copied: bool,
    is_saved: bool,
    /// Checkpoints are made up to this offset.
    indexed: u64,
    /// Nothing more is to be written: it is finished, or disposed of.
    closed: bool,
}

impl Recording {
    pub fn new(
        disk: &Disk,
        handle: Handle,
        ring: RingReader,
        saved: Saved,
        (writer, size): (Segments, Option<Size>),
    ) -> Self {
        let (folder, size) = (disk.folder(handle.key()), size.or(saved.size));
        size.into_iter().for_each(|size| handle.resize(size));
        disk.condition.stored.fetch_add(Caps::ROW_BYTES + writer.bytes, Relaxed);
        let (is_copied, is_saved, closed) = (false, false, false);
        let state = State { writer, size, saved, is_copied, is_saved, indexed: 0, closed };
        Self { folder, handle, ring, state: Mutex::new(state) }
    }

    pub fn key(&self) -> &str {
        self.handle.key()
    }

    pub fn is_closed(&self) -> bool {
        self.state.lock().closed
    }

    pub fn row(&self) -> Row {
        self.ring.row()
    }

    pub fn annotated(&self) -> Annotated<Row> {
        Annotated { value: self.row(), additions: self.ring.additions() }
    }

    /// Stores a write, then shows it. If the disk fails, it is shown all the same.
    pub fn write(&self, disk: &Disk, write: &Write, dates: &Dates) -> Row {
        let mut state = self.state.lock();
        let progress = self.ring.progress();
        if progress.ending.is_none() && !state.closed {
            let frames =
                write.timed_frames(dates, progress.total, &mut state.size, disk.caps.frame_bytes());
            let stored = self
                .catch_up(disk, &mut state)
                .and_then(|()| frames.iter().try_for_each(|frame| state.append(disk, frame)));
            disk.condition.note(stored);
        }
        write.apply_dated(&*self.handle, dates);
        let row = self.row();
        if matches!(write, Write::Detail(_) | Write::End { .. }) {
            disk.condition.note(self.save(disk, &mut state));
        }
        row
    }

    /// So that what is stored later has the news too, even if the roster has let the row go.
    pub fn annotate(&self, disk: &Disk, news: Additions) {
        self.handle.annotate(news);
        self.sync(disk);
    }

    /// Stores whatever has yet to be. False if the disk failed.
    pub fn sync(&self, disk: &Disk) -> bool {
        disk.condition.note(self.save(disk, &mut self.state.lock()))
    }

    /// Writes, from the ring, what came while the disk was failing.
    fn catch_up(&self, disk: &Disk, state: &mut State) -> Result<()> {
        if !state.is_copied {
            self.folder.copy_row(&state.saved)?;
            state.is_copied = true;
        }
        let total = self.ring.progress().total;
        while state.writer.written < total {
            let from = state.writer.written;
            let window = self.ring.timed_window_now(from..total, disk.caps.frame_bytes());
            let lost = window.value.start() - from;
            state.append(disk, &window.map(Output::from))?;
            disk.condition.unwritten.fetch_add(lost, Relaxed);
        }
        Ok(())
    }

    fn save(&self, disk: &Disk, state: &mut State) -> Result<()> {
        if state.closed {
            return Ok(());
        }
        let (row, last) = (self.row(), &state.saved.row);
        let has_ended = row.finished_at.is_some();
        let additions = self.ring.additions().lasting(&row);
        if (row.status, &row.detail, &additions)
            != (last.status, &last.detail, &state.saved.additions)
        {
            state.saved.additions = additions;
            state.is_copied &= !has_ended;
            (state.saved.row, state.is_saved) = (row, false);
        }
        // The row is tried even if the output fails: the database may still have room.
        let mut files = self.catch_up(disk, state);
        if has_ended && files.is_ok() {
            files = state.change(disk, Segments::seal);
        }
        let is_finished = has_ended && files.is_ok() && state.next_checkpoint().is_none();
        if is_finished || !state.is_saved {
            let bytes = is_finished.then_some(Caps::ROW_BYTES + state.writer.bytes);
            disk.rows.lock().save(&state.saved, bytes)?;
            (state.is_saved, state.closed) = (true, is_finished);
            is_finished.then(|| disk.pack_later(self.key()));
        }
        files
    }

    /// The offset at which the next checkpoint belongs, if one is due.
    pub fn next_checkpoint(&self) -> Option<u64> {
        self.state.lock().next_checkpoint()
    }

    /// Notes that output is indexed up to `at`. A checkpoint that fails only costs a viewer time.
    pub fn index(&self, disk: &Disk, at: u64, checkpoint: Option<Checkpoint>) {
        let mut state = self.state.lock();
        state.indexed = at;
        if let Some(Checkpoint { at, state: saved }) = checkpoint.filter(|_| !state.closed) {
            let _ = state.change(disk, |writer| writer.put_checkpoint(at, &saved));
            let _ = state.keep_to(disk, disk.caps.activity_bytes());
        }
    }

    pub fn bytes(&self) -> u64 {
        self.state.lock().writer.bytes
    }

    pub fn keep_to(&self, disk: &Disk, cap: u64) -> Result<()> {
        let mut state = self.state.lock();
        if state.closed { Ok(()) } else { state.keep_to(disk, cap) }
    }

    /// Stops writing, because the activity is being deleted.
    pub fn abandon(&self, disk: &Disk) {
        let mut state = self.state.lock();
        if !std::mem::replace(&mut state.closed, true) {
            disk.condition.stored.fetch_sub(Caps::ROW_BYTES + state.writer.bytes, Relaxed);
        }
    }
}

impl State {
    fn next_checkpoint(&self) -> Option<u64> {
        let wants_any = !self.closed && self.saved.additions.turn.is_none();
        self.writer.start_after(self.indexed).filter(|_| wants_any)
    }

    fn append(&mut self, disk: &Disk, frame: &Timed<Output>) -> Result<()> {
        let last = self.writer.last_start();
        self.change(disk, |writer| writer.append(frame, disk.caps.stretch_bytes()))?;
        if last.is_some() && last != self.writer.last_start() {
            disk.indexer.wake();
        }
        self.keep_to(disk, disk.caps.activity_bytes())?;
        disk.mind_total();
        Ok(())
    }

    fn keep_to(&mut self, disk: &Disk, cap: u64) -> Result<()> {
        let before = self.writer.bytes;
        let outcome = self.change(disk, |writer| writer.keep_to(cap));
        disk.condition.expired.fetch_add(before - self.writer.bytes, Relaxed);
        outcome
    }

    /// Every change to the files goes through here, so that the sum of all sizes stays true.
    fn change(
        &mut self,
        disk: &Disk,
        change: impl FnOnce(&mut Segments) -> std::io::Result<()>,
    ) -> Result<()> {
        let before = self.writer.bytes;
        let outcome = change(&mut self.writer);
        disk.condition.stored.fetch_add(self.writer.bytes.wrapping_sub(before), Relaxed);
        Ok(outcome?)
    }
}
