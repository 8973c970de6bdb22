//! `porthole hook --prompts`: the rows that a session gives, and where they leave it.

use std::process::{Command, Stdio};
use std::thread;

use serde_json::{Value, json};

use crate::claude::Claude;
use crate::scratch::{LOG, SUMMARIES, run_hook};
use crate::support::TestServer;

pub const RECORDED: &str = include_str!("../../../../tests/fixtures/agents/session.jsonl");

fn at_work() -> Claude {
    let claude = Claude::new();
    claude.prompt("Fix the build");
    claude
}

#[test]
fn a_recorded_session_is_narrated_once_however_many_installs_hear_it() {
    for installs in [1, 2] {
        let claude = Claude::new();
        for payload in RECORDED.lines().flat_map(|line| vec![line; installs]) {
            run_hook(claude.porthole(&["hook", "--prompts"]), payload.as_bytes());
        }
        let rows = claude.home.rows();
        assert_eq!(
            claude.told(),
            [
                "processing | working | Working on: Fix the build",
                "working | working | Run the tests",
                "notice | working | Failed: Run the tests (Exit code 3)",
                "working | working | Remove the notes",
                "notice | working | Denied: Remove the notes",
                "working | working | Make a file",
                "notice | waiting | Waiting for permission: Make a file",
                "notice | working | Approved: Make a file",
                "working | working | Run grep absent notes.txt",
                "working | working | Write src/fix.txt",
                "working | working | desk: echo stock",
                "working | working | Watch the build",
                "working | working | Survey the docs",
                "working | working | general-purpose: Read the docs",
                "notice | working | general-purpose finished: All done.",
                "working | working | Check the notes",
                "notice | working | Agent \"Survey the docs\" finished",
                "notice | working | Background command \"Watch the build\" failed with exit code 4",
                "done | idle | All done.",
                "notice | ended | Session ended",
            ]
        );
        assert!(rows.iter().all(|row| row["room"] == "s1"));
        assert!(rows[..19].iter().all(|row| row["task"] == rows[0]["task"]));
        assert_eq!([&rows[1]["call"], &rows[1]["session"]], ["test", "s1"]);
        assert_eq!(claude.home.values(SUMMARIES)[0]["task"]["text"], "Fix the build");
    }
}

#[test]
fn what_is_not_understood_is_ignored() {
    let claude = at_work();
    claude.send("SomethingNew", json!({"prompt": "x", "tool_name": "Bash"}));
    for input in ["", "[]", "{", r#"{"hook_event_name": "Stop"}"#, "\u{0}\u{ff}"] {
        run_hook(claude.porthole(&["hook", "--prompts"]), input.as_bytes());
    }
    let odd = json!({"tool_name": "Edit", "tool_input": {"file_path": "/nowhere/shop/a.rs",
                     "new_string": "x".repeat(10 << 20)}, "agent_type": 7, "novel": [1]});
    claude.send("PreToolUse", odd);
    crate::support::wait_for("the step", || claude.home.lines().get(1).cloned());
    assert_eq!(claude.home.lines(), ["Working on: Fix the build", "Edit a.rs"]);
}

#[test]
fn stop_says_the_new_words_while_the_transcript_has_the_old() {
    let claude = at_work();
    let old =
        json!({"type": "assistant", "message": {"content": [{"type": "text", "text": "old"}]}});
    claude.home.write("transcript.jsonl", format!("{old}\n"));
    let transcript = claude.home.path("transcript.jsonl");
    claude.send("Stop", json!({"last_assistant_message": "new", "transcript_path": transcript}));
    assert_eq!(claude.status(), "idle: new");
}

#[test]
fn a_subagents_stop_ends_only_work_that_was_its_alone() {
    let claude = at_work();
    let subagent = json!({"agent_id": "a1", "agent_type": "Explore"});
    claude.call("1", "Bash", json!({"command": "ls"}));
    claude.send("SubagentStop", subagent.clone());
    claude.send("Stop", subagent);
    claude.call("2", "Bash", json!({"command": "pwd"}));
    assert_eq!(claude.status(), "working: Run pwd");
    assert!(claude.home.values(SUMMARIES).is_empty());

    claude.stop("It goes on in the background");
    let subagent = json!({"agent_id": "a2", "agent_type": "Plan", "tool_name": "WebSearch"});
    claude.send("PreToolUse", subagent.clone());
    assert_eq!(claude.status(), "working: Plan: Search the web for");
    claude.send("SubagentStop", subagent);
    assert_eq!(claude.status(), "idle: Plan finished");
}

#[test]
fn a_machine_made_prompt_is_no_users_message() {
    let claude = at_work();
    claude.stop("Started");
    claude.prompt("<task-notification><summary>a &amp; b ended</summary></task-notification>");
    claude.stop("Noted");
    claude.send("UserPromptSubmit", json!({"prompt": "Check again", "source": "schedule_wakeup"}));
    assert_eq!(claude.home.lines()[2..], ["a & b ended", "Noted", "Woken by: Check again"]);
    assert!(claude.home.rows()[2..].iter().all(|row| row["task"]["text"].is_null()));
}

#[test]
fn any_sign_of_an_interruption_closes_the_turn() {
    for (event, fields) in [
        ("UserPromptSubmit", json!({"prompt": "No, the other one"})),
        ("Interrupt", json!({})),
        ("Notification", json!({"notification_type": "idle_prompt"})),
        ("PostToolUseFailure", json!({"tool_use_id": "1", "is_interrupt": true})),
        ("SessionEnd", json!({"reason": "prompt_input_exit"})),
    ] {
        let claude = at_work();
        claude.ask("1", "make");
        claude.send(event, fields);
        assert_eq!(claude.home.values(SUMMARIES)[0]["line"], "interrupted", "{event}");
        assert!(!claude.status().starts_with("waiting"), "{event}");
    }
}

#[test]
fn the_server_notices_an_interruption_or_a_death_that_no_hook_reports() {
    let server = TestServer::start(&[]);
    let interrupted = Claude::beside(&server, "interrupted");
    let transcript = interrupted.home.path("transcript.jsonl");
    interrupted.send("PreToolUse", json!({"tool_name": "Bash", "transcript_path": transcript}));
    let words = json!([{"type": "text", "text": "[Request interrupted by user for tool use]"}]);
    let now = humantime::format_rfc3339_nanos(std::time::SystemTime::now()).to_string();
    let note = json!({"type": "user", "timestamp": now, "message": {"content": words}});
    interrupted.home.write("transcript.jsonl", format!("{note}\n"));

    let mut host = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
    let (mut busy, mut resting) = (Claude::beside(&server, "a"), Claude::beside(&server, "b"));
    busy.env.push(("CLAUDE_PID", host.id().to_string()));
    resting.env.push(("CLAUDE_PID", host.id().to_string()));
    busy.call("1", "Bash", json!({}));
    resting.stop("Fixed");
    host.wait().unwrap();

    assert_eq!(interrupted.wait_until(&server, "idle")["reason"], "interrupted");
    assert!(busy.wait_until(&server, "failed")["reason"].as_str().unwrap().contains("exited"));
    resting.wait_until(&server, "ended");
}

#[test]
fn a_question_waits_until_it_is_answered_whatever_else_goes_on() {
    let claude = at_work();
    claude.call("q", "AskUserQuestion", json!({"questions": [{"question": "Which port?"}]}));
    claude.send("PreToolUse", json!({"agent_id": "a", "tool_use_id": "w", "tool_name": "Write"}));
    assert_eq!(claude.status(), "waiting: Waiting for an answer: Which port?");
    claude.send("PostToolUse", json!({"tool_use_id": "q", "tool_name": "AskUserQuestion"}));
    assert_eq!(claude.status(), "working: Answered: Which port?");

    claude.ask("r", "rm -r build");
    claude.send("Notification", json!({"notification_type": "permission_prompt", "message": "?"}));
    assert_eq!(claude.status(), "waiting: Waiting for permission: Run rm -r build");
    claude.send("PermissionDenied", json!({"tool_use_id": "r"}));
    assert_eq!(claude.status(), "working: Denied: Run rm -r build");
}

#[test]
fn a_turn_fails_if_it_ends_on_a_failure_or_an_error() {
    let claude = at_work();
    claude.call("1", "Bash", json!({"command": "make"}));
    claude.send("PostToolUseFailure", json!({"tool_use_id": "1", "error": "Exit code 2\nno rule"}));
    claude.stop("I could not fix it");
    claude.send("SessionEnd", json!({"reason": "other"}));
    assert_eq!(claude.status(), "failed: Failed: Run make (Exit code 2)");
    claude.prompt("Try again");
    claude.send("StopFailure", json!({"error": "rate_limit"}));
    assert_eq!(claude.status(), "failed: Stopped by an error: rate_limit");
}

#[test]
fn secrets_reach_no_file_of_the_workspace() {
    let mut claude = Claude::new();
    claude.env.push(("DB_PASSWORD", "swordfish99".into()));
    // The token lies across the place where a line is cut.
    let text = format!("swordfish99 {} ghp_{}", "x".repeat(70), "Z9".repeat(18));
    claude.prompt(&text);
    claude.ask("1", &text);
    claude.send("PostToolUseFailure", json!({"tool_use_id": "1", "error": text}));
    claude.stop(&text);
    let mut search = Command::new("grep");
    search.args(["-rE", "swordfish|Z9Z9"]).arg(claude.home.path("state"));
    assert_eq!(search.output().unwrap().status.code(), Some(1));
    assert!(claude.home.lines().iter().all(|line| line.contains("[masked] xxx")));
}

#[test]
fn a_session_is_titled_by_repository_branch_and_host() {
    let claude = Claude::new();
    claude.home.write("shop/.git/HEAD", "ref: refs/heads/main\n");
    claude.home.write("shop/.git/worktrees/w/HEAD", "ref: refs/heads/fix/cart\r\n");
    claude.home.write("shop/.git/worktrees/w/commondir", "../..\n");
    claude.home.write("w/.git", "gitdir: ../shop/.git/worktrees/w\n");
    claude.home.write("old/.git/HEAD", "0123456789abcdef\n");
    let system = rustix::system::uname();
    let host = system.nodename().to_str().unwrap().split('.').next().unwrap();
    for (folder, title) in
        [("shop/src", "shop · main"), ("w", "shop · fix/cart"), ("old", "old · 0123456")]
    {
        claude.send("UserPromptSubmit", json!({"prompt": folder, "cwd": claude.home.path(folder)}));
        let row = claude.home.rows().pop().unwrap();
        assert_eq!(row["agent"]["title"], format!("{title} · {host}"));
    }
}

#[test]
fn six_busy_sessions_lose_no_row_and_rotate_no_other_away() {
    let mut server = TestServer::start(&[]);
    let waiting = Claude::beside(&server, "waiting");
    waiting.ask("1", "make deploy");
    thread::scope(|scope| {
        for claude in (0..6).map(|n| Claude::beside(&server, &format!("busy-{n}"))) {
            scope.spawn(move || {
                (0..70).for_each(|n| claude.call(&n.to_string(), "Edit", json!({})));
                claude.stop("Edited");
            });
        }
    });
    server.restart();
    assert!(!server.get(&format!("/media/{LOG}")).to_string().contains("make deploy"));
    let standing = waiting.wait_until(&server, "waiting");
    assert_eq!(standing["reason"], "Waiting for permission: Run make deploy");
    assert_eq!(standing["prompt"], "Fix the build");
    let tasks = server.get("/api/events/tasks");
    assert_eq!(tasks.as_array().unwrap().iter().filter(|task| task["rows"] == 72).count(), 6);
}

#[test]
fn a_stuck_journal_delays_rows_and_loses_none() {
    let claude = at_work();
    let lock = std::fs::File::open(claude.home.path(&format!("{LOG}.lock"))).unwrap();
    lock.lock().unwrap();
    claude.call("1", "Bash", json!({"command": "one"}));
    claude.call("2", "Bash", json!({"command": "two"}));
    assert_eq!(claude.home.lines().len(), 1);
    lock.unlock().unwrap();
    claude.stop("Fixed");
    assert_eq!(claude.home.lines()[1..], ["Run one", "Run two", "Fixed"]);
}

#[test]
fn a_token_sees_the_standing_of_its_own_rooms_only() {
    let server = TestServer::start(&[]);
    let _agents = ["ours", "theirs"].map(|id| Claude::beside(&server, id));
    let (_, listed) =
        server.call_as(&server.mint(&["--room", "ours"]), "GET", "/api/sessions", Value::Null);
    assert_eq!((listed.as_array().unwrap().len(), &listed[0]["id"]), (1, &json!("ours")));
}
