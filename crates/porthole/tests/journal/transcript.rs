//! What is taken from the transcript, since no event that is safe to register tells it.

use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use crate::claude::Claude;
use crate::support::TestServer;

fn refusal(id: &str, reply: &str) -> Value {
    let block =
        json!({"type": "tool_result", "tool_use_id": id, "content": reply, "is_error": true});
    json!({"type": "user", "message": {"content": [block]}})
}

fn api_error() -> Value {
    let soon = humantime::format_rfc3339(SystemTime::now() + Duration::from_secs(1)).to_string();
    let content = json!([{"type": "text", "text": "API Error: 529 Overloaded"}]);
    json!({"type": "assistant", "isApiErrorMessage": true, "timestamp": soon, "message": {"content": content}})
}

fn begin(claude: &Claude) {
    let fields = json!({"prompt": "Tidy", "transcript_path": claude.home.path("s1.jsonl")});
    claude.send("UserPromptSubmit", fields);
}

#[test]
fn a_refused_call_is_told_once_before_the_next_step() {
    let claude = Claude::new();
    begin(&claude);
    claude.call("rm", "Bash", json!({"command": "rm x"}));
    claude.call("edit", "Edit", json!({"file_path": "a"}));
    let input = json!({"command": "sudo y"});
    claude.send(
        "PreToolUse",
        json!({"tool_use_id": "sub", "tool_name": "Bash", "tool_input": input, "agent_id": "7"}),
    );
    let results = [refusal("rm", "Permission has been denied."), refusal("edit", "No such file")];
    claude.home.write("s1.jsonl", format!("{}\n{}\n", results[0], results[1]));
    claude.home.write("s1/subagents/agent-7.jsonl", refusal("sub", "denied").to_string());
    claude.call("ls", "Bash", json!({"command": "ls"}));
    // Its refusal has not reached the transcript.
    claude.stop("Done.");
    let told = [
        "Denied: Run rm x",
        "Not run: Edit a (No such file)",
        "Denied: Run sudo y",
        "Run ls",
        "Not run: Run ls",
        "Done.",
    ];
    assert_eq!(claude.home.lines()[4..], told);
}

#[test]
fn an_api_error_fails_the_turn_at_the_sessions_end() {
    let claude = Claude::new();
    begin(&claude);
    claude.home.write("s1.jsonl", api_error().to_string());
    claude.send("SessionEnd", json!({"reason": "other"}));
    assert_eq!(claude.status(), "failed: Stopped by an error: API Error: 529 Overloaded");
}

#[test]
fn with_no_further_hook_call_the_server_notices_both() {
    let server = TestServer::start(&[]);
    let claude = Claude::beside(&server, "s1");
    begin(&claude);
    claude.ask("rm", "rm x");
    claude.wait_until(&server, "waiting");
    claude.home.write("s1.jsonl", refusal("rm", "The tool use was rejected").to_string());
    assert_eq!(claude.wait_until(&server, "working")["reason"], "Denied: Run rm x");
    claude.home.write("s1.jsonl", api_error().to_string());
    claude.wait_until(&server, "failed");
}
