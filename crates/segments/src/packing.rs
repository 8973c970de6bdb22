//! The compressed forms of what has settled: its segments, and the pages of its text.

use std::{fs, io};

use porthole_core::Ring;
use porthole_core::frames::{Output, timed};

use crate::folder::{Folder, SEGMENT, TEXT};
use crate::record;

/// Output is read seldom, and text by every search, so text takes the level that is quicker to read.
const OUTPUT_LEVEL: i32 = 3;
const TEXT_LEVEL: i32 = 1;

/// A segment, compressed.
pub struct Packed {
    /// The new file, unless it would be no smaller, or the old one is damaged and must stay so.
    pub file: Option<Vec<u8>>,
    /// What the segment takes when it is not compressed, at least.
    pub plain_bytes: u64,
}

impl Folder {
    /// The segment that starts at this offset, with its writes joined into frames of `frame_bytes`.
    pub fn pack(&self, start: u64, frame_bytes: usize) -> io::Result<Packed> {
        let old = fs::read(self.file(start, SEGMENT))?;
        let Some(ring) = whole_output(&old) else {
            return Ok(Packed { file: None, plain_bytes: old.len() as u64 });
        };
        let (mut file, mut reached, mut plain_bytes) = (Vec::new(), start, 0);
        while reached < ring.total() {
            let output = ring.timed_window(reached..ring.total(), frame_bytes).map(Output::from);
            let frame = timed::encode("", &output);
            (reached, plain_bytes) = (output.value.next, plain_bytes + frame.len());
            file.extend(record::encode(reached, &record::compressed(frame, OUTPUT_LEVEL)));
        }
        file.extend(record::encode(reached, &[]));
        Ok(Packed {
            file: (file.len() < old.len()).then_some(file),
            plain_bytes: plain_bytes.max(old.len()) as u64,
        })
    }

    /// The page of text at this place, if it is there and sound: its first line's number, and its lines.
    pub fn text(&self, place: u64) -> Option<(u64, Vec<u8>)> {
        let file = fs::read(self.file(place, TEXT)).ok()?;
        let record = record::all(&file).next()?;
        Some((record.next, record::decompress(record.body()?)?))
    }
}

/// The file for a page of text that starts with the line of this number.
pub fn pack_text(first: u64, lines: &[u8]) -> io::Result<Vec<u8>> {
    Ok(record::encode(first, &zstd::bulk::compress(lines, TEXT_LEVEL)?))
}

/// All of a segment, if it is sealed and no byte of it is damaged.
fn whole_output(file: &[u8]) -> Option<Ring> {
    let (mut ring, mut place) = (Ring::new(usize::MAX), 0);
    for record in record::all(file) {
        (std::mem::replace(&mut place, record.place.end) == record.place.start).then_some(())?;
        if record.is_seal() {
            return (place == file.len()).then_some(ring);
        }
        ring.merge_frame(&record.output()?);
    }
    None
}
