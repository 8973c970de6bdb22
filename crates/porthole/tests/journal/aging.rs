//! A journal that has grown old.

use std::fs;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{TestServer, files_with, wait_for};

/// A workspace with one archive, of the first day of 2020.
fn with_old_events(count: usize) -> TempDir {
    let workspace = TempDir::new().unwrap();
    let event = |n: usize| {
        let task = json!({ "id": format!("task-{n}") });
        let (ts, room) = (1_577_836_800 + n, format!("room-{}", n / 100));
        format!(
            "{}\n",
            json!({ "ts": ts, "seq": 1, "kind": "processing", "line": format!("old {n}"), "room": room, "task": task, "agent": { "title": "shop", "state": "idle", "reason": "", "since": ts } })
        )
    };
    fs::create_dir(workspace.path().join("state")).unwrap();
    let archive = workspace.path().join("state/agent-activity.archive.2020-01-01.jsonl");
    fs::write(archive, String::from_iter((0..count).map(event))).unwrap();
    workspace
}

#[test]
fn old_events_are_kept_and_can_be_read_and_their_sessions_paged() {
    let server = TestServer::start_in(with_old_events(30_000), &[]);
    wait_for("the oldest room", || {
        (server.get("/api/events?room=room-0")["rows"].as_array()?.len() == 100).then_some(())
    });
    let ids = |query: &str| -> Vec<Value> {
        server
            .get(&format!("/api/sessions?{query}"))
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["id"].clone())
            .collect()
    };
    let first = ids("limit=20");
    let second = ids(&format!("limit=20&after={}", first[19].as_str().unwrap()));
    assert_eq!([first, second].concat(), ids("limit=40"));
}

#[test]
fn events_age_deletes_the_old_and_keeps_the_new() {
    let server = TestServer::start_in(with_old_events(10), &["--events-age", "30d"]);
    server.ok("POST", "/api/events", json!([{ "line": "new", "room": "room-0" }]));
    wait_for("the old to go", || {
        files_with(server.workspace.path(), "old 7").is_empty().then_some(())
    });
    wait_for("the new alone", || {
        let page = server.get("/api/events?room=room-0");
        page["rows"].as_array()?.iter().map(|it| &it["line"]).eq(["new"].iter()).then_some(())
    });
}

#[test]
fn tasks_left_open_do_not_grow_what_a_hook_reads() {
    let server = TestServer::start(&[]);
    for batch in 0..8 {
        let event = |n| json!({ "line": "Started", "kind": "processing", "room": "ci", "task": { "id": format!("build-{batch}-{n}") } });
        server.ok("POST", "/api/events", Value::from_iter((0..1_000).map(event)));
    }
    let length = |name: &str| fs::metadata(server.served().join("state").join(name)).unwrap().len();
    assert!(
        length("agent-activity.index.json") < 128 << 10 && length("agent-activity.jsonl") < 1 << 20
    );
    server.ok("POST", "/api/events", json!([{ "line": "Built", "kind": "done", "done": true, "room": "ci", "task": { "id": "build-0-0" } }]));
    let summaries =
        fs::read_to_string(server.served().join("state/agent-activity.summaries.jsonl"));
    let summary: Value = serde_json::from_str(&summaries.unwrap()).unwrap();
    assert_eq!((&summary["line"], &summary["rows"]), (&json!("Built"), &json!(2)));
}
