//! A command's output from the hook, where no prefix could show it live.

use std::fs::File;
use std::io::Write;

use serde_json::{Value, json};

use crate::claude::{Claude, activity, text_of};
use crate::support::{TestServer, wait_for};

fn session(server: &TestServer) -> Claude {
    Claude { flags: &["--late-output"], ..Claude::beside(server, "s1") }
}

fn report(claude: &Claude, id: &str, event: &str, mut fields: Value) {
    (fields["tool_use_id"], fields["tool_input"]) = (id.into(), json!({"command": "make"}));
    claude.call(id, "Bash", fields["tool_input"].clone());
    claude.send(event, fields);
}

#[test]
fn it_shows_at_the_end_masked_and_with_its_exit_code() {
    let server = TestServer::start(&[]);
    let mut claude = session(&server);
    claude.env.push(("DB_PASSWORD", "swordfish".into()));
    claude.home.write("whole.txt", "start\nend\n");
    report(&claude, "ok", "PostToolUse", json!({"tool_response": {"stdout": "a swordfish"}}));
    report(&claude, "bad", "PostToolUseFailure", json!({"error": "Exit code 3\nbroken"}));
    let response =
        json!({"stdout": "start\ne", "persistedOutputPath": claude.home.path("whole.txt")});
    report(&claude, "long", "PostToolUse", json!({ "tool_response": response }));
    for (id, status, detail, text) in [
        ("ok", "completed", "exit code: 0", "a [masked]\n"),
        ("bad", "failed", "exit code: 3", "broken\n"),
        ("long", "completed", "exit code: 0", "start\nend\n"),
    ] {
        let row = activity(&server, id, status);
        assert_eq!([&row["label"], &row["detail"]], ["make", detail]);
        assert_eq!(text_of(&server, &row), text);
    }
}

#[test]
fn a_background_command_is_followed_from_its_file() {
    let server = TestServer::start(&[]);
    let claude = session(&server);
    let mut file = File::create(claude.home.path("job.output")).unwrap();
    let response =
        json!({"backgroundTaskId": "j", "backgroundOutputPath": claude.home.path("job.output")});
    report(&claude, "job", "PostToolUse", json!({ "tool_response": response }));
    file.write_all(b"1/2\n").unwrap();
    let row = activity(&server, "job", "running");
    wait_for("the first line", || (text_of(&server, &row) == "1/2\n").then_some(()));
    file.write_all(b"2/2\n\n[exited with code 4]\n").unwrap();
    assert_eq!(activity(&server, "job", "failed")["correlation"]["jobId"], "j");
    assert_eq!(text_of(&server, &row), "1/2\n2/2\n");
}

#[test]
fn output_that_was_shown_live_or_was_not_asked_for_does_not_show() {
    let server = TestServer::start(&[]);
    let unasked = Claude::beside(&server, "s2");
    report(&unasked, "private", "PostToolUse", json!({"tool_response": {"stdout": "no"}}));
    let claude = session(&server);
    claude.run("live", "echo once; exit 1").finish();
    activity(&server, "live", "failed");
    report(&claude, "last", "PostToolUse", json!({}));
    activity(&server, "last", "completed");
    assert_eq!(server.get("/api/activities").as_array().unwrap().len(), 2);
}

#[cfg(target_os = "linux")]
#[test]
fn a_follower_that_would_die_with_its_command_leaves_the_output_to_the_hook() {
    let server = TestServer::start(&[]);
    let claude = session(&server);
    claude.ask("c1", "read; echo isolated; exit 2");
    let mut launcher = claude.launch("unshare");
    launcher.args(["--map-root-user", "--pid", "--fork", "--mount-proc"]);
    launcher.arg(claude.home.path(crate::claude::PREFIX));
    let script = crate::claude::script_of("read; echo isolated; exit 2");
    let mut command = claude.start_script("c1", launcher, &script);
    claude.wait_until(&server, "working");
    command.go_on();
    command.finish();
    assert_eq!(text_of(&server, &activity(&server, "c1", "failed")), "isolated\n");
}
