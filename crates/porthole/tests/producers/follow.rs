//! `porthole follow`.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use crate::support::TestServer;
use crate::{ending, feed, wait_for_text};

#[test]
fn a_file_is_followed_through_all_that_can_happen_to_it() {
    let server = TestServer::start(&[]);
    let path = server.workspace.path().join("logs/app.log");
    let mut follow = server.porthole().arg("follow").arg(&path).spawn().unwrap();
    let mut expected = String::new();
    let mut expect = |more: &str| {
        expected += more;
        wait_for_text(&server, "follow-1", &expected);
    };
    expect("");
    fs::create_dir(path.parent().unwrap()).unwrap();
    let mut file = File::options().create(true).append(true).open(&path).unwrap();
    file.write_all(b"created \xe6").unwrap();
    expect("created ");
    file.write_all(b"\xbc\xa2\n").unwrap();
    expect("漢\n");
    fs::write(&path, "truncated, and longer than before\n").unwrap();
    expect("truncated, and longer than before\n");
    fs::rename(&path, path.with_extension("1")).unwrap();
    let mut successor = File::create(&path).unwrap();
    file.write_all(b"rotated\n").unwrap();
    expect("rotated\n");
    successor.write_all(b"replaced\n").unwrap();
    expect("replaced\n");
    fs::remove_file(&path).unwrap();
    successor.write_all(b"deleted\n").unwrap();
    expect("deleted\n");
    fs::write(&path, "back\n").unwrap();
    kill_process(Pid::from_child(&follow), Signal::TERM).unwrap();
    expect("back\n");
    assert_eq!(follow.wait().unwrap().signal(), Some(libc::SIGTERM));
    assert_eq!(ending(&server, "follow-1"), ["killed", "signal: SIGTERM"]);
    let read = server.get("/api/activities/follow-1/output");
    let marked = read["chunks"].as_array().unwrap().iter().filter(|it| it["gapBefore"] == true);
    assert_eq!(marked.map(|chunk| &chunk["at"]).collect::<Vec<_>>(), [12]);
}

#[test]
fn it_drains_every_file_once_the_process_has_ended() {
    let server = TestServer::start(&["--retain-bytes", "64MiB", "--settled-retain-bytes", "64MiB"]);
    let mut writer = Command::new("sh");
    writer.args(["-c", "read line; seq 3500000 >out; printf last >err"]);
    let mut writer = writer.current_dir(&server.workspace).stdin(Stdio::piped()).spawn().unwrap();
    let mut follow = server.porthole();
    follow.args(["follow", "out", "err", "--pid", &writer.id().to_string()]);
    let mut follow = follow.current_dir(&server.workspace).spawn().unwrap();
    server.wait_for_row(|row| row["label"] == "out err");
    drop(writer.stdin.take());
    // The writer is not yet waited for, and counts as ended all the same.
    assert!(follow.wait().unwrap().success());
    writer.wait().unwrap();
    assert_eq!(ending(&server, "follow-1"), ["completed", "process ended"]);
    // More than the uplink's ring holds, and none is lost.
    let log = server.stdout_of(&["tail", "follow-1"]);
    let out = fs::read_to_string(server.workspace.path().join("out")).unwrap();
    assert!(log.contains("last") && log.replace("last", "") == out);
}

#[test]
fn what_is_no_file_is_refused() {
    let server = TestServer::start(&[]);
    for (path, cause) in [("/", "it is a folder"), ("/dev/null", "it is not a regular file")] {
        let output = feed(server.porthole().args(["follow", path]), b"");
        let message = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(1));
        assert!(
            message.starts_with(&format!("porthole: cannot follow {path}: {cause}")),
            "{message}"
        );
    }
}
