//! Output that comes faster than it can be masked.

use std::fs;
use std::io::Read;
use std::process::Stdio;

use crate::support::{TestServer, porthole};
use crate::{ending, on_disk};

const SECRET: &str = "correct horse battery";

/// Lines of 37 bytes, so that reads end anywhere in a secret or a character.
fn flood(lines: usize) -> String {
    format!("漢字 {SECRET} ok 🚀\n").repeat(lines)
}

#[test]
fn a_courier_masks_the_rest_of_a_burst_and_the_reader_gets_every_byte() {
    let (server, text) = (TestServer::start_in(on_disk(), &[]), flood(2_500_000));
    let file = server.workspace.path().join("burst");
    fs::write(&file, &text).unwrap();
    let mut job = server.porthole();
    job.env("PHRASE", SECRET).args(["run", "--redact", "PHRASE", "-c", r#"cat "$BURST"; exit 3"#]);
    let output = job.env("BURST", file).output().unwrap();
    assert!(output.stdout == text.as_bytes() && output.status.code() == Some(3));
    let returned = std::time::UNIX_EPOCH.elapsed().unwrap().as_millis() as u64;

    let tail = server.porthole().args(["tail", "bash-1"]).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&tail.stderr), "");
    assert!(tail.stdout == text.replace(SECRET, "[masked]").as_bytes());
    assert_eq!(ending(&server, "bash-1"), ["failed", "exit code: 3"]);
    assert!(server.get("/api/activities/bash-1")["finishedAt"].as_u64().unwrap() <= returned);
}

#[test]
fn where_no_courier_would_live_the_burst_is_masked_before_the_command_returns() {
    let workspace = on_disk();
    let mut job = porthole(workspace.path());
    job.env("CI", "1").args(["run", "-c", "seq 6000000"]).stdout(Stdio::null());
    assert!(job.status().unwrap().success());
    let server = TestServer::start_in(workspace, &[]);
    assert_eq!(ending(&server, "bash-1"), ["completed", "exit code: 0"]);
    let log = server.stdout_of(&["tail", "bash-1"]);
    assert!(log.lines().map(|line| line.parse::<u32>().unwrap()).eq(1..=6_000_000));
}

#[test]
fn a_reader_that_leaves_in_a_flood_ends_the_job_as_it_would_unwatched() {
    let workspace = on_disk();
    let mut job = porthole(workspace.path());
    let script = "trap 'exit 9' PIPE; yes; exit $?";
    let mut job = job.args(["run", "-c", script]).stdout(Stdio::piped()).spawn().unwrap();
    job.stdout.take().unwrap().read_exact(&mut vec![0; 20 << 20]).unwrap();
    assert_eq!(job.wait().unwrap().code(), Some(141));
}
