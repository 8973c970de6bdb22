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
fn the_transcript_adds_only_the_edit_that_fired_no_hook() {
    let (added, rest): (Vec<_>, Vec<_>) = told(Some(TRANSCRIPT))
        .into_iter()
        .partition(|line| !RELEASED.lines().any(|released| released == line));
    assert_eq!(rest, RELEASED.lines().collect::<Vec<_>>());
    assert_eq!(added, ["notice | working | Not run: Edit src/cart.js"]);
}
