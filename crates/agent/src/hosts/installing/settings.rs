//! A file of hooks, as several agents have it: `{"hooks": {EVENT: [{"matcher"?, "hooks": [HANDLER…]}…]}}`.

use std::fs::DirBuilder;
use std::io::{ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::Context;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::handler::Handler;
use super::ordered::{Object, array};

type List = Vec<Box<RawValue>>;

fn value_of(json: &str) -> Value {
    serde_json::from_str(json).unwrap_or_default()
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

    pub fn events(&self) -> Vec<String> {
        self.hooks.names()
    }

    /// The events with a handler that mentions `program`.
    pub fn events_running(&self, program: &str) -> Vec<String> {
        let mut events = self.events();
        events.retain(|event| self.hooks.text(event).is_some_and(|json| json.contains(program)));
        events
    }

    /// Porthole's handlers for one event.
    pub fn own_handlers(&self, event: &str, program: &Path) -> Vec<Handler> {
        let groups = self.hooks.get::<Vec<Value>>(event).unwrap_or_default();
        let handlers = groups.iter().filter_map(|group| group["hooks"].as_array()).flatten();
        handlers.filter_map(|entry| Handler::own(entry, program)).collect()
    }

    /// Where the first of them is: its group, and its place in that.
    pub fn own_place(&self, event: &str, program: &Path) -> Option<(usize, usize)> {
        let place = |group: &Value| {
            group["hooks"].as_array()?.iter().position(|it| Handler::own(it, program).is_some())
        };
        let groups = self.hooks.get::<Vec<Value>>(event).ok()?;
        groups.iter().enumerate().find_map(|(index, group)| Some((index, place(group)?)))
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

    /// Replaces those of Porthole's handlers for which `is_replaced` holds with one entry for each
    /// of these events, or with `None` takes them out.
    pub fn set_handlers(
        &mut self,
        program: &Path,
        is_replaced: impl Fn(&Handler) -> bool,
        new: Option<(&[&str], &Object)>,
    ) -> anyhow::Result<()> {
        let (wanted, entry) =
            (new.map_or(&[][..], |(events, _)| events), new.map(|(_, entry)| entry));
        let is_own = |json: &String| {
            Handler::own(&value_of(json), program).is_some_and(|it| is_replaced(&it))
        };
        let mut others = self.events();
        others.retain(|event| !wanted.contains(&event.as_str()));
        let mut changed = false;
        for event in wanted.iter().copied().chain(others.iter().map(String::as_str)) {
            changed |= self.set_for(event, is_own, entry.filter(|_| wanted.contains(&event)))?;
        }
        if changed {
            self.root.set("hooks", (!self.hooks.is_empty()).then(|| self.hooks.to_json(1)));
            self.changed = true;
        }
        Ok(())
    }

    /// Writes the file if it has changed, and says whether it had.
    pub fn save(self) -> anyhow::Result<bool> {
        self.changed_text().map_or(Ok(()), |text| replace(&self.path, &text))?;
        Ok(self.changed)
    }

    fn set_for(
        &mut self,
        event: &str,
        is_own: impl Fn(&String) -> bool,
        handler: Option<&Object>,
    ) -> anyhow::Result<bool> {
        let Ok(groups) = self.hooks.get::<List>(event) else {
            let path = self.path.display();
            anyhow::ensure!(
                handler.is_none(),
                "left {path} alone: its \"hooks.{event}\" is not an array"
            );
            return Ok(false);
        };
        let (mut own, mut kept, mut place) = (Vec::new(), Vec::new(), None);
        for group in &groups {
            let mut fields: Object = serde_json::from_str(group.get()).unwrap_or_default();
            let handlers = fields.get::<List>("hooks").unwrap_or_default();
            let (ours, others): (Vec<_>, Vec<_>) =
                (handlers.iter().map(|h| h.get().to_owned())).partition(&is_own);
            if ours.is_empty() {
                kept.push(group.get().to_owned());
                continue;
            }
            own.push(value_of(group.get()));
            if !others.is_empty() {
                fields.set("hooks", Some(array(&others, 4)));
                kept.push(fields.to_json(3));
            }
            place = place.or(Some(kept.len()));
        }
        let wanted = handler.map(|handler| {
            let mut group = Object::default();
            group.set("hooks", Some(array(&[handler.to_json(5)], 4)));
            group.to_json(3)
        });
        if own == Vec::from_iter(wanted.as_deref().map(value_of)) {
            return Ok(false);
        }
        // In its old place, since an agent may know the hooks that it trusts by their places.
        wanted.into_iter().for_each(|group| kept.insert(place.unwrap_or(kept.len()), group));
        self.hooks.set(event, (!kept.is_empty()).then(|| array(&kept, 2)));
        Ok(true)
    }

    /// The file as it would be written, if it has changed.
    pub fn changed_text(&self) -> Option<String> {
        self.changed.then(|| format!("{}\n", self.root.to_json(0)))
    }
}

/// Replaces a file in one step, as a running agent may read it at any moment.
pub fn replace(path: &Path, text: &str) -> anyhow::Result<()> {
    let write = || -> io::Result<()> {
        // A link, as into a repository of dotfiles, stays a link.
        let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let folder = path.parent().unwrap_or(Path::new("/"));
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        if let Ok(old) = fs::metadata(&path) {
            if old.permissions().readonly() {
                return Err(io::Error::other("it is read-only"));
            }
            file.as_file().set_permissions(old.permissions())?;
        }
        file.write_all(text.as_bytes())?;
        file.as_file().sync_all()?;
        file.persist(&path).map(drop).map_err(|failure| failure.error)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}
