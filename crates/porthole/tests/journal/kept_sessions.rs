//! An agent's session is searched, exported and deleted.

use serde_json::{Value, json};

use crate::claude::{Claude, activity};
use crate::support::{TestServer, wait_for};

/// One turn, in every part of which `mark` stands.
fn session(server: &TestServer, id: &str, mark: &str) -> Claude {
    let workspace = server.workspace.path().to_str().unwrap().to_owned();
    let claude = Claude {
        session: id.into(),
        env: vec![("PORTHOLE_WORKSPACE", workspace)],
        flags: &["--agent", "claude"],
        ..Claude::new()
    };
    claude.install();
    claude.prompt(&format!("Find {mark}-prompt"));
    claude.run(id, &format!("echo error: {mark}-out''put; false # {mark}-command")).finish();
    activity(server, id, "failed");
    let edit = json!({ "file_path": "/nowhere/shop/a.js", "old_string": "old", "new_string": format!("{mark}-diff") });
    claude.call("edit", "Edit", edit.clone());
    claude.send(
        "PostToolUse",
        json!({ "tool_use_id": "edit", "tool_name": "Edit", "tool_input": edit }),
    );
    claude.stop(&format!("It is **{mark}-answer** ![x](http://127.0.0.1:1/x.png)"));
    wait_for("the answer", || server.search(&[&format!("{mark}-answer")]).pop());
    claude
}

#[test]
fn search_reaches_every_part_of_a_turn() {
    let server = TestServer::start(&[]);
    session(&server, "s1", "plum");
    for part in ["prompt", "command", "output", "diff", "answer"] {
        let found = server.search(&[&format!("plum-{part}")]);
        let found =
            found.iter().find(|it| it["in"] == part).unwrap_or_else(|| panic!("{part}: {found:?}"));
        assert_eq!(found["session"], "s1");
        assert_eq!(found["step"].is_string(), ["command", "diff"].contains(&part), "{found}");
    }
}

#[test]
fn an_export_has_every_part_and_asks_for_nothing() {
    let server = TestServer::start(&[]);
    session(&server, "s1", "plum");
    for format in ["html", "text", "cast"] {
        let file = server.stdout_of(&["export", "--session", "s1", "--format", format]);
        for part in ["prompt", "command", "output", "diff", "answer"] {
            assert!(file.contains(&format!("plum-{part}")), "{format} has no {part}: {file}");
        }
        assert!(!file.contains("<script") && !file.contains("<img"));
    }
    assert!(server.stdout_of(&["export", "--session", "s1"]).contains("<title>shop · "));
    for command in ["export", "rm", "wait"] {
        let refused = server.porthole().args([command, "s1"]).output().unwrap();
        assert!(String::from_utf8_lossy(&refused.stderr).contains("is a session"), "{refused:?}");
    }
}

#[test]
fn a_deleted_session_is_in_no_file_and_may_begin_anew() {
    let mut server = TestServer::start(&[]);
    let claude = session(&server, "s1", "plum");
    session(&server, "s2", "pear");
    let kept = server.search(&["pear-"]);
    server.stdout_of(&["rm", "--session", "s1"]);
    server.assert_no_trace("plum");
    server.restart();
    assert_eq!((server.search(&["plum"]), server.search(&["pear-"])), (vec![], kept));
    assert!(!server.get("/api/sessions").to_string().contains("\"s1\""));

    claude.prompt("Start afresh");
    wait_for("the new turn", || server.search(&["afresh"]).pop());
    server.assert_no_trace("plum");
}

#[test]
fn a_deleted_command_is_quoted_nowhere_and_its_turn_stays() {
    let mut server = TestServer::start(&[]);
    let claude = session(&server, "s1", "pear");
    claude.prompt("Try again");
    claude.run("again", "echo plum-out''put; false # plum-command").finish();
    let key = activity(&server, "again", "failed")["key"].take();
    claude.stop("It is plum-answer");
    claude.prompt("Go on");
    wait_for("the new turn", || server.search(&["Go on"]).pop());
    server.stdout_of(&["rm", key.as_str().unwrap()]);
    for part in ["plum-command", "plum-output"] {
        server.assert_no_trace(part);
    }
    for _ in 0..2 {
        assert!(server.stdout_of(&["show", "s1"]).contains("plum-answer"));
        let page = server.get("/api/events?room=s1");
        let ends = page["rows"].as_array().unwrap().iter().filter(|it| it["kind"] == "done");
        let reasons: Vec<_> = ends.skip(1).map(|it| &it["agent"]["reason"]).collect();
        assert_eq!(reasons, ["Failed: [porthole: deleted]"], "{page}");
        assert_eq!(server.get("/api/sessions")[0]["state"], "working");
        server.restart();
    }
}

#[test]
fn events_go_only_with_the_grant_of_their_room() {
    let server = TestServer::start(&[]);
    server.open(json!({ "sessionId": "ci" }));
    server.ok("POST", "/api/events", json!([{ "line": "plum", "room": "ci", "audience": "room" }]));
    let delete = |flags: &[&str]| {
        let token = server.mint(&[&["--session", "ci", "--produce"], flags].concat());
        assert_eq!(server.call_as(&token, "DELETE", "/api/sessions/ci", Value::Null).0, 204);
        server.get("/api/events?room=ci").to_string().contains("plum")
    };
    assert!(delete(&[]));
    assert!(!delete(&["--room", "ci"]));
}
