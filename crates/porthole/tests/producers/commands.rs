//! `pipe`, `workflow`, `completions`, and the help.

use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

use crate::support::{TestServer, porthole};
use crate::{ending, feed, wait_for_text};

#[test]
fn pipe_copies_bytes_exactly_with_a_server_and_without() {
    let server = TestServer::start(&[]);
    let input = [b"\xff\x00", "é漢\r\n".repeat(100_000).as_bytes(), b"\xe6\xbc"].concat();
    let nowhere = TempDir::new().unwrap();
    for mut command in [server.porthole(), porthole(nowhere.path())] {
        let output = feed(command.arg("pipe"), &input);
        assert!(output.status.success() && output.stderr.is_empty() && output.stdout == input);
    }
    assert_eq!(ending(&server, "pipe-1"), ["completed", ""]);
    assert!(server.text("pipe-1") == String::from_utf8_lossy(&input));
}

#[test]
fn pipe_dies_as_cat_would() {
    let server = TestServer::start(&[]);
    for (id, signal, detail) in
        [("pipe-1", libc::SIGPIPE, "signal: SIGPIPE"), ("pipe-2", libc::SIGTERM, "signal: SIGTERM")]
    {
        let mut command = server.porthole();
        let pipe = command.arg("pipe").stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut pipe = pipe.spawn().unwrap();
        let mut stdin = pipe.stdin.take().unwrap();
        stdin.write_all(b"one\n").unwrap();
        wait_for_text(&server, id, "one\n");
        if signal == libc::SIGPIPE {
            drop(pipe.stdout.take());
            while stdin.write_all(b"more\n").is_ok() {}
        } else {
            kill_process(Pid::from_child(&pipe), Signal::TERM).unwrap();
        }
        assert_eq!(pipe.wait().unwrap().signal(), Some(signal));
        assert_eq!(ending(&server, id), ["killed", detail]);
    }
}

#[test]
fn a_workflow_goes_on_past_malformed_lines() {
    let server = TestServer::start(&[]);
    let lines = [
        "\u{feff}{\"type\":\"phase\",\"title\":\"Review\"}",
        "",
        r#" {"type":"Log","message":"two\nlines","extra":1} "#,
        "plain text",
        r#"{"type":"agent","seq":1,"label":"linter"}"#,
        r#"{"type":"agent-end","seq":1,"outcome":"bored"}"#,
        r#"{"type":"agent","seq":1,"outcome":"failed"}"#,
        r#"{"type":"end","outcome":"completed"}"#,
    ];
    let output = feed(
        server.porthole().args(["workflow", "--label", "Ship"]),
        lines.join("\r\n").as_bytes(),
    );
    assert!(output.status.success());
    assert_eq!(
        String::from_utf8(output.stderr).unwrap(),
        "porthole: line 4 is shown as a log line: it is not a JSON object\n\
         porthole: line 6 is shown as a log line: \"outcome\" must be completed, failed or cancelled\n"
    );
    assert_eq!(ending(&server, "workflow-1"), ["completed", "completed"]);
    let told = "▸ Review\ntwo\nlines\nplain text\nagent #1 linter started\n";
    assert_eq!(server.text("workflow-1"), format!("{told}{}\nagent #1 failed\n", lines[5]));
}

#[test]
fn a_workflow_ends_as_its_last_line_says() {
    let server = TestServer::start(&[]);
    let cases = [
        (r#"{"type":"end","outcome":"cancelled"}"#, ["killed", "cancelled"]),
        (r#"{"type":"end","stopReason":"error"}"#, ["failed", "error"]),
        (r#"{"type":"phase","title":"One"}"#, ["killed", "run abandoned"]),
    ];
    for (number, (line, expected)) in (1..).zip(cases) {
        feed(server.porthole().arg("workflow"), line.as_bytes());
        assert_eq!(ending(&server, &format!("workflow-{number}")), expected);
    }
}

#[test]
fn every_command_has_an_example_and_completes() {
    let workspace = TempDir::new().unwrap();
    let stdout = |arguments: &[&str]| {
        String::from_utf8(feed(porthole(workspace.path()).args(arguments), b"").stdout).unwrap()
    };
    let complete = format!(
        "{}\nCOMP_WORDS=(porthole ''); COMP_CWORD=1; _porthole porthole '' porthole; echo ${{COMPREPLY[*]}}",
        stdout(&["completions", "bash"])
    );
    let offered =
        String::from_utf8(feed(&mut Command::new("bash"), complete.as_bytes()).stdout).unwrap();
    let commands: Vec<_> = offered
        .split_whitespace()
        .filter(|word| !word.starts_with('-') && *word != "help")
        .collect();
    assert!(commands.contains(&"run") && !commands.contains(&"relay"), "{offered}");
    for command in commands {
        assert!(stdout(&[command, "--help"]).contains("Example"), "{command} has no example");
    }
    for shell in ["zsh", "fish", "powershell"] {
        assert!(stdout(&["completions", shell]).contains("call-id"));
    }
}
