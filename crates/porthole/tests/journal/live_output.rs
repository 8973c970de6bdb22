//! An agent's shell commands as activities.

use std::fs::File;
use std::io::Write;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::claude::{Claude, PREFIX, activity, text_of};
use crate::prompts::RECORDED;
use crate::scratch::run_hook;
use crate::support::{TestServer, wait_for};

fn shows(server: &TestServer, call: &str, start: &str) -> Value {
    let running = activity(server, call, "running");
    wait_for(start, || text_of(server, &running).starts_with(start).then_some(()));
    running
}

#[test]
fn output_shows_while_the_command_runs_and_approval_ends_the_wait() {
    let server = TestServer::start(&[]);
    let claude = Claude::beside(&server, "s1");
    let command = "for i in 1 2 3; do echo $i; read; done; echo 'it'\\''s over' >&2; exit 3";
    claude.ask("c1", command);
    claude.wait_until(&server, "waiting");
    let mut running = claude.start("c1", command);
    let row = shows(&server, "c1", "1\n");
    assert_eq!([&row["sessionId"], &row["label"]], ["s1", command]);
    claude.wait_until(&server, "working");

    (0..3).for_each(|_| running.go_on());
    let (_, output) = running.finish();
    let row = activity(&server, "c1", "failed");
    assert_eq!(output, "1\n2\n3\nit's over\n");
    assert_eq!((text_of(&server, &row), &row["detail"]), (output, &json!("exit code: 3")));
}

#[test]
fn a_background_job_tells_its_latest_line_after_its_call_is_answered() {
    let server = TestServer::start(&[]);
    let claude = Claude::beside(&server, "s1");
    let command = "for n in 1 2; do echo $n/100; read; done; exit 4";
    claude.call("c1", "Bash", json!({"command": command, "run_in_background": true}));
    let mut running = claude.start("c1", command);
    let response = json!({"backgroundTaskId": "job-c1"});
    claude.send("PostToolUse", json!({"tool_use_id": "c1", "tool_response": response}));
    claude.stop("It is running");
    for progress in ["1/100", "2/100"] {
        server.wait_for_row(|row| row["detail"] == progress && row["status"] == "running");
        running.go_on();
    }
    running.child.wait().unwrap();
    let mut file = File::options().append(true).open(&running.path).unwrap();
    file.write_all(b"\n[exited with code 4]\n").unwrap();
    let row = activity(&server, "c1", "failed");
    assert_eq!([&row["detail"], &row["correlation"]["jobId"]], ["exit code: 4", "job-c1"]);
    assert_eq!(text_of(&server, &row), "1/100\n2/100\n");
}

#[test]
fn the_recorded_sessions_commands_settle_with_their_real_codes() {
    let server = TestServer::start(&[]);
    let claude = Claude::beside(&server, "s1");
    claude.home.write("notes.txt", "hi\n");
    for (number, line) in RECORDED.lines().enumerate() {
        match serde_json::from_str::<Value>(line).unwrap()["script"].as_str() {
            Some(script) => {
                let script = format!("{}>| /dev/null", script.rsplit_once(">|").unwrap().0);
                let prefix = claude.launch(claude.home.path(PREFIX));
                claude.start_script(&number.to_string(), prefix, &script).result();
            }
            None => run_hook(claude.porthole(&["hook", "--prompts"]), line.as_bytes()),
        }
    }
    for (call, code, output) in [
        ("test", 3, "broken\n"),
        ("touch", 0, ""),
        ("grep", 1, ""),
        ("watch", 4, "1/2\n"),
        ("inner", 0, "hi\n"),
        ("last", 0, "hi\n"),
    ] {
        // The agent was told that finding nothing is no error.
        let has_failed = code != 0 && call != "grep";
        let row = activity(&server, call, if has_failed { "failed" } else { "completed" });
        assert_eq!(row["detail"], format!("exit code: {code}"));
        assert_eq!(text_of(&server, &row), output);
    }
    assert_eq!(server.get("/api/activities").as_array().unwrap().len(), 6);
}

#[test]
fn identical_calls_get_an_activity_each() {
    let server = TestServer::start(&[]);
    let claude = Claude::beside(&server, "s1");
    let mut calls = ["c1", "c2"].map(|id| claude.run(id, "echo $$; read"));
    let mut pids = calls.each_ref().map(|it| format!("{}\n", it.child.id()));
    calls.iter_mut().for_each(|it| it.go_on());
    drop(calls.map(|it| it.finish()));
    let mut texts = ["c1", "c2"].map(|id| text_of(&server, &activity(&server, id, "completed")));
    pids.sort();
    texts.sort();
    assert_eq!(texts, pids);
}

#[test]
fn a_secret_split_over_two_writes_is_masked_for_viewers_alone() {
    let server = TestServer::start(&[]);
    let claude = Claude::beside(&server, "s1");
    let mut running =
        claude.run("c1", "printf 'is gh''p_0123456789'; read; echo abcdefghijklmnopqrstuvwxyz");
    shows(&server, "c1", "is ");
    running.go_on();
    assert_eq!(running.finish().1, "is ghp_0123456789abcdefghijklmnopqrstuvwxyz\n");
    let text = text_of(&server, &activity(&server, "c1", "completed"));
    assert!(text.contains("[masked]") && !text.contains("0123") && !text.contains("xyz"), "{text}");
}

#[test]
fn a_command_that_is_cut_short_settles() {
    let server = TestServer::start(&[]);
    let claude = Claude::beside(&server, "s1");
    let mut running = claude.run("c1", "echo begun; read");
    shows(&server, "c1", "begun");
    kill_process(Pid::from_child(&running.child), Signal::KILL).unwrap();
    running.result();
    claude.prompt("Never mind");
    assert_eq!(activity(&server, "c1", "killed")["detail"], "interrupted");
}

#[test]
fn a_frozen_server_holds_up_no_call_and_gets_everything_later() {
    let server = TestServer::start(&[]);
    let claude = Claude::beside(&server, "s1");
    server.signal(Signal::STOP);
    let (_, output) = claude.run("c1", "seq 1 200000").finish();
    for id in 0..100 {
        claude.send("PostToolUse", json!({"tool_use_id": id.to_string(), "tool_name": "Edit"}));
    }
    claude.stop("Counted");
    server.signal(Signal::CONT);
    let row = activity(&server, "c1", "completed");
    assert_eq!([&row["outputTotal"], &row["outputEarliest"]], [output.len(), 0]);
    claude.wait_until(&server, "idle");
}
