//! Tokens, the fence, and the checks on Host and Origin.

mod invites;
#[path = "../support/mod.rs"]
mod support;
mod table;

use serde_json::{Value, json};
use support::TestServer;
use support::socket::Socket;

/// `bash-1` is Alice's, `bash-2` Bob's, and `bash-3` nobody's.
fn populated() -> TestServer {
    let server = TestServer::start(&[]);
    for fields in [json!({ "sessionId": "alice" }), json!({ "sessionId": "bob" }), json!({})] {
        server.open(fields);
    }
    server
}

fn ids(rows: &Value) -> Vec<&str> {
    rows.as_array().unwrap().iter().map(|row| row["id"].as_str().unwrap()).collect()
}

fn reads(id: &str) -> Vec<(&'static str, String, Value)> {
    let routes = [("GET", ""), ("GET", "/output?from=0"), ("GET", "/log"), ("POST", "/ticket")];
    routes.map(|(method, rest)| (method, format!("/api/activities/{id}{rest}"), Value::Null)).into()
}

fn writes(id: &str) -> Vec<(&'static str, String, Value)> {
    let routes = [
        ("POST", "/output", json!({ "text": "x" })),
        ("PUT", "/output", json!("x")),
        ("PATCH", "", json!({ "detail": "x" })),
        ("POST", "/end", json!({ "status": "killed" })),
    ];
    routes.map(|(method, rest, body)| (method, format!("/api/activities/{id}{rest}"), body)).into()
}

fn session_writes(session: &str) -> Vec<(&'static str, String, Value)> {
    vec![
        (
            "POST",
            "/api/activities".into(),
            json!({ "kind": "k", "label": "l", "sessionId": session }),
        ),
        ("PATCH", format!("/api/sessions/{session}"), json!({ "title": "x" })),
        ("DELETE", format!("/api/sessions/{session}"), Value::Null),
    ]
}

#[test]
fn a_foreign_activity_answers_exactly_as_an_unknown_one() {
    let server = populated();
    let alice = server.mint(&["--session", "alice", "--produce"]);
    let routes = |id| [reads(id), writes(id)].concat().into_iter();
    for ((method, foreign, body), (_, unknown, _)) in routes("bash-2").zip(routes("bash-9")) {
        let (status, answer) = server.call_as(&alice, method, &foreign, body.clone());
        let (_, expected) = server.call_as(&alice, method, &unknown, body);
        assert_eq!(
            (status, answer.to_string().replace("bash-2", "bash-9")),
            (404, expected.to_string())
        );
    }
    let mut socket = server.watch(&alice);
    let mut refusal = |id: &str| {
        socket.observe("s", json!({ "activityId": id }));
        socket.next().to_string().replace(id, "ID")
    };
    assert_eq!(refusal("bash-2"), refusal("bash-9"));
}

#[test]
fn lists_and_the_roster_hold_only_a_tokens_own_and_the_unowned() {
    let server = populated();
    let alice = server.mint(&["--session", "alice"]);
    let list = |token: &str, path| server.call_as(token, "GET", path, Value::Null).1;
    assert_eq!(ids(&list(&alice, "/api/activities")), ["bash-1", "bash-3"]);
    assert_eq!(ids(&list(&alice, "/api/activities?session=bob")), ["bash-3"]);
    assert_eq!(ids(&list(&server.token, "/api/activities?session=bob")), ["bash-2", "bash-3"]);
    assert_eq!(ids(&list(&alice, "/api/sessions")), ["alice"]);

    let mut socket = server.watch(&alice);
    socket.open("rows", "activity/control", json!({}));
    assert_eq!(ids(&socket.frame()["activities"]), ["bash-1", "bash-3"]);
    server.end("bash-2");
    server.end("bash-1");
    assert_eq!(socket.frame()["sessionId"], "alice", "Bob's change came first, and was not sent");
    socket.open("sessions", "session/control", json!({}));
    assert_eq!(ids(&socket.frame()["sessions"]), ["alice"]);
}

#[test]
fn only_a_producers_token_writes_and_only_to_its_own_sessions() {
    let server = populated();
    let (viewer, producer) =
        (server.mint(&["--session", "alice"]), server.mint(&["--session", "alice", "--produce"]));
    let before = server.get("/api/activities");
    let unowned = vec![("POST", "/api/activities".into(), json!({ "kind": "k", "label": "l" }))];
    let own = [writes("bash-1"), session_writes("alice")].concat();
    for (token, routes) in [
        (&viewer, own.clone()),
        (&producer, [writes("bash-3"), session_writes("bob"), unowned].concat()),
    ] {
        for (method, path, body) in routes {
            assert_eq!(server.call_as(token, method, &path, body).0, 403, "{method} {path}");
        }
    }
    for (token, session) in [(&viewer, "alice"), (&producer, "bob")] {
        let mut socket = Socket::connect(&server, "/api/produce", &[]).unwrap();
        socket.send(json!({ "type": "auth", "token": token }));
        let activity = json!({ "kind": "k", "label": "l", "sessionId": session });
        socket.send(json!({ "type": "open", "streamId": "s", "activity": activity }));
        assert_eq!(socket.next()["error"]["code"], "forbidden");
    }
    assert_eq!(server.get("/api/activities"), before);
    for (method, path, body) in own {
        assert!(server.call_as(&producer, method, &path, body).0 < 300, "{method} {path}");
    }
}

#[test]
fn a_ticket_downloads_one_activity() {
    let server = populated();
    server.append("bash-1", "secret plans");
    let ticket = server.ok("POST", "/api/activities/bash-1/ticket", Value::Null)["ticket"].take();
    let download = |id, ticket: &str| {
        server.request("GET", &format!("/api/activities/{id}/log?ticket={ticket}"), &[], b"")
    };
    assert_eq!(download("bash-1", ticket.as_str().unwrap()), (200, "secret plans".into()));
    assert_eq!(download("bash-2", ticket.as_str().unwrap()).0, 404);
    assert_eq!(download("bash-1", &server.token).0, 401);
}

#[test]
fn expiry_closes_a_socket_unless_its_token_is_renewed() {
    let server = populated();
    let lasting = server.mint(&["--session", "alice"]);
    let brief = server.mint(&["--session", "alice", "--ttl", "3s"]);
    let (mut renewed, mut lapsed) = (server.watch(&brief), server.watch(&brief));
    renewed.send(json!({ "type": "auth", "token": lasting }));
    assert_eq!(lapsed.closing(), (4401, "the token has expired".into()));
    renewed.observe("s", json!({ "activityId": "bash-1" }));
    assert_eq!(renewed.frame()["type"], "opened");
    renewed.send(json!({ "type": "auth", "token": server.mint(&["--session", "bob"]) }));
    assert_eq!(renewed.closing().0, 1008, "its open stream is not Bob's to read");
}

#[test]
fn a_foreign_host_or_origin_is_refused_unless_it_was_allowed() {
    let flags = [
        "--allow-origin",
        "HTTPS://Chat.example:443/",
        "--public-url",
        "https://ci.example/porthole/",
    ];
    let server = TestServer::start(&flags);
    let bearer = format!("Bearer {}", server.token);
    let cases = [
        ("host", "rebound.example", 403),
        ("host", "localhost.rebound.example", 403),
        ("host", "localhost:9", 200),
        ("host", "[::1]:9", 200),
        ("host", "ci.example", 200),
        ("origin", "https://other.example", 403),
        ("origin", "http://localhost:9", 403),
        ("origin", "null", 403),
        ("origin", &server.url, 200),
        ("origin", "https://chat.example", 200),
        ("origin", "https://ci.example", 200),
    ];
    for (name, value, expected) in cases {
        let headers = [("authorization", bearer.as_str()), (name, value)];
        assert_eq!(server.request("GET", "/api/activities", &headers, b"").0, expected, "{value}");
        assert_eq!(
            Socket::connect(&server, "/api/watch", &headers).err().unwrap_or(200),
            expected,
            "{value}"
        );
    }
    assert_eq!(server.get("/porthole/api/activities"), json!([]));
    assert_eq!(server.request("GET", "/porthole", &[], b"").0, 307);
}

#[test]
fn require_session_refuses_unowned_activities() {
    let server = TestServer::start(&["--require-session"]);
    let (status, answer) =
        server.call("POST", "/api/activities", json!({ "kind": "k", "label": "l" }));
    assert_eq!(status, 400);
    assert!(answer.to_string().contains("sessionId"));
    server.open(json!({ "sessionId": "s" }));
}

#[test]
fn a_401_says_how_to_authenticate() {
    use std::io::{Read, Write};

    let server = TestServer::start(&[]);
    let challenge = |path: &str, header: &str| {
        let mut stream = std::net::TcpStream::connect(server.host()).unwrap();
        let head = format!("host: {}\r\nconnection: close\r\n{header}", server.host());
        stream.write_all(format!("GET {path} HTTP/1.1\r\n{head}\r\n").as_bytes()).unwrap();
        let mut answer = String::new();
        stream.read_to_string(&mut answer).unwrap();
        assert!(answer.starts_with("HTTP/1.1 401"), "{answer}");
        answer.lines().find_map(|line| line.strip_prefix("www-authenticate: ")).map(str::to_owned)
    };
    let invalid = Some(r#"Bearer realm="porthole", error="invalid_token""#.to_owned());
    for path in ["/api/activities", "/api/events", "/api/reach", "/metrics"] {
        assert_eq!(challenge(path, "").as_deref(), Some(r#"Bearer realm="porthole""#));
        assert_eq!(challenge(path, "authorization: Bearer wrong\r\n"), invalid);
    }
    assert_eq!(challenge("/api/watch", "authorization: Bearer wrong\r\n"), invalid);
    assert_eq!(challenge("/api/activities/job-1/log?ticket=wrong", ""), invalid);
}

#[test]
fn a_token_is_told_what_it_reaches() {
    let server = TestServer::start(&[]);
    let token = server.mint(&["--session", "s", "--room", "r"]);
    let reach = json!({ "all": false, "sessions": ["s"], "rooms": ["r"], "deletes": false });
    assert_eq!(server.call_as(&token, "GET", "/api/reach", Value::Null), (200, reach));
}
