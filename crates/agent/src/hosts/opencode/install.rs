//! The plugin's file.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::hosts::installing::{Edit, Form, Handler, Installer, folder_of, own_file};

const FILE: &str = "plugins/porthole.js";
const SOURCE: &str = include_str!("plugin.js");
const MARK: &str = "// Porthole's plugin for OpenCode.";
const COMMAND: &str = "const COMMAND = ";
const NPM_WAIT: &str = "Once it has any plugin, OpenCode's start waits for an npm install of its own. That happens once,\n\
    but with no network it is tried at every start, and takes over a minute.";

pub const INSTALLER: Installer = Installer {
    home: || Some(folder_of("XDG_CONFIG_HOME", ".config")?.join("opencode")),
    edits,
    installed,
    finish: |_, _| {
        Ok(vec!["Sessions that start from now on show each prompt and step, and each command's live output.".into(), NPM_WAIT.into()])
    },
    faults: |_| Vec::new(),
    caution: Some(NPM_WAIT),
};

fn edits(home: &Path, handler: Option<&Handler>) -> Result<Vec<Edit>> {
    let words = handler
        .map(|it| serde_json::Value::from_iter([&it.program].into_iter().chain(&it.args).cloned()));
    let (path, wanted) = (
        home.join(FILE),
        words.map(|words| SOURCE.replace("[/* the command */]", &words.to_string())),
    );
    Ok(Vec::from_iter((own_file(&path, MARK)? != wanted).then_some((path, wanted))))
}

fn installed(home: &Path) -> Result<(PathBuf, Option<Handler>)> {
    let handler = |text: String| {
        let words = text.lines().find_map(|line| line.strip_prefix(COMMAND)?.strip_suffix(';'))?;
        let words: Vec<String> = serde_json::from_str(words).ok()?;
        let (program, args) = words.split_first()?;
        Some(Handler { program: program.clone(), args: args.to_vec(), form: Form::Direct })
    };
    let path = home.join(FILE);
    let text = own_file(&path, MARK)?;
    Ok((path, text.and_then(handler)))
}
