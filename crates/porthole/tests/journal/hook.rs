//! The hook's and the writer's rules that no recorded case shows.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::scratch::{BINDINGS, LOG, SUMMARIES, Scratch, run_hook, tool_call};

const PICKUP: &str = "Your agent is working on a task from unknown: Hello";

fn stop(scratch: &Scratch, transcript: &str) {
    scratch.hook(
        &json!({"hook_event_name": "Stop", "session_id": "s1", "transcript_path": transcript}),
    );
}

fn said(blocks: Value) -> String {
    json!({"type": "assistant", "message": {"content": blocks}}).to_string() + "\n"
}

fn other_rows(count: usize) -> String {
    (0..count).map(|n| format!("{{\"ts\": 1772409600, \"line\": \"n{n}\"}}\n")).collect()
}

#[test]
fn bad_arguments_are_silent_for_the_hook_alone() {
    let scratch = Scratch::new();
    for args in [
        &["hook", "--nonsense"][..],
        &["hook", "extra"],
        &["hook", "--workspace"],
        &["--workspace", "hook"],
        &["--workspace", "w", "--nonsense", "hook"],
    ] {
        run_hook(scratch.command(args), &vec![b' '; 1 << 20]);
    }
    let mut from_an_old_host = scratch.command(&[]);
    from_an_old_host.env("CLAUDE_PROJECT_DIR", "/src/shop");
    run_hook(from_an_old_host, b"{}");
    assert_eq!(scratch.command(&["event", "hook"]).output().unwrap().status.code(), Some(2));
    assert!(!scratch.run(&["hook", "--help"]).stdout.is_empty());
}

#[test]
fn input_that_never_ends_is_given_up_on() {
    let scratch = Scratch::new();
    let mut child = scratch.command(&["hook"]).spawn().unwrap();
    let _held_open = child.stdin.take();
    assert!(child.wait().unwrap().success());
}

#[test]
fn a_session_with_no_task_touches_nothing() {
    let scratch = Scratch::new();
    scratch.step("List files");
    assert!(!scratch.path("state").exists());
}

#[test]
fn a_stuck_lock_costs_neither_the_agent_nor_a_step() {
    for lock in ["state/agent-activity.jsonl.lock", "state/agent-activity.lock"] {
        let scratch = Scratch::with_task();
        let held = File::open(scratch.path(lock)).unwrap();
        held.lock().unwrap();
        ["One", "Two", "Three"].into_iter().for_each(|step| scratch.step(step));
        assert_eq!(scratch.lines(), [PICKUP]);
        held.unlock().unwrap();
        scratch.step("Four");
        crate::support::wait_for("the steps", || (scratch.lines().len() == 5).then_some(()));
        assert_eq!(scratch.lines(), [PICKUP, "One", "Two", "Three", "Four"], "{lock}");
    }
}

#[test]
fn a_workspace_that_cannot_be_written_fails_only_the_command() {
    let scratch = Scratch::with_task();
    // Modes do not bind the superuser, but a folder in a file's place binds everyone.
    fs::remove_file(scratch.path("state/agent-activity.jsonl.lock")).unwrap();
    fs::create_dir(scratch.path("state/agent-activity.jsonl.lock")).unwrap();
    fs::set_permissions(scratch.path("state"), Permissions::from_mode(0o555)).unwrap();
    scratch.step("Lost");
    let output = scratch.command(&["event", "append", "x"]).output().unwrap();
    fs::set_permissions(scratch.path("state"), Permissions::from_mode(0o755)).unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("cannot write"));
    assert_eq!(scratch.lines(), [PICKUP]);
}

#[test]
fn a_working_row_names_its_call_even_with_a_huge_input() {
    let scratch = Scratch::with_task();
    let command = format!("echo event {}", "tasks/ ".repeat(1_500_000));
    scratch.before("s1", "Bash", json!({"command": command, "description": "Big"}));
    let row = crate::support::wait_for("the step", || scratch.rows().get(1).cloned());
    assert_eq!([&row["line"], &row["call"], &row["session"]], ["Big", "toolu_1", "s1"]);
}

#[test]
fn task_files_may_have_a_bom_crlf_and_bad_bytes() {
    let scratch = Scratch::new();
    scratch.write(
        "tasks/task-1.txt",
        b"\xef\xbb\xbfchannel_id: deck\r\nuser_id:\rtask: a\xffb \r\nuser_id: body\r\n",
    );
    let input = tool_call("PreToolUse", "s1", "Read", json!({"file_path": "tasks/task-1.txt"}));
    run_hook(scratch.command(&["hook", "--agent-name", "Pilot"]), input.to_string().as_bytes());
    assert_eq!(scratch.lines(), ["Pilot is working on a task from unknown: a\u{fffd}b"]);
    assert_eq!(scratch.rows()[0]["room"], "deck");
}

#[test]
fn a_pickup_never_borrows_the_owners_room() {
    let scratch = Scratch::new();
    scratch.write("state/last-owner-activity.json", r#"{"channel":"ag2space","channel_id":"x"}"#);
    scratch.write("tasks/archive/task-1.txt", "task: Hello\n");
    scratch.before("s1", "Read", json!({"file_path": "tasks/task-1.txt"}));
    scratch.step("Work");
    assert_eq!(scratch.lines(), [PICKUP, "Work"]);
    assert!(scratch.rows().iter().all(|row| row.get("room").is_none()));
}

#[test]
fn a_result_anywhere_in_the_archives_means_answered() {
    for (result, answered) in [
        ("archive/task-1-1772409600.txt", true),
        ("archive/2026-02/task-1-7.txt", true),
        ("archive-2026-02-03/task-1.txt", true),
        ("archive/task-12.txt", false),
        ("archive/task-1-b.txt", false),
        ("drafts/task-1.txt", false),
    ] {
        let scratch = Scratch::new();
        scratch.write("tasks/task-1.txt", "task: Hello\n");
        scratch.write(&format!("results/{result}"), "");
        scratch.before("s1", "Read", json!({"file_path": "tasks/task-1.txt"}));
        assert_eq!(scratch.rows().is_empty(), answered, "{result}");
    }
}

#[test]
fn a_hand_written_pickup_takes_over_nothing() {
    let scratch = Scratch::with_task();
    let command = "porthole event append mine --kind processing --task-id task-1";
    scratch.before("s2", "Bash", json!({"command": command, "description": "Claim"}));
    assert_eq!(scratch.json(BINDINGS), json!({"task-1": "s1"}));
    scratch.before(
        "s1",
        "Bash",
        json!({"command": "pytest test_activity.py", "description": "Test"}),
    );
    assert_eq!(scratch.lines(), [PICKUP, "Test"]);
}

#[test]
fn a_task_can_be_finished_as_failed() {
    let scratch = Scratch::with_task();
    scratch.run(&["event", "done", "It broke", "--failed", "--task-id", "task-1"]);
    let last = scratch.rows().pop().unwrap();
    assert_eq!([&last["done"], &last["failed"]], [true, true], "{last}");
}

#[test]
fn a_task_finished_by_hand_is_unbound_and_stays_finished() {
    let scratch = Scratch::with_task();
    scratch.run(&["event", "done", "enough", "--task-id", "task-1"]);
    scratch.write(LOG, other_rows(400));
    scratch.before("s1", "Read", json!({"file_path": "tasks/task-1.txt"}));
    scratch.step("Late");
    assert_eq!((scratch.rows().len(), scratch.json(BINDINGS)), (400, json!({})));
}

#[test]
fn a_task_whose_rows_have_rotated_goes_on_and_sums_up() {
    let scratch = Scratch::with_task();
    scratch.write(LOG, scratch.read(LOG) + &other_rows(400));
    scratch.run(&["event", "append", "rotate"]);
    assert!(!scratch.read(LOG).contains("task-1"));
    scratch.step("Still here");
    scratch.write("results/task-1.txt", "\u{feff}\r\n[no-send]");
    scratch.after("s1", "Read", json!({"file_path": "results/task-1.txt"}));
    scratch.after("s1", "Bash", json!({"command": "cat results/task-1.txt"}));
    assert_eq!(scratch.read(SUMMARIES), "", "reading a result closes nothing");
    scratch.after("s1", "Bash", json!({"command": "cp /tmp/draft results/task-1.txt"}));
    let summary = &scratch.values(SUMMARIES)[0];
    assert_eq!((&summary["rows"], &summary["room"]), (&json!(3), &json!("deck")));
    assert_eq!(summary["line"], "closed, no message sent from here");
}

#[test]
fn stop_finds_the_last_words_that_are_not_code() {
    let scratch = Scratch::with_task();
    stop(&scratch, "missing.jsonl");
    stop(&scratch, "tasks");
    let transcript = said(json!([{"type": "text", "text": "x".repeat(70_000)}]))
        + &said(
            json!([{"type": "text", "text": "\nOld words\nmore"}, {"type": "text", "text": "```sh"}]),
        )
        + &said(json!([{"type": "tool_use"}]))
        + "junk\n";
    scratch.write("t.jsonl", transcript);
    stop(&scratch, "t.jsonl");
    scratch.hook(&json!({"hook_event_name": "Stop", "session_id": "s1",
                         "transcript_path": "t.jsonl", "last_assistant_message": "New words"}));
    assert_eq!(scratch.lines(), [PICKUP, "Old words", "New words"]);
}

#[test]
fn bookkeeping_tasks_have_no_rows() {
    let scratch = Scratch::new();
    scratch.write("tasks/task-cron-1.txt", "channel_id: deck\nsource_message_id: $1\ntask: Tick\n");
    assert!(
        scratch.run(&["event", "queued", "--task-file", "tasks/task-cron-1.txt"]).stdout.is_empty()
    );
    scratch.run(&["event", "append", "x", "--task-id", "task-bench-1"]);
    assert!(scratch.rows().is_empty());
}

#[test]
fn an_unreadable_task_file_is_an_error() {
    let output =
        Scratch::new().command(&["event", "done", "x", "--task-file", "no.txt"]).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("no.txt"));
}
