//! What holds of a journal that is served from its own files. A cluster serves a copy of its stream.

use std::fs;

use serde_json::{Value, json};

use super::with_old_events;
use crate::support::{TestServer, wait_for};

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
fn tasks_left_open_do_not_grow_what_a_hook_reads() {
    let server = TestServer::start(&[]);
    for batch in 0..8 {
        let event = |n| json!({ "line": "Started", "kind": "processing", "room": "ci", "task": { "id": format!("build-{batch}-{n}") } });
        server.ok("POST", "/api/events", Value::from_iter((0..1_000).map(event)));
    }
    let length =
        |name: &str| fs::metadata(server.workspace.path().join("state").join(name)).unwrap().len();
    assert!(
        length("agent-activity.index.json") < 128 << 10 && length("agent-activity.jsonl") < 1 << 20
    );
    server.ok("POST", "/api/events", json!([{ "line": "Built", "kind": "done", "done": true, "room": "ci", "task": { "id": "build-0-0" } }]));
    let summaries =
        fs::read_to_string(server.workspace.path().join("state/agent-activity.summaries.jsonl"));
    let summary: Value = serde_json::from_str(&summaries.unwrap()).unwrap();
    assert_eq!((&summary["line"], &summary["rows"]), (&json!("Built"), &json!(2)));
}
