//! What must hold of each decoder for any input. `./x fuzz` searches for an input that breaks it.
//!
//! The search starts from `seeds/TARGET/`. A finding goes there too, and so becomes a test.

mod agents;
mod spool;

use porthole_agent::task_files::TaskFile;
use porthole_core::frames::{binary, timed};
use porthole_core::{Piece, Ring};
use porthole_term::{Retention, Size, Terminal};

/// Panics if the decoder is wrong about its input.
pub type Check = fn(&[u8]);

/// Every target, by name.
pub const TARGETS: &[(&str, Check)] = &[
    ("frames", frames),
    ("terminal", terminal),
    ("history", porthole_history::fuzz),
    ("tasks", tasks),
    ("signals", agents::signals),
    ("turns", agents::turns),
    ("spool", spool::check),
];

/// A frame that is accepted survives encoding, and a ring that takes it accounts for every offset.
fn frames(input: &[u8]) {
    if let Ok((stream_id, output)) = binary::decode(input) {
        assert_eq!(binary::encode(stream_id, &output), input);
    }
    let Ok((stream_id, frame)) = timed::decode(input) else { return };
    assert_eq!(timed::decode(&timed::encode(stream_id, &frame)), Ok((stream_id, frame.clone())));
    let mut ring = Ring::new(64);
    ring.merge_frame(&frame);
    let mut walked = 0;
    ring.walk(0, |piece| match piece {
        Piece::Gap(bytes) => walked += bytes.unwrap_or(0),
        Piece::Text { text, .. } => walked += text.len() as u64,
    });
    assert_eq!(walked, ring.total());
    let mut offset = 0;
    while offset < ring.total() {
        let next = ring.window(offset..ring.total(), 7).next;
        assert!(next > offset, "a reader is stuck at {offset}");
        offset = next;
    }
}

/// The fast paths take runs of text and whole sequences. Fed one character at a time, a terminal
/// can use none of them, and must show the same. So must one that goes on from a checkpoint.
fn terminal(input: &[u8]) {
    let Some((&[cols, rows, cut], text)) = input.split_first_chunk() else { return };
    let text = String::from_utf8_lossy(text);
    let size = Size { cols: (cols % 48).into(), rows: (rows % 8).into() };
    let fed = |pieces: &mut dyn Iterator<Item = &str>| {
        let mut terminal = Terminal::new(size, Retention::default());
        pieces.for_each(|piece| terminal.write(piece));
        terminal
    };
    let whole = shown(fed(&mut [&*text].into_iter()));
    assert_eq!(shown(fed(&mut text.split_inclusive(|_| true))), whole, "a character at a time");

    let (head, tail) = text.split_at(text.floor_char_boundary(text.len() * usize::from(cut) / 255));
    let mut earlier = fed(&mut [head].into_iter());
    let stored = serde_json::to_vec(&earlier.checkpoint()).expect("a checkpoint is JSON");
    let checkpoint = serde_json::from_slice(&stored).expect("a checkpoint reads back");
    let mut later = Terminal::restore(checkpoint, Retention::default()).expect("it is sound");
    later.write(tail);
    assert!(later.prepend(earlier));
    assert_eq!(shown(later), whole, "from a checkpoint");
}

fn shown(mut terminal: Terminal) -> Vec<String> {
    let history = terminal.lines();
    let lines = history.iter(history.range()).map(|line| {
        format!("{:?}", (line.number, line.kind, line.continued, Vec::from_iter(line.spans())))
    });
    lines.collect()
}

/// Any file can be read as a task, and a byte order mark and CRLF change nothing.
fn tasks(input: &[u8]) {
    thread_local! {
        static FILE: tempfile::NamedTempFile = tempfile::NamedTempFile::new().expect("a file");
    }
    let read = |bytes: &[u8]| {
        FILE.with(|file| {
            // Written over, since some file systems flush a file that is emptied and filled again.
            std::os::unix::fs::FileExt::write_all_at(file.as_file(), bytes, 0).expect("written");
            file.as_file().set_len(bytes.len() as u64).expect("cut");
            TaskFile::read(file.path()).expect("any bytes are a task file")
        })
    };
    let task = read(input);
    assert!(!task.task.id.is_empty());
    if let Some(row) = task.clone().queued_row(1.0) {
        assert!(!serde_json::to_string(&row).expect("a row is JSON").contains('\n'));
    }
    if let Some(text) = str::from_utf8(input).ok().filter(|text| !text.starts_with('\u{feff}')) {
        assert_eq!(read(format!("\u{feff}{}", text.replace('\n', "\r\n")).as_bytes()), task);
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_seed_and_finding_passes() {
        for (name, check) in super::TARGETS {
            let folder = format!("{}/seeds/{name}", env!("CARGO_MANIFEST_DIR"));
            let paths: Vec<_> = std::fs::read_dir(folder).unwrap().flatten().collect();
            assert!(!paths.is_empty(), "{name} has no seeds");
            for path in paths.iter().map(|entry| entry.path()) {
                println!("{}", path.display());
                check(&std::fs::read(path).unwrap());
            }
        }
    }
}
