//! A new user's home, with an emptied environment and stand-ins for the system's programs.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use porthole_workspace::{ServerLock, Workspace};
use tempfile::TempDir;

use crate::support::tree;

pub const CONFIG: &str = ".config/porthole/config.toml";
pub const UNIT: &str = ".config/systemd/user/porthole.service";
pub const AGENT: &str = "Library/LaunchAgents/dev.porthole.serve.plist";

/// Runs the unit's own command line, as systemd would.
pub const SYSTEMCTL: &str = r#"PATH=/usr/bin:/bin; echo "$*" >>"$HOME/calls"
case $2 in restart | disable) "$HOME/bin/porthole" stop >/dev/null 2>&1 ;; esac
[ "$2" != restart ] || eval "$(sed -n 's/^ExecStart=//p' "$HOME/.config/systemd/user/$3")" >>"$HOME/journal" 2>&1 </dev/null &"#;
pub const LAUNCHCTL: &str = r#"PATH=/usr/bin:/bin; echo "$*" >>"$HOME/calls"
case $1 in
  print) "$HOME/bin/porthole" ls >/dev/null 2>&1 ;;
  bootout) "$HOME/bin/porthole" stop ;;
  bootstrap) python3 -c 'import os, plistlib, sys; words = plistlib.load(open(sys.argv[1], "rb"))["ProgramArguments"]; os.execv(words[0], words)' "$3" >>"$HOME/journal" 2>&1 </dev/null & ;;
esac"#;

/// Dropping it stops its server.
pub struct Home(TempDir);

impl Home {
    /// Its servers take a free port.
    pub fn new() -> Self {
        let home = Self(TempDir::new().unwrap());
        home.write(CONFIG, "listen = 0\n");
        home.program("browser", r#"echo "$1" >>"$HOME/opened""#);
        std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_porthole"), home.path("bin/porthole"))
            .unwrap();
        home
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
        fs::set_permissions(self.path(name), fs::Permissions::from_mode(0o644)).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    /// A child writes it, since a file that another test's fork holds open cannot be run.
    pub fn program(&self, name: &str, script: &str) {
        fs::create_dir_all(self.path("bin")).unwrap();
        let mut shell = Command::new("sh");
        shell
            .args(["-c", r#"printf '#!/bin/sh\n%s\n' "$1" >"$0" && chmod +x "$0""#])
            .arg(self.path("bin").join(name));
        assert!(shell.arg(script).status().unwrap().success());
    }

    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(self.path("bin").join(program));
        command
            .env_clear()
            .env("HOME", self.path(""))
            .env("PATH", self.path("bin"))
            .env("BROWSER", "browser");
        command
            .env("XDG_STATE_HOME", self.path("state"))
            .current_dir(self.path(""))
            .stdin(Stdio::null());
        command
    }

    /// The exit code of `porthole`, and all that it printed.
    pub fn run(&self, arguments: &[&str]) -> (i32, String) {
        let output = self.command("porthole").args(arguments).output().unwrap();
        (
            output.status.code().unwrap(),
            String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
        )
    }

    #[track_caller]
    pub fn ok(&self, arguments: &[&str]) -> String {
        let (code, said) = self.run(arguments);
        assert_eq!(code, 0, "{said}");
        said
    }

    pub fn workspace(&self) -> Workspace {
        Workspace::at(self.path("state/porthole"))
    }

    pub fn server(&self) -> Option<u32> {
        ServerLock::holder(&self.workspace()).map(|holder| holder.pid)
    }

    /// The files of the agents and of the service manager, with their texts.
    pub fn settings(&self) -> BTreeMap<PathBuf, String> {
        let files = [".claude", ".codex", ".config", "Library"]
            .into_iter()
            .flat_map(|it| tree(&self.path(it)));
        files.filter_map(|file| Some((file.clone(), fs::read_to_string(file).ok()?))).collect()
    }
}

impl Drop for Home {
    fn drop(&mut self) {
        self.run(&["stop"]);
    }
}
