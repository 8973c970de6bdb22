//! Secrets in the rows of `porthole event` and of the hook's task-file mode.

use serde_json::json;

use crate::scratch::{Scratch, run_hook, tool_call};

const VARIABLE: (&str, &str) = ("DB_PASSWORD", "swordfish99");

#[test]
fn the_hook_masks_a_text_before_it_cuts_it() {
    let scratch = Scratch::new();
    scratch.write("tasks/task-1.txt", "channel_id: deck\ntask: Log in using swordfish99\n");
    let filler = "x".repeat(90);
    let step = json!({"command": "true", "description": format!("{filler} swordfish99")});
    for input in [
        tool_call("PreToolUse", "s1", "Read", json!({"file_path": "tasks/task-1.txt"})),
        tool_call("PreToolUse", "s1", "Bash", step),
        json!({"hook_event_name": "Stop", "session_id": "s1",
               "last_assistant_message": "Used redis://app:madeUp42@db"}),
    ] {
        let mut hook = scratch.command(&["hook"]);
        hook.envs([VARIABLE]);
        run_hook(hook, input.to_string().as_bytes());
    }
    let pickup = "Your agent is working on a task from unknown: Log in using [masked…";
    let step = format!("{filler} [masked]");
    assert_eq!(scratch.lines(), [pickup, &step, "Used redis://app:[masked]@db"]);
    assert_eq!(scratch.rows()[0]["task"]["text"], "Log in using [masked]");
}

#[test]
fn an_event_is_masked_in_its_line_and_its_task() {
    let scratch = Scratch::new();
    let args =
        ["event", "append", "tried swordfish99", "--task-id", "t", "--text", "TOKEN=madeUp42"];
    assert!(scratch.command(&args).envs([VARIABLE]).output().unwrap().status.success());
    assert_eq!(scratch.lines(), ["tried [masked]"]);
    assert_eq!(scratch.rows()[0]["task"]["text"], "TOKEN=[masked]");
}
