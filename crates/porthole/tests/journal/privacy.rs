//! What Porthole creates is for its owner alone, and no lasting secret is on a command line.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use crate::scratch::{LOG, Scratch};
use crate::support::{TestServer, wait_for};

const PROMPT: &str = r#"echo '{"hook_event_name": "UserPromptSubmit", "session_id": "s", "prompt": "Hi"}' | $P hook --prompts"#;

/// Runs `line` with no umask, in a home that is the scratch folder, and gives what it printed.
fn shell(scratch: &Scratch, line: &str) -> String {
    let mut shell = Command::new("sh");
    shell.args(["-ec", &format!("umask 0; {line}")]).current_dir(scratch.path("")).env_clear();
    shell.env("PATH", "/usr/bin:/bin").env("HOME", scratch.path("")).env("BROWSER", "true");
    shell.env("P", env!("CARGO_BIN_EXE_porthole")).env("PORTHOLE_WORKSPACE", "ws");
    let output = shell.output().unwrap();
    assert!(output.status.success(), "{line}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// Everything below the scratch folder that others have any access to.
fn open_to_others(scratch: &Scratch) -> Vec<String> {
    let is_open = |name: &&str| {
        fs::metadata(scratch.path(name)).is_ok_and(|it| it.permissions().mode() & 0o77 != 0)
    };
    shell(scratch, "find . -mindepth 1 | sort").lines().filter(is_open).map(str::to_owned).collect()
}

#[test]
fn whichever_command_comes_first_and_with_no_umask() {
    let serve =
        "$P serve --detach --open --notify true --listen 127.0.0.1:0; $P run echo hi; $P stop";
    let forward = "PORTHOLE_URL=no-url $P event append hello";
    let commands = [
        "$P event append hello",
        PROMPT,
        "$P token --all",
        "$P hooks install",
        "$P hooks install --project",
        serve,
        forward,
    ];
    for command in commands {
        let scratch = Scratch::new();
        shell(&scratch, command);
        assert_eq!(open_to_others(&scratch), [""; 0], "{command}");
    }
}

#[test]
fn a_state_folder_is_tightened_only_if_it_is_portholes_own() {
    for (other, is_own) in
        [(":", true), (": >ws/state/theirs.json", false), ("mkdir ws/tasks", false)]
    {
        let scratch = Scratch::new();
        shell(&scratch, &format!("mkdir -p ws/state; : >ws/{LOG}; {other}; {PROMPT}"));
        let open = open_to_others(&scratch);
        for name in ["./ws/state", &format!("./ws/{LOG}")] {
            assert_eq!(open.iter().any(|it| it == name), !is_own, "{other}: {open:?}");
        }
    }
}

#[test]
fn the_browser_is_given_a_private_page_and_no_token() {
    let (server, scratch) = (TestServer::start(&[]), Scratch::new());
    scratch.write_program("browser", "#!/bin/sh\necho \"$@\" >\"$0.arguments\"\n");
    assert!(
        server
            .porthole()
            .arg("open")
            .env("BROWSER", scratch.path("browser"))
            .output()
            .unwrap()
            .status
            .success()
    );
    let page = wait_for("the browser", || {
        scratch.read("browser.arguments").strip_suffix('\n').map(str::to_owned)
    });
    assert!(!page.contains(&server.token));
    assert!(
        fs::read_to_string(&page)
            .unwrap()
            .contains(&format!("{}/#token={}", server.url, server.token))
    );
    assert_eq!(fs::metadata(page).unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn alert_targets_can_come_from_the_environment() {
    let scratch = Scratch::new();
    let ask = PROMPT.replace("UserPromptSubmit", "PermissionRequest");
    let targets = "PORTHOLE_NOTIFY=$(printf 'cat >one\\r\\n\\ncat >two')";
    shell(&scratch, &format!("{targets} $P serve --detach --listen 127.0.0.1:0; {ask}"));
    let told = std::panic::catch_unwind(|| {
        wait_for("both alerts", || {
            ["one", "two"].iter().all(|it| scratch.json(it)["state"] == "waiting").then_some(())
        })
    });
    shell(&scratch, "$P stop");
    told.unwrap();
}
