//! What an install has changed, in `state/installed-AGENT.json`, so that it can be undone exactly.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use porthole_eventlog::files;
use porthole_workspace::Workspace;
use serde::{Deserialize, Serialize};

use super::Edit;
use super::settings::replace;
use crate::hosts::Adapter;

pub struct Receipt<'a> {
    workspace: &'a Workspace,
    path: PathBuf,
    kept: Kept,
}

#[derive(Default, Serialize, Deserialize)]
struct Kept {
    /// What each file held before the first install, and after the last.
    files: BTreeMap<PathBuf, (Option<String>, Option<String>)>,
    /// The folders that were made, the deepest first.
    folders: Vec<PathBuf>,
}

fn write(path: &Path, text: Option<&str>) -> Result<()> {
    match text {
        Some(text) => replace(path, text),
        None => fs::remove_file(path).with_context(|| format!("cannot remove {}", path.display())),
    }
}

impl<'a> Receipt<'a> {
    pub fn of(workspace: &'a Workspace, agent: &Adapter) -> Self {
        let path = workspace.state_file(&format!("installed-{}.json", agent.id));
        Self { workspace, kept: files::read_json(&path).unwrap_or_default(), path }
    }

    /// Makes the edits of an install.
    pub fn make(mut self, edits: Vec<Edit>) -> Result<()> {
        for (path, text) in edits {
            let (now, known) = (fs::read_to_string(&path).ok(), self.kept.files.remove(&path));
            let missing = path.ancestors().skip(1).take_while(|folder| !folder.exists());
            self.kept.folders.splice(..0, missing.map(Path::to_owned).collect::<Vec<_>>());
            write(&path, text.as_deref())?;
            // A file that has had a handler of ours and a change of the user's has no earlier state to go back to.
            let before = match known {
                Some((before, after)) => (after == now).then_some(before),
                None => now.as_ref().is_none_or(|text| !text.contains("--agent")).then_some(now),
            };
            self.kept.files.extend(before.map(|before| (path, (before, text))));
        }
        self.workspace.private_file(&serde_json::to_string(&self.kept)?)?.persist(&self.path)?;
        Ok(())
    }

    /// Makes the edits of a removal, unless a file can become exactly what it was.
    pub fn undo(self, edits: Vec<Edit>) -> Result<()> {
        for (path, text) in &edits {
            let untouched = self
                .kept
                .files
                .get(path)
                .filter(|(_, after)| *after == fs::read_to_string(path).ok());
            write(path, untouched.map_or(text, |(before, _)| before).as_deref())?;
        }
        // Only an empty one goes.
        self.kept.folders.iter().for_each(|folder| _ = fs::remove_dir(folder));
        _ = fs::remove_file(self.path);
        Ok(())
    }
}
