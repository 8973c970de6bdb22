use std::sync::Arc;
use std::thread;

use porthole_core::events::{Audience, Event, EventsView, Fence, Filter};
use porthole_journal::{Cursor, Error, Reader, TaskWatcher};
use serde_json::json;

use super::*;

fn room(id: &str) -> Fence {
    Fence::Rooms([id.to_owned()].into())
}

/// A viewer that remembers nothing but the last cursor that it was sent.
struct Follower {
    cursor: Option<String>,
    lines: Vec<String>,
}

impl Follower {
    fn start(reader: &Reader) -> Self {
        let mut cursor = None;
        reader.frames(&mut cursor, &Fence::Workspace).unwrap();
        Self { cursor: cursor.map(|cursor| cursor.to_string()), lines: Vec::new() }
    }

    /// Takes at most `frames` frames, as if the connection then dropped.
    fn read(&mut self, reader: &Reader, frames: usize) {
        let mut cursor = Cursor::parse(self.cursor.as_ref().unwrap());
        for frame in reader.frames(&mut cursor, &Fence::Workspace).unwrap().into_iter().take(frames)
        {
            assert!(!frame.baseline, "lost its place");
            self.lines.extend(frame.rows.into_iter().map(|row| row.line));
            self.cursor = frame.cursor;
        }
    }
}

fn numbers(count: usize) -> Vec<String> {
    (0..count).map(|n| n.to_string()).collect()
}

fn all_pages(reader: &Reader, filter: &Filter, fence: &Fence) -> Vec<String> {
    let (mut lines, mut before) = (Vec::new(), None);
    loop {
        let page = reader.page(filter, fence, before.as_deref()).unwrap();
        lines.splice(..0, page.rows.into_iter().map(|row| row.line));
        before = page.earlier;
        if before.is_none() {
            return lines;
        }
    }
}

#[test]
fn a_cursor_gets_every_row_once_in_order_from_any_mix_of_writers() {
    for seed in 1..=12_u64 {
        let mut state = seed;
        let mut below = |bound: usize| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            (state >> 33) as usize % bound
        };
        let fixture = Fixture::new();
        let reader = Reader::new(fixture.journal.clone());
        let mut follower = Follower::start(&reader);
        let (mut count, mut ts) = (0, NOON);
        for _ in 0..14 {
            ts += [0.0, 1.0, DAY][below(3)];
            let batch = count..count + [1, 7, 450][below(3)];
            count = batch.end;
            match below(2) {
                0 => fixture
                    .add("jsonl", batch.map(|n| foreign(ts, n)).collect::<String>() + "junk\n"),
                _ => fixture.append(batch.map(|n| notice(ts, n))),
            }
            follower.read(&reader, [0, 0, 1, 99][below(4)]);
        }
        follower.read(&Reader::new(fixture.journal.clone()), 99);
        assert_eq!(follower.lines, numbers(count), "seed {seed}");
        assert_eq!(all_pages(&reader, &Filter::default(), &Fence::Workspace), numbers(count));
    }
}

#[test]
fn rows_dated_in_the_past_keep_their_order() {
    let fixture = Fixture::new();
    let reader = Reader::new(fixture.journal.clone());
    let mut follower = Follower::start(&reader);
    for batch in [0..500, 500..1500] {
        fixture.append(batch.map(|n| notice(NOON - f64::from(n % 3) * DAY, n)));
        follower.read(&reader, 1);
    }
    follower.read(&reader, 99);
    assert_eq!(follower.lines, numbers(1500));
}

#[test]
fn reading_while_a_writer_rotates_loses_nothing() {
    let fixture = Fixture::new();
    let reader = Reader::new(fixture.journal.clone());
    let mut follower = Follower::start(&reader);
    thread::scope(|scope| {
        let writer = scope.spawn(|| {
            (0..60).for_each(|b| fixture.append((b * 150..(b + 1) * 150).map(|n| notice(NOON, n))));
        });
        while !writer.is_finished() {
            follower.read(&reader, 2);
        }
    });
    follower.read(&reader, 99);
    assert_eq!(follower.lines, numbers(9000));
}

#[test]
fn a_cursor_of_a_deleted_journal_gets_a_baseline() {
    let fixture = Fixture::new();
    let (reader, mut cursor) = (Reader::new(fixture.journal.clone()), None);
    fixture.append([of_task(Kind::Working, NOON, "old", Some("a"))]);
    reader.frames(&mut cursor, &Fence::Workspace).unwrap();
    fs::remove_dir_all(fixture.folder.path().join("state")).unwrap();
    fixture.append([of_task(Kind::Working, NOON, "new", Some("a"))]);
    let frames = reader.frames(&mut cursor, &Fence::Workspace).unwrap();
    assert!(frames[0].baseline);
    assert_eq!(frames[0].rows.iter().map(Row::task_id).collect::<Vec<_>>(), [Some("new")]);
}

#[test]
fn a_task_whose_rows_are_archived_is_still_live_and_still_fenced() {
    let fixture = Fixture::new();
    fixture.append([of_task(Kind::Processing, NOON, "t", Some("a"))]);
    fixture.append((0..900).map(|n| Row { room: Some("b".into()), ..notice(NOON, n) }));
    let reader = Arc::new(Reader::new(fixture.journal.clone()));
    let (mut view, mut cursor) = (EventsView::default(), None);
    let mut drawer = || {
        let frames = reader.frames(&mut cursor, &room("a")).unwrap();
        frames.into_iter().for_each(|frame| view.apply(frame));
        view.live_in_room("a", NOON).len()
    };
    assert_eq!(drawer(), 1);
    fixture.append([of_task(Kind::Done, NOON, "t", None)]);
    assert_eq!(drawer(), 0);

    assert_eq!(all_pages(&reader, &Filter::default(), &room("a")), ["processing", "done"]);
    let lines = |name: &str, id: &str| {
        let pieces = reader.file(&format!("agent-activity.{name}"), room(id)).unwrap();
        pieces.map(|pieces| pieces.flat_map(Result::unwrap).filter(|byte| *byte == b'\n').count())
    };
    assert_eq!([lines("jsonl", "a"), lines("jsonl", "b")], [Some(1), Some(399)]);
    assert_eq!([lines("summaries.jsonl", "a"), lines("summaries.jsonl", "b")], [Some(1), Some(0)]);
    assert_eq!([lines("index.json", "a"), lines("archive.2020-01-01.jsonl", "a")], [None, None]);
}

#[test]
fn a_post_is_written_once_however_often_it_is_retried() {
    let fixture = Fixture::new();
    let post = |body| Reader::new(fixture.journal.clone()).post(body, &room("a"), NOON);
    let body = json!([
        {"line": "keyed", "room": "a", "key": "1", "task": {"id": "t"}},
        {"line": "timed", "ts": NOON - DAY, "kind": "done", "task": {"id": "t"}},
    ]);
    assert_eq!(post(body.clone()).unwrap().rows.len(), 2);
    fixture.append((0..500).map(|n| notice(NOON, n)));
    assert_eq!(post(body).unwrap().skipped, 2);
    assert_eq!(fixture.read("summaries.jsonl").lines().count(), 1);

    let before = fixture.read("jsonl");
    let good = json!({"line": "x", "room": "a"});
    assert!(matches!(post(json!([good, {"line": "x", "room": "b"}])), Err(Error::Fenced(2))));
    for (bad, reason) in [
        (json!({"room": "a"}), "`line`"),
        (json!({"line": "x", "kind": "musing"}), "`kind`"),
        (json!({"line": "x", "kind": "done"}), "`task.id`"),
        (json!({"line": "x", "ts": NOON * 1000.0}), "`ts`"),
        (json!({"line": "x".repeat(70_000)}), "65536"),
        (json!("x"), "object"),
    ] {
        let message = post(json!({"rows": [good, bad]})).unwrap_err().to_string();
        assert!(message.starts_with("row 2: ") && message.contains(reason), "{message}");
    }
    assert_eq!(fixture.read("jsonl"), before);
}

#[test]
fn a_task_file_is_queued_once_and_only_when_it_is_whole() {
    let fixture = Fixture::new();
    let reader = Reader::new(fixture.journal.clone());
    let write = |name: &str, text: &str| {
        let path = fixture.folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, format!("channel_id: a\nsource_message_id: $1\n{text}")).unwrap();
    };
    let look_twice =
        |watcher: &mut TaskWatcher| (0..2).for_each(|_| watcher.look(&reader).unwrap());
    let mut watcher = TaskWatcher::default();
    for name in [
        "tasks/task-begun.txt",
        "tasks/task-old.txt",
        "results/task-old.txt",
        "tasks/task-cron-1.txt",
    ] {
        write(name, "task: Hello");
    }
    fixture.append([of_task(Kind::Processing, NOON, "task-begun", Some("a"))]);
    write("tasks/task-new.txt", "");
    look_twice(&mut watcher);
    write("tasks/task-new.txt", "task: Hel");
    watcher.look(&reader).unwrap();
    write("tasks/task-new.txt", "task: Hello");
    look_twice(&mut watcher);
    look_twice(&mut TaskWatcher::default());

    let rows = reader.page(&Filter::default(), &room("a"), None).unwrap().rows;
    assert_eq!(rows.iter().map(|row| &row.line).collect::<Vec<_>>(), ["processing", "queued"]);
    assert_eq!(rows[1].task.as_ref().unwrap().text.as_deref(), Some("Hello"));
}

#[test]
fn a_page_taken_in_mid_rotation_shares_no_row_with_the_next() {
    for archived in [0, 30] {
        let fixture = Fixture::new();
        let reader = Reader::new(fixture.journal.clone());
        let rows = |range: std::ops::Range<_>| range.map(|n| foreign(NOON, n)).collect::<String>();
        // Thirteen rows have reached the archive, and have yet to leave the log.
        fixture.add("archive.2026-03-02.jsonl", rows(0..archived + 13));
        fixture.add("jsonl", rows(archived..archived + 413));
        let mut page = reader.page(&Filter::default(), &Fence::Workspace, None).unwrap();
        fs::write(fixture.path("jsonl"), rows(archived + 13..archived + 413)).unwrap();
        if let Some(before) = page.earlier {
            let next = reader.page(&Filter::default(), &Fence::Workspace, Some(&before)).unwrap();
            page.rows.splice(..0, next.rows);
        }
        let lines: Vec<_> = page.rows.into_iter().map(|row| row.line).collect();
        assert_eq!(lines, numbers(archived + 413));
    }
}

#[test]
fn a_private_summary_stays_private_once_its_rows_are_deleted() {
    let fixture = Fixture::new();
    let private = |kind, task| {
        let mut event = Event::from(of_task(kind, NOON, task, Some("a")));
        event.audience = Audience::Owner;
        event
    };
    let done = of_task(Kind::Done, NOON, "shown", Some("a"));
    let events = vec![private(Kind::Done, "hidden"), private(Kind::Working, "shown"), done.into()];
    fixture.journal.write(events, Patience::LONG).unwrap();
    fs::remove_file(fixture.path("jsonl")).unwrap();
    let reader = Reader::new(fixture.journal.clone());
    let tasks = reader.tasks(&room("a"), None).unwrap();
    assert_eq!(tasks.iter().map(|it| (&*it.task.id, it.rows)).collect::<Vec<_>>(), [("shown", 1)]);
    assert_eq!(reader.tasks(&Fence::Workspace, None).unwrap().len(), 2);
}

#[test]
fn a_rooms_token_leaves_an_agents_task_of_the_same_id_bound_and_counted() {
    let fixture = Fixture::new();
    fixture.add("sessions.json", r#"{"t":"session"}"#);
    fixture.append([of_task(Kind::Processing, NOON, "t", Some("theirs"))]);
    let before = [fixture.read("sessions.json"), fixture.read("index.json")];
    let reader = Reader::new(fixture.journal.clone());
    for kind in ["working", "done"] {
        let row = json!({"line": "x", "kind": kind, "room": "a", "task": {"id": "t"}});
        reader.post(row, &room("a"), NOON).unwrap();
    }
    assert_eq!([fixture.read("sessions.json"), fixture.read("index.json")], before);
    assert!(fixture.read("summaries.jsonl").contains("\"rows\":2"));
    assert!(!fixture.journal.has_summary("t"), "the agent may still pick its task up");
}

#[test]
fn a_private_row_is_still_private_once_it_is_forwarded() {
    let (here, there) = (Fixture::new(), Fixture::new());
    let journal = here.journal.clone().forwarding_to(Some("http://127.0.0.1:1".into()));
    let mut event = Event::from(Row { room: Some("a".into()), ..notice(NOON, "private") });
    event.audience = Audience::Owner;
    journal.write(vec![event], Patience::LONG).unwrap();
    let reader = Reader::new(there.journal.clone());
    for line in porthole_journal::Outbox::of(&journal).unwrap().oldest().unwrap() {
        reader.post(serde_json::from_str(&line).unwrap(), &room("a"), NOON).unwrap();
    }
    assert_eq!(all_pages(&reader, &Filter::default(), &Fence::Workspace), ["private"]);
    assert!(all_pages(&reader, &Filter::default(), &room("a")).is_empty());
}
