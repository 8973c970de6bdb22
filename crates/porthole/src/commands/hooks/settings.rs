//! Claude Code's settings file: `{"hooks": {EVENT: [{"matcher"?, "hooks": [HANDLER…]}…]}}`.

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::Context;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::ordered::{Object, array};

const EVENTS: [&str; 3] = ["PreToolUse", "PostToolUse", "Stop"];
/// The host's own limit on the hook, which ends itself sooner.
const TIMEOUT_SECONDS: u32 = 5;

type List = Vec<Box<RawValue>>;

/// The entry that runs `porthole hook`. With `args`, no shell stands between host and program.
pub struct Handler(Object);

impl Handler {
    pub fn new(program: &Path, workspace: &Path, agent: Option<String>) -> anyhow::Result<Self> {
        let text = |path: &Path| {
            let text = path.to_str().map(str::to_owned);
            text.with_context(|| format!("JSON cannot hold the path {}", path.display()))
        };
        let mut args = vec!["hook".into(), "--workspace".into(), text(workspace)?];
        args.extend(agent.into_iter().flat_map(|name| ["--agent-name".into(), name]));
        let mut handler = Object::default();
        for (name, value) in [
            ("type", json!("command")),
            ("command", json!(text(program)?)),
            ("args", json!(args)),
            ("timeout", json!(TIMEOUT_SECONDS)),
        ] {
            handler.set(name, Some(value.to_string()));
        }
        Ok(Self(handler))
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
            Ok(Self { path: path.to_owned(), root, hooks })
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

    /// Makes `handler` Porthole's one hook, or with `None` leaves it none. Says whether the file
    /// had to change.
    pub fn set_hook(mut self, program: &Path, handler: Option<&Handler>) -> anyhow::Result<bool> {
        let mut events = self.hooks.names();
        events.retain(|event| !EVENTS.contains(&event.as_str()));
        let mut changed = false;
        for event in EVENTS.into_iter().chain(events.iter().map(String::as_str)) {
            changed |= self.set_for(event, program, handler.filter(|_| EVENTS.contains(&event)))?;
        }
        if changed {
            self.root.set("hooks", (!self.hooks.is_empty()).then(|| self.hooks.to_json(1)));
            self.write().with_context(|| format!("cannot write {}", self.path.display()))?;
        }
        Ok(changed)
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
        let wanted = handler.map(|Handler(handler)| {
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
