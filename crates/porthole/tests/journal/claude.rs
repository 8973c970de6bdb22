//! Stands in for Claude Code: calls the hook and the shell prefix as it does.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use crate::scratch::{Scratch, run_hook};
use crate::support::{TestServer, wait_for};

pub const PREFIX: &str = "config/porthole-prefix/settings.sh";

pub struct Claude {
    pub home: Scratch,
    pub session: String,
    pub env: Vec<(&'static str, String)>,
    /// The hook's. Unless they name the agent, `--prompts` goes before them.
    pub flags: &'static [&'static str],
}

impl Claude {
    /// A session whose home is also its workspace.
    pub fn new() -> Self {
        Self { home: Scratch::new(), session: "s1".into(), env: Vec::new(), flags: &[] }
    }

    /// A session in the workspace of `server`, with the hooks installed and a prompt given.
    pub fn beside(server: &TestServer, session: &str) -> Self {
        let workspace = server.workspace.path().to_str().unwrap().to_owned();
        let env = vec![("PORTHOLE_WORKSPACE", workspace)];
        let claude = Self { session: session.into(), env, ..Self::new() };
        claude.install();
        claude.prompt("Fix the build");
        claude
    }

    pub fn porthole(&self, args: &[&str]) -> Command {
        let mut command = self.home.command(args);
        command.envs(self.env.clone());
        command
    }

    pub fn install(&self) {
        assert!(self.porthole(&["hooks", "install"]).output().unwrap().status.success());
    }

    pub fn send(&self, event: &str, mut fields: Value) {
        fields["hook_event_name"] = event.into();
        fields["session_id"] = self.session.clone().into();
        fields["cwd"] = fields.get("cwd").cloned().unwrap_or("/nowhere/shop".into());
        let start =
            if self.flags.contains(&"--agent") { &["hook"][..] } else { &["hook", "--prompts"] };
        let hook = self.porthole(&[start, self.flags].concat());
        run_hook(hook, fields.to_string().as_bytes());
    }

    pub fn prompt(&self, text: &str) {
        self.send("UserPromptSubmit", json!({ "prompt": text }));
    }

    pub fn stop(&self, words: &str) {
        self.send("Stop", json!({ "last_assistant_message": words }));
    }

    pub fn call(&self, id: &str, tool: &str, input: Value) {
        self.send("PreToolUse", json!({"tool_use_id": id, "tool_name": tool, "tool_input": input}));
    }

    /// A shell command that waits for permission.
    pub fn ask(&self, id: &str, command: &str) {
        let input = json!({ "command": command });
        self.call(id, "Bash", input.clone());
        self.send("PermissionRequest", json!({"tool_name": "Bash", "tool_input": input}));
    }

    /// `program`, as the host starts its prefix or its shell.
    pub fn launch(&self, program: impl Into<PathBuf>) -> Command {
        let mut command = Command::new(program.into());
        command.env_clear().envs(self.env.clone()).current_dir(self.home.path(""));
        command.env("PATH", "/usr/bin:/bin").env("SHELL", "/bin/bash");
        command.env("HOME", self.home.path("home")).env("CLAUDE_CODE_SESSION_ID", &self.session);
        command.stdin(Stdio::piped());
        command
    }

    /// Starts a script whose output goes to a file of the host's.
    pub fn start_script(&self, id: &str, mut launcher: Command, script: &str) -> Running<'_> {
        let path = self.home.path(&format!("job-{id}.output"));
        let file = File::options().create(true).append(true).open(&path).unwrap();
        launcher.arg(script).stdout(file.try_clone().unwrap()).stderr(file);
        Running { claude: self, id: id.into(), child: launcher.spawn().unwrap(), path }
    }

    /// Starts the command of a call that the hook has heard of.
    pub fn start(&self, id: &str, command: &str) -> Running<'_> {
        self.start_script(id, self.launch(self.home.path(PREFIX)), &script_of(command))
    }

    pub fn run(&self, id: &str, command: &str) -> Running<'_> {
        self.call(id, "Bash", json!({ "command": command }));
        self.start(id, command)
    }

    /// The kind, the state and the line of each event.
    pub fn told(&self) -> Vec<String> {
        let told = |event: &Value| {
            let parts = [&event["kind"], &event["agent"]["state"], &event["line"]];
            parts.map(|part| part.as_str().unwrap()).join(" | ")
        };
        self.home.rows().iter().map(told).collect()
    }

    /// The state and the reason on the session's last event.
    pub fn status(&self) -> String {
        let agent = self.home.rows().pop().unwrap()["agent"].take();
        format!("{}: {}", agent["state"].as_str().unwrap(), agent["reason"].as_str().unwrap())
    }

    /// Waits until `server` lists the session in this state.
    #[track_caller]
    pub fn wait_until(&self, server: &TestServer, state: &str) -> Value {
        wait_for(state, || {
            let sessions = server.get("/api/sessions");
            let is_so = |it: &&Value| it["id"] == *self.session && it["state"] == state;
            sessions.as_array()?.iter().find(is_so).cloned()
        })
    }
}

pub fn script_of(command: &str) -> String {
    let quoted = command.replace('\'', r#"'"'"'"#);
    format!("{{ 'eval' 'true'; }} && eval '{quoted}' && pwd -P >| /dev/null")
}

pub struct Running<'a> {
    claude: &'a Claude,
    id: String,
    pub child: Child,
    pub path: PathBuf,
}

impl Running<'_> {
    /// Lets the command past one `read`.
    pub fn go_on(&mut self) {
        self.child.stdin.as_mut().unwrap().write_all(b"\n").unwrap();
    }

    /// Waits for the end, and gives what the model would get. The host deletes the file.
    pub fn result(&mut self) -> (Option<i32>, String) {
        let code = self.child.wait().unwrap().code();
        let output = fs::read_to_string(&self.path).unwrap();
        fs::remove_file(&self.path).unwrap();
        (code, output)
    }

    /// The same, and tells the hook.
    pub fn finish(mut self) -> (Option<i32>, String) {
        let (code, output) = self.result();
        let mut fields = json!({"tool_use_id": self.id, "tool_name": "Bash"});
        match code.unwrap() {
            0 => self.claude.send("PostToolUse", fields),
            code => {
                fields["error"] = format!("Exit code {code}\n{output}").into();
                self.claude.send("PostToolUseFailure", fields);
            }
        }
        (code, output)
    }
}

/// Waits for the activity of a call to have this status, and gives it.
#[track_caller]
pub fn activity(server: &TestServer, call: &str, status: &str) -> Value {
    server.wait_for_row(|row| row["correlation"]["callId"] == call && row["status"] == status)
}

pub fn text_of(server: &TestServer, activity: &Value) -> String {
    server.text(activity["key"].as_str().unwrap())
}
