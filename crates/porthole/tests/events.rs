//! The journal through a real server.

mod support;

use std::fs;
use std::io::Write;

use serde_json::{Value, json};
use support::socket::Socket;
use support::{TestServer, wait_for};

const LOG: &str = "state/agent-activity.jsonl";

fn follow(server: &TestServer, token: &str, request: Value) -> Socket {
    let mut socket = server.watch(token);
    socket.open("e", "activity/events", json!({ "request": request }));
    socket
}

/// The frames up to the one that has the row `last`.
fn frames_until(socket: &mut Socket, last: &str) -> Vec<Value> {
    let mut frames = vec![socket.frame()];
    while lines(&frames).last().is_none_or(|line| line != last) {
        frames.push(socket.frame());
    }
    frames
}

fn lines(frames: &[Value]) -> Vec<String> {
    let rows = frames.iter().flat_map(|frame| frame["rows"].as_array().unwrap());
    rows.map(|row| row["line"].as_str().unwrap().to_owned()).collect()
}

/// Rows that push all earlier ones into the archives.
fn filler(room: &str, text: &str) -> Value {
    (0..450).map(|n| json!({ "line": format!("{text} {n}"), "room": room })).collect()
}

#[test]
fn the_stream_resumes_through_the_archives_and_a_restart() {
    let mut server = TestServer::start(&[]);
    let mut socket = follow(&server, &server.token, json!({}));
    assert_eq!(socket.frame()["baseline"], true);
    server.stdout_of(&["event", "append", "seen"]);
    let cursor = socket.frame()["cursor"].take();

    server.kill();
    let mut log = fs::File::options().append(true).open(server.workspace.path().join(LOG)).unwrap();
    let ts = porthole_journal::now();
    write!(
        log,
        "{{\"ts\": {ts}, \"line\": \"from python\", \"kind\": \"notice\"}}\n{{\"ts\": 1, \"li"
    )
    .unwrap();
    server.restart();
    server.ok("POST", "/api/events", filler("a", "missed"));

    let mut socket = follow(&server, &server.token, json!({ "after": cursor }));
    server.stdout_of(&["event", "append", "last"]);
    let missed = (0..450).map(|n| format!("missed {n}"));
    let expected: Vec<_> =
        ["from python".into()].into_iter().chain(missed).chain(["last".into()]).collect();
    assert_eq!(lines(&frames_until(&mut socket, "last")), expected);
    assert_eq!(
        follow(&server, &server.token, json!({ "after": "junk" })).frame()["baseline"],
        true
    );
}

#[test]
fn one_rooms_token_never_receives_another_rooms_row() {
    let server = TestServer::start(&[]);
    let token = server.mint(&["--room", "ours"]);
    let mut live = follow(&server, &token, json!({}));
    let cursor = live.frame()["cursor"].take();
    let task = |id: &str| json!({ "id": id, "text": id, "event": format!("${id}") });
    let post = |rows: Value| server.ok("POST", "/api/events", rows);
    post(json!([
        { "line": "mine", "room": "ours", "task": task("t1") },
        { "line": "SECRET", "room": "SECRET", "task": task("SECRET-done") },
        { "line": "SECRET", "room": "SECRET", "task": task("SECRET-open") },
        { "line": "SECRET", "task": task("SECRET-roomless") },
        { "line": "SECRET" },
    ]));
    post(filler("SECRET", "SECRET"));
    post(json!([
        { "line": "SECRET", "kind": "done", "task": { "id": "SECRET-done" } },
        { "line": "replied", "kind": "done", "task": { "id": "t1" } },
        { "line": "last", "room": "ours" },
    ]));

    let mut received = frames_until(&mut live, "last");
    assert_eq!(lines(&received), ["mine", "replied", "last"]);
    for request in [json!({}), json!({ "after": cursor }), json!({ "after": "0..." })] {
        received.extend(frames_until(&mut follow(&server, &token, request), "last"));
    }
    received.push(follow(&server, &token, json!({ "room": "SECRET" })).frame());

    let get = |path: &str| {
        server.request("GET", path, &[("authorization", &format!("Bearer {token}"))], b"")
    };
    let mut served = 0;
    for entry in fs::read_dir(server.served().join("state")).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        let path = format!("/media/state/{name}");
        let (status, body) = get(&path);
        let is_public = name.ends_with(".jsonl");
        assert_eq!(status, if is_public { 200 } else { 404 }, "{name}");
        assert_eq!(server.call("GET", &path, Value::Null).0, status, "{name}");
        assert_eq!(server.request("GET", &path, &[], b"").0, 401);
        served += if is_public { body.lines().count() } else { 0 };
        received.push(body.into());
    }
    assert_eq!(served, 4, "three rows and a summary");
    assert_eq!(get("/media/state/..%2Fstate%2Fagent-activity.jsonl").0, 404);
    for query in ["", "?room=SECRET", "?task=SECRET-done", "?search=secret", "?before=9999-99-99.0"]
    {
        received.push(get(&format!("/api/events{query}")).1.into());
    }
    for query in ["", "?room=SECRET", "?event=$SECRET-done"] {
        received.push(get(&format!("/api/events/tasks{query}")).1.into());
    }
    assert!(!Value::from(received).to_string().contains("SECRET"));

    let whole = fs::read_to_string(server.served().join(LOG)).unwrap();
    assert_eq!(server.get("/media/state/agent-activity.jsonl"), whole);
}

#[test]
fn a_scoped_token_posts_only_to_its_rooms_and_their_tasks() {
    let server = TestServer::start(&[]);
    server.stdout_of(&["event", "append", "x", "--room", "theirs", "--task-id", "t"]);
    let (reader, writer) =
        (server.mint(&["--room", "a"]), server.mint(&["--room", "a", "--produce"]));
    let post = |token: &str, row: &Value| server.call_as(token, "POST", "/api/events", row.clone());
    let row = json!({ "line": "hi", "room": "a", "key": "1" });
    assert_eq!(post(&reader, &row).0, 403);
    assert_eq!(post(&writer, &row).1["rows"][0]["seq"], 2);
    assert_eq!(post(&writer, &row), (200, json!({ "rows": [], "skipped": 1 })));
    for foreign in [
        json!({ "line": "x" }),
        json!({ "line": "x", "room": "theirs" }),
        json!({ "line": "x", "room": "a", "kind": "done", "task": { "id": "t" } }),
    ] {
        assert_eq!(post(&writer, &foreign).0, 403, "{foreign}");
    }
    assert_eq!(post(&writer, &json!({ "room": "a" })).1["error"]["code"], "invalid_request");
    assert_eq!(lines(&[server.get("/api/events")]), ["x", "hi"]);
}

#[test]
fn a_task_file_that_lands_is_queued() {
    let server = TestServer::start(&["--watch-tasks"]);
    let tasks = server.workspace.path().join("tasks");
    fs::create_dir(&tasks).unwrap();
    fs::write(tasks.join("task-1.txt"), "channel_id: a\r\nsource_message_id: $1\r\ntask: Hi\r\n")
        .unwrap();
    let row = wait_for("the notice", || server.get("/api/events")["rows"].get(0).cloned());
    assert_eq!([&row["line"], &row["room"], &row["task"]["event"]], ["queued", "a", "$1"]);
}
