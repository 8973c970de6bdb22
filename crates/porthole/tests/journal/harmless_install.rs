//! An install that cannot hurt: whatever reads the settings, and whatever becomes of the binary.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::claude::PREFIX;
use crate::scratch::{Scratch, run_hook};

const SETTINGS: &str = "config/settings.json";
const PROJECT: &str = ".claude/settings.local.json";
const VARIABLE: &str = "CLAUDE_CODE_SHELL_PREFIX";
/// The events of Claude Code 2.0.56.
const KNOWN_TO_THE_OLDEST: &str = "PreToolUse PostToolUse PostToolUseFailure Notification \
    UserPromptSubmit SessionStart SessionEnd Stop SubagentStart SubagentStop PreCompact PermissionRequest";

/// Puts a `claude` on the PATH that tells this version.
fn with_version(scratch: &Scratch, version: &str) {
    fs::create_dir_all(scratch.path("bin")).unwrap();
    scratch.write_program("bin/claude", &format!("#!/bin/sh\necho '{version} (Claude Code)'\n"));
}

/// What the command says, on both streams.
fn said(scratch: &Scratch, args: &[&str]) -> String {
    let output = scratch.command(args).env("PATH", scratch.path("bin")).output().unwrap();
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}

#[track_caller]
fn assert_says(scratch: &Scratch, args: &[&str], words: &str) {
    let said = said(scratch, args);
    assert!(said.contains(words), "{said}");
}

fn handler(scratch: &Scratch, file: &str) -> Value {
    scratch.json(file)["hooks"]["UserPromptSubmit"][0]["hooks"][0].clone()
}

/// Runs a handler as an agent does that knows nothing of `args`.
fn call_without_args(scratch: &Scratch, handler: &Value) {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", handler["command"].as_str().unwrap()]).env_clear().current_dir("/");
    shell.env("HOME", scratch.path("home"));
    shell.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let prompt = json!({"hook_event_name": "UserPromptSubmit", "session_id": "s", "prompt": "Hi"});
    run_hook(shell, prompt.to_string().as_bytes());
}

#[test]
fn whatever_is_installed_only_events_that_the_oldest_version_knows_are_named() {
    for version in ["2.0.56", "2.1.100", "2.1.288", "3.0.0-beta.1", "unheard of"] {
        let scratch = Scratch::new();
        with_version(&scratch, version);
        said(&scratch, &["hooks", "install"]);
        let hooks = scratch.json(SETTINGS)["hooks"].take();
        for event in hooks.as_object().unwrap().keys() {
            assert!(KNOWN_TO_THE_OLDEST.split(' ').any(|known| known == event), "{event}");
        }
    }
}

#[test]
fn a_version_that_is_too_old_is_refused() {
    let scratch = Scratch::new();
    with_version(&scratch, "2.0.55");
    let output = scratch.command(&["hooks", "install"]).env("PATH", scratch.path("bin")).output();
    assert!(!output.unwrap().status.success() && !scratch.path(SETTINGS).exists());
    assert_says(&scratch, &["hooks", "install"], "2.0.55 is too old");
    scratch.run(&["hooks", "install"]);
    assert_says(&scratch, &["status"], "2.0.55 is too old");
}

#[test]
fn an_older_version_gets_a_shell_line_and_no_prefix() {
    let scratch = Scratch::new();
    with_version(&scratch, "2.1.139");
    assert_says(&scratch, &["hooks", "install"], "to another machine");
    // Read by an older version later, it is silent and succeeds.
    call_without_args(&scratch, &handler(&scratch, SETTINGS));
    with_version(&scratch, "2.1.138");
    assert_says(&scratch, &["status"], "needs renewing");
    assert_says(&scratch, &["status"], "the shell prefix is not safe: Claude Code 2.1.138");
    assert_says(&scratch, &["hooks", "install"], "output at its end");
    assert!(scratch.json(SETTINGS)["env"].is_null());
    call_without_args(&scratch, &handler(&scratch, SETTINGS));
    assert_eq!(scratch.lines(), ["Working on: Hi"]);
}

#[test]
fn a_projects_hook_succeeds_for_any_agent_with_or_without_the_binary() {
    let scratch = Scratch::new();
    let workspace = "it's $(my) `own`";
    scratch.run(&["hooks", "install", "--project", "--workspace", workspace]);
    assert_says(&scratch, &["hooks", "install", "--project", "--workspace", workspace], "already");
    let entry = handler(&scratch, PROJECT);
    let line = entry["command"].as_str().unwrap();
    assert!(entry["args"].is_null() && line.ends_with("|| true"), "{entry}");
    call_without_args(&scratch, &entry);
    assert_eq!(scratch.values(&format!("{workspace}/state/agent-activity.jsonl")).len(), 1);
    let orphaned = line.replace(env!("CARGO_BIN_EXE_porthole"), "/gone/porthole");
    let output = Command::new("sh").args(["-c", &orphaned]).output().unwrap();
    assert!(output.status.success() && output.stdout.is_empty() && output.stderr.is_empty());
}

#[test]
fn the_settings_name_the_link_that_an_upgrade_keeps() {
    let scratch = Scratch::new();
    ["bin", "cellar/1.0"].iter().for_each(|it| fs::create_dir_all(scratch.path(it)).unwrap());
    let (link, real) = (scratch.path("bin/porthole"), scratch.path("cellar/1.0/porthole"));
    assert!(
        Command::new("cp")
            .arg(env!("CARGO_BIN_EXE_porthole"))
            .arg(&real)
            .status()
            .unwrap()
            .success()
    );
    symlink(&real, &link).unwrap();
    for (program, path) in
        [("porthole", "bin"), ("bin/porthole", ""), ("cellar/1.0/porthole", "bin")]
    {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", &format!("{program} hooks install")]).current_dir(scratch.path(""));
        shell.env_clear().env("HOME", scratch.path("home")).env("PATH", scratch.path(path));
        assert!(
            shell
                .env("CLAUDE_CONFIG_DIR", scratch.path("config"))
                .output()
                .unwrap()
                .status
                .success()
        );
        assert_eq!(handler(&scratch, SETTINGS)["command"], json!(link), "{program}");
        assert!(!scratch.read(PREFIX).contains("cellar"), "{program}");
    }
}

#[test]
fn with_a_sandbox_there_is_no_prefix() {
    for file in [SETTINGS, PROJECT, ".claude/settings.json"] {
        let scratch = Scratch::new();
        scratch.run(&["hooks", "install"]);
        let mut settings = scratch.json(file);
        settings["sandbox"] = json!({"enabled": true});
        scratch.write(file, settings.to_string());
        assert_says(&scratch, &["status"], "the shell prefix is not safe");
        assert_says(&scratch, &["hooks", "install"], &format!("{file} turns the sandbox on"));
        assert!(scratch.json(SETTINGS)["env"][VARIABLE].is_null());
        assert_says(&scratch, &["status"], "output shows at its end");
    }
}

#[test]
fn linked_settings_name_nothing_that_another_machine_needs() {
    for (link, target) in [("config", "dotfiles"), (SETTINGS, "dotfiles/settings.json")] {
        let scratch = Scratch::new();
        scratch.write("dotfiles/settings.json", "{}");
        fs::create_dir_all(scratch.path(link).parent().unwrap()).unwrap();
        symlink(scratch.path(target), scratch.path(link)).unwrap();
        assert_says(&scratch, &["hooks", "install"], "is a link");
        assert!(scratch.json("dotfiles/settings.json")["env"].is_null());
        assert!(handler(&scratch, SETTINGS)["command"].as_str().unwrap().ends_with("|| true"));
        assert_says(&scratch, &["status"], "is a link");
    }
}

#[test]
fn prompts_and_task_files_are_installed_side_by_side() {
    let scratch = Scratch::new();
    scratch.run(&["hooks", "install"]);
    let prompts_alone = scratch.json(SETTINGS);
    scratch.run(&["hooks", "install", "--task-files"]);
    assert_says(&scratch, &["hooks", "install"], "already");
    for words in ["prompts, in", "task files, in", "live output, in"] {
        assert_says(&scratch, &["status"], words);
    }
    scratch.run(&["hooks", "uninstall", "--task-files"]);
    assert_eq!(scratch.json(SETTINGS), prompts_alone);
    scratch.run(&["hooks", "install", "--task-files"]);
    scratch.run(&["hooks", "uninstall"]);
    assert_eq!(scratch.json(SETTINGS), json!({}));
}

#[test]
fn an_install_of_the_first_release_is_noticed_and_renewed() {
    for (file, install) in
        [(SETTINGS, &["hooks", "install"][..]), (PROJECT, &["hooks", "install", "--project"])]
    {
        let scratch = Scratch::new();
        let args = json!(["hook", "--prompts", "--workspace", scratch.path("")]);
        let group = json!([{"hooks": [{"command": env!("CARGO_BIN_EXE_porthole"), "args": args}]}]);
        scratch
            .write(file, json!({"hooks": {"PreToolUse": group, "Interrupt": group}}).to_string());
        assert_says(
            &scratch,
            &["status"],
            "needs renewing: an older Claude Code does not know Interrupt",
        );
        assert_says(&scratch, &["status"], &format!("run `porthole {}` again", install.join(" ")));
        scratch.run(install);
        assert!(scratch.json(file)["hooks"]["Interrupt"].is_null());
        assert!(!said(&scratch, &["status"]).contains("renewing"));
    }
}
