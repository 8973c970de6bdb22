//! Reads one activity's output and checkpoints back, passing over what is damaged.

use std::ops::Range;
use std::{fs, io};

use porthole_core::{Ring, Timed, Window};

use crate::folder::{CHECKPOINT, Folder, SEGMENT, unless_missing};
use crate::record;

/// A reader of one activity's folder.
pub struct SegmentReader {
    folder: Folder,
    on_damage: Box<dyn Fn() + Send + Sync>,
    /// The segments as they were last listed.
    starts: Vec<u64>,
}

impl SegmentReader {
    /// It calls `on_damage` whenever damage costs a read something.
    pub fn new(folder: Folder, on_damage: impl Fn() + Send + Sync + 'static) -> Self {
        Self { folder, on_damage: Box::new(on_damage), starts: Vec::new() }
    }

    /// The first run of text in `range`, as [`Ring::timed_window`], if there is any.
    pub fn window(
        &mut self,
        range: Range<u64>,
        max_bytes: usize,
    ) -> io::Result<Option<Timed<Window>>> {
        if self.starts.last().is_none_or(|last| *last <= range.start) {
            self.starts = self.folder.starts(SEGMENT)?;
        }
        let first = self.starts.partition_point(|start| *start <= range.start).saturating_sub(1);
        let mut damaged = self.starts.is_empty();
        let mut window = None;
        for &start in self.starts[first..].iter().take_while(|start| **start < range.end) {
            let file = unless_missing(fs::read(self.folder.file(start, SEGMENT)))?;
            let Some(found) = file.map(|file| scan(&file, range.clone(), max_bytes)) else {
                continue;
            };
            (damaged, window) = (damaged || found.damaged, found.window);
            if window.is_some() {
                break;
            }
        }
        if damaged && window.as_ref().is_none_or(|window| window.value.start() > range.start) {
            (self.on_damage)();
        }
        Ok(window)
    }

    /// The last undamaged checkpoint at or before an offset: its own offset, and its state.
    pub fn checkpoint(&self, before: u64) -> Option<(u64, String)> {
        let starts = self.folder.starts(CHECKPOINT).ok()?;
        starts.into_iter().rev().filter(|at| *at <= before).find_map(|at| {
            let file = fs::read(self.folder.file(at, CHECKPOINT)).ok()?;
            let body = record::all(&file).find(|record| record.next == at)?.body()?;
            Some((at, String::from_utf8(body.to_vec()).ok()?))
        })
    }
}

/// What one segment has for a read.
pub struct Found {
    pub window: Option<Timed<Window>>,
    /// Something that the read needed was unreadable, or the file ended too soon.
    pub damaged: bool,
}

pub fn scan(file: &[u8], range: Range<u64>, max_bytes: usize) -> Found {
    let mut ring = Ring::new(usize::MAX);
    let (mut damaged, mut finished, mut place, mut gathered) = (false, false, 0, 0);
    for record in record::all(file) {
        finished = record.is_seal();
        let follows = std::mem::replace(&mut place, record.place.end) == record.place.start;
        if record.next <= range.start {
            continue;
        }
        let output = record.output();
        damaged |= !follows || output.is_none() && !finished;
        output.iter().for_each(|output| ring.merge_frame(output));
        for chunk in output.iter().flat_map(|output| &output.value.chunks) {
            gathered += chunk.end().saturating_sub(chunk.at.max(range.start));
        }
        if record.next >= range.end || gathered >= max_bytes as u64 {
            finished = true;
            break;
        }
    }
    let window = Some(ring.timed_window(range, max_bytes)).filter(|it| !it.value.chunks.is_empty());
    Found { damaged: damaged || !finished && window.is_none(), window }
}
