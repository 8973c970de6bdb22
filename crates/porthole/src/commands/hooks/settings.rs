//! Claude Code's settings file: `{"hooks": {EVENT: [{"matcher"?, "hooks": [HANDLER…]}…]}}`.

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::Context;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::ordered::{Object, array};

const TASK_FILE_EVENTS: &[&str] = &["PreToolUse", "PostToolUse", "Stop"];
const PROMPT_EVENTS: &[&str] = &[
    "UserPromptSubmit",
    "PreToolUse",
    "PermissionRequest",
    "PermissionDenied",
    "PostToolUse",
    "PostToolUseFailure",
    "PostToolBatch",
    "Notification",
    "SubagentStop",
    "Stop",
    "StopFailure",
    "Interrupt",
    "SessionEnd",
];
/// The host's own limit on the hook, which ends itself sooner.
const TIMEOUT_SECONDS: u32 = 5;

type List = Vec<Box<RawValue>>;

/// The entry that runs `porthole hook`. With `args`, no shell stands between host and program.
pub struct Handler {
    fields: Object,
    events: &'static [&'static str],
}

/// What the hook narrates.
pub enum Mode {
    Prompts,
    TaskFiles { agent_name: Option<String> },
}

impl Handler {
    pub fn new(program: &str, workspace: &str, mode: &Mode) -> Self {
        let mut args = vec!["hook", "--workspace", workspace];
        let events = match mode {
            Mode::Prompts => {
                args.insert(1, "--prompts");
                PROMPT_EVENTS
            }
            Mode::TaskFiles { agent_name } => {
                args.extend(agent_name.iter().flat_map(|name| ["--agent-name", name]));
                TASK_FILE_EVENTS
            }
        };
        let mut handler = Object::default();
        for (name, value) in [
            ("type", json!("command")),
            ("command", json!(program)),
            ("args", json!(args)),
            ("timeout", json!(TIMEOUT_SECONDS)),
        ] {
            handler.set(name, Some(value.to_string()));
        }
        Self { fields: handler, events }
    }
}

fn value_of(json: &str) -> Value {
    serde_json::from_str(json).unwrap_or_default()
}

/// Whether a handler is one that an install wrote, for this copy of Porthole or another.
fn is_own(handler: &Value, program: &Path) -> bool {
    let command = Path::new(handler["command"].as_str().unwrap_or_default());
    handler["args"][0] == "hook" && (command == program || command.ends_with("porthole"))
}

/// A settings file, which need not exist.
pub struct Settings {
    path: PathBuf,
    root: Object,
    hooks: Object,
    changed: bool,
}

impl Settings {
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let read = || -> anyhow::Result<Self> {
            let text = match fs::read_to_string(path) {
                Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
                other => other?,
            };
            let root: Object = match text.trim_start_matches('\u{feff}') {
                blank if blank.trim().is_empty() => Object::default(),
                json => serde_json::from_str(json).context("it is not a valid JSON object")?,
            };
            let hooks = root.get("hooks").ok().context("its \"hooks\" is not an object")?;
            Ok(Self { path: path.to_owned(), root, hooks, changed: false })
        };
        read().with_context(|| format!("left {} alone", path.display()))
    }

    /// The events with a handler that mentions `program`.
    pub fn events_running(&self, program: &str) -> Vec<String> {
        let mut events = self.hooks.names();
        events.retain(|event| self.hooks.text(event).is_some_and(|json| json.contains(program)));
        events
    }

    /// Porthole's handlers for one event.
    pub fn own_handlers(&self, event: &str, program: &Path) -> Vec<Value> {
        let groups = self.hooks.get::<Vec<Value>>(event).unwrap_or_default();
        let handlers = groups.iter().filter_map(|group| group["hooks"].as_array()).flatten();
        handlers.filter(|handler| is_own(handler, program)).cloned().collect()
    }

    /// A top-level setting; null if it is missing.
    pub fn get(&self, name: &str) -> Value {
        self.root.get(name).unwrap_or_default()
    }

    /// A variable of `env`, unless it is empty.
    pub fn variable(&self, name: &str) -> Option<String> {
        self.get("env")[name].as_str().filter(|value| !value.is_empty()).map(str::to_owned)
    }

    /// Sets a variable of `env`, or with `None` removes it.
    pub fn set_variable(&mut self, name: &str, value: Option<&str>) -> anyhow::Result<()> {
        if self.variable(name).as_deref() == value {
            return Ok(());
        }
        let refusal =
            || format!("left {} alone: its \"env\" is not an object", self.path.display());
        let mut env: Object = self.root.get("env").ok().with_context(refusal)?;
        env.set(name, value.map(|value| json!(value).to_string()));
        self.root.set("env", (!env.is_empty()).then(|| env.to_json(1)));
        self.changed = true;
        Ok(())
    }

    /// Makes `handler` Porthole's one hook, or with `None` leaves it none.
    pub fn set_hook(&mut self, program: &Path, handler: Option<&Handler>) -> anyhow::Result<()> {
        let wanted = handler.map_or(&[][..], |handler| handler.events);
        let mut others = self.hooks.names();
        others.retain(|event| !wanted.contains(&event.as_str()));
        let mut changed = false;
        for event in wanted.iter().copied().chain(others.iter().map(String::as_str)) {
            changed |= self.set_for(event, program, handler.filter(|_| wanted.contains(&event)))?;
        }
        if changed {
            self.root.set("hooks", (!self.hooks.is_empty()).then(|| self.hooks.to_json(1)));
            self.changed = true;
        }
        Ok(())
    }

    /// Writes the file if it has changed, and says whether it had.
    pub fn save(self) -> anyhow::Result<bool> {
        if self.changed {
            self.write().with_context(|| format!("cannot write {}", self.path.display()))?;
        }
        Ok(self.changed)
    }

    fn set_for(
        &mut self,
        event: &str,
        program: &Path,
        handler: Option<&Handler>,
    ) -> anyhow::Result<bool> {
        let Ok(groups) = self.hooks.get::<List>(event) else {
            let path = self.path.display();
            anyhow::ensure!(
                handler.is_none(),
                "left {path} alone: its \"hooks.{event}\" is not an array"
            );
            return Ok(false);
        };
        let (mut own, mut kept) = (Vec::new(), Vec::new());
        for group in &groups {
            let mut fields: Object = serde_json::from_str(group.get()).unwrap_or_default();
            let handlers = fields.get::<List>("hooks").unwrap_or_default();
            let (ours, others): (Vec<_>, Vec<_>) = (handlers.iter().map(|h| h.get().to_owned()))
                .partition(|handler| is_own(&value_of(handler), program));
            if ours.is_empty() {
                kept.push(group.get().to_owned());
                continue;
            }
            own.push(value_of(group.get()));
            if !others.is_empty() {
                fields.set("hooks", Some(array(&others, 4)));
                kept.push(fields.to_json(3));
            }
        }
        let wanted = handler.map(|Handler { fields: handler, .. }| {
            let mut group = Object::default();
            group.set("hooks", Some(array(&[handler.to_json(5)], 4)));
            group.to_json(3)
        });
        if own == Vec::from_iter(wanted.as_deref().map(value_of)) {
            return Ok(false);
        }
        kept.extend(wanted);
        self.hooks.set(event, (!kept.is_empty()).then(|| array(&kept, 2)));
        Ok(true)
    }

    /// Replaces the file in one step, as a running host may read it at any moment.
    fn write(&self) -> io::Result<()> {
        // A link, as into a repository of dotfiles, stays a link.
        let path = self.path.canonicalize().unwrap_or_else(|_| self.path.clone());
        let folder = path.parent().unwrap_or(Path::new("/"));
        fs::create_dir_all(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        if let Ok(old) = fs::metadata(&path) {
            if old.permissions().readonly() {
                return Err(io::Error::other("it is read-only"));
            }
            file.as_file().set_permissions(old.permissions())?;
        }
        writeln!(file, "{}", self.root.to_json(0))?;
        file.as_file().sync_all()?;
        file.persist(&path).map(drop).map_err(|failure| failure.error)
    }
}
