//! History's files: who can read them, and what happens when they or the disk fail.

mod packing;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::{TestServer, porthole, tree, wait_for};
use crate::{gaps, lines, settled, start, written};

fn folder(server: &TestServer) -> PathBuf {
    server.workspace.path().join("state/history")
}

fn contents(path: &Path) -> Vec<Vec<u8>> {
    tree(path).iter().filter_map(|file| fs::read(file).ok()).collect()
}

fn is_on_disk(server: &TestServer, text: &str) -> bool {
    !server.traces_of(text).is_empty()
}

fn segments(server: &TestServer, key: &str) -> Vec<PathBuf> {
    let files = tree(&folder(server).join("output").join(key)).into_iter();
    files.filter(|file| file.extension().is_some_and(|it| it == "log")).collect()
}

fn stop(server: &mut TestServer) {
    server.signal(Signal::TERM);
    assert!(server.exit_status().success());
}

/// Waits until viewers are told of this trouble, or of none.
fn wait_for_trouble(server: &TestServer, code: &str) {
    let mut socket = server.watch(&server.token);
    socket.open("s", "session/control", json!({}));
    while socket.frame()["error"]["code"] != code {}
}

#[test]
fn only_the_owner_can_read_it_and_disposal_leaves_no_trace() {
    let server = start(&[]);
    settled(&server, json!({ "sessionId": "a", "label": "private label" }), "private output");
    for path in tree(&folder(&server)) {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{path:?}");
    }
    assert!(is_on_disk(&server, "private output") && is_on_disk(&server, "private label"));
    server.ok("DELETE", "/api/sessions/a", Value::Null);
    assert!(!is_on_disk(&server, "private"));
    assert_eq!(server.metric("history_bytes"), 0);
}

#[test]
fn without_history_nothing_reaches_the_disk() {
    let (mut server, text) = (start(&["--no-history"]), lines(3_000));
    let key = settled(&server, json!({}), &text);
    assert!(matches!(gaps(&server, &key, &text)[..], [(0, _)]));
    assert!(!is_on_disk(&server, "line 3000") && !folder(&server).exists());
    server.restart();
    assert_eq!(server.get("/api/activities"), json!([]));
}

#[test]
fn a_newer_format_is_refused_untouched() {
    let mut server = start(&[]);
    settled(&server, json!({}), "text");
    server.kill();
    fs::write(folder(&server).join("version"), "3\r\n").unwrap();
    let before = contents(&folder(&server));
    let mut serve = porthole(server.workspace.path());
    let refusal = serve.args(["serve", "--listen", "127.0.0.1:0"]).output().unwrap();
    assert_eq!(refusal.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&refusal.stderr).contains("it has format 3"), "{refusal:?}");
    assert!(contents(&folder(&server)) == before);
}

#[test]
fn damage_costs_only_what_is_damaged_and_is_reported() {
    let damages: [fn(&mut Vec<u8>); 4] = [
        |file| file.truncate(file.len() / 2),
        |file| file.clear(),
        |file| file[1000] ^= 1,
        |file| file[..10].fill(0),
    ];
    let text = lines(20_000);
    for damage in damages {
        let mut server = start(&["--history-activity-bytes", "1MiB"]);
        let [hurt, whole] = [(); 2].map(|()| settled(&server, json!({}), &text));
        stop(&mut server);
        let [_, file, next, ..] = &segments(&server, &hurt)[..] else { panic!("too few segments") };
        let [start, end] = [file, next]
            .map(|it| it.file_stem().unwrap().to_str().unwrap().parse::<usize>().unwrap());
        let mut bytes = fs::read(file).unwrap();
        damage(&mut bytes);
        fs::write(file, bytes).unwrap();
        server.restart();

        assert_eq!(gaps(&server, &whole, &text), []);
        let [(from, to)] = gaps(&server, &hurt, &text)[..] else { panic!("not one gap") };
        assert!(start <= from && to <= end);
        wait_for_trouble(&server, "history_damaged");
    }
}

#[test]
fn a_torn_last_record_is_written_over_when_the_producer_resends() {
    let mut server = start(&[]);
    let key = written(&server, json!({}), "whole ");
    server.append(&key, "torn");
    server.kill();
    let file = fs::File::options().write(true).open(&segments(&server, &key)[0]).unwrap();
    file.set_len(file.metadata().unwrap().len() - 2).unwrap();
    server.restart();
    assert_eq!(server.get("/api/activities/bash-1")["outputTotal"], 6);
    server.ok("POST", "/api/activities/bash-1/output", json!({ "at": 6, "text": "torn no more" }));
    server.end(&key);
    server.restart();
    assert_eq!(gaps(&server, &key, "whole torn no more"), []);
}

#[test]
fn a_damaged_or_missing_database_is_rebuilt() {
    let damages: [fn(&Path); 3] = [
        |file| fs::write(file, "not a database, but long enough to be read as one").unwrap(),
        |file| fs::File::options().write(true).open(file).unwrap().set_len(10_000).unwrap(),
        |file| fs::remove_file(file).unwrap(),
    ];
    for damage in damages {
        let (mut server, text) = (start(&[]), lines(3_000));
        let key = settled(&server, json!({ "sessionId": "a" }), &text);
        let rows = server.get("/api/activities");
        stop(&mut server);
        damage(&folder(&server).join("rows.sqlite"));
        server.restart();
        assert_eq!(server.get("/api/activities"), rows);
        assert_eq!(gaps(&server, &key, &text), []);
        assert_eq!(server.open(json!({}))["id"], "bash-2");
    }
}

/// A limit on file size fails writes part of the way through, as a full disk does.
#[cfg(target_os = "linux")]
#[test]
fn on_a_full_disk_viewing_goes_on_and_what_the_ring_holds_is_written_later() {
    use rustix::process::{Resource, Rlimit, prlimit};
    // The server's own log is on that disk too.
    let log = fs::File::options().write(true).open("/dev/full").unwrap();
    let mut server = TestServer::logging_to(log.into(), tempfile::tempdir().unwrap(), &[]);
    let text = lines(10_000);
    let leave_room = |server: &TestServer, current| {
        prlimit(Some(server.pid()), Resource::Fsize, Rlimit { current, maximum: None }).unwrap();
    };
    let earlier = settled(&server, json!({}), &text);
    leave_room(&server, Some(5_000));
    let key = settled(&server, json!({}), &text);
    wait_for_trouble(&server, "history_unwritable");
    assert_eq!((gaps(&server, &key, &text), gaps(&server, &earlier, &text)), (vec![], vec![]));

    leave_room(&server, None);
    wait_for("recovery", || (server.metric("history_trouble") == 0).then_some(()));
    server.restart();
    assert_eq!(gaps(&server, &key, &text), []);
}
