//! A server that is left running: its limits, its stalled peers, its figures, its log and its end.

mod support;

use std::io::{Read, Write};
use std::net::TcpStream;

use porthole_core::frames::{SUBPROTOCOL, binary};
use rustix::process::Signal;
use serde_json::{Value, json};
use support::socket::Socket;
use support::{PATIENCE, TestServer, porthole, text_of, wait_for};
use tungstenite::Message;

fn wait_for_metric(server: &TestServer, name: &str, value: u64) {
    wait_for(name, || (server.metric(name) == value).then_some(()));
}

fn socket(server: &TestServer, route: &str, protocol: Option<&str>) -> Socket {
    let headers = Vec::from_iter(protocol.map(|it| ("sec-websocket-protocol", it)));
    let mut socket = Socket::connect(server, route, &headers).unwrap();
    socket.send(json!({ "type": "auth", "token": server.token }));
    socket
}

/// More than a loopback connection holds on its way.
fn flood(server: &TestServer, id: &str) -> String {
    let text = "0123456789abcde\n".repeat(768 << 10);
    let bearer = format!("Bearer {}", server.token);
    let path = format!("/api/activities/{id}/output");
    assert_eq!(server.request("PUT", &path, &[("authorization", &bearer)], text.as_bytes()).0, 200);
    text
}

#[test]
fn past_the_limit_a_connection_is_told_so_and_health_still_answers() {
    let server = TestServer::start(&["--max-connections", "3"]);
    let mut viewers: Vec<_> = (0..3).map(|_| server.watch(&server.token)).collect();
    let (status, answer) = server.call("GET", "/api/activities", Value::Null);
    assert_eq!((status, &answer["error"]["code"]), (503, &json!("too_many")));
    assert!(answer.to_string().contains("3 connections; see --max-connections"), "{answer}");
    assert_eq!(Socket::connect(&server, "/api/watch", &[]).err(), Some(503));
    assert_eq!(server.request("GET", "/healthz", &[], b"").0, 200);
    assert_eq!(server.request("GET", "/metrics", &[], b"").0, 401);
    assert_eq!(server.metric("connections"), 3);
    assert!(server.metric("excess_connections_total") >= 2);

    viewers[0].open("s", "activity/control", json!({}));
    assert_eq!(viewers[0].frame()["type"], "baseline");
    viewers.pop();
    wait_for("room", || (server.call("GET", "/api/sessions", Value::Null).0 == 200).then_some(()));
}

#[test]
fn streams_activities_and_labels_are_refused_past_their_limits() {
    let server = TestServer::start(&[]);
    let mut viewer = server.watch(&server.token);
    for stream in 0..=512 {
        viewer.open(&stream.to_string(), "session/control", json!({}));
    }
    let refusal =
        std::iter::repeat_with(|| viewer.next()).find(|it| it["type"] == "error").unwrap();
    assert_eq!(
        (&refusal["streamId"], &refusal["error"]["code"]),
        (&json!("512"), &json!("too_many"))
    );
    drop(viewer);

    let mut producer = socket(&server, "/api/produce", None);
    let mut open = |stream: usize, label: &str| {
        let activity = json!({ "kind": "k", "label": label, "sessionId": "s" });
        producer
            .send(json!({ "type": "open", "streamId": stream.to_string(), "activity": activity }));
        producer.next()["error"]["message"].as_str().map(str::to_owned)
    };
    assert!(open(0, &"x".repeat(16_385)).unwrap().contains("16384"));
    assert!((0..2000).all(|stream| open(stream, "l").is_none()));
    assert!(open(2000, "l").unwrap().contains("2000"));
    server.open(json!({ "sessionId": "another" }));
}

#[test]
fn each_kind_of_stalled_viewer_is_dropped_and_a_silent_producer_is_not() {
    let server = TestServer::start(&["--stall-timeout", "2s", "--retain-bytes", "16MiB"]);
    server.open(json!({}));
    let mut producer = socket(&server, "/api/produce", None);
    producer.send(
        json!({ "type": "open", "streamId": "s", "activity": { "kind": "k", "label": "l" } }),
    );
    assert_eq!(producer.next()["type"], "opened");
    flood(&server, "bash-1");

    let request = json!({ "activityId": "bash-1" });
    let (_deaf_to_pings, mut not_reading) =
        (server.watch(&server.token), server.watch(&server.token));
    not_reading.observe("s", request.clone());
    let _no_request = TcpStream::connect(server.host()).unwrap();
    let mut download = TcpStream::connect(server.host()).unwrap();
    let head = format!("Host: localhost\r\nAuthorization: Bearer {}\r\n", server.token);
    write!(download, "GET /api/activities/bash-1/log HTTP/1.1\r\n{head}\r\n").unwrap();
    let mut not_acknowledging = socket(&server, "/api/watch", Some(SUBPROTOCOL));
    not_acknowledging.observe("s", request);
    assert_eq!(not_acknowledging.closing().0, 1013);
    drop(not_acknowledging);

    wait_for_metric(&server, "stalled_viewers_total", 3);
    // The producer's, and the one that asks.
    wait_for_metric(&server, "connections", 2);
    download.set_read_timeout(Some(PATIENCE)).unwrap();
    let mut received = Vec::new();
    let _ = download.read_to_end(&mut received);
    assert!(!received.ends_with(b"\r\n0\r\n\r\n"), "a download that was cut must not look whole");
    assert_eq!(server.get("/api/activities/k-1").get("disconnected"), None);
}

#[test]
fn a_viewer_that_answers_pings_stays() {
    let server = TestServer::start(&["--stall-timeout", "1s"]);
    let mut viewer = server.watch(&server.token);
    for _ in 0..5 {
        assert!(matches!(viewer.0.read().unwrap(), Message::Ping(_)));
    }
}

#[test]
fn metrics_count_activities_viewers_bytes_and_losses() {
    let server = TestServer::start(&[]);
    server.open(json!({}));
    server.open(json!({}));
    for at in [0, 0, 2, 100] {
        server.ok("POST", "/api/activities/bash-1/output", json!({ "text": "abcd", "at": at }));
    }
    server.ok("POST", "/api/activities/bash-1/end", json!({ "status": "failed", "total": 110 }));
    server.append("bash-1", "too late");
    let mut viewer = server.watch(&server.token);
    viewer.observe("s", json!({ "activityId": "bash-1", "from": 50 }));
    viewer.frames_to_end();
    let expected = [
        (r#"activities{status="running"}"#, 1),
        (r#"activities{status="failed"}"#, 1),
        ("viewers", 1),
        ("received_bytes_total", 10),
        ("sent_bytes_total", 4),
        (r#"lost_bytes_total{cause="producer"}"#, 100),
        (r#"lost_bytes_total{cause="viewer"}"#, 56),
        ("history_trouble", 0),
    ];
    assert_eq!(expected.map(|(name, _)| (name, server.metric(name))), expected);

    let reader = server.mint(&["--all"]);
    assert_eq!(server.call_as(&reader, "GET", "/metrics", Value::Null).0, 200);
    assert_eq!(server.call_as(&reader, "DELETE", "/api/sessions/s", Value::Null).0, 403);
}

#[test]
fn sigterm_takes_what_was_sent_gives_viewers_the_rest_and_exits_cleanly() {
    let mut server = TestServer::start(&["--flush-ms", "1h"]);
    let mut producer = socket(&server, "/api/produce", None);
    producer.send(
        json!({ "type": "open", "streamId": "s", "activity": { "kind": "k", "label": "l" } }),
    );
    producer.next();
    let mut write = |at: usize, text: &str| {
        let (chunks, next) = (json!([{ "at": at, "text": text }]), at + text.len());
        producer.send(json!({ "type": "output", "streamId": "s", "chunks": chunks, "next": next }));
    };
    let mut viewer = socket(&server, "/api/watch", Some(SUBPROTOCOL));
    viewer.observe("s", json!({ "activityId": "k-1" }));
    viewer.frame();
    write(0, "first ");
    viewer.message();

    // The server meets the signal with output unread, which its flush interval would hold back.
    server.signal(Signal::STOP);
    write(6, "and last");
    server.signal(Signal::TERM);
    server.signal(Signal::CONT);
    let frame = viewer.message().into_data();
    assert_eq!(binary::decode(&frame).unwrap().1.chunks[0].text, "and last");
    assert_eq!((viewer.closing().0, producer.closing().0), (1001, 1001));
    drop((viewer, producer));
    assert_eq!(server.exit_status().code(), Some(0));
    assert!(!server.workspace.path().join("state/porthole.json").exists());
}

#[test]
fn a_stalled_viewer_does_not_keep_a_server_from_stopping() {
    let mut server = TestServer::start(&["--retain-bytes", "16MiB", "--stall-timeout", "1h"]);
    server.open(json!({}));
    let text = flood(&server, "bash-1");
    let mut stalled = server.watch(&server.token);
    stalled.observe("s", json!({ "activityId": "bash-1" }));
    stalled.frame();
    assert!(text.starts_with(&text_of(&stalled.frame())));
    server.signal(Signal::TERM);
    assert_eq!(server.exit_status().code(), Some(0));
}

#[test]
fn the_log_holds_no_token_and_no_output() {
    let mut server = TestServer::start(&[]);
    server.kill();
    let workspace = server.workspace.path();
    let flags = ["serve", "--detach", "--max-connections", "4", "--listen", server.host()];
    assert!(porthole(workspace).args(flags).output().unwrap().status.success());
    let exercise = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
        let private = "private-words";
        server.open(json!({ "label": private }));
        server.append("bash-1", private);
        server.end("bash-1");
        server.append("bash-1", private);
        server.call("POST", "/api/activities/bash-1/output", json!({ "text": [private] }));
        server.call_as(&format!("{}x", server.token), "GET", "/api/activities", Value::Null);
        let mut viewer = server.watch(&server.token);
        viewer.send(json!({ "type": private, "token": server.token }));
        viewer.closing();
        let _held: Vec<_> = (0..5).map(|_| Socket::connect(&server, "/api/watch", &[])).collect();
    }));
    server.stdout_of(&["stop"]);
    exercise.unwrap();
    let log = std::fs::read_to_string(workspace.join("state/server.log")).unwrap();
    assert!(log.contains("limit of 4 connections") && log.contains("stopped"), "{log}");
    assert!(
        !log.contains("private") && !server.token.split('.').any(|it| log.contains(it)),
        "{log}"
    );
}
