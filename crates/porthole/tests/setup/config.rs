//! The configuration file.

use std::fs::{Permissions, set_permissions};
use std::os::unix::fs::PermissionsExt;

use crate::home::{CONFIG, Home};

#[test]
fn a_flag_wins_over_the_file_and_status_says_where_each_came_from() {
    let home = Home::new();
    let file = "\u{feff}# Mine\r\nlisten = '127.0.0.1:0'\r\n\r\nHistory_Age = \"3d\"\r\nhistory-bytes = '1GiB'\r\ndetach = true\r\n\
                allow-origin = ['http://a.test', 'http://b.test']\r\nnotify = 'true hunter2'\r\n";
    home.write(CONFIG, file);
    home.ok(&["serve", "--history-bytes", "3GiB"]);
    let (status, path) = (home.ok(&["status"]), home.path(CONFIG));
    let from = |line: usize| format!("from {}, line {line}\n", path.display());
    for line in [
        format!("history-age = 3d, {}", from(4)),
        "history-bytes = 3GiB, from a flag\n".into(),
        format!("allow-origin = http://a.test,http://b.test, {}", from(7)),
        format!("notify = (not shown), {}", from(8)),
    ] {
        assert!(status.contains(&line), "{line}{status}");
    }
    let server = home.workspace().server().unwrap();
    let mut request = ureq::Agent::config_builder()
        .proxy(None)
        .build()
        .new_agent()
        .get(format!("{}/api/reach", server.url));
    request = request
        .header("origin", "http://b.test")
        .header("authorization", format!("Bearer {}", server.token));
    assert_eq!(request.call().unwrap().status(), 200);
}

#[test]
fn a_fault_names_its_line_and_the_nearest_right_word() {
    let home = Home::new();
    for (line, advice) in [
        ("histroy-age = '3d'", "the nearest is `history-age`"),
        ("notify-on = ['failed', 'finshed']", "is finished"),
        ("no-history = 'ture'", "the nearest is true"),
        ("history-age = 'soon'", "such as 30s"),
        ("history-age = 3d", "in quotes"),
        ("public-url = 10.0.0.1:7420", "in quotes"),
        ("history-bytes = ['1GiB']", "not a list"),
        ("max-connections = -1", "invalid digit"),
        ("Listen = 1", "on line 1 already"),
        ("[history-age]", "no table"),
    ] {
        home.write(CONFIG, &format!("listen = 0\n\n{line}\n"));
        for command in [&["serve"][..], &["status"], &["setup", "--yes"]] {
            let (code, said) = home.run(command);
            assert!(
                code == 1 && said.contains("config.toml, line 3") && said.contains(advice),
                "{line}: {said}"
            );
        }
        assert_eq!(
            home.run(&["run", "--", "/bin/sh", "-c", "exit 7"]).0,
            7,
            "no job is stopped by it"
        );
    }
}

#[test]
fn a_file_that_others_can_write_or_that_is_named_and_missing_is_refused() {
    let home = Home::new();
    assert!(home.run(&["serve", "--config", "none.toml"]).1.contains("cannot read"));
    for mode in [0o664, 0o646] {
        set_permissions(home.path(CONFIG), Permissions::from_mode(mode)).unwrap();
        let (code, said) = home.run(&["serve"]);
        assert!(code == 1 && said.contains("chmod go-w"), "{said}");
    }
}

#[test]
fn every_command_finds_the_workspace_that_the_file_names() {
    let home = Home::new();
    home.write(CONFIG, "listen = 0\nworkspace = 'data'\n");
    home.ok(&["serve", "--detach"]);
    home.ok(&["run", "--label", "mine", "--", "/bin/sh", "-c", ":"]);
    assert!(home.ok(&["ls"]).contains("mine") && home.path(".config/porthole/data/state").is_dir());
}
