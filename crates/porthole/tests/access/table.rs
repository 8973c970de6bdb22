//! Every route and stream, against each kind of token and a foreign Origin and Host.

use porthole_server::{Claims, Tokens};
use serde_json::{Value, json};

use crate::support::TestServer;
use crate::support::socket::Socket;

/// It is in everything of Alice's, so an answer that has it has let something out.
const PRIVATE: &str = "private-to-alice";

/// Each request is aimed at Alice's things, in an order in which she can make them all. The numbers
/// are the statuses for Bob's token that may write, and for her own that may only read.
#[rustfmt::skip]
const ROUTES: &[(&str, &str, &str, u16, u16)] = &[
    ("GET", "/api/activities", "", 200, 200),
    ("GET", "/api/activities?callId=call", "", 200, 200),
    ("GET", "/api/activities?session=alice", "", 200, 200),
    ("GET", "/api/activities/{id}", "", 404, 200),
    ("GET", "/api/activities/{id}/output?from=0", "", 404, 200),
    ("GET", "/api/activities/{id}/log", "", 404, 200),
    ("GET", "/api/activities/{id}/checkpoint", "", 404, 200),
    ("POST", "/api/activities/{id}/ticket", "", 404, 200),
    ("GET", "/api/history", "", 200, 200),
    ("GET", "/api/history?session=alice&label=private", "", 200, 200),
    ("GET", "/api/reach", "", 200, 200),
    ("GET", "/api/search?q=private", "", 200, 200),
    ("GET", "/api/search?q=private&session=alice", "", 200, 200),
    ("GET", "/api/search?q=private&activity=bash-1", "", 404, 200),
    ("GET", "/api/sessions", "", 200, 200),
    ("GET", "/api/sessions/{id}/turns", "", 200, 200),
    ("GET", "/api/sessions/{id}/turn?id=t", "", 404, 200),
    ("GET", "/api/events?room=alice", "", 200, 200),
    ("GET", "/api/events/tasks?room=alice", "", 200, 200),
    ("GET", "/media/state/{name}", "", 200, 200),
    ("GET", "/metrics", "", 403, 403),
    ("POST", "/api/activities", r#"{"kind":"k","label":"l","sessionId":"alice"}"#, 403, 403),
    ("POST", "/api/activities/{id}/output", r#"{"text":"x"}"#, 404, 403),
    ("PUT", "/api/activities/{id}/output", "x", 404, 403),
    ("PATCH", "/api/activities/{id}", r#"{"detail":"x"}"#, 404, 403),
    ("POST", "/api/activities/{id}/end", r#"{"status":"killed"}"#, 404, 403),
    ("POST", "/api/events", r#"[{"line":"x","room":"alice"}]"#, 403, 403),
    ("GET", "/api/invites", "", 403, 403),
    ("POST", "/api/invites/{name}", "", 403, 403),
    ("DELETE", "/api/invites/{name}", "", 403, 403),
    ("POST", "/api/alerts/test", "", 403, 403),
    ("PATCH", "/api/sessions/{id}", r#"{"title":"x"}"#, 403, 403),
    ("DELETE", "/api/activities/{id}", "", 404, 403),
    ("DELETE", "/api/sessions/{id}", "", 403, 403),
];
const SOCKETS: [&str; 2] = ["/api/watch", "/api/produce"];

struct Cast {
    server: TestServer,
    /// Tokens that prove nothing, each with its name.
    worthless: Vec<(&'static str, String)>,
    bob: String,
    viewer: String,
}

fn cast() -> Cast {
    let server = TestServer::start(&[]);
    let call = json!({ "callId": "call" });
    server.open(json!({ "sessionId": "alice", "label": PRIVATE, "correlation": call }));
    server.append("bash-1", PRIVATE);
    server.wait_for_row(|row| row["glance"]["line"] == PRIVATE);
    server.ok("PATCH", "/api/sessions/alice", json!({ "title": PRIVATE }));
    let row = json!({ "line": PRIVATE, "room": "alice", "task": { "id": "t", "text": PRIVATE } });
    server.ok("POST", "/api/events", json!([row]));

    let secret = std::fs::read_to_string(server.workspace.path().join("state/secret")).unwrap();
    let expired = |exp: i64| {
        Tokens::new(secret.trim()).mint(&Claims { exp: Some(exp.into()), ..Claims::workspace() })
    };
    let bob = server.mint(&["--session", "bob", "--room", "bob", "--produce"]);
    let viewer = server.mint(&["--room", PRIVATE, "--session", "alice", "--room", "alice"]);
    let (claims, _) = server.token.rsplit_once('.').unwrap();
    let ticket = server.ok("POST", "/api/activities/bash-1/ticket", Value::Null)["ticket"].take();
    let worthless = vec![
        ("none", String::new()),
        ("expired", expired(1)),
        ("expired before 1970", expired(-1)),
        ("altered signature", format!("{}x", server.token)),
        ("altered claims", format!("{claims}.{}", bob.rsplit_once('.').unwrap().1)),
        ("unsigned", format!("{claims}.")),
        ("another secret's", Tokens::new("another secret").mint(&Claims::workspace())),
        ("a ticket", ticket.as_str().unwrap().to_owned()),
    ];
    Cast { server, worthless, bob, viewer }
}

fn filled(path: &str) -> String {
    let id = if path.starts_with("/api/sessions") { "alice" } else { "bash-1" };
    path.replace("{id}", id).replace("{name}", "agent-activity.jsonl")
}

#[test]
fn the_table_has_every_route_of_the_server() {
    let sources = [
        include_str!("../../../server/src/lib.rs"),
        include_str!("../../../server/src/routes.rs"),
        include_str!("../../../server/src/events/routes.rs"),
    ];
    let tested = ROUTES.iter().map(|route| route.1.split('?').next().unwrap());
    let tested: Vec<_> = tested.chain(SOCKETS).chain(["/healthz"]).collect();
    for declaration in sources.iter().flat_map(|source| source.split(".route(").skip(1)) {
        let path = declaration.split('"').nth(1).unwrap();
        assert!(tested.contains(&path), "{path} is not in the table");
    }
}

#[test]
fn every_route_against_every_token() {
    let Cast { server, worthless, bob, viewer } = cast();
    let everything = || {
        let mut lists =
            ["activities", "sessions", "events"].map(|it| server.get(&format!("/api/{it}")));
        if server.is_on_nats() {
            // A cluster restates this time, by a millisecond or so. The total shows any new output.
            lists[0]
                .as_array_mut()
                .unwrap()
                .iter_mut()
                .for_each(|row| row["lastOutputAt"] = 0.into());
        }
        lists
    };
    let before = everything();
    let ask = |(method, path, body): (&str, &str, &str), token: &str, extra: &[(&str, &str)]| {
        let bearer = format!("Bearer {token}");
        let given = [("authorization", bearer.as_str())].into_iter().filter(|_| !token.is_empty());
        let headers: Vec<_> = given.chain(extra.iter().copied()).collect();
        server.request(method, &filled(path), &headers, body.as_bytes())
    };
    for &(method, path, body, for_bob, for_viewer) in ROUTES {
        let route = (method, path, body);
        let strangers = worthless.iter().map(|(who, token)| (*who, ask(route, token, &[]), 401));
        let others = [
            ("Bob's", ask(route, &bob, &[]), for_bob),
            ("foreign Origin", ask(route, &server.token, &[("origin", "https://a.example")]), 403),
            ("foreign Host", ask(route, &server.token, &[("host", "a.example")]), 403),
        ];
        for (who, (status, answer), expected) in strangers.chain(others) {
            assert_eq!(status, expected, "{method} {path}, {who}: {answer}");
            assert!(!answer.contains(PRIVATE), "{method} {path}, {who}: {answer}");
        }
        let (status, answer) = ask(route, &viewer, &[]);
        assert_eq!(status, for_viewer, "{method} {path}, the viewer's: {answer}");
        if method == "GET" && status == 200 && !path.ends_with("checkpoint") {
            assert!(answer.contains(PRIVATE), "{path} shows the viewer nothing: {answer}");
        }
    }
    assert_eq!(everything(), before);
    for &(method, path, body, ..) in ROUTES {
        let (status, answer) = ask((method, path, body), &server.token, &[]);
        assert!(status < 300, "{method} {path}, the workspace's: {answer}");
    }
    assert_eq!(server.request("GET", "/healthz", &[], b""), (200, "ok\n".into()));
}

#[test]
fn every_stream_against_every_token() {
    let Cast { server, worthless, bob, viewer } = cast();
    let open = |endpoint: &str, request: Value| {
        let payload = json!({ "args": { "request": request } });
        json!({ "type": "open", "streamId": "s", "endpoint": endpoint, "payload": payload })
    };
    let activity = json!({ "kind": "k", "label": "l", "sessionId": "alice" });
    // The last two say how Bob and the viewer are answered: with frames, or with this error.
    let streams = [
        ("/api/watch", open("activity/control", json!({})), None, None),
        ("/api/watch", open("session/control", json!({})), None, None),
        ("/api/watch", open("activity/events", json!({ "room": "alice" })), None, None),
        (
            "/api/watch",
            open("activity/observe", json!({ "activityId": "bash-1" })),
            Some("unknown_activity"),
            None,
        ),
        (
            "/api/produce",
            json!({ "type": "open", "streamId": "s", "activity": activity }),
            Some("forbidden"),
            Some("forbidden"),
        ),
    ];
    for (route, opening, for_bob, for_viewer) in streams {
        let start = |token: &str| {
            let mut socket = Socket::connect(&server, route, &[]).unwrap();
            if !token.is_empty() {
                socket.send(json!({ "type": "auth", "token": token }));
            }
            socket.send(opening.clone());
            socket
        };
        for (who, token) in &worthless {
            let answer = start(token).message();
            let tungstenite::Message::Close(Some(close)) = answer else {
                panic!("{opening}, {who}: {answer}")
            };
            assert_eq!(u16::from(close.code), 4401, "{opening}, {who}");
        }
        let answer = start(&bob).next();
        assert_eq!(answer["error"]["code"].as_str(), for_bob, "{opening}");
        assert!(!answer.to_string().contains(PRIVATE), "{answer}");
        let mut socket = start(&viewer);
        let mut answer = socket.next();
        assert_eq!(answer["error"]["code"].as_str(), for_viewer, "{opening}");
        while for_viewer.is_none() && !answer.to_string().contains(PRIVATE) {
            answer = socket.next();
        }
    }
    assert_eq!(server.get("/api/activities").as_array().unwrap().len(), 1);

    for route in SOCKETS {
        let refusal = |token: &str, header| {
            let bearer = format!("Bearer {token}");
            Socket::connect(&server, route, &[("authorization", &bearer), header]).err()
        };
        let own = ("origin", server.url.as_str());
        for (who, token) in worthless.iter().filter(|(_, token)| !token.is_empty()) {
            assert_eq!(refusal(token, own), Some(401), "{route}, {who}");
        }
        assert_eq!(refusal(&viewer, own), (route == "/api/produce").then_some(403));
        assert_eq!(refusal(&server.token, ("origin", "https://a.example")), Some(403));
        assert_eq!(refusal(&server.token, ("host", "a.example")), Some(403));
    }
}

#[test]
fn an_invite_reads_nothing_and_changes_nothing_that_is_not_its_own() {
    let Cast { server, .. } = cast();
    let invite = server.ok("POST", "/api/invites/kiln", Value::Null)["token"].take();
    let bearer = format!("Bearer {}", invite.as_str().unwrap());
    let of_alice = || {
        ["activities/bash-1/output", "events?room=alice"]
            .map(|it| server.get(&format!("/api/{it}")))
    };
    let before = of_alice();
    for &(method, path, body, ..) in ROUTES {
        let (status, answer) =
            server.request(method, &filled(path), &[("authorization", &bearer)], body.as_bytes());
        let expected = match (method, path) {
            ("GET", "/api/reach") | ("POST", "/api/events") => 200,
            ("POST", "/api/activities") => 201,
            ("POST" | "PUT" | "PATCH", _)
                if path.starts_with("/api/activities/") && !path.ends_with("ticket") =>
            {
                404
            }
            _ => 403,
        };
        assert_eq!(status, expected, "{method} {path}: {answer}");
        assert!(!answer.contains(PRIVATE), "{method} {path}: {answer}");
    }
    assert_eq!(of_alice(), before);
    assert_eq!(server.get("/api/activities/k-1")["sessionId"], "alice@kiln");
    assert_eq!(server.get("/api/events?room=alice@kiln")["rows"][0]["machine"], "kiln");

    assert_eq!(
        Socket::connect(&server, "/api/watch", &[("authorization", &bearer)]).err(),
        Some(403)
    );
    let mut socket = Socket::connect(&server, "/api/watch", &[]).unwrap();
    socket.send(json!({ "type": "auth", "token": invite }));
    socket.open("s", "activity/control", json!({}));
    assert!(matches!(socket.message(), tungstenite::Message::Close(_)));
}
