//! The commands around the server, as a user types them.

mod support;

use std::io::{BufRead, BufReader, Read};
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use support::{TestServer, porthole, text_of};
use tempfile::TempDir;

/// The exit code, stdout and stderr.
fn outcome(command: &mut Command) -> (i32, String, String) {
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

#[track_caller]
fn assert_refused(command: &mut Command, cause: &str) {
    let (code, _, complaint) = outcome(command);
    assert_eq!(code, 1, "{complaint}");
    assert!(complaint.contains(cause), "{complaint}");
}

#[test]
fn a_port_in_use_and_a_second_server_say_so() {
    let (server, elsewhere) = (TestServer::start(&[]), TempDir::new().unwrap());
    for detach in [&[][..], &["--detach"]] {
        let mut same_port = porthole(elsewhere.path());
        assert_refused(same_port.args(["serve", "--listen", server.host()]).args(detach), "in use");
        let mut second = server.porthole();
        assert_refused(second.args(["serve", "--listen", "0"]).args(detach), "already running");
    }
    assert_eq!(server.stdout_of(&["ls", "--json"]), "[]\n");
}

#[test]
fn a_detached_server_is_found_opened_and_stopped() {
    let workspace = TempDir::new().unwrap();
    let run = |arguments: &[&str]| {
        outcome(porthole(workspace.path()).env("BROWSER", "true").args(arguments))
    };
    let (_, greeting, _) = run(&["serve", "--detach", "--listen", "127.0.0.1:0"]);
    let address = workspace.path().join("state/porthole.json");
    let mode = address.metadata().map(|file| file.permissions().mode() & 0o777);
    let (link, status, stop) = (run(&["open"]), run(&["status"]), run(&["stop"]));

    assert_eq!(mode.unwrap(), 0o600);
    assert!(link.1.contains("/#token=") && greeting.contains(link.1.trim()), "{greeting}{link:?}");
    assert!(status.0 == 0 && status.1.contains("up at http://127.0.0.1:"), "{status:?}");
    assert_eq!((stop.0, run(&["status"]).0, run(&["stop"]).0), (0, 1, 1));
}

#[test]
fn with_no_server_a_reading_command_names_the_fix() {
    let mut killed = TestServer::start(&[]);
    killed.kill();
    for workspace in [TempDir::new().unwrap().path(), killed.workspace.path()] {
        for arguments in [&["ls"][..], &["tail", "bash-1"], &["open"]] {
            assert_refused(porthole(workspace).args(arguments), "porthole serve");
        }
    }
}

#[test]
fn ls_lists_what_a_session_sees_and_prints_no_control_characters() {
    let server = TestServer::start(&[]);
    server.open(json!({ "label": "one\n\x1b[2Jtwo", "sessionId": "alice" }));
    server.open(json!({ "sessionId": "bob" }));
    server.open(json!({}));
    let listed = server.stdout_of(&["ls", "--json", "--session", "alice"]);
    let listed: Vec<Value> = serde_json::from_str(&listed).unwrap();
    assert_eq!(listed.iter().map(|row| &row["id"]).collect::<Vec<_>>(), ["bash-1", "bash-3"]);
    let table = server.stdout_of(&["ls"]);
    assert!(table.lines().count() == 4 && !table.contains('\x1b'), "{table}");
}

#[test]
fn tail_prints_the_text_or_the_frames_and_marks_a_gap_on_stderr() {
    let server = TestServer::start(&[]);
    server.open(json!({}));
    server.append("bash-1", "one 好\n");
    server.ok("POST", "/api/activities/bash-1/output", json!({ "text": "two\n", "at": 50 }));
    server.end("bash-1");
    let (code, text, notes) = outcome(server.porthole().args(["tail", "bash-1", "--from", "4"]));
    assert_eq!((code, &*text), (0, "好\ntwo\n"));
    assert!(notes.contains("42 bytes"), "{notes}");

    let frames = server.stdout_of(&["tail", "bash-1", "--json"]);
    let kind = |line| serde_json::from_str::<Value>(line).unwrap()["type"].take();
    assert_eq!(
        frames.lines().map(kind).collect::<Vec<_>>(),
        ["opened", "output", "output", "status"]
    );
    assert_refused(server.porthole().args(["tail", "bash-2"]), "unknown activity bash-2");
}

#[test]
fn tail_follows_across_a_restart_with_nothing_repeated() {
    let mut server = TestServer::start(&[]);
    let mut job = server.porthole();
    job.args(["run", "-c", "echo before; read _; echo after"]);
    let mut job = job.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    let row = server.wait_for_row(|_| true);
    let mut tail = server.porthole();
    let mut tail =
        tail.args(["tail", row["id"].as_str().unwrap()]).stdout(Stdio::piped()).spawn().unwrap();
    let (mut printed, mut text) = (BufReader::new(tail.stdout.take().unwrap()), String::new());
    printed.read_line(&mut text).unwrap();

    server.restart();
    server.wait_for_row(|back| back["key"] == row["key"]);
    drop(job.stdin.take());
    printed.read_to_string(&mut text).unwrap();
    assert_eq!(text, "before\nafter\n");
    assert!(job.wait().unwrap().success() && tail.wait().unwrap().success());
}

#[test]
fn an_attached_viewer_gets_a_whole_last_burst_under_the_smallest_usual_caps() {
    let caps = ["--retain-bytes", "262144", "--settled-retain-bytes", "16384", "--flush-ms", "100"];
    let server = TestServer::start(&caps);
    let mut job = server.porthole();
    job.args(["run", "-c", "read _; seq 1 10000; echo oops >&2"]);
    job.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped());
    let mut job = job.spawn().unwrap();
    let mut viewer = server.watch(&server.token);
    viewer.observe("v", json!({ "activityId": server.wait_for_row(|_| true)["id"] }));
    assert_eq!(viewer.frame()["type"], "opened");
    drop(job.stdin.take());
    assert_eq!(job.wait_with_output().unwrap().stderr, b"oops\n");

    let mut frames = viewer.frames_to_end();
    assert_eq!(frames.pop().unwrap()["detail"], "exit code: 0");
    assert!(frames.iter().all(|frame| frame.get("lossy").is_none()));
    let text: String = frames.iter().map(text_of).collect();
    assert_eq!(text.len(), 48_899);
    let numbers: String = (1..=10_000).map(|number| format!("{number}\n")).collect();
    assert_eq!(text.replace("oops\n", ""), numbers);
}

#[test]
fn serve_runs_a_first_activity_and_goes_on_serving() {
    let server = TestServer::start(&["--", "sh", "-c", "exit 3"]);
    let row = server.wait_for_row(|row| row["status"] != "running");
    assert_eq!((&row["status"], &row["detail"]), (&json!("failed"), &json!("exit code: 3")));
}

#[cfg(target_os = "linux")]
#[test]
fn a_reader_that_has_left_changes_no_status_and_a_full_disk_is_named() {
    let workspace = TempDir::new().unwrap();
    for (name, status) in [("token", 0), ("status", 1)] {
        let (reader, unread) = std::io::pipe().unwrap();
        drop(reader);
        let (code, _, said) = outcome(porthole(workspace.path()).arg(name).stdout(unread));
        assert_eq!((code, said.as_str()), (status, ""), "{name}");
    }
    let full = || std::fs::File::options().write(true).open("/dev/full").unwrap();
    let (code, _, said) = outcome(porthole(workspace.path()).arg("token").stdout(full()));
    assert!(code == 1 && said.contains("cannot write to stdout: No space left"), "{said}");
    assert_eq!(outcome(porthole(workspace.path()).arg("ls").stderr(full())).0, 1);
}
