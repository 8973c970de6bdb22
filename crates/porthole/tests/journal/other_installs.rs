//! `hooks install` for Codex, Gemini CLI and OpenCode.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use tempfile::TempDir;

const THEIRS: &str = "\u{feff}{\r\n\t\"hooks\": {\"Stop\": [{\"hooks\": [{\"type\": \"command\", \"command\": \"say done\"}]}]}}";

struct User {
    home: TempDir,
    workspace: TempDir,
}

impl User {
    fn with(files: &[(&str, &str)]) -> Self {
        let user = Self { home: TempDir::new().unwrap(), workspace: TempDir::new().unwrap() };
        files.iter().for_each(|(name, text)| user.write(name, text));
        user
    }

    fn write(&self, name: &str, text: &str) {
        let path = self.home.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.home.path().join(name)).unwrap()
    }

    /// Whether it has succeeded, and all that it has printed.
    fn porthole(&self, line: &str, answer: &str) -> (bool, String) {
        let mut command = crate::support::porthole(self.workspace.path());
        command
            .env_clear()
            .env("HOME", self.home.path())
            .env("PORTHOLE_WORKSPACE", self.workspace.path());
        command
            .args(line.split(' '))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = command.current_dir(self.home.path()).spawn().unwrap();
        _ = child.stdin.take().unwrap().write_all(answer.as_bytes());
        let output = child.wait_with_output().unwrap();
        (
            output.status.success(),
            String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
        )
    }

    fn files(&self) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
        fn below(folder: &Path) -> Vec<PathBuf> {
            let entries =
                fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
            entries.flat_map(|path| [below(&path), vec![path]].concat()).collect()
        }
        below(self.home.path())
            .into_iter()
            .map(|path| (path.clone(), fs::read(path).ok()))
            .collect()
    }
}

#[test]
fn all_is_those_found_asks_about_opencode_and_is_undone_byte_for_byte() {
    let user = User::with(&[
        (".codex/hooks.json", THEIRS),
        (".gemini/settings.json", "{}"),
        (".config/opencode/opencode.json", "{}"),
    ]);
    let before = user.files();
    let (_, said) = user.porthole("hooks install --agent all", "");
    assert!(
        said.contains("npm install")
            && said.contains("Left OpenCode out")
            && !said.contains("Claude"),
        "{said}"
    );
    assert!(user.porthole("status", "").1.contains("OpenCode: not installed"));
    let (has_worked, said) = user.porthole("hooks install --agent ALL", " Y\r\n");
    assert!(
        has_worked
            && said.matches("already installed").count() == 2
            && said.contains("hook for OpenCode"),
        "{said}"
    );
    assert!(user.porthole("hooks install --agent all --no-detail", "").0);
    assert!(user.read(".config/opencode/plugins/porthole.js").contains("\"--no-detail\""));
    assert!(user.porthole("hooks uninstall --agent all", "").0);
    assert_eq!(user.files(), before);
}

#[test]
fn an_agent_that_was_never_run_is_left_with_no_trace() {
    for agent in ["codex", "gemini", "opencode"] {
        let user = User::with(&[]);
        assert!(user.porthole(&format!("hooks install --agent {agent}"), "").0);
        assert!(user.porthole(&format!("hooks uninstall --agent {agent}"), "").0);
        assert_eq!(user.files(), BTreeMap::new(), "{agent}");
    }
    assert!(User::with(&[]).porthole("hooks install --agent all", "").1.contains("found none"));
}

#[test]
fn a_hook_that_the_user_adds_later_keeps_its_place_and_outlives_ours() {
    let user = User::with(&[]);
    user.porthole("hooks install --agent codex", "");
    let hooks =
        || serde_json::from_str::<serde_json::Value>(&user.read(".codex/hooks.json")).unwrap();
    let (mut changed, theirs) =
        (hooks(), serde_json::json!({"hooks": [{"type": "command", "command": "say done"}]}));
    changed["hooks"]["Stop"].as_array_mut().unwrap().push(theirs.clone());
    user.write(".codex/hooks.json", &changed.to_string());
    user.porthole("hooks install --agent codex --no-detail", "");
    assert_eq!(hooks()["hooks"]["Stop"][1], theirs);
    user.porthole("hooks uninstall --agent codex", "");
    assert_eq!(hooks(), serde_json::json!({"hooks": {"Stop": [theirs]}}));
}

#[test]
fn a_file_that_is_not_understood_is_left_alone_with_the_reason_and_stops_no_other_agent() {
    let user = User::with(&[
        (".codex/hooks.json", "{oops"),
        (".gemini/settings.json", "{}"),
        (".config/opencode/plugins/porthole.js", "// mine"),
    ]);
    let (has_worked, said) = user.porthole("hooks install --agent all --yes", "");
    assert!(!has_worked && said.contains("hook for Gemini CLI"), "{said}");
    assert!(
        said.contains("not a valid JSON object") && said.contains("Porthole did not write it"),
        "{said}"
    );
    assert_eq!(
        [".codex/hooks.json", ".config/opencode/plugins/porthole.js"].map(|it| user.read(it)),
        ["{oops", "// mine"]
    );
    assert!(
        user.porthole("hooks install --agent codex --project", "")
            .1
            .contains("only for --agent claude")
    );
}

#[test]
fn status_says_which_of_codexs_hooks_are_not_yet_trusted() {
    let user = User::with(&[(".codex/hooks.json", THEIRS)]);
    user.porthole("hooks install --agent codex", "");
    assert!(
        user.porthole("status", "").1.contains("Codex: 10 of its 10 hooks are not yet trusted")
    );
    let file = user.home.path().join(".codex/hooks.json");
    let trust = |place: &str| {
        format!("[hooks.state.\"{}:{place}:0\"]\r\ntrusted_hash = \"sha256:0\"\r\n", file.display())
    };
    // The first of `Stop` is the user's own.
    user.write(".codex/config.toml", &(trust("stop:0") + &trust("pre_tool_use:0")));
    assert!(user.porthole("status", "").1.contains("Codex: 9 of its 10 hooks"));
}
