//! The HTTP routes, against the real server.

mod support;

use std::io::Write;
use std::net::TcpStream;

use serde_json::{Value, json};
use support::{TestServer, wait_for};

const KEY: &str = "0b9d1c1e-5f0a-4f6b-9a51-3c2d7e8f9a10";

#[test]
fn an_activity_is_opened_written_read_and_ended() {
    let server = TestServer::start(&[]);
    let open = json!({ "kind": "你界", "label": "make", "sessionId": "s", "correlation": { "callId": "c1" } });
    let (status, row) = server.call("POST", "/api/activities", open);
    assert_eq!((status, &row["id"], &row["status"]), (201, &json!("你界-1"), &json!("running")));
    let path = format!("/api/activities/{}", row["key"].as_str().unwrap());
    server.open(json!({}));

    server.ok("POST", &format!("{path}/output"), json!({ "text": "好\n", "channel": "stderr" }));
    server.ok("POST", &format!("{path}/output"), json!({ "text": "ok", "gapBefore": true }));
    assert_eq!(server.ok("PATCH", &path, json!({ "detail": "linking" }))["detail"], "linking");
    let chunks = json!([{ "at": 0, "text": "好\n", "channel": "stderr" }, { "at": 4, "text": "ok", "gapBefore": true }]);
    assert_eq!(
        server.get(&format!("{path}/output?from=1")),
        json!({ "chunks": chunks, "next": 6, "lossy": false })
    );
    assert_eq!(server.get(&format!("{path}/output?from=0&to=4"))["chunks"], json!([chunks[0]]));

    server.ok(
        "POST",
        &format!("{path}/end"),
        json!({ "status": "failed", "detail": "exit code: 2" }),
    );
    let again = server.ok("POST", &format!("{path}/end"), json!({ "status": "completed" }));
    assert_eq!((&again["status"], &again["detail"]), (&json!("failed"), &json!("exit code: 2")));
    assert_eq!(server.get("/api/activities?callId=c1"), json!([again]));
    assert_eq!(server.get("/api/activities?callId=c1&jobId=j"), json!([]));
    assert_eq!(server.get("/api/activities/%E4%BD%A0%E7%95%8C-1"), again);
}

#[test]
fn a_merge_can_be_retried_and_a_jump_is_marked_in_reads_and_downloads() {
    let server = TestServer::start(&[]);
    server.open(json!({}));
    for (at, text) in [(0, "\x1b[1m10%\r"), (0, "\x1b[1m10%\r99%\n"), (4, "10%"), (112, "end\n")] {
        server.ok("POST", "/api/activities/bash-1/output", json!({ "at": at, "text": text }));
    }
    assert_eq!(server.text("bash-1"), "\x1b[1m10%\r99%\nend\n");
    assert_eq!(server.get("/api/activities/bash-1/output?from=0")["lossy"], true);
    assert_eq!(server.get("/api/activities/bash-1/output?from=112")["lossy"], false);
    let log = |query| server.get(&format!("/api/activities/bash-1/log{query}"));
    assert_eq!(log(""), "\x1b[1m10%\r99%\n\n[porthole: 100 bytes lost]\nend\n");
    assert_eq!(log("?format=text"), "99%\n[porthole: 100 bytes lost]\nend\n");
}

#[test]
fn a_key_opens_once_in_one_session_and_never_after_disposal() {
    let server = TestServer::start(&[]);
    let open = |session: &str, key: &str| {
        server.call(
            "POST",
            "/api/activities",
            json!({ "kind": "k", "label": "l", "sessionId": session, "key": key }),
        )
    };
    let first = open("a", KEY);
    assert_eq!(open("a", &KEY.to_uppercase()), first);
    assert_eq!(open("b", KEY).0, 409);
    assert_eq!(server.call("DELETE", "/api/sessions/a", Value::Null).0, 204);
    assert_eq!(open("a", KEY).1["error"]["code"], "key_disposed");
}

#[test]
fn sessions_have_a_title_and_a_state() {
    let server = TestServer::start(&[]);
    server.ok("PATCH", "/api/sessions/s", json!({ "title": "Nightly" }));
    let session = |state| json!([{ "id": "s", "title": "Nightly", "state": state }]);
    assert_eq!(server.get("/api/sessions"), session("idle"));
    server.open(json!({ "sessionId": "s" }));
    assert_eq!(server.get("/api/sessions"), session("working"));
    server.ok("POST", "/api/activities/bash-1/end", json!({ "status": "failed" }));
    assert_eq!(server.get("/api/sessions"), session("failed"));
    server.ok("DELETE", "/api/sessions/s", Value::Null);
    assert_eq!(
        (server.get("/api/sessions"), server.get("/api/activities")),
        (json!([]), json!([]))
    );
}

fn start_upload(server: &TestServer, query: &str) -> TcpStream {
    let mut upload = TcpStream::connect(server.host()).unwrap();
    let (host, token) = (server.host(), &server.token);
    let head = format!(
        "PUT /api/activities/bash-1/output{query} HTTP/1.1\r\nHost: {host}\r\n\
         Authorization: Bearer {token}\r\nTransfer-Encoding: chunked\r\n\r\n"
    );
    upload.write_all(head.as_bytes()).unwrap();
    upload
}

fn send(upload: &mut TcpStream, bytes: &[u8]) {
    upload
        .write_all(&[format!("{:x}\r\n", bytes.len()).as_bytes(), bytes, b"\r\n"].concat())
        .unwrap();
}

#[test]
fn raw_output_shows_as_it_arrives_with_split_characters_whole() {
    let server = TestServer::start(&["--retain-bytes", "10000"]);
    server.open(json!({}));
    let mut upload = start_upload(&server, "?end=1");
    send(&mut upload, b"a\xE2\x80");
    wait_for("the first byte", || (server.text("bash-1") == "a").then_some(()));
    send(&mut upload, b"\xA6\xFFb");
    wait_for("the rest", || (server.text("bash-1") == "a…\u{FFFD}b").then_some(()));
    send(&mut upload, &[b'x'; 50_000]);
    send(&mut upload, b"");
    let row = server.wait_for_row(|row| row["status"] == "completed");
    assert_eq!(row["outputTotal"], 50_008);
    assert!(server.text("bash-1").len() > 10_000 - 2048, "bulk text is trimmed in small pieces");
}

#[test]
fn a_vanished_producer_is_settled_as_lost() {
    let server = TestServer::start(&["--producer-grace", "1s"]);
    server.open(json!({}));
    server.open(json!({ "leaseMs": 1 }));
    let mut upload = start_upload(&server, "");
    send(&mut upload, b"x");
    server.wait_for_row(|row| row["outputTotal"] == 1);
    drop(upload);
    for id in ["bash-1", "bash-2"] {
        let row = server.wait_for_row(|row| row["id"] == id && row["status"] == "killed");
        assert_eq!(row["detail"], "producer lost");
    }
}

#[test]
fn bad_requests_name_their_cause() {
    let server = TestServer::start(&[]);
    server.open(json!({}));
    let (all, one, output) =
        ("/api/activities", "/api/activities/bash-1", "/api/activities/bash-1/output");
    let long_label = json!({ "kind": "k", "label": "x".repeat(20_000) }).to_string();
    let oversize = json!({ "text": "x".repeat(8 << 20) }).to_string();
    let cases = [
        ("POST", all, "{", 400, "EOF"),
        ("POST", all, r#"{"kind":"k"}"#, 400, "label"),
        ("POST", all, r#"{"kind":"","label":"l"}"#, 400, "kind must not be empty"),
        ("POST", all, r#"{"kind":"k","label":7}"#, 400, "label"),
        ("POST", all, r#"{"kind":"k","label":"l","session":"s"}"#, 400, "sessionId"),
        ("POST", all, r#"{"kind":"k","label":"l","sessionId":""}"#, 400, "session id"),
        ("POST", all, r#"{"kind":"k","label":"l","key":"bash-1"}"#, 400, "UUID"),
        ("POST", all, r#"{"kind":"k","label":"l","cols":0}"#, 400, "cols"),
        ("POST", all, &long_label, 413, "label is longer than the limit of 16384"),
        ("POST", output, &oversize, 413, "limit of 8388608"),
        ("POST", output, r#"{"text":"x","at":-1}"#, 400, "offset"),
        ("POST", output, r#"{"text":"xy","at":9007199254740991}"#, 400, "offset"),
        ("POST", output, r#"{"text":"x","channel":"stdin"}"#, 400, "channel"),
        ("POST", &format!("{one}/end"), r#"{"status":"running"}"#, 400, "status must be"),
        ("GET", &format!("{output}?from=1.5"), "", 400, "offset"),
        ("GET", &format!("{output}?from=9007199254740992"), "", 400, "offset"),
        ("GET", &format!("{output}?from=5&to=2"), "", 400, "`to`"),
        ("GET", &format!("{one}/log?format=pdf"), "", 400, "format"),
        ("GET", "/api/activities/bash-9/output?from=-1", "", 404, "unknown activity bash-9"),
        ("DELETE", "/api/sessions/none", "", 404, "none"),
        ("PUT", one, "", 405, "method"),
        ("GET", "/api/nothing", "", 404, "/api/nothing"),
        ("GET", "/api/watch", "", 400, "upgrade"),
    ];
    let bearer = format!("Bearer {}", server.token);
    for (method, path, body, expected, cause) in cases {
        let (status, answer) =
            server.request(method, path, &[("authorization", &bearer)], body.as_bytes());
        let answer: Value = serde_json::from_str(&answer).unwrap();
        assert_eq!(status, expected, "{method} {path}: {answer}");
        assert!(answer["error"]["message"].as_str().unwrap().contains(cause), "{answer}");
    }
    assert_eq!(server.get(all).as_array().unwrap().len(), 1, "no refusal opened anything");
    assert_eq!(server.get(one)["outputTotal"], 0);
}
