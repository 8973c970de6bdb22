//! What scripts ask: `wait`, `last`, `tail -n` and `ls --sessions`.

use std::process::Stdio;

use serde_json::{Value, json};

use crate::{lines, settled, start, written};

#[test]
fn wait_ends_as_the_run_did() {
    let server = start(&[]);
    let (code, _, err) = server.outcome_of(&["wait", "last"]);
    assert!(code == 125 && err.contains("nothing has run yet"), "{err}");
    for (script, code) in [("true", 0), ("exit 3", 3), ("kill -9 $$", 137)] {
        server.porthole().args(["run", "-c", script]).status().unwrap();
        assert_eq!(server.outcome_of(&["wait", "last"]).0, code, "{script}");
    }
    assert_eq!(server.outcome_of(&["wait", "bash-99"]).0, 125);
}

#[test]
fn wait_outlasts_a_restart_and_a_timeout_leaves_the_run_alone() {
    let mut server = start(&[]);
    let mut job = server
        .porthole()
        .args(["run", "-c", "read _; exit 4"])
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    server.wait_for_row(|row| row["status"] == "running");
    let mut waiting = server.porthole().args(["wait", "bash-1"]).spawn().unwrap();
    assert_eq!(server.outcome_of(&["wait", "bash-1", "--timeout", "1s"]).0, 124);
    server.restart();
    drop(job.stdin.take());
    assert_eq!([job.wait(), waiting.wait()].map(|it| it.unwrap().code()), [Some(4); 2]);
}

#[test]
fn tail_gives_the_last_lines_of_the_last_run() {
    let server = start(&[]);
    settled(&server, json!({ "sessionId": "a" }), &lines(50_000));
    written(&server, json!({ "sessionId": "b" }), "one\n\x1b[31mtwo\x1b[m\n10%\r99%");
    let tail =
        |flags: &[&str]| server.stdout_of(&[&["tail", "last", "--no-follow"], flags].concat());
    assert_eq!(tail(&["-n", "2", "--session", "a"]), "line 49999 好\nline 50000 好\n");
    assert_eq!(tail(&["-n", "60000", "--session", "a"]), lines(50_000));
    assert_eq!(tail(&["-n", "2", "--plain"]), "two\n99%\n");
    assert_eq!(tail(&["-n", "0"]), "");
}

#[test]
fn ls_lists_sessions() {
    let server = start(&[]);
    written(&server, json!({ "sessionId": "deploy" }), "x");
    server.ok("PATCH", "/api/sessions/deploy", json!({ "title": "Ship \x1b[2Jit" }));
    let table = server.stdout_of(&["ls", "--sessions"]);
    assert!(
        table.starts_with("SESSION") && table.contains("deploy") && !table.contains('\x1b'),
        "{table}"
    );
    let listed: Value =
        serde_json::from_str(&server.stdout_of(&["ls", "--sessions", "--json"])).unwrap();
    assert_eq!(listed[0]["id"], "deploy");
}
