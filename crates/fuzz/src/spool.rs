//! An activity's folder, as the spool and history have it.

use std::fs;

use porthole_core::{Ring, frames::Output, frames::timed};
use porthole_segments::{Folder, SEGMENT, SegmentReader, Segments, TEXT, create_private};

const MAX_SPAN: u64 = 1 << 40;

fn read(folder: &Folder) -> String {
    let (mut reader, mut from, mut text) =
        (SegmentReader::new(folder.clone(), || {}), 0, String::new());
    while let Some(window) =
        reader.window(from..MAX_SPAN, 1 << 20).expect("it is read").map(|it| it.value)
    {
        assert!(window.next > from, "a reader is stuck at {from}");
        text.extend(window.chunks.iter().map(|chunk| &*chunk.text));
        from = window.next;
    }
    text
}

/// Any bytes can be read as its files. Any frame that is written reads the same once it is compressed.
pub fn check(input: &[u8]) {
    let root = tempfile::tempdir().expect("a folder");
    let [damaged, sound] = ["damaged", "sound"].map(|key| Folder::of(root.path(), key));
    for folder in [&damaged, &sound] {
        create_private(folder.path()).expect("a folder");
    }
    for file in [damaged.file(0, SEGMENT), damaged.file(0, TEXT), damaged.path().join("row.jsonl")]
    {
        fs::write(file, input).expect("written");
    }
    _ = (
        damaged.copied_row(),
        damaged.text(0),
        damaged.pack(0, 64),
        read(&damaged),
        Segments::resume(damaged),
    );

    let Some((_, frame)) = timed::decode(input).ok().filter(|(_, it)| it.value.next < MAX_SPAN)
    else {
        return;
    };
    let (mut ring, mut segments) = (Ring::new(usize::MAX), Segments::new(sound.clone()));
    ring.merge_frame(&frame);
    while segments.written < ring.total() {
        let output = ring.timed_window(segments.written..ring.total(), 32).map(Output::from);
        segments.append(&output, u64::MAX).expect("written");
    }
    segments.seal().expect("sealed");
    let before = read(&sound);
    for start in sound.starts(SEGMENT).expect("listed") {
        let packed = sound.pack(start, 1 << 10).expect("packed").file;
        packed
            .into_iter()
            .for_each(|file| fs::write(sound.file(start, SEGMENT), file).expect("written"));
    }
    assert_eq!(read(&sound), before);
}
