//! `porthole run` off a terminal: what the server is told, and how signals travel.

use std::io::{BufRead, BufReader, Read};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use serde_json::json;
use tempfile::TempDir;

use crate::support::{TestServer, porthole};
use crate::{ending, feed, wait_for_text};

#[test]
fn the_row_tells_what_ran_and_how_it_ended() {
    let server = TestServer::start(&[]);
    let cases: [(&[&str], _, _, _); 7] = [
        (&["echo", "a b", "it's", ""], Some(0), "completed", "exit code: 0"),
        (&["sh", "-c", "exit 3"], Some(3), "failed", "exit code: 3"),
        (&["sh", "-c", "kill -TERM $$"], None, "killed", "signal: SIGTERM"),
        (&["no-such-program"], Some(127), "failed", "no-such-program: command not found"),
        (&["./missing"], Some(127), "failed", "./missing: No such file or directory"),
        (&["/etc/passwd"], Some(126), "failed", "/etc/passwd: Permission denied"),
        (&["/"], Some(126), "failed", "/: Permission denied"),
    ];
    for (number, (words, code, status, detail)) in (1..).zip(cases) {
        let output = feed(server.porthole().args(["run", "--"]).args(words), b"");
        assert_eq!(output.status.code(), code, "{words:?}");
        assert_eq!(ending(&server, &format!("run-{number}")), [status, detail]);
    }
    assert_eq!(server.get("/api/activities/run-1")["label"], r#"echo 'a b' "it's" ''"#);
}

#[test]
fn flags_name_the_activity_and_channels_stay_apart() {
    let server = TestServer::start(&[]);
    let flags = ["run", "--label", "Build", "--kind", "make", "--call-id", "c", "--job-id", "j"];
    let mut command = server.porthole();
    command.env("PORTHOLE_SESSION", "s").args(flags).args(["-c", "echo out; echo err >&2"]);
    feed(&mut command, b"");
    let row = server.wait_for_row(|row| row["status"] == "completed");
    assert_eq!([&row["id"], &row["label"], &row["sessionId"]], ["make-1", "Build", "s"]);
    assert_eq!(row["correlation"], json!({ "callId": "c", "jobId": "j" }));
    let chunks = json!([
        { "at": 0, "text": "out\n", "channel": "stdout" },
        { "at": 4, "text": "err\n", "channel": "stderr" },
    ]);
    assert_eq!(server.get("/api/activities/make-1/output")["chunks"], chunks);
}

#[test]
fn pwsh_runs_a_script() {
    let server = TestServer::start(&[]);
    let script = "Write-Output \"sum $(1 + 2) é\"; exit 5";
    let mut command = server.porthole();
    command.env("HOME", server.workspace.path()).env("POWERSHELL_TELEMETRY_OPTOUT", "1");
    let output = feed(command.args(["run", "--shell", "pwsh", "-c", script]), b"");
    assert_eq!((output.status.code(), &*output.stdout), (Some(5), "sum 3 é\n".as_bytes()));
    assert_eq!(ending(&server, "pwsh-1"), ["failed", "exit code: 5"]);
    assert_eq!(server.text("pwsh-1"), "sum 3 é\n");
}

#[test]
fn pty_gives_a_terminal_off_one_and_stdin_still_passes() {
    let server = TestServer::start(&[]);
    let script = "[ -t 1 -a -t 2 ] && stty size <&1; cat";
    let output = feed(server.porthole().args(["run", "--pty", "-c", script]), b"\x03input\n");
    assert_eq!(output.stdout, b"30 120\n\x03input\n");
}

#[test]
fn secrets_are_masked_in_the_mirror_alone_also_when_split() {
    let server = TestServer::start(&[]);
    let script =
        "printf 'a hunt'; read; echo er22 $PLAIN $TINY_TOKEN; printf 'ok? h'; read # hunter22";
    let mut command = server.porthole();
    command.envs([("DB_PASSWORD", "hunter22"), ("PLAIN", "letmein"), ("TINY_TOKEN", "1")]);
    command.args(["run", "--redact", "PLAIN", "-c", script]);
    let mut job = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    wait_for_text(&server, "bash-1", "a ");
    std::io::Write::write_all(job.stdin.as_mut().unwrap(), b"\n").unwrap();
    // The prompt ends as the secret begins, and is shown all the same.
    wait_for_text(&server, "bash-1", "a [masked] [masked] 1\nok? h");
    assert_eq!(job.wait_with_output().unwrap().stdout, b"a hunter22 letmein 1\nok? h");
    assert!(
        server.get("/api/activities/bash-1")["label"].as_str().unwrap().ends_with("# [masked]")
    );
}

#[test]
fn a_signal_reaches_the_job_once_whether_sent_to_run_or_to_its_group() {
    let workspace = TempDir::new().unwrap();
    let script =
        "trap 'echo usr1' USR1; trap 'echo usr2' USR2; echo ready; while :; do read -t 0.02; done";
    let mut command = porthole(workspace.path());
    command.args(["run", "-c", script]).process_group(0);
    let mut job = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (pid, mut lines) =
        (Pid::from_child(&job), BufReader::new(job.stdout.take().unwrap()).lines());
    let mut next = || lines.next().map(Result::unwrap);
    assert_eq!(next().unwrap(), "ready");
    for _ in 0..5 {
        kill_process_group(pid, Signal::USR1).unwrap();
        assert_eq!(next().unwrap(), "usr1");
        kill_process(pid, Signal::USR2).unwrap();
        assert_eq!(next().unwrap(), "usr2");
    }
    kill_process(pid, Signal::TERM).unwrap();
    assert_eq!(next(), None);
    assert_eq!(job.wait().unwrap().signal(), Some(libc::SIGTERM));
}

#[test]
fn a_server_started_in_mid_job_gets_what_came_before() {
    let workspace = TempDir::new().unwrap();
    let mut command = porthole(workspace.path());
    command.args(["run", "-c", "echo before; read; echo after"]);
    let mut job = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    job.stdout.as_mut().unwrap().read_exact(&mut [0; 7]).unwrap();
    let server = TestServer::start_in(workspace, &[]);
    wait_for_text(&server, "bash-1", "before\n");
    job.wait_with_output().unwrap();
    wait_for_text(&server, "bash-1", "before\nafter\n");
}

#[test]
fn a_producer_that_vanishes_is_disconnected_and_then_lost() {
    let server = TestServer::start(&["--producer-grace", "2s"]);
    let mut job = server.porthole().args(["run", "cat"]).stdin(Stdio::piped()).spawn().unwrap();
    server.wait_for_row(|row| row["status"] == "running");
    job.kill().and_then(|()| job.wait()).unwrap();
    server.wait_for_row(|row| row["disconnected"] == true || row["status"] == "killed");
    assert_eq!(ending(&server, "run-1"), ["killed", "producer lost"]);
}

#[test]
fn what_a_child_writes_after_the_job_is_mirrored_and_masked_too() {
    let server = TestServer::start(&[]);
    let script = r#"exec 3<&0; (read _ <&3; echo "late $WORD") 2>&- & exit 3"#;
    let mut run = server.porthole();
    run.args(["run", "--session", "s", "--label", "deploy", "--redact", "WORD", "-c", script]);
    let run = run.env("WORD", "open-sesame-42").stdin(std::process::Stdio::piped());
    let mut run = run
        .stdout(std::process::Stdio::piped())
        .stderr(std::process::Stdio::null())
        .spawn()
        .unwrap();
    let keyboard = run.stdin.take();
    assert_eq!(run.wait().unwrap().code(), Some(3));
    assert_eq!(ending(&server, "bash-1"), ["failed", "exit code: 3"]);
    assert_eq!(server.get("/api/activities").as_array().unwrap().len(), 1);
    drop(keyboard);
    assert_eq!(run.wait_with_output().unwrap().stdout, b"late open-sesame-42\n");
    assert_eq!(ending(&server, "bash-2"), ["completed", "output closed"]);
    let row = server.get("/api/activities/bash-2");
    assert_eq!([&row["label"], &row["sessionId"]], ["Late output: deploy", "s"]);
    assert!(
        server.text("bash-2").starts_with("late ") && !server.text("bash-2").contains("sesame")
    );
}
