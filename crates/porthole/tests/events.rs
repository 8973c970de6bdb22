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
        json!({ "line": "x", "kind": "done", "task": { "id": "t" } }),
    ] {
        assert_eq!(post(&writer, &foreign).0, 403, "{foreign}");
    }
    assert_eq!(post(&writer, &json!({ "room": "a" })).1["error"]["code"], "invalid_request");
    assert_eq!(lines(&[server.get("/api/events")]), ["x", "hi"]);
}

/// Everything that a token can read of the journal, as one text. It must be able to read `last`.
fn all_that_is_read(server: &TestServer, token: &str) -> String {
    let bearer = format!("Bearer {token}");
    let get = |path: &str| server.request("GET", path, &[("authorization", &bearer)], b"").1;
    let routes = ["events", "events?search=secret", "events?before=9999-99-99.0", "events/tasks"];
    let mut read: Vec<_> = routes.iter().map(|route| get(&format!("/api/{route}"))).collect();
    read.push(get("/api/sessions"));
    for entry in fs::read_dir(server.served().join("state")).unwrap() {
        read.push(get(&format!("/media/state/{}", entry.unwrap().file_name().display())));
    }
    for request in [json!({}), json!({ "after": "0..." }), json!({ "room": "a" })] {
        let frames = frames_until(&mut follow(server, token, request), "last");
        read.push(Value::from(frames).to_string());
    }
    read.concat()
}

/// Each task that a token reads, as `[room, id, rows, done, the outcome's line]`.
fn tasks(server: &TestServer, token: &str, query: &str) -> Value {
    let states = server.call_as(token, "GET", &format!("/api/events/tasks{query}"), Value::Null).1;
    let brief = |it: &Value| {
        json!([it["room"], it["task"]["id"], it["rows"], it["done"], it["outcome"]["line"]])
    };
    states.as_array().unwrap().iter().map(brief).collect()
}

fn of_task(room: &str, kind: &str, line: &str) -> Value {
    json!({ "room": room, "kind": kind, "line": line, "task": { "id": "task-1" } })
}

#[test]
fn a_task_runs_on_when_another_rooms_task_of_the_same_id_is_done() {
    let mut server = TestServer::start(&[]);
    let token = server.mint(&["--room", "b"]);
    for row in [
        of_task("a", "processing", "one"),
        of_task("b", "processing", "two"),
        of_task("a", "working", "three"),
        of_task("a", "done", "replied"),
        of_task("c", "done", "at once"),
    ] {
        server.ok("POST", "/api/events", row);
    }
    server.ok("POST", "/api/events", filler("d", "filler"));
    assert_eq!(tasks(&server, &token, ""), json!([["b", "task-1", 1, false, null]]));
    server.kill();
    server.restart();
    server.ok("POST", "/api/events", of_task("b", "working", "four"));
    assert_eq!(lines(&[follow(&server, &token, json!({})).frame()]), ["two", "four"]);

    server.ok("POST", "/api/events", of_task("b", "done", "ours"));
    let expected = json!([
        ["a", "task-1", 3, true, "replied"],
        ["b", "task-1", 3, true, "ours"],
        ["c", "task-1", 1, true, "at once"],
    ]);
    assert_eq!(tasks(&server, &server.token, ""), expected);
    let summaries = server.served().join("state/agent-activity.summaries.jsonl");
    let summaries = fs::read_to_string(summaries).unwrap();
    let rows = |line| serde_json::from_str::<Value>(line).unwrap()["rows"].take();
    assert_eq!(summaries.lines().map(rows).collect::<Vec<_>>(), [3, 1, 3]);
}

#[test]
fn a_rooms_token_is_not_stopped_by_a_foreign_task_id_and_cannot_touch_that_task() {
    for their_room in [json!("theirs"), Value::Null] {
        let server = TestServer::start(&[]);
        let task = json!({ "id": "task-1" });
        let theirs = json!({ "line": "SECRET", "room": their_room, "task": task, "key": "1" });
        server.ok("POST", "/api/events", theirs);
        let token = server.mint(&["--room", "a", "--produce"]);
        let post = |row: Value| server.call_as(&token, "POST", "/api/events", row);
        let roomless = |id: &str| post(json!({ "line": "x", "task": { "id": id }, "key": "1" }));
        assert_eq!(roomless("task-1"), roomless("unused"));
        assert_eq!(post(of_task("a", "done", "ours")).0, 200);
        assert_eq!(roomless("task-1").1["rows"][0]["room"], "a");
        assert_eq!(roomless("task-1").1["skipped"], 1);
        assert_eq!(post(json!({ "line": "last", "room": "a" })).0, 200);
        let expected =
            json!([[their_room, "task-1", 1, false, null], ["a", "task-1", 2, true, "ours"]]);
        assert_eq!(tasks(&server, &server.token, ""), expected);
        assert!(!all_that_is_read(&server, &token).contains("SECRET"));
    }
}

#[test]
fn a_row_for_the_owner_is_withheld_from_its_room() {
    let mut server = TestServer::start(&[]);
    let token = server.mint(&["--room", "a"]);
    let mut live = follow(&server, &token, json!({}));
    live.frame();
    let now = porthole_journal::now();
    let private = |kind: &str, id: &str, audience: Value| {
        let agent =
            json!({ "title": "SECRET", "state": "waiting", "reason": "SECRET", "since": 1 });
        json!({ "ts": now, "room": "a", "kind": kind, "line": "SECRET", "audience": audience,
                "task": { "id": id, "text": "SECRET" }, "agent": agent })
    };
    server.ok(
        "POST",
        "/api/events",
        json!([
            { "room": "a", "line": "shown", "audience": "room", "task": { "id": "t1" } },
            { "room": "a", "line": "shown", "task": { "id": "t2" } },
            { "room": "a", "line": "SECRET", "audience": "owner" },
            private("working", "t1", json!("owner")),
            private("working", "SECRET-open", json!("selected_members")),
            private("done", "SECRET-done", json!(["room"])),
            { "room": "a", "line": "replied", "kind": "done", "task": { "id": "t1" } },
        ]),
    );
    // Another program's done row, and a summary of it that names no audience.
    let summary = json!({ "ts": now, "started": now, "rows": 2, "room": "a", "line": "SECRET",
                          "task": { "id": "t2", "text": "SECRET" } });
    fs::create_dir_all(server.workspace.path().join("state")).unwrap();
    let done = private("done", "t2", json!("owner"));
    for (name, line) in [(LOG, done), ("state/agent-activity.summaries.jsonl", summary)] {
        let path = server.workspace.path().join(name);
        let mut file = fs::File::options().append(true).create(true).open(path).unwrap();
        file.write_all(format!("{line}\n").as_bytes()).unwrap();
    }
    server.ok("POST", "/api/events", filler("b", "filler"));
    server.ok("POST", "/api/events", json!({ "room": "a", "line": "last" }));

    let frames = frames_until(&mut live, "last");
    assert_eq!(lines(&frames), ["shown", "shown", "replied", "last"]);
    assert!(!Value::from(frames).to_string().contains("SECRET"));
    for _ in 0..2 {
        let expected = json!([["a", "t1", 2, true, "replied"], ["a", "t2", 1, true, null]]);
        assert_eq!(tasks(&server, &token, ""), expected);
        let read = all_that_is_read(&server, &token);
        assert!(!read.contains("SECRET") && !read.contains(r#""rows":3"#), "{read}");

        assert_eq!(tasks(&server, &server.token, "?room=a").as_array().unwrap().len(), 4);
        let mut owners = follow(&server, &server.token, json!({ "room": "a" }));
        let owners = frames_until(&mut owners, "last");
        assert_eq!(lines(&owners), ["SECRET", "SECRET", "last"]);
        assert_eq!(owners[0]["rows"][0]["audience"], "owner");
        server.kill();
        server.restart();
        server.ok("POST", "/api/events", json!({ "room": "b", "line": "caught up" }));
    }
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
