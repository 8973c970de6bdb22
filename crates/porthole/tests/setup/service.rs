//! `porthole service`, and a server's life.

use crate::home::{AGENT, Home, LAUNCHCTL, SYSTEMCTL, UNIT};
use crate::support::TestServer;

#[test]
#[cfg(target_os = "linux")]
fn systemd_accepts_the_unit_whatever_the_workspace_is_called() {
    let home = Home::new();
    home.program("systemctl", r#"echo "$*" >>"$HOME/calls""#);
    let workspace = home.path("my \"100%\" $HOME\\work").into_os_string().into_string().unwrap();
    home.ok(&["serve", "--detach", "--workspace", &workspace]);
    let said = home.ok(&["service", "install", "--workspace", &workspace]);
    home.ok(&["stop", "--workspace", &workspace]);
    assert!(
        said.contains("next login")
            && home.read("calls").ends_with("--user enable porthole.service\n"),
        "{said}"
    );
    assert!(home.read(UNIT).contains(r#"/my \"100%%\" $$HOME\\work""#), "{}", home.read(UNIT));

    let mut verify = std::process::Command::new("systemd-analyze");
    verify.args(["--user", "verify"]).arg(home.path(UNIT)).env_clear().env("HOME", home.path(""));
    let verdict = verify
        .env("XDG_RUNTIME_DIR", home.path(""))
        .output()
        .expect("systemd-analyze must be installed");
    assert!(
        verdict.status.success() && !String::from_utf8_lossy(&verdict.stderr).contains("porthole"),
        "{verdict:?}"
    );
}

#[test]
fn launchd_gets_a_path_as_text() {
    let home = Home::new();
    home.program("launchctl", LAUNCHCTL);
    home.write(crate::home::CONFIG, "listen = 0\nworkspace = '~/R&D <new>'\n");
    assert!(home.ok(&["service", "install"]).contains("is running"));
    assert!(home.path("R&D <new>/state/porthole.json").exists());
    home.ok(&["service", "uninstall"]);
    assert!(!home.path(AGENT).exists() && home.run(&["status"]).0 == 1);
}

#[test]
fn someone_elses_unit_is_left_alone_and_a_refused_one_is_not_left_behind() {
    let home = Home::new();
    home.program("systemctl", r#"[ "$2" != enable ] || { echo "Unit is masked" >&2; exit 1; }"#);
    let (code, said) = home.run(&["service", "install"]);
    assert!(code == 1 && said.contains("Unit is masked") && !home.path(UNIT).exists(), "{said}");

    home.program("systemctl", SYSTEMCTL);
    home.write(UNIT, "[Service]\nExecStart=/bin/true\n");
    for verb in ["install", "uninstall"] {
        assert!(home.run(&["service", verb]).1.contains("Porthole did not write it"));
    }
    assert_eq!(home.read(UNIT), "[Service]\nExecStart=/bin/true\n");
}

#[test]
fn a_server_whose_workspace_is_deleted_exits_and_leaves_it_deleted() {
    let mut server = TestServer::start(&[]);
    server.open(serde_json::json!({}));
    let elsewhere = tempfile::TempDir::new().unwrap();
    std::fs::rename(server.workspace.path(), elsewhere.path().join("gone")).unwrap();
    assert!(server.exit_status().success());
    assert!(!server.workspace.path().exists());
}
