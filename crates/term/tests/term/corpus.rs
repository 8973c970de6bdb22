//! Real programs' output, against what xterm.js showed for it.

use std::fs;

use porthole_term::Format;
use serde_json::Value;

#[test]
fn every_recording_matches_its_text_and_spans() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/fixtures/corpus");
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let recordings: Vec<_> =
        paths.filter(|path| path.extension() == Some("ansi".as_ref())).collect();
    assert_eq!(recordings.len(), 15);
    for path in recordings {
        let read = |extension| fs::read_to_string(path.with_extension(extension)).unwrap();
        assert_eq!(crate::render(Format::Text, &read("ansi")), read("txt"), "{path:?}");
        let unsized_text =
            crate::render_on(porthole_term::Size::UNKNOWN, Format::Text, &read("ansi"));
        assert_eq!(unsized_text, read("txt"), "{path:?}, through a pipe");
        let parse = |json: String| serde_json::from_str::<Vec<Value>>(&json).unwrap();
        let (ours, theirs) =
            (parse(crate::render(Format::Spans, &read("ansi"))), parse(read("spans.json")));
        assert_eq!(ours.len(), theirs.len(), "{path:?}");
        for (line, (ours, theirs)) in ours.iter().zip(&theirs).enumerate() {
            assert_eq!(ours, theirs, "{path:?}, line {}", line + 1);
        }
    }
}
