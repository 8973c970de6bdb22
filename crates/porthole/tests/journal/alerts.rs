//! `serve --notify`.

mod chats;
mod delivery;
mod kinds;

use serde_json::{Value, json};

use crate::claude::Claude;
use crate::receiver::Receiver;
use crate::scratch::Scratch;
use crate::support::{TestServer, wait_for};

/// A target that adds each alert to a file.
struct Inbox(Scratch);

impl Inbox {
    fn command(&self) -> String {
        format!("cd '{}' && cat >> alerts", self.0.path("").display())
    }

    /// Waits for an alert about `session`, and gives the session and state of all so far.
    fn until(&self, session: &str) -> Vec<String> {
        let name = |it: &Value| format!("{} {}", it["session"], it["state"]).replace('"', "");
        wait_for(session, || {
            let alerts = self.0.values("alerts");
            alerts
                .iter()
                .any(|it| it["session"] == session)
                .then(|| alerts.iter().map(name).collect())
        })
    }
}

fn fail_a_command(server: &TestServer, session: &str) {
    let id = server.open(json!({ "sessionId": session }))["key"].take();
    let end = format!("/api/activities/{}/end", id.as_str().unwrap());
    server.ok("POST", &end, json!({"status": "failed", "detail": "exit code: 1"}));
}

#[test]
fn each_need_is_told_once_and_a_restart_neither_repeats_nor_misses_one() {
    let inbox = Inbox(Scratch::new());
    let mut server = TestServer::start(&["--notify", &inbox.command()]);
    let waiting = Claude::beside(&server, "a");
    waiting.ask("1", "make deploy");
    inbox.until("a");
    waiting.send("PreToolUse", json!({"agent_id": "helper", "tool_name": "Edit"}));
    Claude::beside(&server, "b").send("StopFailure", json!({"error": "overloaded"}));
    fail_a_command(&server, "c");
    inbox.until("c");
    let ts = porthole_journal::now() - 179.9;
    let step = json!({"ts": ts, "line": "Migrate", "room": "d", "task": {"id": "t"}});
    server.ok("POST", "/api/events", step);
    inbox.until("d");

    server.kill();
    Claude::beside(&server, "e").ask("1", "make");
    server.restart();
    assert_eq!(inbox.until("e"), ["a waiting", "b failed", "c failed", "d silent", "e waiting"]);

    waiting.send("PostToolUse", json!({"tool_use_id": "1"}));
    waiting.ask("2", "make deploy");
    fail_a_command(&server, "f");
    assert_eq!(inbox.until("f")[5..], ["a waiting", "f failed"]);
}

#[test]
fn what_began_before_alerts_were_asked_for_is_no_news() {
    let (inbox, workspace) = (Inbox(Scratch::new()), tempfile::tempdir().unwrap());
    let env = vec![("PORTHOLE_WORKSPACE", workspace.path().to_str().unwrap().to_owned())];
    Claude { env, session: "a".into(), ..Claude::new() }.ask("1", "make");
    let server = TestServer::start_in(workspace, &["--notify", &inbox.command()]);
    fail_a_command(&server, "b");
    assert_eq!(inbox.until("b"), ["b failed"]);
}

#[test]
fn a_failing_target_is_tried_again_and_holds_up_no_other() {
    let (inbox, receiver) = (Inbox(Scratch::new()), Receiver::answering(&["500 X"]));
    let flags = ["--notify", "exit 1", "--notify", &receiver.url(), "--notify", &inbox.command()];
    let server = TestServer::start(&flags);
    let claude = Claude::beside(&server, "a b&c");
    let code = "'; touch ran; $(touch ran) `touch ran` <!channel>";
    claude.prompt(code);
    claude.ask("1", code);

    let [refused, taken] = [(); 2].map(|()| receiver.next().json());
    inbox.until("a b&c");
    assert_eq!(inbox.0.values("alerts"), std::slice::from_ref(&refused));
    assert_eq!(refused, taken);
    assert_eq!(taken["prompt"], code);
    assert_eq!(taken["reason"], format!("Waiting for permission: Run {code}"));
    assert_eq!(taken["link"], format!("{}/?session=a%20b%26c", server.url));
    assert!(taken["title"].as_str().unwrap().starts_with("shop · "));
    assert!(!taken["text"].as_str().unwrap().contains('<') && !inbox.0.path("ran").exists());
}

#[test]
fn a_failing_target_is_logged_without_its_secret_path() {
    let url = Receiver::answering(&["503 X\r\n\r\nCannot POST /hook: no_service"]).url();
    let claude = Claude::new();
    claude.home.run(&["serve", "--detach", "--listen", "127.0.0.1:0", "--notify", &url]);
    claude.ask("1", "make");
    let logged = std::panic::catch_unwind(|| {
        wait_for("the log", || {
            Some(claude.home.read("state/server.log")).filter(|it| it.contains("503"))
        })
    });
    claude.home.run(&["stop"]);
    let log = logged.unwrap();
    assert!(log.contains("no_service"), "{log}");
    assert!(log.contains("will be tried again") && !log.contains("/hook"), "{log}");
}
