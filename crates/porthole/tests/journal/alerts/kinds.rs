//! What is told.

use serde_json::json;

use super::fail_a_command;
use crate::claude::Claude;
use crate::receiver::Receiver;
use crate::support::{TestServer, wait_for};

fn server_with(receiver: &Receiver, flags: &[&str]) -> TestServer {
    TestServer::start(&[&["--notify", &receiver.url()], flags].concat())
}

fn run(server: &TestServer, flags: &[&str], script: &str) {
    server.porthole().arg("run").args(flags).args(["-c", script]).output().unwrap();
}

#[test]
fn a_failure_is_told_with_no_session_and_though_the_next_job_succeeds() {
    let receiver = Receiver::answering(&[]);
    let server = server_with(&receiver, &[]);
    run(&server, &["--label", "make"], "echo 'error: a private thing'; exit 2");
    let alert = receiver.next().json();
    let key = server.wait_for_row(|row| row["label"] == "make")["key"].take();
    assert_eq!((&alert["state"], &alert["session"]), (&json!("failed"), &json!(null)));
    assert_eq!((&alert["reason"], &alert["activity"]), (&json!("make: exit code: 2"), &key));
    assert_eq!(alert["link"], format!("{}/?open={}", server.url, key.as_str().unwrap()));
    assert!(!alert.to_string().contains("private"), "{alert}");

    for script in ["exit 1", "exit 0"] {
        run(&server, &["--session", "nightly", "--label", "pytest -q"], script);
    }
    let text = receiver.next().json()["text"].take();
    assert_eq!(text.as_str().unwrap().lines().next(), Some("nightly: pytest -q: exit code: 1"));
}

#[test]
fn with_detail_an_alert_quotes_the_cause_the_command_and_the_answers_end() {
    let receiver = Receiver::answering(&[]);
    let kinds =
        ["--notify-on", "Failed, waiting,finished", "--notify-after", "0s", "--notify-detail"];
    let server = server_with(&receiver, &kinds);
    run(&server, &[], "echo 'cart.c:4:9: error: no total'; echo stopping; exit 2");
    assert_eq!(receiver.next().json()["detail"], "cart.c:4:9: error: no total");

    let env = vec![("PORTHOLE_WORKSPACE", server.workspace.path().to_str().unwrap().to_owned())];
    let claude = Claude { env, flags: &["--agent", "claude"], ..Claude::new() };
    claude.prompt("Ship it");
    claude.ask("1", "git push --force");
    assert_eq!(receiver.next().json()["detail"], "git push --force");
    claude.send("PostToolUse", json!({"tool_use_id": "1"}));
    claude.stop("It is pushed.\n\nShall I tag it?");
    let alert = receiver.next().json();
    assert_eq!(
        (&alert["state"], &alert["detail"]),
        (&json!("finished"), &json!("Shall I tag it?"))
    );
    assert!(alert["text"].as_str().unwrap().contains("“Shall I tag it?”"));

    // Its exit is no second finish.
    claude.send("SessionEnd", json!({}));
    fail_a_command(&server, "last");
    assert_eq!(receiver.next().json()["session"], "last");
}

#[test]
fn only_the_kinds_asked_for_are_told_and_only_long_work_as_finished() {
    let receiver = Receiver::answering(&[]);
    let server = server_with(&receiver, &["--notify-on", "finished", "--notify-after", "3s"]);
    fail_a_command(&server, "failed");
    server.end(server.open(json!({ "label": "short" }))["key"].as_str().unwrap());
    run(&server, &["--label", "long"], "sleep 3");
    let alert = receiver.next().json();
    assert_eq!(alert["state"], "finished");
    assert!(alert["reason"].as_str().unwrap().starts_with("long: finished after "), "{alert}");

    let refused = server.porthole().args(["serve", "--notify-on", "done"]).output().unwrap();
    assert!(String::from_utf8_lossy(&refused.stderr).contains("the kinds are waiting, failed"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_job_that_asks_on_its_terminal_is_told_with_its_question() {
    use std::process::Stdio;
    let receiver = Receiver::answering(&[]);
    let server = server_with(&receiver, &["--notify-detail"]);
    let mut command = server.porthole();
    command.args(["run", "--label", "deploy", "-c", "printf 'Overwrite? [y/N] '; read _"]);
    let mut job = command.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    let alert = receiver.next().json();
    drop(job.stdin.take());
    job.wait().unwrap();
    assert_eq!((&alert["state"], &alert["detail"]), (&json!("input"), &json!("Overwrite? [y/N]")));
    assert_eq!(alert["reason"], "deploy: waiting for input");
}

#[test]
fn a_burst_comes_as_one_and_names_every_alert() {
    let receiver = Receiver::answering(&[]);
    let server = server_with(&receiver, &[]);
    (0..40).for_each(|_| fail_a_command(&server, "matrix"));
    let (mut ids, mut posts) = (std::collections::BTreeSet::new(), 0);
    wait_for("all of them", || {
        let post = receiver.next().json();
        assert_eq!(post["session"], "matrix");
        let each = post["alerts"].as_array().cloned().unwrap_or(vec![post]);
        assert!(each.iter().all(|alert| ids.insert(alert["id"].to_string())));
        posts += 1;
        (ids.len() == 40).then_some(())
    });
    assert!(posts < 10, "{posts}");
}
