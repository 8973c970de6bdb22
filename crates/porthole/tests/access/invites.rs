//! Another machine, which is another workspace here: `invite` and `connect`.

use std::io::Write;
use std::process::{Command, Output, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::socket::Socket;
use crate::support::{TestServer, porthole, wait_for};

fn fed(command: &mut Command, input: &str) -> Output {
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    child.wait_with_output().unwrap()
}

fn connect(server: &TestServer, machine: &TempDir, name: &str) {
    let link = server.stdout_of(&["invite", name]);
    assert_eq!(link.lines().count(), 1);
    let connected = fed(
        porthole(machine.path()).args(["connect", "-"]),
        &format!("\u{feff}\r\n {}\r\n", link.trim()),
    );
    assert!(connected.status.success(), "{connected:?}");
}

fn run(machine: &TempDir, label: &str) {
    let output = porthole(machine.path())
        .args(["run", "--session", "s", "--label", label, "--", "echo", "fired"])
        .output()
        .unwrap();
    assert_eq!((output.status.code(), &output.stdout[..]), (Some(0), &b"fired\n"[..]));
}

fn arrived(server: &TestServer, label: &str) -> Value {
    server.wait_for_row(|row| row["label"] == label && row["status"] == "completed")
}

fn token_of(server: &TestServer, name: &str) -> String {
    server.stdout_of(&["invite", name]).trim().split_once("#token=").unwrap().1.to_owned()
}

#[test]
fn jobs_and_agents_arrive_under_the_invites_name_also_after_a_restart() {
    let (mut server, kiln) = (TestServer::start(&[]), TempDir::new().unwrap());
    connect(&server, &kiln, " Kiln ");
    server.restart();
    run(&kiln, "bake");
    let row = arrived(&server, "bake");
    assert_eq!([&row["machine"], &row["place"]["host"], &row["sessionId"]], ["kiln", "kiln", "s"]);
    assert_eq!(server.text(row["key"].as_str().unwrap()), "fired\n");

    let signals = [
        json!({ "type": "prompt", "text": "Glaze", "session": "a" }),
        json!({ "type": "answer", "text": "Glazed", "session": "a" }),
    ];
    assert!(
        fed(porthole(kiln.path()).arg("signal"), &format!("{}\n{}\n", signals[0], signals[1]))
            .status
            .success()
    );
    wait_for("the turn", || server.search(&["Glazed", "--session", "a"]).pop());
    wait_for("the events", || {
        server.get("/api/events?room=a")["rows"]
            .as_array()?
            .iter()
            .find(|it| it["done"] == true)
            .cloned()
    });
    assert!(!server.get("/api/sessions").to_string().contains("@kiln"));

    let status = porthole(kiln.path()).arg("status").output().unwrap();
    assert!(
        status.status.success()
            && String::from_utf8_lossy(&status.stdout).contains("this machine is kiln"),
        "{status:?}"
    );
    for arguments in [&["ls"][..], &["rm", "bash-1"], &["invite", "other"]] {
        let refused = porthole(kiln.path()).args(arguments).output().unwrap();
        assert!(
            !refused.status.success()
                && String::from_utf8_lossy(&refused.stderr).contains("is an invite"),
            "{refused:?}"
        );
    }
    assert!(porthole(kiln.path()).args(["connect", "--forget"]).status().unwrap().success());
    assert!(!porthole(kiln.path()).arg("status").output().unwrap().status.success());
}

#[test]
fn one_is_revoked_alone_and_for_good_and_what_waited_comes_with_the_next() {
    let (mut server, kiln, wheel) =
        (TestServer::start(&[]), TempDir::new().unwrap(), TempDir::new().unwrap());
    connect(&server, &kiln, "kiln");
    connect(&server, &wheel, "wheel");
    let old = token_of(&server, "kiln");
    let mut socket =
        Socket::connect(&server, "/api/produce", &[("authorization", &format!("Bearer {old}"))])
            .unwrap();
    server.stdout_of(&["invite", "--revoke", "KILN"]);
    socket.send(
        json!({ "type": "open", "streamId": "s", "activity": { "kind": "k", "label": "late" } }),
    );
    assert_eq!(socket.closing(), (4401, "the invite of kiln has been revoked".into()));

    server.restart();
    run(&kiln, "bake");
    run(&wheel, "throw");
    arrived(&server, "throw");
    assert_eq!(server.get("/api/activities").as_array().unwrap().len(), 1);
    assert!(
        server
            .stdout_of(&["invite", "--list"])
            .lines()
            .map(|it| it.split(' ').next().unwrap())
            .eq(["wheel"])
    );
    assert_eq!(server.outcome_of(&["invite", "--revoke", "kiln"]).0, 1);

    connect(&server, &kiln, "kiln");
    assert_eq!(arrived(&server, "bake")["sessionId"], "s@kiln");
    assert_eq!(server.call_as(&old, "GET", "/api/reach", Value::Null).0, 401);
}

#[test]
fn a_machine_cannot_pass_for_another_or_take_over_its_work() {
    let server = TestServer::start(&[]);
    let [kiln, wheel] = ["kiln", "wheel"].map(|name| token_of(&server, name));
    let opening = json!({ "kind": "k", "label": "l", "place": { "host": "wheel" } });
    let (_, row) = server.call_as(&kiln, "POST", "/api/activities", opening);
    assert_eq!(row["place"]["host"], "kiln");
    let again = json!({ "kind": "k", "label": "l", "key": row["key"] });
    for (token, opens, writes) in [(&wheel, 409, 404), (&kiln, 201, 200)] {
        assert_eq!(server.call_as(token, "POST", "/api/activities", again.clone()).0, opens);
        assert_eq!(
            server.call_as(token, "POST", "/api/activities/k-1/output", json!({ "text": "x" })).0,
            writes
        );
    }

    let post = |token: &str, event: Value| {
        server.call_as(token, "POST", "/api/events", event).1["rows"][0]["room"].take()
    };
    post(&kiln, json!({ "line": "Start", "room": "r", "task": { "id": "t" } }));
    let end = json!({ "line": "End", "done": true, "task": { "id": "t" }, "machine": "kiln" });
    assert_eq!(post(&wheel, end.clone()), "wheel");
    assert_eq!(server.get("/api/events?room=r")["rows"].as_array().unwrap().len(), 1);
    assert_eq!(post(&kiln, end), "r");
}

#[test]
fn what_is_no_invite_is_refused_and_not_saved() {
    let (server, kiln) = (TestServer::start(&[]), TempDir::new().unwrap());
    let with = |token: &str| format!("{}/#token={token}", server.url);
    for (link, cause) in [
        (with(&server.token), "no invite"),
        (with("cut.short"), "not valid"),
        (server.url.clone(), "not a link"),
        (String::new(), "no link"),
    ] {
        let refused = fed(porthole(kiln.path()).args(["connect", "-"]), &link);
        let complaint = String::from_utf8_lossy(&refused.stderr);
        assert!(
            !refused.status.success()
                && complaint.contains(cause)
                && !complaint.contains(&server.token),
            "{complaint}"
        );
    }
    assert!(!kiln.path().join("state").exists());
    assert!(server.outcome_of(&["invite", "../kiln"]).2.contains("a machine's name"));
    let expiring = server.mint(&["--all", "--produce"]);
    assert_eq!(server.call_as(&expiring, "POST", "/api/invites/kiln", Value::Null).0, 403);
}
