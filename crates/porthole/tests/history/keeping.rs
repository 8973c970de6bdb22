//! What is kept: below the ring, out of the roster, and across a restart.

use serde_json::{Value, json};

use crate::support::wait_for;
use crate::{gaps, lines, settled, start, status_of, written};

#[test]
fn a_late_viewer_a_read_and_a_download_get_all_of_it() {
    let (server, text) = (start(&[]), lines(100_000));
    let key = settled(&server, json!({}), &text);
    assert_eq!(gaps(&server, &key, &text), []);
    assert!(server.text(&key) == text);
    assert!(server.get(&format!("/api/activities/{key}/log")) == text);
    let part = server.get(&format!("/api/activities/{key}/output?from=5&to=16"));
    assert_eq!(crate::support::text_of(&part), text[5..16]);
    // Bytes 7 to 9 are one character.
    for (from, start) in [(7, 7), (8, 7), (9, 7), (10, 10)] {
        let part = server.get(&format!("/api/activities/{key}/output?from={from}&to=16"));
        assert_eq!(
            (crate::support::text_of(&part), &part["lossy"]),
            (text[start..16].into(), &json!(false))
        );
    }
}

#[test]
fn an_append_larger_than_the_ring_leaves_no_mark() {
    let (server, text) = (start(&[]), lines(20_000));
    server.open(json!({}));
    server.append("bash-1", &text);
    server.end("bash-1");
    assert_eq!(gaps(&server, "bash-1", &text), []);
}

#[test]
fn after_a_kill_rows_are_back_running_ones_go_on_and_no_id_recurs() {
    let (mut server, text) = (start(&[]), lines(3_000));
    let done = settled(&server, json!({ "sessionId": "a", "label": "first" }), &text);
    let running = written(&server, json!({ "sessionId": "a", "cols": 80 }), &text);
    server.ok("PATCH", "/api/activities/bash-2", json!({ "detail": "half way" }));
    server.ok("PATCH", "/api/sessions/a", json!({ "title": "Alpha" }));
    server.open(json!({ "sessionId": "gone" }));
    server.ok("DELETE", "/api/sessions/gone", Value::Null);
    let before = server.get("/api/activities/bash-1");
    server.restart();

    let rows = server.get("/api/activities");
    assert_eq!((rows.as_array().unwrap().len(), &rows[0]), (2, &before));
    assert_eq!((&rows[1]["status"], &rows[1]["detail"]), (&json!("running"), &json!("half way")));
    assert_eq!(server.get("/api/sessions")[0]["title"], "Alpha");
    assert_eq!(server.open(json!({ "sessionId": "a", "key": running }))["id"], "bash-2");
    assert_eq!(server.open(json!({}))["id"], "bash-4");
    server.append("bash-2", "more");
    server.end("bash-2");
    assert_eq!(gaps(&server, &done, &text), []);
    assert_eq!(gaps(&server, &running, &format!("{text}more")), []);
    let tail = server.get(&format!("/api/activities/bash-2/output?from={}", text.len()));
    assert_eq!(tail["chunks"][0]["size"]["cols"], 80);
}

#[test]
fn an_activity_that_has_left_the_roster_is_found_read_and_fenced() {
    let server = start(&[]);
    let fields = json!({ "sessionId": "a", "label": "Ünique", "correlation": { "callId": "c" } });
    let key = settled(&server, fields, "early\n");
    for _ in 0..200 {
        server.end(server.open(json!({ "sessionId": "a" }))["id"].as_str().unwrap());
    }
    assert_eq!(server.get("/api/activities")[0]["id"], "bash-2");
    assert_eq!(gaps(&server, "bash-1", "early\n"), []);
    assert_eq!(server.get("/api/activities?callId=c")[0]["key"], key);
    assert_eq!(server.get("/api/history?label=%C3%BCNI&status=completed")[0]["key"], key);
    assert_eq!(server.open(json!({ "sessionId": "a", "key": key }))["status"], "completed");

    let page = server.get("/api/history?limit=150");
    let place = format!("{}:{}", page[149]["startedAt"], page[149]["key"].as_str().unwrap());
    let rest = server.get(&format!("/api/history?limit=150&before={place}"));
    assert_eq!(rest.as_array().unwrap().len(), 51);

    let other = server.mint(&["--session", "b"]);
    assert_eq!(server.call_as(&other, "GET", "/api/history", Value::Null).1, json!([]));
    assert_eq!(server.call_as(&other, "GET", "/api/activities/bash-1/log", Value::Null).0, 404);
    let stolen = json!({ "kind": "bash", "label": "x", "sessionId": "b", "key": key });
    assert_eq!(server.call("POST", "/api/activities", stolen).1["error"]["code"], "key_in_use");
}

#[test]
fn disposal_outlasts_a_restart() {
    let mut server = start(&[]);
    let key = settled(&server, json!({ "sessionId": "a" }), &lines(3_000));
    server.ok("DELETE", "/api/sessions/a", Value::Null);
    server.restart();
    assert_eq!((status_of(&server, &key), server.get("/api/history")), (404, json!([])));
    let again = json!({ "kind": "bash", "label": "x", "sessionId": "a", "key": key });
    assert_eq!(server.call("POST", "/api/activities", again).1["error"]["code"], "key_disposed");
}

#[test]
fn a_checkpoint_lets_a_terminal_start_near_the_end() {
    let (server, text) = (start(&[]), format!("\x1b[31m{}", lines(120_000)));
    let key = settled(&server, json!({}), &text);
    let checkpoint = wait_for("a late checkpoint", || {
        let found = server.get(&format!("/api/activities/{key}/checkpoint"));
        (found["at"].as_u64() > Some(text.len() as u64 - (700 << 10))).then_some(found)
    });
    let at = checkpoint["at"].as_u64().unwrap() as usize;
    let state = serde_json::from_value(checkpoint["state"].clone()).unwrap();
    let mut terminal = porthole_term::Terminal::restore(state, Default::default()).unwrap();
    terminal.write(&text[at..]);
    let mut whole = porthole_term::Terminal::default();
    whole.write(&text);
    let last = |lines: &porthole_term::History| {
        let line = lines.get(lines.index_of(119_000).unwrap()).unwrap();
        format!("{:?}", Vec::from_iter(line.spans()))
    };
    assert_eq!(last(terminal.lines()), last(whole.lines()));
    let earlier = server.get(&format!("/api/activities/{key}/checkpoint?before={}", at - 1));
    assert!((1..at as u64).contains(&earlier["at"].as_u64().unwrap()));
}
