//! A long recorded session gives the lines that the first release gave.

use serde_json::Value;

use crate::claude::Claude;
use crate::scratch::run_hook;

const HOOKS: &str = include_str!("../../../../tests/fixtures/agents/shop-hooks.jsonl");
const TRANSCRIPT: &str = include_str!("../../../../tests/fixtures/agents/shop-transcript.jsonl");
const RELEASED: &str = include_str!("../../../../tests/fixtures/agents/shop-lines.txt");

fn told(transcript: Option<&str>) -> Vec<String> {
    let claude = Claude::new();
    transcript.inspect(|text| claude.home.write("transcript.jsonl", text));
    for line in HOOKS.lines() {
        let mut payload: Value = serde_json::from_str(line).unwrap();
        payload["transcript_path"] = claude.home.path("transcript.jsonl").to_str().into();
        run_hook(claude.porthole(&["hook", "--prompts"]), payload.to_string().as_bytes());
    }
    claude.told()
}

#[test]
fn from_the_hooks_alone() {
    assert_eq!(told(None), RELEASED.lines().collect::<Vec<_>>());
}

#[test]
fn with_the_transcript_too() {
    assert_eq!(told(Some(TRANSCRIPT)), RELEASED.lines().collect::<Vec<_>>());
}
