//! `porthole run > FILE`: when the job gets the file itself, and what is mirrored of it.

use std::fs;
use std::io::Write;
use std::process::{Child, Command, Stdio};

use crate::support::TestServer;
use crate::{ending, wait_for_text};

/// Starts a line of Bash in the server's workspace, with `$P` as the binary.
fn start(server: &TestServer, line: &str) -> Child {
    let mut bash = Command::new("bash");
    bash.args(["-c", line]).current_dir(server.workspace.path()).env_clear();
    bash.env("PATH", std::env::var_os("PATH").unwrap()).env("P", env!("CARGO_BIN_EXE_porthole"));
    bash.env("PORTHOLE_WORKSPACE", server.workspace.path()).stdin(Stdio::piped()).spawn().unwrap()
}

/// Runs it to its end, and gives the file `log`.
fn log_of(server: &TestServer, line: &str) -> String {
    assert!(start(server, line).wait().unwrap().success(), "{line}");
    fs::read_to_string(server.workspace.path().join("log")).unwrap()
}

fn has_gap(server: &TestServer, id: &str) -> bool {
    let output = server.get(&format!("/api/activities/{id}/output?from=0"));
    output["chunks"].as_array().unwrap().iter().any(|chunk| chunk["gapBefore"] == true)
}

#[test]
fn the_job_gets_the_file_only_if_nobody_else_may_write_there() {
    let server = TestServer::start(&[]);
    let run = "$P run -c '[ -f /dev/stdout ] && echo file || echo pipe'";
    let cases = [
        ("@ >log; :", "file\n"),
        ("@ >log 2>&1; :", "file\n"),
        ("{ @; :; } >log", "pipe\n"),
        ("echo old >log; @ 1<>log; :", "pipe\n"),
        ("mkfifo gate; exec 3>log; cat gate >&3 & (exec 3>&-; @ >log; :); : >gate", "pipe\n"),
    ];
    for (number, (line, expected)) in (1..).zip(cases) {
        assert_eq!(log_of(&server, &line.replace('@', run)), expected, "{line}");
        wait_for_text(&server, &format!("bash-{number}"), expected);
    }
}

#[test]
fn it_is_mirrored_live_and_whole_and_by_channel() {
    let server = TestServer::start(&[]);
    let mut job =
        start(&server, "$P run -c 'echo a; read; echo b >&2; read; seq 99999' >log 2>err; :");
    for text in ["a\n", "a\nb\n"] {
        wait_for_text(&server, "bash-1", text);
        job.stdin.as_mut().unwrap().write_all(b"\n").unwrap();
    }
    job.wait().unwrap();
    let log = fs::read_to_string(server.workspace.path().join("log")).unwrap();
    wait_for_text(&server, "bash-1", &log.replacen("a\n", "a\nb\n", 1));
    assert_eq!(server.get("/api/activities/bash-1/output")["chunks"][1]["channel"], "stderr");
    assert!(log.ends_with("\n99999\n") && !has_gap(&server, "bash-1"));
}

#[test]
fn a_later_writers_text_is_never_the_jobs() {
    let server = TestServer::start(&[]);
    assert_eq!(log_of(&server, "$P run echo mine >log; echo theirs >>log"), "mine\ntheirs\n");
    ending(&server, "run-1");
    assert_eq!((&*server.text("run-1"), has_gap(&server, "run-1")), ("mine\n", false));

    for (number, intrusion) in (1..).zip(["echo theirs >>log", "echo theirs, and more >log"]) {
        let id = format!("bash-{number}");
        let mut job = start(&server, "$P run -c 'echo mine; read' >log; :");
        wait_for_text(&server, &id, "mine\n");
        log_of(&server, intrusion);
        job.wait().unwrap();
        ending(&server, &id);
        // The job could have written it, through a descriptor of its own.
        assert_eq!((server.text(&id).trim_end(), has_gap(&server, &id)), ("mine", true));
    }
}

#[test]
fn jobs_that_append_to_one_file_each_show_their_own_text() {
    let server = TestServer::start(&[]);
    log_of(
        &server,
        "for k in a b; do $P run --kind $k -c \"yes $k | head -999\" >>log & done; wait",
    );
    for kind in ["a", "b"] {
        wait_for_text(&server, &format!("{kind}-1"), &format!("{kind}\n").repeat(999));
    }
}

#[test]
fn a_job_that_is_far_ahead_is_not_waited_for_and_its_last_line_is_kept() {
    let server = TestServer::start(&[]);
    let far = 1_u64 << 40;
    let job = format!("sysseek STDOUT, {far}, 0; syswrite STDOUT, qq(\\nlast\\n)");
    let mut job = start(&server, &format!("$P run perl -e '{job}; <STDIN>' >log; :"));
    let ends_well = || {
        let row = server.wait_for_row(|row| row["id"] == "run-1");
        let from = row["outputTotal"].as_u64()?.saturating_sub(5);
        let read = server.get(&format!("/api/activities/run-1/output?from={from}"));
        (read["chunks"][0]["gapBefore"] == true && crate::support::text_of(&read) == "last\n")
            .then_some(())
    };
    crate::support::wait_for("the last line, after a mark", ends_well);
    job.wait().unwrap();
    assert_eq!(ending(&server, "run-1")[0], "completed");
}
