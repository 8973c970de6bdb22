#[cfg(target_arch = "wasm32")]
use wasm_bindgen_test::wasm_bindgen_test as test;
#[cfg(target_arch = "wasm32")]
wasm_bindgen_test::wasm_bindgen_test_configure!(run_in_browser);

use super::*;

/// An event from `"kind room task line"`, with `-` for no room or no task.
fn row(ts: f64, text: &str) -> Row {
    let [kind, room, task, line] = text.splitn(4, ' ').collect::<Vec<_>>()[..] else {
        panic!("four words");
    };
    Row {
        room: (room != "-").then(|| room.into()),
        task: (task != "-").then(|| Task::new(task)),
        row_id: format!("{ts} {text}"),
        ..Row::new(ts, Kind::from_name(kind).unwrap(), line)
    }
}

fn rooms(ids: &[&str]) -> Fence {
    Fence::Rooms(ids.iter().map(|id| id.to_string()).collect())
}

fn baseline() -> EventsFrame {
    EventsFrame { baseline: true, cursor: Some("0".into()), ..EventsFrame::default() }
}

/// A catalog and one viewer of it.
struct Pair {
    catalog: Catalog,
    fence: Fence,
    view: EventsView,
}

impl Pair {
    fn new(fence: Fence) -> Self {
        let mut view = EventsView::default();
        view.apply(baseline());
        Self { catalog: Catalog::default(), fence, view }
    }

    /// Writes an event, and returns what the viewer was sent.
    fn write(&mut self, ts: f64, text: &str) -> EventsFrame {
        self.catalog.add_row(row(ts, text));
        let frame = self.catalog.frame(&[row(ts, text)], &self.fence);
        self.view.apply(frame.clone());
        frame
    }

    /// The drawer's lines, with `#` before each task's first.
    fn drawer(&self, room: &str, now: f64) -> Vec<String> {
        let rows = self.view.live_in_room(room, now).into_iter();
        rows.map(|live| format!("{}{}", if live.first { "#" } else { "" }, live.row.line)).collect()
    }
}

#[test]
fn lines_that_are_not_rows_are_skipped() {
    for junk in ["", "{", r#"{"ts":1,"line":"cu"#, r#"[1,"x"]"#, r#"{"line":"x"}"#, "null"] {
        assert_eq!(Row::parse(junk.as_bytes()), None, "{junk}");
    }
    let odd = "\u{feff}{\"ts\":1,\"line\":\"x\",\"kind\":\"musing\",\"room\":null,\"pid\":[]}\r";
    assert_eq!(Row::parse(odd.as_bytes()), Some(Row::new(1.0, Kind::Notice, "x")));
}

#[test]
fn characters_are_code_points() {
    assert_eq!(first_chars("好e\u{301}😀!", 4), "好e\u{301}😀");
    assert_eq!(first_chars("ab", 4), "ab");
}

#[test]
fn a_task_is_live_until_its_done_row_and_never_again() {
    let mut pair = Pair::new(Fence::Workspace);
    pair.write(1.0, "processing a t1 one");
    pair.write(2.0, "processing a t2 two");
    pair.write(3.0, "working - t1 three");
    assert_eq!(pair.drawer("a", 1e9), ["#one", "#two", "three"]);
    pair.write(4.0, "done - t1 replied");
    pair.write(5.0, "working a t1 late");
    assert_eq!(pair.drawer("a", 1e9), ["#two"]);
    assert_eq!(pair.catalog.live_rows(), [row(2.0, "processing a t2 two")]);
}

#[test]
fn a_row_with_no_task_is_live_for_fifteen_minutes() {
    let mut pair = Pair::new(Fence::Workspace);
    pair.write(100.0, "notice a - green");
    assert_eq!(pair.drawer("a", 999.9), ["green"]);
    assert_eq!(pair.view.next_expiry(500.0), Some(1000.0));
    assert!(pair.drawer("a", 1000.0).is_empty());
    assert_eq!(pair.view.next_expiry(1000.0), None);
}

#[test]
fn a_busy_task_does_not_push_out_a_quiet_one() {
    let mut pair = Pair::new(Fence::Workspace);
    pair.write(0.0, "processing a quiet waiting");
    for step in 0..2 * LiveRow::MOST {
        pair.write(step as f64, "working a busy step");
    }
    assert_eq!(pair.drawer("a", 0.0)[0], "#waiting");
    assert_eq!(pair.view.live_of_task("busy").len(), LiveRow::MOST);
    assert_eq!(pair.view.task("busy").unwrap().rows, 2 * LiveRow::MOST as u64);
}

#[test]
fn the_fence_applies_to_the_resolved_room() {
    let mut pair = Pair::new(rooms(&["a"]));
    assert_eq!(pair.write(1.0, "notice - - nobody's"), EventsFrame::default());
    assert_eq!(pair.write(2.0, "processing b t2 theirs"), EventsFrame::default());
    assert_eq!(pair.write(3.0, "done - t2 theirs"), EventsFrame::default());
    pair.write(4.0, "processing a t1 ours");
    assert_eq!(pair.write(5.0, "done - t1 replied").rows[0].room.as_deref(), Some("a"));
    assert_eq!(pair.catalog.rooms(&pair.fence).len(), 1);
    assert_eq!(rooms(&["a"]).narrowed(Some("b")), rooms(&[]));
}

#[test]
fn a_done_row_in_another_room_closes_the_task_without_showing() {
    let mut pair = Pair::new(rooms(&["a"]));
    pair.write(1.0, "processing a t1 ours");
    let frame = pair.write(2.0, "done b t1 private");
    assert!(!serde_json::to_string(&frame).unwrap().contains("private"));
    assert!(pair.drawer("a", 2.0).is_empty());
    assert!(pair.write(3.0, "notice - t1 whose?").rows.is_empty());
}

#[test]
fn a_writer_is_judged_by_what_is_inside_its_fence_alone() {
    let mut pair = Pair::new(rooms(&["a"]));
    pair.write(1.0, "processing a ours x");
    pair.write(1.0, "processing b ours x");
    pair.write(1.0, "processing b theirs x");
    pair.write(1.0, "processing - roomless x");
    let may = |text| pair.catalog.may_write(&row(2.0, text), &pair.fence);
    for text in ["done - ours x", "notice a new x", "notice a - x", "done a theirs x"] {
        assert!(may(text), "{text}");
    }
    for text in ["done - theirs x", "done - roomless x", "notice b ours x", "notice - - x"] {
        assert!(!may(text), "{text}");
    }
}

#[test]
fn tasks_of_one_id_in_two_rooms_are_two_tasks() {
    for fence in [Fence::Workspace, rooms(&["a", "b"]), rooms(&["b"])] {
        let mut pair = Pair::new(fence);
        pair.write(1.0, "processing a t one");
        pair.write(2.0, "processing b t two");
        pair.write(3.0, "done a t replied");
        pair.write(4.0, "working b t three");
        assert_eq!(pair.drawer("b", 5.0), ["#two", "three"]);
        assert!(pair.drawer("a", 5.0).is_empty());
        let state = pair.view.task_in(Some("b"), "t").unwrap();
        assert_eq!((state.started, state.rows, state.done), (2.0, 2, false));
        assert_eq!(pair.view.live_of_task_in(Some("b"), "t").len(), 2);
        assert_eq!(pair.catalog.newest_steps(&pair.fence), [row(4.0, "working b t three")]);
    }
}

#[test]
fn a_row_with_no_room_stays_with_the_task_that_it_came_to() {
    let mut pair = Pair::new(Fence::Workspace);
    pair.write(1.0, "processing - t first");
    pair.write(2.0, "working a t second");
    assert_eq!(pair.drawer("a", 2.0), ["#first", "second"]);
    assert_eq!(pair.view.tasks().count(), 1);
    pair.write(3.0, "done - t replied");
    pair.write(4.0, "processing b t theirs");
    pair.write(5.0, "working - t whose?");
    assert_eq!(pair.drawer("b", 5.0), ["#theirs"]);
    let room_of = |ts, text| pair.catalog.admit(row(ts, text), &Fence::Workspace).unwrap().room;
    assert_eq!(room_of(1.0, "processing - t first").as_deref(), Some("a"));
    assert_eq!(room_of(3.0, "done - t replied").as_deref(), Some("a"));
    assert_eq!(room_of(5.0, "working - t whose?"), None);

    pair.write(6.0, "processing c t third");
    assert!(pair.write(7.0, "done - t which?").tasks.is_empty());
    pair.write(8.0, "done c t replied");
    pair.write(9.0, "done - t the last one");
    let [state] = &pair.catalog.tasks(&rooms(&["b"]), None)[..] else { panic!("one task") };
    assert_eq!((state.done, &state.outcome), (true, &None));
}

#[test]
fn any_audience_but_the_room_is_private_and_stays_so_in_json() {
    let parse = |audience: &str| {
        Event::parse(format!(r#"{{"ts":1,"line":"x","audience":{audience}}}"#).as_bytes()).unwrap()
    };
    for audience in [r#""room""#, r#"" Room ""#, "null"] {
        assert_eq!(parse(audience), Row::new(1.0, Kind::Notice, "x").into());
    }
    for audience in [r#""owner""#, r#""selected_members""#, r#""""#, r#"["room"]"#, "7", "false"] {
        let json = serde_json::to_string(&parse(audience)).unwrap();
        assert_eq!(json, r#"{"ts":1.0,"line":"x","kind":"notice","audience":"owner"}"#);
        assert!(serde_json::from_str::<Event>(&json).unwrap().is_private());
    }
}

#[test]
fn private_rows_do_not_push_out_those_of_the_room() {
    let mut pair = Pair::new(rooms(&["a"]));
    pair.write(0.0, "processing a t ours");
    for step in 0..LiveRow::MOST {
        let private =
            Event { audience: Audience::Owner, ..row(step as f64, "working a t private").into() };
        pair.catalog.add(private.clone());
        assert_eq!(pair.catalog.narration(&[private], &pair.fence), Narration::default());
    }
    assert_eq!(pair.catalog.live_events(&pair.fence), [row(0.0, "processing a t ours").into()]);
    assert_eq!(pair.catalog.rooms(&pair.fence)[0].ts, 0.0);
}

#[test]
fn a_summary_alone_folds_a_card() {
    let mut catalog = Catalog::default();
    let line = br#"{"ts":9,"started":2,"rows":7,"line":"replied","room":"a","task":{"id":"t","event":"$e"}}"#;
    catalog.add_summary(Summary::parse(line).unwrap());
    let mut view = EventsView::default();
    view.add_tasks(catalog.tasks(&rooms(&["a"]), Some("$e")));
    let state = view.task_of_event("$e").unwrap();
    assert_eq!((state.started, state.rows, state.done), (2.0, 7, true));
    assert!(catalog.tasks(&rooms(&["b"]), Some("$e")).is_empty());
}

#[test]
fn history_joins_pages_and_the_stream_without_doubles() {
    let mut pair = Pair::new(Fence::Workspace);
    let filter = Filter { search: "STEP".into(), ..Filter::default() };
    let mut history = History::new(filter, &pair.view);
    pair.write(2.0, "working a t step 2");
    pair.write(3.0, "working a t step 3");
    pair.write(4.0, "working a t other");
    assert!(history.catch_up(&pair.view) && history.rows().is_none());
    let rows = vec![row(1.0, "working a t step 1"), row(2.0, "working a t step 2")];
    history.add_page(Page { rows, earlier: Some("x".into()) });
    assert!(history.catch_up(&pair.view));
    assert_eq!(history.next_query().unwrap(), [("search", "STEP".into()), ("before", "x".into())]);
    history.add_page(Page { rows: vec![row(0.0, "working a t step 0")], earlier: None });
    let lines: Vec<_> = history.rows().unwrap().iter().map(|row| row.line.as_str()).collect();
    assert_eq!(lines, ["step 0", "step 1", "step 2", "step 3"]);
    assert_eq!(history.next_query(), None);

    pair.view.apply(baseline());
    assert!(!history.catch_up(&pair.view), "a baseline may hide a hole");
}

#[test]
fn an_agents_own_words_are_never_taken_for_portholes() {
    let of_first_release = r#"{"ts":1,"line":"interrupted","kind":"done","room":"a","task":{"id":"t"},
        "agent":{"title":"shop","state":"idle","reason":"interrupted","since":1}}"#;
    let typed = of_first_release.replacen('{', r#"{"fact":{"type":"answer"},"#, 1);
    for (line, topic, mishap) in [
        (of_first_release, Topic::Interrupted, Some(crate::Status::Killed)),
        (&typed, Topic::Answer, None),
    ] {
        let (event, mut catalog) = (Event::parse(line.as_bytes()).unwrap(), Catalog::default());
        catalog.add(event.clone());
        let sent = serde_json::to_string(&catalog.narration(&[event], &Fence::Workspace)).unwrap();
        let mut view = EventsView::default();
        view.take(serde_json::from_str(&sent).unwrap());
        let task = view.task("t").unwrap();
        assert_eq!(task.outcome.as_ref().unwrap().status, mishap);
        assert_eq!(
            [view.outcome_of(task), view.reason_in("a")],
            [Some(Fact::of(topic)), Some(Fact::of(topic))]
        );
    }
}
