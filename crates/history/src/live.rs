//! An activity whose files are still being written: it runs, or some of it has yet to be stored.

use std::sync::atomic::Ordering::Relaxed;
use std::task::Waker;

use parking_lot::Mutex;
use porthole_core::frames::Output;
use porthole_core::{Caller, Handle, RegistryError, RingReader, Row, Size, Source, Write};
use porthole_server::{Caps, Checkpoint};

use crate::archive::Archive;
use crate::error::Result;
use crate::folder::{Folder, Saved};
use crate::writer::Writer;

pub struct Live {
    pub folder: Folder,
    handle: Handle,
    /// It also keeps the row within reach after the roster has let it go.
    ring: RingReader,
    state: Mutex<State>,
}

struct State {
    writer: Writer,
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

impl Live {
    /// Takes charge of a listed activity, whose output so far `writer` has.
    pub fn new(
        archive: &Archive,
        handle: Handle,
        saved: Saved,
        (writer, size): (Writer, Option<Size>),
    ) -> Result<Self, RegistryError> {
        let ring =
            archive.registry.reader(handle.key(), &Caller::Everyone, Waker::noop().clone())?;
        let (folder, size) = (archive.folder(handle.key()), size.or(saved.size));
        size.into_iter().for_each(|size| handle.resize(size));
        archive.condition.stored.fetch_add(Caps::ROW_BYTES + writer.bytes, Relaxed);
        let (is_copied, is_saved, closed) = (false, false, false);
        let state = State { writer, size, saved, is_copied, is_saved, indexed: 0, closed };
        Ok(Self { folder, handle, ring, state: Mutex::new(state) })
    }

    pub fn row(&self) -> Row {
        self.ring.row()
    }

    /// Stores a write, then shows it. If the disk fails, it is shown all the same.
    pub fn write(&self, archive: &Archive, write: &Write) -> Row {
        let mut state = self.state.lock();
        let progress = self.ring.progress();
        if progress.ending.is_none() && !state.closed {
            let frames =
                write.additions(progress.total, &mut state.size, archive.caps.frame_bytes());
            let stored = self
                .catch_up(archive, &mut state)
                .and_then(|()| frames.iter().try_for_each(|frame| state.append(archive, frame)));
            archive.condition.note(stored);
        }
        write.apply(&*self.handle);
        let row = self.row();
        if matches!(write, Write::Detail(_) | Write::End { .. }) {
            archive.condition.note(self.save(archive, &mut state));
        }
        row
    }

    /// Stores whatever has yet to be. False if the disk failed.
    pub fn sync(&self, archive: &Archive) -> bool {
        archive.condition.note(self.save(archive, &mut self.state.lock()))
    }

    /// Writes, from the ring, what came while the disk was failing.
    fn catch_up(&self, archive: &Archive, state: &mut State) -> Result<()> {
        if !state.is_copied {
            self.folder.copy_row(&state.saved)?;
            state.is_copied = true;
        }
        let total = self.ring.progress().total;
        while state.writer.written < total {
            let from = state.writer.written;
            let window = self.ring.window_now(from..total, archive.caps.frame_bytes());
            let lost = window.start() - from;
            state.append(
                archive,
                &Output { chunks: window.chunks, next: window.next, lossy: false },
            )?;
            archive.condition.unwritten.fetch_add(lost, Relaxed);
        }
        Ok(())
    }

    fn save(&self, archive: &Archive, state: &mut State) -> Result<()> {
        if state.closed {
            return Ok(());
        }
        let (row, last) = (self.row(), &state.saved.row);
        let has_ended = row.finished_at.is_some();
        if (row.status, &row.detail) != (last.status, &last.detail) {
            state.is_copied &= !has_ended;
            (state.saved.row, state.is_saved) = (row, false);
        }
        // The row is tried even if the output fails: the database may still have room.
        let mut files = self.catch_up(archive, state);
        if has_ended && files.is_ok() {
            files = state.change(archive, Writer::seal);
        }
        let is_finished = has_ended && files.is_ok() && state.next_checkpoint().is_none();
        if is_finished || !state.is_saved {
            let bytes = is_finished.then_some(Caps::ROW_BYTES + state.writer.bytes);
            archive.rows.lock().save(&state.saved, bytes)?;
            (state.is_saved, state.closed) = (true, is_finished);
        }
        if is_finished {
            archive.live.lock().remove(self.handle.key());
        }
        files
    }

    /// The offset at which the next checkpoint belongs, if one is due.
    pub fn next_checkpoint(&self) -> Option<u64> {
        self.state.lock().next_checkpoint()
    }

    /// Notes that output is indexed up to `at`. A checkpoint that fails only costs a viewer time.
    pub fn index(&self, archive: &Archive, at: u64, checkpoint: Option<Checkpoint>) {
        let mut state = self.state.lock();
        state.indexed = at;
        if let Some(checkpoint) = checkpoint.filter(|_| !state.closed) {
            let _ = state.change(archive, |writer| writer.put_checkpoint(&checkpoint));
            let _ = state.keep_to(archive, archive.caps.activity_bytes());
        }
    }

    pub fn bytes(&self) -> u64 {
        self.state.lock().writer.bytes
    }

    pub fn keep_to(&self, archive: &Archive, cap: u64) -> Result<()> {
        let mut state = self.state.lock();
        if state.closed { Ok(()) } else { state.keep_to(archive, cap) }
    }

    /// Stops writing, because the activity is being deleted.
    pub fn abandon(&self, archive: &Archive) {
        let mut state = self.state.lock();
        if !std::mem::replace(&mut state.closed, true) {
            archive.condition.stored.fetch_sub(Caps::ROW_BYTES + state.writer.bytes, Relaxed);
            archive.live.lock().remove(self.handle.key());
        }
    }
}

impl State {
    fn next_checkpoint(&self) -> Option<u64> {
        self.writer.start_after(self.indexed).filter(|_| !self.closed)
    }

    fn append(&mut self, archive: &Archive, frame: &Output) -> Result<()> {
        let last = self.writer.last_start();
        self.change(archive, |writer| writer.append(frame, archive.caps.stretch_bytes()))?;
        if last.is_some() && last != self.writer.last_start() {
            archive.indexer.wake();
        }
        self.keep_to(archive, archive.caps.activity_bytes())?;
        archive.mind_total();
        Ok(())
    }

    fn keep_to(&mut self, archive: &Archive, cap: u64) -> Result<()> {
        let before = self.writer.bytes;
        let outcome = self.change(archive, |writer| writer.keep_to(cap));
        archive.condition.expired.fetch_add(before - self.writer.bytes, Relaxed);
        outcome
    }

    /// Every change to the files goes through here, so that the sum of all sizes stays true.
    fn change(
        &mut self,
        archive: &Archive,
        change: impl FnOnce(&mut Writer) -> std::io::Result<()>,
    ) -> Result<()> {
        let before = self.writer.bytes;
        let outcome = change(&mut self.writer);
        archive.condition.stored.fetch_add(self.writer.bytes.wrapping_sub(before), Relaxed);
        Ok(outcome?)
    }
}
