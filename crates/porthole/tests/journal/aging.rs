//! A journal that has grown old.

mod disk;

use std::fs;

use serde_json::json;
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
