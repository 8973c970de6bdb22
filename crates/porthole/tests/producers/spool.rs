//! The spool and the courier: what a job leaves when the server cannot take it in time.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::SystemTime;

use porthole_producer::{Afterwards, ConnectError, Producer};
use rustix::process::Signal;

use crate::support::{TestServer, porthole, wait_for};
use crate::{ending, on_disk};

fn run(mut porthole: Command, script: &str) -> Option<i32> {
    porthole.args(["run", "-c", script]).stdout(Stdio::null()).status().unwrap().code()
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    paths.flat_map(|path| if path.is_dir() { files_in(&path) } else { vec![path] }).collect()
}

/// The files of the activities that wait, in order.
fn spooled(workspace: &Path) -> Vec<PathBuf> {
    let mut files = files_in(&workspace.join("state/spool"));
    files.retain(|file| file.extension().is_some());
    files.sort();
    files
}

fn wait_until_empty(workspace: &Path) {
    wait_for("the spool to empty", || spooled(workspace).is_empty().then_some(()));
}

fn status(mut porthole: Command) -> String {
    let printed = String::from_utf8(porthole.arg("status").output().unwrap().stdout).unwrap();
    printed.lines().filter_map(|line| line.strip_prefix("spool      ")).collect()
}

fn numbers(last: u32) -> String {
    (1..=last).map(|number| format!("{number}\n")).collect()
}

fn log(server: &TestServer, id: &str) -> String {
    server.stdout_of(&["tail", id])
}

#[test]
fn jobs_that_ran_with_no_server_show_whole_in_order_and_at_their_own_times() {
    let workspace = on_disk();
    let secret = format!("ghp_{}", "a1B2".repeat(9));
    assert_eq!(run(porthole(workspace.path()), &format!("echo {secret}; exit 3")), Some(3));
    assert_eq!(run(porthole(workspace.path()), "seq 200000"), Some(0));
    let ended = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_millis() as u64;
    let told = status(porthole(workspace.path()));
    assert!(
        told.starts_with("2 activities wait") && told.contains("no server is running"),
        "{told}"
    );
    for file in spooled(workspace.path()) {
        assert_eq!(file.metadata().unwrap().permissions().mode() & 0o077, 0);
        assert!(!String::from_utf8_lossy(&fs::read(file).unwrap()).contains(&secret));
    }

    let mut server = TestServer::start_in(workspace, &[]);
    assert_eq!(ending(&server, "bash-1"), ["failed", "exit code: 3"]);
    assert_eq!(ending(&server, "bash-2"), ["completed", "exit code: 0"]);
    assert!(log(&server, "bash-2") == numbers(200_000));
    let row = server.get("/api/activities/bash-2");
    assert!(["finishedAt", "lastOutputAt"].iter().all(|time| row[time].as_u64().unwrap() <= ended));
    wait_until_empty(server.workspace.path());
    server.restart();
    assert_eq!(server.get("/api/activities").as_array().unwrap().len(), 2);
    assert_eq!(status(server.porthole()), "");
}

#[test]
fn a_job_that_ends_while_the_server_is_frozen_keeps_its_tail_and_holds_no_pipe() {
    let server = TestServer::start_in(on_disk(), &[]);
    // Descriptor 3 is a pipe that `output` reads to its end, as it does stdout.
    let mut shell = Command::new("sh");
    let script = r#""$0" run -c 'echo 0; read _; seq 150000; exit 3' 3>&1 >/dev/null"#;
    shell.args(["-c", script, env!("CARGO_BIN_EXE_porthole")]).env_clear();
    shell.env("PATH", "/usr/bin:/bin").env("PORTHOLE_WORKSPACE", server.workspace.path());
    let job = shell.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    server.wait_for_row(|row| row["outputTotal"] == 2);
    server.signal(Signal::STOP);
    assert_eq!(job.wait_with_output().unwrap().status.code(), Some(3));
    server.signal(Signal::CONT);
    assert_eq!(ending(&server, "bash-1"), ["failed", "exit code: 3"]);
    assert!(log(&server, "bash-1") == format!("0\n{}", numbers(150_000)));
    wait_until_empty(server.workspace.path());
}

#[test]
fn a_file_that_is_larger_than_the_ring_is_followed_whole_with_no_server() {
    let (workspace, text) = (on_disk(), numbers(3_500_000));
    fs::write(workspace.path().join("big"), &text).unwrap();
    let mut gone = Command::new("true").spawn().unwrap();
    let mut follow = porthole(workspace.path());
    follow.args(["follow", "big", "--pid", &gone.id().to_string()]).current_dir(&workspace);
    assert!(follow.status().unwrap().success() && gone.wait().unwrap().success());
    let server = TestServer::start_in(workspace, &[]);
    ending(&server, "follow-1");
    assert!(log(&server, "follow-1") == text);
}

#[test]
fn a_producer_that_is_killed_leaves_its_text_and_is_left_alone_until_then() {
    let workspace = on_disk();
    let mut job = porthole(workspace.path());
    job.args(["run", "-c", "echo so far; read _"]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut job = job.spawn().unwrap();
    BufReader::new(job.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    let has_text = |file: &PathBuf| fs::read(file).unwrap().ends_with(b"so far\n");
    wait_for("the text", || spooled(workspace.path()).iter().any(has_text).then_some(()));
    // A courier that took it would find no server, and say so.
    assert!(porthole(workspace.path()).arg("courier").status().unwrap().success());
    assert!(!workspace.path().join("state/spool/own/fault").exists());
    job.kill().unwrap();
    job.wait().unwrap();
    let server = TestServer::start_in(workspace, &[]);
    assert_eq!(ending(&server, "bash-1"), ["killed", "producer lost"]);
    assert_eq!(server.text("bash-1"), "so far\n");
}

#[test]
fn damage_is_a_gap_and_blocks_no_other_activity() {
    let workspace = on_disk();
    run(porthole(workspace.path()), "echo no row");
    let rows = spooled(workspace.path()).pop().unwrap();
    fs::write(rows, "{\"row\":").unwrap();
    let before = spooled(workspace.path());
    run(porthole(workspace.path()), "seq 400000; exit 3");
    let mut files = spooled(workspace.path());
    files.retain(|file| !before.contains(file));
    let open = |file| fs::File::options().write(true).open(file).unwrap();
    open(&files[1]).write_all_at(b"damage", 1000).unwrap();
    open(&files[files.len() - 2]).set_len(30).unwrap();
    run(porthole(workspace.path()), "echo whole");

    let server = TestServer::start_in(workspace, &[]);
    assert_eq!(ending(&server, "bash-1"), ["failed", "exit code: 3"]);
    assert_eq!(ending(&server, "bash-2"), ["completed", "exit code: 0"]);
    assert_eq!(server.text("bash-2"), "whole\n");
    let (text, read) = (numbers(400_000), server.get("/api/activities/bash-1/log"));
    let mut at = 0;
    let parts: Vec<_> = read.as_str().unwrap().split("\n[porthole: ").collect();
    for (index, part) in parts.iter().enumerate() {
        let (lost, kept) =
            part.split_once(" bytes lost]\n").filter(|_| index > 0).unwrap_or(("0", part));
        at += lost.parse::<usize>().unwrap();
        assert!(text[at..].starts_with(kept));
        at += kept.len();
    }
    assert_eq!((parts.len(), at), (3, text.len()));
}

#[test]
fn a_spool_goes_only_to_its_own_server_and_token_and_outlasts_a_refusal() {
    let (mut far, near) = (TestServer::start(&[]), TestServer::start_in(on_disk(), &[]));
    let (url, token, reader) = (far.url.clone(), far.token.clone(), far.mint(&[]));
    let with = |token: &str| {
        let mut porthole = near.porthole();
        porthole.env("PORTHOLE_URL", &url).env("PORTHOLE_TOKEN", token);
        porthole
    };
    run(with(&reader), "echo refused");
    wait_for("the reason", || status(with(&reader)).contains("may only read").then_some(()));
    far.kill();
    run(with(&token), "echo far; exit 3");
    run(near.porthole(), "echo near");
    far.restart();
    assert_eq!(ending(&far, "bash-1"), ["failed", "exit code: 3"]);
    let others = "1 activity waits for another PORTHOLE_URL or PORTHOLE_TOKEN";
    wait_for("the rest", || (status(near.porthole()) == others).then_some(()));
    for (server, text) in [(&far, "far\n"), (&near, "near\n")] {
        ending(server, "bash-1");
        assert_eq!(server.get("/api/activities").as_array().unwrap().len(), 1);
        assert_eq!(server.text("bash-1"), text);
    }
}

#[test]
fn nothing_is_spooled_where_that_is_unwanted_or_could_harm() {
    let mut server = TestServer::start_in(on_disk(), &["--no-history"]);
    server.kill();
    assert_eq!(run(server.porthole(), "echo private"), Some(0));
    assert_eq!(spooled(server.workspace.path()), [] as [PathBuf; 0]);

    let workspace = on_disk();
    for setting in ["export PORTHOLE_SPOOL=0", "ulimit -f 8"] {
        let mut shell = Command::new("sh");
        let script = format!(r#"{setting}; seq 100000 | "$0" pipe"#);
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_porthole")]).env_clear();
        shell.env("PATH", "/usr/bin:/bin").env("PORTHOLE_WORKSPACE", workspace.path());
        let output = shell.output().unwrap();
        assert!(output.status.success() && output.stdout == numbers(100_000).as_bytes());
        assert_eq!(files_in(workspace.path()), [] as [PathBuf; 0]);
    }
}

#[test]
fn a_program_can_ask_for_the_spool() {
    let workspace = on_disk();
    let producer = Producer::spooling(workspace.path(), Afterwards::Server);
    let job = producer.open("math", "Squares");
    job.output(None, b"1 4 9\n");
    job.complete();
    let kept = Err(ConnectError::Spooled(ConnectError::NoServer.into()));
    wait_for("the spool", || (producer.finish() == kept).then_some(()));
    drop((job, producer));
    let server = TestServer::start_in(workspace, &[]);
    assert_eq!(ending(&server, "math-1"), ["completed", ""]);
    assert_eq!(server.text("math-1"), "1 4 9\n");
}

#[test]
fn a_deleted_workspace_is_not_made_again() {
    let workspace = on_disk();
    let mut job = porthole(workspace.path());
    let mut job = job.args(["run", "-c", "read _"]).stdin(Stdio::piped()).spawn().unwrap();
    wait_for("its row", || spooled(workspace.path()).pop());
    fs::remove_dir_all(&workspace).unwrap();
    job.wait().unwrap();
    assert!(!workspace.path().exists());
}
