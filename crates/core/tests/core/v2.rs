//! What a peer of `porthole.v2` makes of a later release's messages.

use porthole_core::frames::produce::Receipt;
use porthole_core::frames::v2::{Message, read_answer};
use porthole_core::frames::watch::{ClientMessage, ServerMessage};
use porthole_core::{Row, Status};
use serde_json::{Value, json};

use crate::support::test;

fn reread<M: Message + serde::Serialize>(message: Value) -> Value {
    serde_json::to_value(M::read(&message.to_string()).unwrap()).unwrap()
}

fn frame(value: Value) -> Value {
    let item = json!({ "type": "item", "streamId": "s", "value": value, "sentAt": 1 });
    reread::<ServerMessage>(item)["value"].take()
}

#[test]
fn unknown_messages_and_frames_are_skipped() {
    let unknown = json!({ "type": "weather", "streamId": 7 });
    assert_eq!(reread::<ClientMessage>(unknown.clone()), Value::Null);
    assert_eq!(reread::<ServerMessage>(unknown.clone()), Value::Null);
    assert_eq!(reread::<Receipt>(unknown.clone()), Value::Null);
    assert_eq!(frame(unknown), Value::Null);
}

#[test]
fn unknown_keys_are_dropped_and_text_is_kept() {
    let cancel = json!({ "type": "cancel", "streamId": "s", "why": {} });
    assert_eq!(reread::<ClientMessage>(cancel), json!({ "type": "cancel", "streamId": "s" }));
    let text = r#"{"status":"odd"}"#;
    let chunks = json!([{ "at": 0, "text": text, "channel": "side", "time": 5 }]);
    assert_eq!(
        frame(json!({ "type": "output", "chunks": chunks, "next": 16, "marks": [] })),
        json!({ "type": "output", "chunks": [{ "at": 0, "text": text }], "next": 16 })
    );
}

#[test]
fn an_unknown_status_never_passes_for_a_success() {
    let row = |finished_at: Option<u64>| {
        let mut row = json!({ "id": "bash-1", "kind": "bash", "label": "l", "status": "paused",
                              "startedAt": 1, "outputTotal": 0, "outputEarliest": 0, "key": "k" });
        finished_at.inspect(|time| row["finishedAt"] = (*time).into());
        let row: Row = read_answer(&row.to_string()).unwrap();
        (row.status, row.detail.unwrap())
    };
    assert_eq!(row(None), (Status::Running, "paused".into()));
    assert_eq!(row(Some(2)), (Status::Killed, "paused".into()));
}

#[test]
fn what_is_known_and_malformed_is_an_error() {
    let output = r#"{"type":"item","streamId":"s","value":{"type":"output","next":"x"}}"#;
    for text in ["", "[]", "{}", r#"{"type":5}"#, r#"{"type":"end"}"#, output] {
        assert!(ServerMessage::read(text).is_err(), "{text}");
    }
}
