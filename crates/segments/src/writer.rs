//! Appends one activity's output to its segments, and keeps them to a cap.
//!
//! No file stays open, so any number of activities can run.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::time::UNIX_EPOCH;

use porthole_core::frames::{Output, timed};
use porthole_core::{Caps, Size, Timed};

use crate::folder::{CHECKPOINT, Folder, SEGMENT, private, unless_missing};
use crate::record;

/// The writer of one activity's output.
pub struct Segments {
    folder: Folder,
    /// The bytes that each segment takes with its checkpoint, by the offset at which it starts.
    segments: BTreeMap<u64, u64>,
    /// The last segment's start and length, unless it is sealed.
    open: Option<(u64, u64)>,
    /// The offset up to which output is on disk.
    pub written: u64,
    /// What the segments take in all.
    pub bytes: u64,
}

impl Segments {
    /// For a folder that has no output yet.
    pub fn new(folder: Folder) -> Self {
        Self { folder, segments: BTreeMap::new(), open: None, written: 0, bytes: 0 }
    }

    /// Goes on after the last whole record. Also gives the terminal's size there.
    pub fn resume(folder: Folder) -> io::Result<(Self, Option<Size>)> {
        let mut writer = Self::new(folder.clone());
        for start in folder.starts(SEGMENT)? {
            let length = |kind| fs::metadata(folder.file(start, kind)).map_or(0, |it| it.len());
            writer.count(start, length(SEGMENT) + length(CHECKPOINT));
        }
        let Some(start) = writer.last_start() else { return Ok((writer, None)) };
        let file = fs::read(folder.file(start, SEGMENT))?;
        let last = record::last_whole(&file);
        let (length, next) = last.as_ref().map_or((0, start), |(it, _)| (it.place.end, it.next));
        (writer.open, writer.written) = (Some((start, length as u64)), next);
        Ok((writer, last.and_then(|(_, output)| output.chunks.last()?.size)))
    }

    /// The offset at which the last segment starts.
    pub fn last_start(&self) -> Option<u64> {
        self.segments.keys().next_back().copied()
    }

    /// When output was last written, in milliseconds since the epoch.
    pub fn written_at(&self) -> Option<u64> {
        let file = fs::metadata(self.folder.file(self.last_start()?, SEGMENT)).ok()?;
        Some(file.modified().ok()?.duration_since(UNIX_EPOCH).ok()?.as_millis() as u64)
    }

    /// The start of the first segment after `offset`.
    pub fn start_after(&self, offset: u64) -> Option<u64> {
        self.segments.range(offset + 1..).next().map(|(start, _)| *start)
    }

    /// After a failure nothing has moved, and the next try overwrites what was torn.
    pub fn append(&mut self, output: &Timed<Output>, segment_bytes: u64) -> io::Result<()> {
        if self.open.is_some_and(|(_, length)| length >= segment_bytes) {
            self.seal()?;
        }
        let open = self.open.unwrap_or((self.written, 0));
        self.put(open, &record::encode(output.value.next, &timed::encode("", output)))?;
        self.written = output.value.next;
        Ok(())
    }

    /// Closes the last segment, so that a reader can tell if it is cut short later.
    pub fn seal(&mut self) -> io::Result<()> {
        if let Some(open) = self.open {
            self.put(open, &record::encode(self.written, &[]))?;
            self.open = None;
        }
        Ok(())
    }

    fn put(&mut self, (start, length): (u64, u64), record: &[u8]) -> io::Result<()> {
        private().open(self.folder.file(start, SEGMENT))?.write_all_at(record, length)?;
        self.open = Some((start, length + record.len() as u64));
        self.count(start, record.len() as u64);
        Ok(())
    }

    /// Stores a checkpoint beside the segment that starts there, if that is still kept.
    pub fn put_checkpoint(&mut self, at: u64, state: &str) -> io::Result<()> {
        if self.segments.contains_key(&at) {
            let record = record::encode(at, state.as_bytes());
            private().truncate(true).open(self.folder.file(at, CHECKPOINT))?.write_all(&record)?;
            self.count(at, record.len() as u64);
        }
        Ok(())
    }

    fn count(&mut self, start: u64, bytes: u64) {
        *self.segments.entry(start).or_default() += bytes;
        self.bytes += bytes;
    }

    /// Deletes the segments after the head, oldest first and never the last, until `cap` holds.
    pub fn keep_to(&mut self, cap: u64) -> io::Result<()> {
        while self.bytes > cap {
            let mut reached = 0;
            let mut older = self.segments.iter().take(self.segments.len() - 1);
            let past_head = older.find(|(_, bytes)| {
                reached += **bytes;
                reached > Caps::head_of(cap)
            });
            let Some((&start, _)) = past_head else { break };
            self.delete(start)?;
        }
        Ok(())
    }

    /// Deletes the segments that hold nothing from `offset` on.
    pub fn drop_before(&mut self, offset: u64) -> io::Result<()> {
        let earlier: Vec<_> = self.segments.range(..=offset).map(|(start, _)| *start).collect();
        earlier.into_iter().rev().skip(1).try_for_each(|start| self.delete(start))
    }

    fn delete(&mut self, start: u64) -> io::Result<()> {
        for kind in [CHECKPOINT, SEGMENT] {
            unless_missing(fs::remove_file(self.folder.file(start, kind)))?;
        }
        self.bytes -= self.segments.remove(&start).unwrap_or(0);
        Ok(())
    }
}
