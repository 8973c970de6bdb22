//! The caps on one activity, on all, and on age.

use serde_json::json;

use crate::support::wait_for;
use crate::{gaps, lines, settled, start, status_of, written};

#[test]
fn past_its_cap_an_activity_keeps_its_head_and_tail_around_one_exact_gap() {
    let (server, text) = (start(&["--history-activity-bytes", "256KiB"]), lines(100_000));
    let key = settled(&server, json!({}), &text);
    wait_for("the middle to go", || (server.metric("history_bytes") < 280 << 10).then_some(()));
    let [(head, tail)] = gaps(&server, &key, &text)[..] else { panic!("not one gap") };
    assert!((30_000..=65_536).contains(&head), "{head}");
    assert!((120_000..=262_144 - head).contains(&(text.len() - tail)), "{tail}");
    assert_eq!(server.metric("history_trouble"), 0);
}

#[test]
fn past_the_total_the_first_to_settle_goes() {
    let (server, text) = (start(&["--history-bytes", "1MiB"]), lines(18_000));
    let running = written(&server, json!({}), "still here");
    let keys = [(); 4].map(|()| settled(&server, json!({}), &text));
    wait_for("the oldest to go", || (status_of(&server, &keys[0]) == 404).then_some(()));
    wait_for("the total to hold", || (server.metric("history_bytes") <= 1 << 20).then_some(()));
    assert_eq!(gaps(&server, &keys[3], &text), []);
    assert_eq!(server.text(&running), "still here");
}

#[test]
fn running_activities_alone_keep_to_the_total_too() {
    let (server, text) = (start(&["--history-bytes", "1MiB"]), lines(40_000));
    let keys = [(); 3].map(|()| written(&server, json!({}), &text));
    wait_for("the total to hold", || (server.metric("history_bytes") <= 1 << 20).then_some(()));
    for kept in keys.map(|key| server.text(&key)) {
        assert!(kept.starts_with("line 1 ") && kept.ends_with("line 40000 好\n"));
    }
}

#[test]
fn past_its_age_a_settled_activity_goes_and_its_id_stays_used() {
    let mut server = start(&["--history-age", "1s"]);
    let running = written(&server, json!({}), "old but running");
    let key = settled(&server, json!({}), "old");
    wait_for("it to expire", || (status_of(&server, &key) == 404).then_some(()));
    server.restart();
    assert_eq!(server.text(&running), "old but running");
    assert_eq!(server.open(json!({}))["id"], "bash-3");
}
