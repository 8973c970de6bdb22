//! The shell prefix: how it is installed, and that it changes nothing.

use std::fs;
use std::io::Write;
use std::process::Stdio;

use serde_json::json;

use crate::claude::{Claude, PREFIX, activity, script_of};
use crate::support::TestServer;

const SETTINGS: &str = "config/settings.json";
const VARIABLE: &str = "CLAUDE_CODE_SHELL_PREFIX";

fn said(claude: &Claude, args: &[&str]) -> String {
    String::from_utf8(claude.porthole(args).output().unwrap().stdout).unwrap()
}

#[test]
fn a_command_acts_the_same_with_and_without_capture() {
    let server = TestServer::start(&[]);
    let mut claude = Claude::beside(&server, "s1");
    claude.env.extend([("odd.name", "kept".into()), ("BASH_FUNC_hi%%", "() { echo hi; }".into())]);
    let commit = "git -c user.name=n -c user.email=e commit -q --allow-empty -m \"$(seq 500)\"";
    claude.run("setup", &format!("git init -q . && {commit}")).finish();
    for (number, command) in [
        "test -t 1; echo $?",
        "git log",
        "env | sort; hi; umask; echo $0 $- $#; trap",
        "ls /dev/fd; jobs; wait; echo $PPID",
        "echo out; echo err >&2; kill -TERM $$",
        "exit 7",
        "if then",
    ]
    .into_iter()
    .enumerate()
    {
        let mut shell = claude.launch("/bin/bash");
        shell.arg("-c");
        let plain = claude.start_script("plain", shell, &script_of(command)).result();
        assert_eq!(claude.run(&number.to_string(), command).result(), plain, "{command}");
        claude.send("PostToolUse", json!({"tool_use_id": number.to_string()}));
        activity(&server, &number.to_string(), "completed");
    }
}

#[test]
fn whatever_else_passes_through_is_executed_untouched() {
    let server = TestServer::start(&[]);
    let claude = Claude::beside(&server, "s1");
    claude.call("c1", "Bash", json!({"command": "true"}));
    let script = "cat; printf '[%s]' 'two words' $$; exit 5";
    for arguments in [&[script][..], &["sh", "-c", script]] {
        let mut prefix = claude.launch(claude.home.path(PREFIX));
        let mut child = prefix.args(arguments).stdout(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(b"request\n").unwrap();
        let expected = format!("request\n[two words][{}]", child.id());
        let output = child.wait_with_output().unwrap();
        assert_eq!((output.status.code(), output.stdout), (Some(5), expected.into_bytes()));
    }
    assert_eq!(server.get("/api/activities"), json!([]));
}

#[test]
fn commands_still_run_when_the_binary_and_the_workspace_have_gone() {
    let claude = Claude::new();
    claude.install();
    let script = claude.home.read(PREFIX);
    assert!(script.contains(env!("CARGO_BIN_EXE_porthole")));
    let orphaned = script.replace(env!("CARGO_BIN_EXE_porthole"), "/gone/porthole");
    claude.home.write_program(PREFIX, &orphaned);
    assert_eq!(claude.start("c1", "echo ok; exit 2").result(), (Some(2), "ok\n".into()));
}

#[test]
fn the_users_own_prefix_is_chained_and_given_back() {
    let server = TestServer::start(&[]);
    let claude = Claude::beside(&server, "s1");
    let theirs = claude.home.path("it's mine.sh");
    claude.home.write_program("it's mine.sh", "#!/bin/sh\necho mine\nexec bash -c \"$1\"\n");
    let settings = json!({"env": {VARIABLE: theirs}});
    claude.home.write(SETTINGS, settings.to_string());

    claude.install();
    assert!(said(&claude, &["hooks", "install"]).contains("already"));
    assert_eq!(claude.home.json(SETTINGS)["env"][VARIABLE], json!(claude.home.path(PREFIX)));
    assert_eq!(claude.run("c1", "echo ok").finish().1, "mine\nok\n");
    activity(&server, "c1", "completed");

    // A project's setting hides the user's, so its script has to chain the same prefix, once.
    said(&claude, &["hooks", "install", "--project"]);
    let project = claude.home.json(".claude/settings.local.json");
    let script = project["env"][VARIABLE].as_str().unwrap();
    assert!(script.starts_with(claude.home.path("config").to_str().unwrap()), "out of the project");
    let launcher = claude.launch(script);
    assert_eq!(claude.start_script("c2", launcher, &script_of("echo ok")).result().1, "mine\nok\n");

    said(&claude, &["hooks", "uninstall", "--project"]);
    said(&claude, &["hooks", "uninstall"]);
    assert_eq!(claude.home.json(".claude/settings.local.json"), json!({}));
    assert_eq!(claude.home.json(SETTINGS), settings);
    assert_eq!(claude.start("c3", "echo running on").result().1, "mine\nrunning on\n");
}

#[test]
fn status_says_why_a_session_or_its_output_would_not_show() {
    let claude = Claude::new();
    let says = |words: &str| said(&claude, &["status"]).contains(words);
    said(&claude, &["hooks", "install", "--no-live-output"]);
    assert!(claude.home.json(SETTINGS)["env"].is_null());
    assert!(says("no server is running") && says("no live output") && says("no session has"));

    claude.install();
    claude.prompt("Hello");
    assert!(says("prompts, in") && says("live output, in") && !says("no session has"));
    claude.home.write(".claude/settings.json", json!({"env": {VARIABLE: "/x"}}).to_string());
    assert!(says("sets another shell prefix"));
    claude.home.write(".claude/settings.json", "{}");
    fs::remove_file(claude.home.path(PREFIX)).unwrap();
    assert!(says("does not run"));
}
