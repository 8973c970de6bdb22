//! History, through the real binary.

mod attaching;
mod caps;
mod deleting;
mod disk;
mod exporting;
mod keeping;
mod scripts;
mod searching;
#[path = "../support/mod.rs"]
mod support;

use serde_json::{Value, json};
use support::TestServer;

/// So small that nearly every read comes from history.
const SMALL_RING: [&str; 4] = ["--retain-bytes", "4KiB", "--settled-retain-bytes", "1KiB"];

fn start(flags: &[&str]) -> TestServer {
    TestServer::start(&[&SMALL_RING, flags].concat())
}

fn lines(count: usize) -> String {
    (1..=count).map(|n| format!("line {n} 好\n")).collect()
}

/// Opens an activity with `text` as its output, and gives its key.
fn written(server: &TestServer, fields: Value, text: &str) -> String {
    let key = server.open(fields)["key"].as_str().unwrap().to_owned();
    let bearer = format!("Bearer {}", server.token);
    let path = format!("/api/activities/{key}/output");
    assert_eq!(server.request("PUT", &path, &[("authorization", &bearer)], text.as_bytes()).0, 200);
    key
}

fn settled(server: &TestServer, fields: Value, text: &str) -> String {
    let key = written(server, fields, text);
    server.end(&key);
    key
}

/// Watches a settled activity from its start, checks every chunk against `text` and every jump
/// against its mark, and gives the ranges that were lost.
#[track_caller]
fn gaps(server: &TestServer, key: &str, text: &str) -> Vec<(usize, usize)> {
    let mut socket = server.watch(&server.token);
    socket.observe("s", json!({ "activityId": key, "from": 0 }));
    let (mut reached, mut gaps) = (0, Vec::new());
    for frame in socket.frames_to_end().iter().filter(|frame| frame["type"] == "output") {
        let offset = |value: &Value| value.as_u64().unwrap() as usize;
        let (chunks, next) = (frame["chunks"].as_array().unwrap(), offset(&frame["next"]));
        let start = chunks.first().map_or(next, |first| offset(&first["at"]));
        assert_eq!(frame["lossy"] == true, start > reached);
        // A ring that had to cut its last chunk marks it, which is true only right after a loss.
        let mut unbroken = chunks.iter().skip((start > reached).into());
        assert!(unbroken.all(|chunk| chunk["gapBefore"].is_null()));
        assert!(start >= reached && support::text_of(frame) == text[start..next]);
        gaps.extend((start > reached).then_some((reached, start)));
        reached = next;
    }
    assert_eq!(reached, text.len());
    gaps
}

fn status_of(server: &TestServer, name: &str) -> u16 {
    server.call("GET", &format!("/api/activities/{name}"), Value::Null).0
}
