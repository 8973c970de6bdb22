//! A producer that is taken for lost, and one that comes back after that.

use std::io::Write;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use crate::support::TestServer;
use crate::{ending, wait_for_text};

const MARK: &str = "[porthole: ending unknown; more output may be missing]\n";

fn download(server: &TestServer, format: &str) -> serde_json::Value {
    server.get(&format!("/api/activities/run-1/log?format={format}"))
}

#[test]
fn an_unknown_ending_is_marked_until_the_producer_comes_back_and_goes_on() {
    let mut server = TestServer::start(&["--producer-grace", "200ms"]);
    let mut job = server.porthole();
    job.args(["run", "--", "sh", "-c", "cat; exit 3"]).stdin(Stdio::piped()).stdout(Stdio::null());
    let mut job = job.spawn().unwrap();
    let mut input = job.stdin.take().unwrap();
    input.write_all(b"one\ntw").unwrap();
    wait_for_text(&server, "run-1", "one\ntw");
    kill_process(Pid::from_child(&job), Signal::STOP).unwrap();
    server.restart();

    assert_eq!(ending(&server, "run-1"), ["killed", "producer lost"]);
    assert_eq!(server.metric("unknown_endings_total"), 1);
    for format in ["raw", "text"] {
        assert_eq!(download(&server, format), format!("one\ntw\n{MARK}"));
    }
    let tail = server.porthole().args(["tail", "run-1"]).output().unwrap();
    assert_eq!((&*tail.stdout, &*tail.stderr), (&b"one\ntw"[..], MARK.as_bytes()));

    kill_process(Pid::from_child(&job), Signal::CONT).unwrap();
    input.write_all(b"o\nthree\n").unwrap();
    wait_for_text(&server, "run-2", "o\nthree\n");
    drop(input);
    assert_eq!(job.wait().unwrap().code(), Some(3));
    assert_eq!(ending(&server, "run-2"), ["failed", "exit code: 3"]);
    server.restart();
    let [first, second] = ["run-1", "run-2"].map(|id| server.get(&format!("/api/activities/{id}")));
    assert_eq!((&first["status"], &second["continues"]), (&json!("killed"), &first["key"]));
    for id in ["run-1", "run-2"] {
        let tail = server.porthole().args(["tail", id]).output().unwrap();
        assert_eq!((&*tail.stdout, &*tail.stderr), (&b"one\ntwo\nthree\n"[..], &b""[..]));
    }
    assert_eq!(download(&server, "text"), "one\ntwo\nthree\n");
}
