//! Many writers at once, and writers that are killed.

use std::collections::BTreeSet;
use std::thread;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::scratch::{LOG, SUMMARIES, Scratch};

fn assert_numbered_in_order(scratch: &Scratch) {
    let numbers: Vec<_> = scratch.rows().iter().filter_map(|row| row["seq"].as_u64()).collect();
    assert_eq!(numbers, Vec::from_iter(1..=numbers.len() as u64));
}

#[test]
fn one_of_many_sessions_gets_the_task() {
    let scratch = Scratch::new();
    scratch.write("tasks/task-1.txt", "task: Hello\n");
    thread::scope(|scope| {
        for session in 0..8 {
            let (scratch, input) = (&scratch, json!({"file_path": "tasks/task-1.txt"}));
            scope.spawn(move || scratch.before(&format!("s{session}"), "Read", input));
        }
    });
    assert_eq!(scratch.rows().len(), 1);
}

#[test]
fn six_sessions_hooks_at_once_lose_no_row() {
    let scratch = Scratch::new();
    thread::scope(|scope| {
        for name in (0..6).map(|n| format!("task-{n}")) {
            let scratch = &scratch;
            scope.spawn(move || {
                scratch.write(&format!("tasks/{name}.txt"), "task: Hello\n");
                scratch.before(&name, "Read", json!({"file_path": format!("tasks/{name}.txt")}));
                for step in 1..50 {
                    scratch.before(&name, "Bash", json!({"description": format!("{name} {step}")}));
                }
                scratch.run(&["event", "done", "ok", "--task-id", &name]);
            });
        }
    });
    assert_eq!(scratch.rows().len(), 6 * 51);
    assert_numbered_in_order(&scratch);
    assert!(scratch.values(SUMMARIES).iter().all(|summary| summary["rows"] == 51));
}

#[test]
fn killed_writers_lose_and_double_nothing() {
    let scratch = Scratch::new();
    let padding = "x".repeat(2_000);
    let old =
        (0..400).map(|n| format!("{{\"ts\":1,\"line\":\"old {n}\",\"pad\":\"{padding}\"}}\n"));
    scratch.write(LOG, old.collect::<String>());
    let started = Instant::now();
    scratch.run(&["event", "append", "first"]);
    let one_run = started.elapsed().min(Duration::from_millis(30));

    // The kills sweep through a writer's whole life.
    let mut confirmed = Vec::new();
    for n in 0..300 {
        let (line, task) = (format!("row {n}"), format!("t{}", n / 3));
        let verb = if n % 3 == 2 { "done" } else { "append" };
        let mut child =
            scratch.command(&["event", verb, &line, "--task-id", &task]).spawn().unwrap();
        thread::sleep(one_run * (n * 7 % 50) / 40);
        child.kill().unwrap();
        if child.wait().unwrap().success() {
            confirmed.push(line);
        }
    }
    scratch.run(&["event", "append", "last"]);

    let (rows, lines) = (scratch.rows(), scratch.lines());
    let distinct: BTreeSet<_> = lines.iter().collect();
    assert_eq!(distinct.len(), lines.len());
    assert!(confirmed.iter().all(|line| distinct.contains(line)));
    assert_eq!(lines.iter().filter(|line| line.starts_with("old")).count(), 400);
    assert_numbered_in_order(&scratch);
    let summaries = scratch.values(SUMMARIES);
    assert_eq!(summaries.len(), rows.iter().filter(|row| row["done"] == true).count());
    for summary in summaries {
        let own = rows.iter().filter(|row| row["task"] == summary["task"]).count();
        assert_eq!(summary["rows"], own, "{summary}");
    }
}

#[test]
fn a_log_that_was_left_too_large_by_one_long_line_does_not_archive_it_twice() {
    let scratch = Scratch::new();
    let line =
        |n| format!("{{\"ts\":1,\"line\":\"old {n}\",\"pad\":\"{}\"}}\n", "x".repeat(200_000));
    scratch.write(LOG, String::from_iter((0..3).map(line)));
    scratch.write("state/agent-activity.archive.1970-01-01.jsonl", line(0));
    scratch.run(&["event", "append", "new"]);
    assert_eq!(scratch.lines(), ["old 0", "old 1", "old 2", "new"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_turn_on_a_disk_that_is_full_for_a_while_is_told_whole_and_in_order() {
    let script = r#"
        mount -t tmpfs -o size=1m full "$PORTHOLE_WORKSPACE" && cd "$PORTHOLE_WORKSPACE" || exit
        tell() { echo "{\"hook_event_name\":\"$1\",\"session_id\":\"s\",$2}" | "$0" hook --prompts; }
        tell UserPromptSubmit '"prompt":"one"'
        cat /dev/zero >fill 2>/dev/null
        for n in $(seq 30); do
          tell PreToolUse "\"tool_name\":\"Edit\",\"tool_use_id\":\"$n\",\"tool_input\":{\"file_path\":\"f$n\"}"
        done
        tell Stop '"last_assistant_message":"ok"'
        rm fill
        tell SessionEnd '"reason":"logout"'
        timeout 30 sh -c 'until grep -q "Session ended" state/*.jsonl; do sleep 0.01; done'
        cat state/agent-activity.jsonl"#;
    let (scratch, mut shell) = (Scratch::new(), std::process::Command::new("unshare"));
    shell.args([
        "--map-root-user",
        "--mount",
        "bash",
        "-c",
        script,
        env!("CARGO_BIN_EXE_porthole"),
    ]);
    shell.env_clear().env("PATH", "/usr/bin:/bin").env("PORTHOLE_WORKSPACE", scratch.path(""));
    scratch.write(LOG, shell.output().unwrap().stdout);
    let mut expected = vec!["Working on: one".to_owned()];
    expected.extend(
        (1..=30).map(|n| format!("Edit f{n}")).chain(["ok", "Session ended"].map(Into::into)),
    );
    assert_eq!(scratch.lines(), expected);
}
