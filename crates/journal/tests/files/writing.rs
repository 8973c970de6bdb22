use serde_json::{Value, json};

use super::*;

const ARCHIVE: &str = "archive.2026-03-02.jsonl";

fn old_rows(numbers: std::ops::Range<usize>) -> String {
    numbers.map(|n| foreign(NOON, n)).collect()
}

#[test]
fn junk_and_torn_lines_harm_no_neighbour() {
    let fixture = Fixture::new();
    let odd = foreign(NOON, "one\u{2028}line");
    fixture.add("jsonl", [b"junk \xff\n", odd.as_bytes(), b"{\"ts\": 1, \"li"].concat());
    fixture.append([notice(NOON, "a\u{2028}b")]);
    fixture.append((0..400).map(|n| notice(NOON, n)));
    assert_eq!(fs::read(fixture.path("archive.jsonl")).unwrap(), b"junk \xff\n{\"ts\": 1, \"li\n");
    let ours = r#"{"ts":1772452800.0,"line":"a\u2028b","kind":"notice","seq":1}"#;
    assert_eq!(fixture.read(ARCHIVE), format!("{odd}{ours}\n"));
}

#[test]
fn a_rotation_cut_short_at_any_byte_is_finished_exactly() {
    let overflow = old_rows(1..3);
    for written in 0..=overflow.len() {
        let fixture = Fixture::new();
        fixture.add("jsonl", old_rows(1..403));
        fixture.add(ARCHIVE, old_rows(0..1) + &overflow[..written]);
        fixture.append([notice(NOON, "next")]);
        assert_eq!(fixture.read(ARCHIVE), old_rows(0..4), "cut after {written} bytes");
        assert_eq!(fixture.read("jsonl").lines().count(), 400);
    }
}

#[test]
fn equal_lines_of_other_writers_are_all_archived() {
    let fixture = Fixture::new();
    fixture.add("jsonl", foreign(NOON, "same").repeat(400));
    (0..3).for_each(|n| fixture.append([notice(NOON, n)]));
    assert_eq!(fixture.read(ARCHIVE), foreign(NOON, "same").repeat(3));
}

#[test]
fn a_done_row_is_settled_once_wherever_its_writer_stopped() {
    for undone in [&["seq"][..], &["seq", "index.json"], &["seq", "index.json", "summaries.jsonl"]]
    {
        let fixture = Fixture::new();
        fixture.append([of_task(Kind::Working, NOON, "t", None)]);
        let before: Vec<_> = undone.iter().map(|ending| (ending, fixture.read(ending))).collect();
        fixture.append([Kind::Working, Kind::Done].map(|kind| of_task(kind, NOON, "t", None)));
        before
            .into_iter()
            .for_each(|(ending, text)| fs::write(fixture.path(ending), text).unwrap());

        fixture.append([notice(NOON, "next")]);
        let summary: Value = serde_json::from_str(&fixture.read("summaries.jsonl")).unwrap();
        assert_eq!(summary["rows"], 3, "{undone:?}");
        assert_eq!(fixture.read("index.json"), "{}\n");
        assert!(fixture.read("jsonl").ends_with("\"seq\":4}\n"));
    }
}

#[test]
fn sutandos_index_keeps_what_porthole_does_not_know() {
    let fixture = Fixture::new();
    let entry = json!({"started": NOON, "rows": 6, "task": {"id": "t", "lane": 2}, "room": "a",
                       "last_pid": null, "applied": {"g": 1}});
    fixture.add("index.json", json!({"t": entry, "odd": [1]}).to_string());
    fixture.append([of_task(Kind::Working, NOON + DAY, "t", None)]);
    let mut expected = json!({"t": entry, "odd": [1]});
    (expected["t"]["rows"], expected["t"]["seq"]) = (7.into(), 1.into());
    assert_eq!(serde_json::from_str::<Value>(&fixture.read("index.json")).unwrap(), expected);

    fixture.append([of_task(Kind::Done, NOON + 1.6 * DAY, "t", None)]);
    let summary: Value = serde_json::from_str(&fixture.read("summaries.jsonl")).unwrap();
    assert_eq!((&summary["rows"], &summary["started"]), (&json!(8), &json!(NOON)));
    assert_eq!(summary["days"], json!(["2026-03-02", "2026-03-03", "2026-03-04"]));
}

#[test]
fn a_corrupt_index_is_counted_again_from_the_log() {
    let fixture = Fixture::new();
    fixture.append([NOON, NOON + 1.0].map(|ts| of_task(Kind::Working, ts, "t", None)));
    fs::write(fixture.path("index.json"), "{\"t\": {").unwrap();
    fixture.append([of_task(Kind::Done, NOON + 2.0, "t", None)]);
    assert!(fixture.read("summaries.jsonl").contains("\"started\":1772452800.0,\"rows\":3"));
}
