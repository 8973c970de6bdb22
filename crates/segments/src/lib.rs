//! One activity's output in a folder of checked files, with its head and its tail kept under a cap.
//! History and the spool both store output so. `docs/history.md` has the format.

#![forbid(unsafe_code)]

mod folder;
mod packing;
mod reader;
mod record;
mod writer;

pub use folder::{FORMAT, Folder, SEGMENT, Saved, TEXT, create_private, private, unless_missing};
pub use packing::{Packed, pack_text};
pub use reader::SegmentReader;
pub use writer::Segments;

/// Reads `bytes` as a file of output, and panics if the result breaks a reader's invariant.
#[doc(hidden)]
pub fn fuzz(bytes: &[u8]) {
    // Framed as well as raw, since a fuzzer does not find checksums.
    let framed = bytes.split(|byte| *byte == b'\n').zip(1..);
    let framed: Vec<_> = framed.flat_map(|(body, n)| record::encode(n * 64, body)).collect();
    for file in [bytes, &framed] {
        record::last_whole(file);
        let mut from = 0;
        while let Some(window) = reader::scan(file, from..u64::MAX, 48).window.map(|it| it.value) {
            assert!(window.start() >= from && window.next > from);
            assert!(window.chunks.windows(2).all(|pair| pair[0].end() == pair[1].at));
            // Each step scans the file again, so a long record is not walked to its end.
            from = window.next.saturating_add(bytes.len() as u64 / 16);
        }
    }
}
