//! `porthole search`, over output and labels.

use serde_json::{Value, json};

use crate::support::TestServer;
use crate::{lines, settled, start, written};

fn places(found: &[Value]) -> Vec<String> {
    found
        .iter()
        .map(|it| format!("{} {} {}", it["label"], it["line"], it["text"]).replace('"', ""))
        .collect()
}

#[test]
fn it_finds_what_is_shown_in_running_and_past_work_newest_first() {
    let mut server = start(&[]);
    let text =
        format!("{}\x1b[31mECONN\x1b[1mRESET\x1b[m\nECONNRESET\r\x1b[Kredrawn\n", lines(5_000));
    settled(&server, json!({ "label": "past" }), &text);
    server.restart();
    settled(&server, json!({ "label": "retry on econnreset" }), "fine\n");
    written(&server, json!({ "label": "running" }), "one\nread ECONNRESET");
    let all = [
        "running 2 read ECONNRESET",
        "retry on econnreset null retry on econnreset",
        "past 5001 ECONNRESET",
    ];
    assert_eq!(places(&server.search(&["econnreset"])), all);
    assert_eq!(places(&server.search(&["ECONNRESET", "--case"])), [all[0], all[2]]);
    assert_eq!(places(&server.search(&["4999 好"])), ["past 4999 line 4999 好"]);
    assert_eq!(server.search(&["--regex", r"^line 1\d 好$"]).len(), 10);
    assert_eq!(server.search(&["[31m"]), [] as [Value; 0]);
}

#[test]
fn wildcards_and_quotes_are_text() {
    let server = start(&[]);
    settled(&server, json!({}), "a.c\nabc\n100%\n\"it's\"\n_*\n");
    for (pattern, line) in [("a.c", 1), ("%", 3), ("\"it's", 4), ("_*", 5)] {
        let found = server.search(&[pattern]);
        assert_eq!((found.len(), &found[0]["line"]), (1, &json!(line)), "{pattern}");
    }
}

#[test]
fn a_limit_is_told_of_and_counts_nothing_behind_the_fence() {
    let server = start(&[]);
    settled(&server, json!({ "sessionId": "bob" }), &lines(3));
    settled(&server, json!({ "sessionId": "alice" }), &lines(100));
    let (code, out, err) = server.outcome_of(&["search", "line", "--json", "--limit", "3"]);
    assert_eq!((code, out.lines().count()), (0, 3));
    assert!(err.contains("limit of 3 matches"), "{err}");
    assert_eq!(server.search(&["line", "--session", "bob"]).len(), 3);

    let bob = server.mint(&["--session", "bob"]);
    let (_, answer) = server.call_as(&bob, "GET", "/api/search?q=line&limit=3", Value::Null);
    let answer = answer.as_str().unwrap();
    assert!(answer.ends_with("{\"type\":\"end\"}\n") && !answer.contains("alice"), "{answer}");
}

#[test]
fn a_bad_pattern_is_refused_with_the_reason() {
    let server = TestServer::start(&[]);
    let long = "x".repeat(1_025);
    for (pattern, reason) in [
        ("(open", "unclosed group"),
        (r"(a)\1", "backreferences"),
        (r"(\w{100}){100}", "size limit"),
        (&long, "1024 bytes"),
        ("a\nb", "line break"),
        ("", "nothing to search"),
    ] {
        let (code, _, err) = server.outcome_of(&["search", "--regex", pattern]);
        assert!(code == 2 && err.contains(reason), "{pattern}: {err}");
    }
    settled(&server, json!({}), &format!("{}\n", "word ".repeat(2_000)).repeat(50));
    assert_eq!(server.search(&["--regex", r"(\w+\s*)+error"]).len(), 0);
}

#[test]
fn without_history_it_searches_memory() {
    let server = TestServer::start(&["--no-history"]);
    settled(&server, json!({}), &lines(10));
    assert_eq!(places(&server.search(&["line 7"])), ["job 7 line 7 好"]);
}
