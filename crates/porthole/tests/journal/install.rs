//! `porthole hooks`, in a scratch home.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::{Command, Stdio};

use serde_json::json;

use crate::scratch::{Scratch, run_hook, tool_call};

const SETTINGS: &str = "config/settings.json";
const INSTALL: [&str; 3] = ["hooks", "install", "--task-files"];
const USERS_OWN: &str = r#"{
  "zebra": 1.50,
  "hooks": {
    "Stop": [
      {"hooks": [{"type": "command", "command": "say porthole hook"}]}
    ],
    "Odd": 7
  },
  "env": {"B": "1",   "A": "2"}
}
"#;

#[test]
fn the_installed_hook_works_from_any_folder() {
    let scratch = Scratch::new();
    scratch.run(&["hooks", "install", "--task-files", "--workspace", "my agent"]);
    scratch.write("my agent/tasks/task-1.txt", "task: Hello\n");
    let hooks = &scratch.json(SETTINGS)["hooks"];
    assert!(hooks["PreToolUse"] == hooks["PostToolUse"] && hooks["PreToolUse"] == hooks["Stop"]);
    let handler = &hooks["PreToolUse"][0]["hooks"][0];
    let mut command = Command::new(handler["command"].as_str().unwrap());
    command.args(handler["args"].as_array().unwrap().iter().map(|arg| arg.as_str().unwrap()));
    command.current_dir("/").env_clear().stdin(Stdio::piped()).stdout(Stdio::piped());
    let input = tool_call("PreToolUse", "s1", "Read", json!({"file_path": "tasks/task-1.txt"}));
    run_hook(command, input.to_string().as_bytes());
    assert_eq!(scratch.values("my agent/state/agent-activity.jsonl").len(), 1);
}

#[test]
fn installing_twice_and_uninstalling_leaves_the_file_as_it_was() {
    let scratch = Scratch::new();
    scratch.write("dotfiles/claude.json", USERS_OWN);
    fs::set_permissions(scratch.path("dotfiles/claude.json"), Permissions::from_mode(0o640))
        .unwrap();
    fs::create_dir(scratch.path("config")).unwrap();
    symlink(scratch.path("dotfiles/claude.json"), scratch.path(SETTINGS)).unwrap();

    scratch.run(&["hooks", "install", "--task-files", "--workspace", "elsewhere"]);
    scratch.run(&INSTALL);
    let once = scratch.read(SETTINGS);
    assert!(String::from_utf8_lossy(&scratch.run(&INSTALL).stdout).contains("already"));
    assert_eq!(scratch.read(SETTINGS), once);
    assert_eq!(scratch.json(SETTINGS)["hooks"]["Stop"].as_array().unwrap().len(), 2);
    assert!(!once.contains("elsewhere"));

    scratch.run(&["hooks", "uninstall"]);
    assert_eq!(scratch.read("dotfiles/claude.json"), USERS_OWN);
    assert!(scratch.path(SETTINGS).is_symlink());
    assert_eq!(fs::metadata(scratch.path(SETTINGS)).unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn uninstalling_spares_a_neighbour_in_the_same_group() {
    let scratch = Scratch::new();
    let (ours, theirs) =
        (json!({"command": "/old/porthole", "args": ["hook"]}), json!({"command": "x"}));
    let settings = |handlers| json!({"hooks": {"Stop": [{"matcher": "*", "hooks": handlers}]}});
    scratch.write(
        ".claude/settings.local.json",
        format!("\u{feff}{}\r\n", settings(json!([ours, theirs]))),
    );
    scratch.run(&["hooks", "uninstall", "--project"]);
    assert_eq!(scratch.json(".claude/settings.local.json"), settings(json!([theirs])));
    scratch.run(&["hooks", "uninstall"]);
    assert!(!scratch.path(SETTINGS).exists());
}

#[test]
fn settings_that_cannot_be_read_are_left_alone() {
    for (text, reason) in [
        ("{\n\"a\": 1,\n}", "line 3"),
        ("[]", "not a valid JSON object"),
        (r#"{"hooks": []}"#, "\"hooks\" is not an object"),
        (r#"{"hooks": {"Stop": {}}}"#, "\"hooks.Stop\" is not an array"),
    ] {
        let scratch = Scratch::new();
        scratch.write(SETTINGS, text);
        let output = scratch.command(&INSTALL).output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(
            !output.status.success() && said.contains(reason) && said.contains(SETTINGS),
            "{said}"
        );
        assert_eq!(scratch.read(SETTINGS), text);
    }
}

#[test]
fn the_python_hook_is_pointed_out_and_kept() {
    let scratch = Scratch::new();
    let python =
        json!({"hooks": {"Stop": [{"hooks": [{"command": "python3 /s/activity-hook.py"}]}]}});
    scratch.write(".claude/settings.json", python.to_string());
    let said = String::from_utf8(scratch.run(&INSTALL).stderr).unwrap();
    assert_eq!(said.matches("run activity-hook.py under Stop in").count(), 1, "{said}");
    assert_eq!(scratch.json(".claude/settings.json"), python);
}

#[test]
fn status_says_why_the_hook_would_show_nothing() {
    let scratch = Scratch::new();
    let says = |words: &str| {
        let said =
            String::from_utf8(scratch.command(&["status"]).output().unwrap().stdout).unwrap();
        assert!(said.lines().any(|it| it.starts_with("hooks") && it.contains(words)), "{said}");
    };
    says("not installed");
    scratch.run(&["hooks", "install", "--task-files", "--workspace", "elsewhere"]);
    says("another workspace");
    scratch.run(&INSTALL);
    says("task files, in");
    let mut settings = scratch.json(SETTINGS);
    settings["disableAllHooks"] = true.into();
    settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"] = "/gone/porthole".into();
    scratch.write(SETTINGS, settings.to_string());
    says("disableAllHooks");
    says("/gone/porthole is gone");
    scratch.write(SETTINGS, "{");
    says("not a valid JSON object");
}
