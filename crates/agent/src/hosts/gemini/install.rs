//! An extension of Gemini CLI that holds only hooks. Unlike settings, it works in untrusted folders.

use std::path::{Path, PathBuf};

use anyhow::Result;
use porthole_eventlog::files;
use serde_json::{Value, json};

use crate::hosts::installing::{
    Edit, Handler, Installer, edit_of_hooks, folder_of, handler_in, own_file,
};

const MANIFEST: &str = "extensions/porthole/gemini-extension.json";
const HOOKS: &str = "extensions/porthole/hooks/hooks.json";
const DESCRIPTION: &str = "Shows this agent's sessions in Porthole";
const EVENTS: [&str; 7] = [
    "SessionStart",
    "BeforeAgent",
    "BeforeTool",
    "Notification",
    "AfterTool",
    "AfterAgent",
    "SessionEnd",
];
const TIMEOUT_MS: u32 = 5_000;

pub const INSTALLER: Installer = Installer {
    home,
    edits,
    installed: |home| handler_in(home.join(HOOKS), "BeforeTool"),
    finish: |_, _| {
        Ok(vec![
            "Sessions that start from now on show each prompt and step. A command's output shows at its end,\n\
             and live if it runs in the background."
                .into(),
        ])
    },
    faults,
    caution: None,
};

pub fn home() -> Option<PathBuf> {
    Some(folder_of("GEMINI_CLI_HOME", "")?.join(".gemini"))
}

fn edits(home: &Path, handler: Option<&Handler>) -> Result<Vec<Edit>> {
    let manifest = json!({ "name": "porthole", "version": env!("CARGO_PKG_VERSION"), "description": DESCRIPTION });
    let (path, wanted) = (home.join(MANIFEST), handler.map(|_| format!("{manifest:#}\n")));
    let mut edits =
        Vec::from_iter((own_file(&path, DESCRIPTION)? != wanted).then_some((path, wanted)));
    edits.extend(edit_of_hooks(home.join(HOOKS), handler, &EVENTS, TIMEOUT_MS)?);
    Ok(edits)
}

fn faults(home: &Path) -> Vec<String> {
    let path = home.join("settings.json");
    let settings: Value = files::read_json(&path).unwrap_or_default();
    let is_off = settings["hooksConfig"]["enabled"] == false;
    Vec::from_iter(
        is_off
            .then(|| format!("\"hooksConfig.enabled\" in {} turns every hook off", path.display())),
    )
}
