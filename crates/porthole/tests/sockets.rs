//! `/api/watch` and `/api/produce`, against the real server.

mod support;

use porthole_core::frames::{SUBPROTOCOL, binary, v2};
use porthole_core::limits::WATCH_WINDOW_BYTES;
use serde_json::{Value, json};
use support::socket::Socket;
use support::{TestServer, text_of};
use tungstenite::Message;

const KEY: &str = "0b9d1c1e-5f0a-4f6b-9a51-3c2d7e8f9a10";

fn connect(server: &TestServer, route: &str, protocol: &str) -> Socket {
    let mut socket =
        Socket::connect(server, route, &[("sec-websocket-protocol", protocol)]).unwrap();
    socket.send(json!({ "type": "auth", "token": server.token }));
    socket
}

#[test]
fn the_plain_form_is_json_from_opened_to_end() {
    let server = TestServer::start(&["--flush-ms", "1h"]);
    server.open(json!({}));
    let mut socket = server.watch(&server.token);
    socket.observe("s", json!({ "activityId": "bash-1" }));
    let opened = json!({ "type": "opened", "activityId": "bash-1", "from": 0, "earliest": 0, "total": 0, "status": "running" });
    assert_eq!(socket.next(), json!({ "type": "item", "streamId": "s", "value": opened }));

    server.append("bash-1", "first");
    assert_eq!(
        socket.frame(),
        json!({ "type": "output", "chunks": [{ "at": 0, "text": "first" }], "next": 5 })
    );
    // A trickle waits for the flush interval, here an hour; the end does not.
    server.append("bash-1", "a");
    server.append("bash-1", "b");
    server.end("bash-1");
    let frames = socket.frames_to_end();
    assert_eq!(frames[0]["chunks"], json!([{ "at": 5, "text": "ab" }]));
    assert_eq!((frames.len(), &frames[1]["status"]), (2, &json!("completed")));
}

#[test]
fn the_binary_form_runs_only_a_window_ahead_of_acknowledgements() {
    let server = TestServer::start(&[]);
    server.open(json!({}));
    server.append("bash-1", &"\x1b".repeat(WATCH_WINDOW_BYTES as usize + 1));
    let mut socket = connect(&server, "/api/watch", SUBPROTOCOL);
    socket.observe("s", json!({ "activityId": "bash-1" }));
    assert!(socket.frame()["key"].is_string());
    let read_output =
        |socket: &mut Socket| binary::decode(&socket.message().into_data()).unwrap().1.next;
    while read_output(&mut socket) < WATCH_WINDOW_BYTES {}

    socket.open("rows", "activity/control", json!({}));
    assert_eq!(
        socket.frame()["type"],
        "baseline",
        "the stalled stream sent nothing, and held up nothing"
    );
    socket.send(json!({ "type": "cancel", "streamId": "rows" }));
    socket.send(json!({ "type": "ack", "streamId": "s", "next": WATCH_WINDOW_BYTES }));
    let message = std::iter::repeat_with(|| socket.message()).find(Message::is_binary).unwrap();
    assert_eq!(binary::decode(&message.into_data()).unwrap().1.next, WATCH_WINDOW_BYTES + 1);
}

#[test]
fn roster_changes_coalesce_and_new_output_refreshes_its_row() {
    let server = TestServer::start(&[]);
    let mut socket = server.watch(&server.token);
    socket.open("rows", "activity/control", json!({}));
    assert_eq!(socket.frame(), json!({ "type": "baseline", "activities": [] }));

    let mut producer = connect(&server, "/api/produce", SUBPROTOCOL);
    producer.send(json!({ "type": "open", "streamId": "p", "activity": { "kind": "bash", "label": "l", "sessionId": "s" } }));
    for step in 1..=2000 {
        producer.send(json!({ "type": "detail", "streamId": "p", "detail": step.to_string() }));
    }
    let mut until = |wanted: &dyn Fn(&Value) -> bool| {
        (1..).find(|_| wanted(&socket.frame()["activities"])).unwrap()
    };
    assert!(until(&|rows| rows[0]["detail"] == "2000") < 1000);
    server.append("bash-1", "alive");
    until(&|rows| rows[0]["outputTotal"] == 5 && rows[0]["lastOutputAt"].is_u64());
    drop(producer);
    until(&|rows| rows[0]["disconnected"] == true && rows[0]["status"] == "running");
    server.ok("DELETE", "/api/sessions/s", Value::Null);
    until(&|rows| *rows == json!([]));
}

#[test]
fn disposal_gives_an_attached_viewer_the_last_output_and_killed() {
    let server = TestServer::start(&["--flush-ms", "1h", "--settled-retain-bytes", "1"]);
    server.open(json!({ "sessionId": "s" }));
    server.append("bash-1", "first");
    let mut socket = server.watch(&server.token);
    socket.observe("s", json!({ "activityId": "bash-1" }));
    socket.frame();
    socket.frame();
    server.append("bash-1", "last words");
    server.ok("DELETE", "/api/sessions/s", Value::Null);
    let frames = socket.frames_to_end();
    assert_eq!(text_of(&frames[0]), "last words");
    assert_eq!(
        (&frames[1]["status"], &frames[1]["detail"]),
        (&json!("killed"), &json!("owner disposed"))
    );
}

#[test]
fn a_viewer_that_resumes_waits_for_its_key_and_never_goes_back() {
    let server = TestServer::start(&[]);
    let mut socket = server.watch(&server.token);
    socket.observe("s", json!({ "activityId": KEY, "from": 6 }));
    socket.observe("fresh", json!({ "activityId": KEY }));
    assert_eq!(socket.next()["streamId"], "fresh", "only a viewer that resumes is kept waiting");
    server.open(json!({}));
    server.append("bash-1", "another activity altogether");

    let mut producer = connect(&server, "/api/produce", SUBPROTOCOL);
    let activity = json!({ "kind": "bash", "label": "l", "key": KEY, "startedAt": 1000 });
    producer.send(json!({ "type": "open", "streamId": "p", "activity": activity }));
    assert_eq!(
        producer.next(),
        json!({ "type": "opened", "streamId": "p", "id": "bash-2", "key": KEY, "total": 0 })
    );
    assert_eq!(socket.frame()["from"], 6);
    producer.send(json!({ "type": "output", "streamId": "p", "chunks": [{ "at": 0, "text": "hello world" }], "next": 11 }));
    assert_eq!(producer.next(), json!({ "type": "ack", "streamId": "p", "next": 11 }));
    assert_eq!(socket.frame()["chunks"], json!([{ "at": 6, "text": "world" }]));
    producer.send(json!({ "type": "end", "streamId": "p", "status": "completed", "total": 50 }));
    assert_eq!(
        socket.frames_to_end()[0],
        json!({ "type": "output", "chunks": [], "next": 50, "lossy": true })
    );
    assert_eq!(server.get("/api/activities/bash-2")["startedAt"], 1000);
}

#[test]
fn a_bad_request_fails_its_own_stream_alone() {
    let server = TestServer::start(&[]);
    server.open(json!({}));
    let mut socket = server.watch(&server.token);
    socket.observe("good", json!({ "activityId": "bash-1" }));
    socket.frame();
    let cases = [
        (json!({ "activityId": "bash-9" }), "unknown_activity"),
        (json!({ "activityId": "bash-9", "from": 0.5 }), "invalid_offset"),
        (json!({ "activityId": "bash-1", "from": -1 }), "invalid_offset"),
        (json!({ "activityId": "bash-1", "from": "0" }), "invalid_offset"),
        (json!([]), "invalid_request"),
    ];
    for (request, code) in cases {
        socket.observe("bad", request);
        assert_eq!(socket.next()["error"]["code"], code);
    }
    socket.open("bad", "activity/other", json!({}));
    assert_eq!(socket.next()["error"]["code"], "unknown_endpoint");
    socket.send(json!({ "type": "cancel", "streamId": "never opened" }));
    for stream in 0..512 {
        socket.observe(&stream.to_string(), json!({ "activityId": KEY, "from": 1 }));
    }
    assert_eq!(
        socket.next()["error"]["message"],
        "the limit of 512 streams on one socket is reached"
    );
    server.append("bash-1", "still here");
    assert_eq!(text_of(&socket.frame()), "still here");
}

#[test]
fn a_broken_envelope_closes_its_own_socket_with_the_reason() {
    let server = TestServer::start(&[]);
    server.open(json!({}));
    let mut bystander = server.watch(&server.token);
    bystander.observe("s", json!({ "activityId": "bash-1" }));
    bystander.frame();
    let open =
        r#"{"type":"open","streamId":"s","endpoint":"activity/control","payload":{"args":{}}}"#;
    let cases = [
        ("/api/watch", vec![Message::binary(vec![1])], 1003, "binary"),
        ("/api/watch", vec!["{".into()], 1008, "malformed"),
        ("/api/watch", vec![r#"{"type":"cancel","streamId":"s","extra":1}"#.into()], 1008, "extra"),
        ("/api/watch", vec![open.into(), open.into()], 1008, "already in use"),
        ("/api/watch", vec![open.replace(r#""s""#, r#""""#).into()], 1008, "streamId"),
        ("/api/watch", vec![" ".repeat(70_000).into()], 1009, "limit of 65536"),
        ("/api/produce", vec![Message::binary(vec![1, 0, 9])], 1008, "cut short"),
    ];
    for (route, messages, code, cause) in cases {
        let mut socket = connect(&server, route, SUBPROTOCOL);
        messages.into_iter().for_each(|message| socket.0.send(message).unwrap());
        let closing = socket.closing();
        assert!(closing.0 == code && closing.1.contains(cause), "{closing:?}");
    }
    assert!(connect(&server, "/api/watch", "porthole.v99").closing().1.contains(SUBPROTOCOL));
    server.append("bash-1", "undisturbed");
    assert_eq!(text_of(&bystander.frame()), "undisturbed");
}

#[test]
fn the_best_protocol_on_offer_is_chosen_in_any_order() {
    let server = TestServer::start(&[]);
    for offer in ["porthole.v1, porthole.v2", "porthole.v3, porthole.v2, porthole.v1"] {
        let mut socket = connect(&server, "/api/watch", offer);
        socket.send(json!({ "type": "from the future" }));
        socket.open("rows", "activity/control", json!({}));
        assert_eq!(socket.frame()["type"], "baseline", "{offer}");
    }
    let mut released = connect(&server, "/api/watch", "porthole.v3, porthole.v1");
    released.send(json!({ "type": "from the future" }));
    assert_eq!(released.closing().0, 1008);
}

#[test]
fn a_later_producer_is_heard_as_far_as_it_is_understood() {
    let server = TestServer::start(&[]);
    let mut producer = connect(&server, "/api/produce", v2::SUBPROTOCOL);
    let activity = json!({ "kind": "bash", "label": "l", "mood": "fine" });
    producer.send(json!({ "type": "open", "streamId": "p", "activity": activity, "codec": 7 }));
    assert_eq!(producer.next()["id"], "bash-1");
    producer.send(json!({ "type": "vitals", "streamId": "p", "cpu": 1 }));
    producer.0.send(Message::binary(vec![200, 1, 2, 3])).unwrap();
    let chunks = json!([{ "at": 0, "text": "hello", "channel": "side", "time": 1 }]);
    producer.send(json!({ "type": "output", "streamId": "p", "chunks": chunks, "next": 5 }));
    assert_eq!(producer.next()["next"], 5);
    producer.send(json!({ "type": "end", "streamId": "p", "status": "expired", "total": 5 }));
    assert_eq!(producer.next()["type"], "ended");
    let row = server.get("/api/activities/bash-1");
    assert_eq!([&row["status"], &row["detail"]], ["killed", "expired"]);
    assert_eq!(server.text("bash-1"), "hello");

    producer.send(json!({ "type": "output", "streamId": "p" }));
    assert_eq!(producer.closing().0, 1008, "what is known and malformed is still refused");
}
