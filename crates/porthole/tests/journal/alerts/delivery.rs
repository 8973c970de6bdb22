//! How it gets there.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use serde_json::json;

use super::fail_a_command;
use crate::claude::Claude;
use crate::receiver::{NOTHING, OK, Receiver};
use crate::support::{TestServer, wait_for};

/// A receiver that refuses until it is mended.
fn broken() -> (Receiver, Arc<AtomicBool>) {
    let works = Arc::new(AtomicBool::new(false));
    let seen = works.clone();
    (Receiver::with(move |_| if seen.load(SeqCst) { OK } else { "500 X" }), works)
}

#[test]
fn an_alert_that_is_undelivered_at_a_restart_goes_once_to_the_target_that_lacks_it() {
    let ((failing, works), sound) = (broken(), Receiver::answering(&[]));
    let mut server = TestServer::start(&["--notify", &failing.url(), "--notify", &sound.url()]);
    fail_a_command(&server, "a");
    let refused = failing.next().json();
    assert_eq!(sound.next().json(), refused);
    let ledger = server.workspace.path().join("state/alerts.json");
    wait_for("the ledger", || {
        std::fs::read_to_string(&ledger).unwrap().contains(r#""delivered":[""#).then_some(())
    });
    server.kill();
    failing.forget();
    works.store(true, SeqCst);
    server.restart();
    assert_eq!(failing.next().json(), refused);
    fail_a_command(&server, "b");
    assert_eq!([failing, sound].map(|it| it.next().json()["session"].take()), ["b", "b"]);
}

#[test]
fn a_wait_that_has_been_answered_is_not_tried_again() {
    let receiver = Receiver::with(|post| if post.body.contains("waiting") { "500 X" } else { OK });
    let server = TestServer::start(&["--notify", &receiver.url()]);
    let claude = Claude::beside(&server, "a");
    claude.ask("1", "make");
    assert_eq!(receiver.next().json()["state"], "waiting");
    claude.send("PostToolUse", json!({"tool_use_id": "1"}));
    // One retry may have been on its way. The next would be due before these have all been told.
    let mut states = Vec::new();
    for round in 1..=6 {
        fail_a_command(&server, "b");
        while states.iter().filter(|state| *state == "failed").count() < round {
            states.push(receiver.next().json()["state"].take());
        }
    }
    assert!(
        states.iter().skip_while(|state| *state == "waiting").all(|state| state == "failed"),
        "{states:?}"
    );
}

#[test]
fn a_repeat_has_the_same_id_and_another_alert_has_another() {
    let receiver = Receiver::answering(&[NOTHING]);
    let server = TestServer::start(&["--notify", &receiver.url()]);
    fail_a_command(&server, "a");
    let [first, again] = [(); 2].map(|()| receiver.next().json()["id"].take());
    fail_a_command(&server, "a");
    assert!(first.is_string() && first == again && first != receiver.next().json()["id"]);
}

#[test]
fn retry_after_a_permanent_redirect_and_an_encoded_password_are_honoured() {
    let receiver = Receiver::answering(&["429 X\r\nretry-after: 3", "308 X\r\nlocation: /moved"]);
    let server =
        TestServer::start(&["--notify", &format!("http://me:p%40ss@{}/hook", receiver.host)]);
    fail_a_command(&server, "a");
    let [limited, redirected, taken] = [(); 3].map(|()| receiver.next());
    assert!(redirected.at - limited.at >= Duration::from_secs(3));
    assert_eq!((&*taken.line, &taken.body), ("POST /moved HTTP/1.1", &limited.body));
    // me:p@ss
    assert_eq!(taken.headers["authorization"], "Basic bWU6cEBzcw==");
}

#[test]
fn a_redirect_to_another_origin_does_not_get_the_password() {
    let other = Receiver::answering(&[]);
    let answer: &str = format!("307 X\r\nlocation: {}", other.url()).leak();
    let first = Receiver::with(move |_| answer);
    let server = TestServer::start(&["--notify", &format!("http://me:pw@{}/hook", first.host)]);
    fail_a_command(&server, "a");
    assert!(!other.next().headers.contains_key("authorization"));
}

#[test]
fn a_socks_proxy_does_not_hide_the_one_for_https() {
    let (proxy, target) = (Receiver::answering(&["403 X"]), Receiver::answering(&[]));
    let env = vec![
        ("ALL_PROXY", format!("socks5://{}", target.host)),
        ("https_proxy", format!("http://{}", proxy.host)),
        ("no_proxy", "other.example".to_owned()),
    ];
    let (claude, url) = (Claude { env, ..Claude::new() }, format!("https://{}/hook", target.host));
    claude
        .porthole(&["serve", "--detach", "--listen", "127.0.0.1:0", "--notify", &url])
        .output()
        .unwrap();
    let status = claude.porthole(&["status", "--test-alert"]).output().unwrap();
    claude.home.run(&["stop"]);
    assert_eq!(proxy.next().line, format!("CONNECT {} HTTP/1.1", target.host));
    assert_eq!(status.status.code(), Some(1));
}

#[test]
fn status_has_the_server_send_a_test_alert_and_says_how_each_target_took_it() {
    let receiver = Receiver::answering(&["400 X\r\n\r\n{\"description\": \"chat not found\"}"]);
    let test = |server: &TestServer| {
        let output = server.porthole().args(["status", "--test-alert"]).output().unwrap();
        let text = String::from_utf8(output.stdout).unwrap();
        let lines = text.lines().filter_map(|line| line.strip_prefix("alerts     "));
        (output.status.success(), lines.collect::<Vec<_>>().join("; "))
    };
    let server = TestServer::start(&["--notify", &receiver.url(), "--notify", "true"]);
    let refused =
        "127.0.0.1 has failed: it answered 400 chat not found; a command has taken a test alert";
    assert_eq!(test(&server), (false, refused.into()));
    assert_eq!(receiver.next().json()["state"], "test");
    assert!(test(&server).0);
    let tenant = server.mint(&["--session", "a", "--produce"]);
    assert_eq!(server.call_as(&tenant, "POST", "/api/alerts/test", json!({})).0, 403);

    let (works, said) = test(&TestServer::start(&[]));
    assert!(!works && said.contains("no target"), "{said}");
    let (works, said) = test(&TestServer::start(&["--notify", "ntfy.test/topic"]));
    assert!(!works && said.contains("must begin with https://"), "{said}");
}
