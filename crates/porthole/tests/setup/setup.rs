//! `porthole setup`.

use std::fs;

use crate::home::{AGENT, CONFIG, Home, LAUNCHCTL, SYSTEMCTL, UNIT};
use crate::support::wait_for;

const CLAUDE: &str = ".claude/settings.json";

fn with_agents() -> Home {
    let home = Home::new();
    home.write(CLAUDE, "{\n  \"model\": \"opus\"\n}\n");
    home.write(".codex/config.toml", "");
    home
}

#[test]
fn it_shows_what_it_would_change_and_changes_nothing_unasked() {
    let home = with_agents();
    home.program("systemctl", SYSTEMCTL);
    let before = home.settings();
    let (code, said) = home.run(&["setup"]);
    for part in
        ["Found Claude Code, Codex.", CLAUDE, ".codex/hooks.json", UNIT, "Go ahead?", "--yes"]
    {
        assert!(said.contains(part), "{part}: {said}");
    }
    assert_eq!((code, home.settings(), home.server()), (1, before, None));
}

#[test]
fn it_sets_up_once_and_one_command_undoes_it() {
    for (program, script, file) in [("systemctl", SYSTEMCTL, UNIT), ("launchctl", LAUNCHCTL, AGENT)]
    {
        let home = with_agents();
        home.program(program, script);
        let before = home.settings();
        let said = home.ok(&["setup", "--yes"]);
        assert!(said.contains("#token=") && !said.contains("detached"), "{said}");
        assert!(
            home.read(CLAUDE).contains("porthole")
                && home.read(".codex/hooks.json").contains("porthole")
        );
        assert!(
            home.read(file).contains("--as-service") && !home.read("journal").contains("#token=")
        );
        wait_for("the page", || home.read("opened").contains("open.html").then_some(()));

        let set_up = (home.settings(), home.server());
        assert!(home.ok(&["setup"]).contains("nothing to change"));
        assert_eq!((home.settings(), home.server()), set_up);

        home.ok(&["setup", "--undo", "--yes"]);
        // Sessions that are still running call the shell prefix, which now only passes commands on.
        fs::remove_dir_all(home.path(".claude/porthole-prefix")).unwrap();
        assert_eq!((home.settings(), home.server()), (before, None));
        assert!(home.ok(&["setup", "--undo"]).contains("nothing to change"));
    }
}

#[test]
fn without_a_service_manager_it_says_so_and_starts_a_detached_server() {
    let home = Home::new();
    home.program("systemctl", "echo 'Failed to connect to bus' >&2; exit 1");
    let said = home.ok(&["setup", "--yes"]);
    assert!(said.contains("neither systemd nor launchd") && home.server().is_some(), "{said}");
    assert!(home.ok(&["setup"]).contains("nothing to change"));
    assert!(home.run(&["service", "install"]).1.contains("serve --detach"));
}

#[test]
fn after_an_upgrade_it_renews_what_is_stale_and_keeps_the_users_choices() {
    let home = with_agents();
    home.program("systemctl", SYSTEMCTL);
    home.ok(&["hooks", "install", "--no-detail", "--no-live-output"]);
    home.ok(&["setup", "--yes"]);
    let old = home.server();
    fs::remove_file(home.path("bin/porthole")).unwrap();
    let copied = std::process::Command::new("cp")
        .arg(env!("CARGO_BIN_EXE_porthole"))
        .arg(home.path("bin"))
        .status();
    assert!(copied.unwrap().success());
    home.write(CLAUDE, &home.read(CLAUDE).replace("/bin/porthole", "/gone/porthole"));

    let said = home.ok(&["setup", "--yes"]);
    assert!(
        said.contains("renew Claude Code's hooks") && !said.contains("Codex's hooks"),
        "{said}"
    );
    let settings = home.read(CLAUDE);
    assert!(
        settings.contains("--no-detail")
            && !settings.contains("/gone/")
            && !settings.contains("PREFIX")
    );
    assert!(home.server().is_some_and(|new| Some(new) != old));
}

#[test]
fn it_applies_a_changed_file_and_leaves_a_server_with_flags_alone() {
    let home = Home::new();
    home.ok(&["setup", "--yes"]);
    home.write(CONFIG, "listen = 0\nhistory-age = '3d'\n");
    home.ok(&["setup", "--yes"]);
    assert!(home.ok(&["status"]).contains("history-age = 3d"));

    for name in ["first", "second"] {
        let alert = home.path(name);
        home.write(CONFIG, &format!("listen = 0\nnotify = 'true > {}'\n", alert.display()));
        assert!(home.ok(&["status"]).contains("the file has changed"));
        home.ok(&["setup", "--yes"]);
        assert!(!home.ok(&["status", "--test-alert"]).contains("the file has changed"));
        assert!(alert.exists(), "a value that is never shown is applied too");
    }

    home.ok(&["stop"]);
    home.ok(&["serve", "--detach", "--no-history"]);
    let by_hand = home.server();
    assert!(home.ok(&["setup", "--yes"]).contains("left alone"));
    assert_eq!(home.server(), by_hand);
}

#[test]
fn one_agents_broken_settings_keep_no_other_from_being_set_up() {
    let home = with_agents();
    home.write(CLAUDE, "{ broken");
    let (code, said) = home.run(&["setup", "--yes"]);
    assert!(code == 1 && said.contains(CLAUDE), "{said}");
    assert!(
        home.read(CLAUDE) == "{ broken"
            && home.read(".codex/hooks.json").contains("porthole")
            && home.server().is_some()
    );
}
