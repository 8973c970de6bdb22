//! A workspace that is also the home and the working folder of the commands run in it.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};

use serde_json::{Value, json};

pub const LOG: &str = "state/agent-activity.jsonl";
pub const SUMMARIES: &str = "state/agent-activity.summaries.jsonl";
pub const BINDINGS: &str = "state/agent-activity.sessions.json";

pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// A workspace in which session `s1` has picked up `task-1`, of room `deck`.
    pub fn with_task() -> Self {
        let scratch = Self::new();
        scratch.write("tasks/task-1.txt", "channel_id: deck\nsource_message_id: $1\ntask: Hello\n");
        scratch.before("s1", "Read", json!({"file_path": "tasks/task-1.txt"}));
        scratch
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    /// A child writes it. A file that this process held open could pass to another test's fork,
    /// and could not be executed until that had closed it.
    pub fn write_program(&self, name: &str, script: &str) {
        let mut shell = Command::new("sh");
        shell.args(["-c", r#"printf %s "$1" >"$0" && chmod +x "$0""#]).arg(self.path(name));
        assert!(shell.arg(script).status().unwrap().success());
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    pub fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.read(name)).unwrap_or(json!({}))
    }

    pub fn archives(&self) -> Vec<String> {
        let entries = fs::read_dir(self.path("state")).into_iter().flatten();
        let names = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap());
        let mut names: Vec<_> = names.filter(|n| n.starts_with("agent-activity.archive")).collect();
        names.sort();
        names
    }

    /// The lines of a file that are JSON.
    pub fn values(&self, name: &str) -> Vec<Value> {
        self.read(name).lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }

    /// Every row, the archived ones first.
    pub fn rows(&self) -> Vec<Value> {
        let archives = self.archives().into_iter().map(|name| format!("state/{name}"));
        archives.chain([LOG.into()]).flat_map(|name| self.values(&name)).collect()
    }

    pub fn lines(&self) -> Vec<String> {
        self.rows().iter().map(|row| row["line"].as_str().unwrap().to_owned()).collect()
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_porthole"));
        command.args(args).current_dir(self.0.path()).env_clear();
        command.env("HOME", self.path("home")).env("CLAUDE_CONFIG_DIR", self.path("config"));
        command.env("PORTHOLE_WORKSPACE", self.0.path());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Runs a command that must succeed.
    pub fn run(&self, args: &[&str]) -> Output {
        let output = self.command(args).output().unwrap();
        assert!(output.status.success(), "{args:?}: {output:?}");
        output
    }

    pub fn hook(&self, payload: &Value) {
        run_hook(self.command(&["hook"]), payload.to_string().as_bytes());
    }

    pub fn before(&self, session: &str, tool: &str, input: Value) {
        self.hook(&tool_call("PreToolUse", session, tool, input));
    }

    pub fn after(&self, session: &str, tool: &str, input: Value) {
        self.hook(&tool_call("PostToolUse", session, tool, input));
    }

    /// A described shell command of session `s1`.
    pub fn step(&self, description: &str) {
        self.before("s1", "Bash", json!({"command": "true", "description": description}));
    }
}

pub fn tool_call(event: &str, session: &str, tool: &str, input: Value) -> Value {
    json!({"hook_event_name": event, "session_id": session, "tool_name": tool,
           "tool_input": input, "tool_use_id": "toolu_1"})
}

/// Runs the hook, which must take all its input, print nothing and exit 0.
pub fn run_hook(mut command: Command, input: &[u8]) {
    let mut child = command.spawn().unwrap();
    child.stdin.take().unwrap().write_all(input).unwrap();
    let Output { status, stdout, stderr } = child.wait_with_output().unwrap();
    assert_eq!((status.code(), &stdout[..], &stderr[..]), (Some(0), &[][..], &[][..]));
}
