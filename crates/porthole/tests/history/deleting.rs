//! `porthole rm`, of runs.

use std::io::Write;
use std::process::Stdio;

use porthole_core::{Deletion, Host};
use porthole_eventlog::{Deletions, Journal, Stage};
use porthole_producer::SystemHost;
use serde_json::{Value, json};

use crate::support::{TestServer, wait_for};
use crate::{gaps, lines, settled, start, status_of};

const SECRET: &str = "hunter2";

#[track_caller]
fn assert_no_trace(server: &TestServer) {
    server.assert_no_trace(SECRET);
    assert_eq!(server.search(&[SECRET]), [] as [Value; 0]);
}

#[test]
fn a_run_goes_from_every_file_and_the_others_stay() {
    let (mut server, text) = (start(&[]), lines(2_000));
    let kept = settled(&server, json!({ "sessionId": "s" }), &text);
    let fields = json!({ "sessionId": "s", "label": format!("login {SECRET}") });
    let gone = settled(&server, fields, &format!("error: wrong password {SECRET}\n"));
    assert!(!server.traces_of(SECRET).is_empty());
    assert_eq!(server.stdout_of(&["rm", "bash-2"]), "Deleted bash-2.\n");
    assert_no_trace(&server);
    server.restart();
    assert_eq!((status_of(&server, &gone), gaps(&server, &kept, &text)), (404, vec![]));
    assert_no_trace(&server);
}

#[test]
fn a_running_job_goes_on_and_does_not_come_back() {
    let mut server = start(&[]);
    let script = "echo hunter$((1+1)); read _; echo later hunter$((1+1)); exit 7";
    let mut run = server.porthole();
    let mut job = run
        .args(["run", "-c", script])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    server.wait_for_row(|row| row["outputTotal"] == 8);
    server.stdout_of(&["rm", "bash-1"]);
    // With no server the rest is spooled, and then brought.
    server.kill();
    job.stdin.take().unwrap().write_all(b"\n").unwrap();
    let output = job.wait_with_output().unwrap();
    assert_eq!(
        (output.status.code(), &output.stdout[..]),
        (Some(7), &b"hunter2\nlater hunter2\n"[..])
    );
    server.restart();
    wait_for("the spool to go", || server.traces_of(SECRET).is_empty().then_some(()));
    assert_eq!(server.get("/api/history"), json!([]));
}

#[test]
fn a_deletion_that_a_kill_cut_short_ends_at_the_next_start() {
    let (mut server, text) = (start(&[]), lines(2_000));
    let kept = settled(&server, json!({}), &text);
    let gone = settled(&server, json!({}), SECRET);
    let row = serde_json::from_value(server.get(&format!("/api/activities/{gone}"))).unwrap();
    wait_for("the output on disk", || server.traces_of(SECRET).pop());
    server.kill();
    let deletion = Deletion::of_run(&row, std::slice::from_ref(&row), SystemHost.now());
    Deletions::record(&Journal::new(server.workspace.path()), &deletion, Stage::Store).unwrap();
    server.restart();
    wait_for("the deletion", || server.traces_of(SECRET).is_empty().then_some(()));
    assert_eq!((status_of(&server, &gone), gaps(&server, &kept, &text)), (404, vec![]));
}

#[test]
fn a_wrong_name_is_told_of_and_the_rest_are_deleted() {
    let server = start(&[]);
    let key = settled(&server, json!({}), "text");
    let (code, _, err) = server.outcome_of(&["rm", "last"]);
    assert!(code == 1 && err.contains("give the id") && status_of(&server, &key) == 200, "{err}");
    let (code, out, err) = server.outcome_of(&["rm", "bash-9", "bash-1"]);
    assert_eq!((code, &*out, status_of(&server, &key)), (1, "Deleted bash-1.\n", 404));
    assert!(err.contains("cannot delete bash-9"), "{err}");
    assert_eq!(server.outcome_of(&["rm", "--session", "nobody"]).0, 1);
}
