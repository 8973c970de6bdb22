//! The shell prefix: the script through which Claude Code runs each command.
//!
//! Were it deleted or moved, no command of the agent's would run. So it lives beside the user's
//! settings: not in the workspace, nor in a project, which gets renamed and `git clean`ed.

use std::fs::{self, DirBuilder, Permissions};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::hosts::claude::script::SCRIPT_VARIABLE;

pub const VARIABLE: &str = "CLAUDE_CODE_SHELL_PREFIX";
const FOLDER: &str = "porthole-prefix";
const TEMPLATE: &str = include_str!("prefix.sh");
/// Starts the line of the script on which it keeps its [`Chain`].
const NOTE: &str = "#{";

/// The prefix that the user had before.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Chain {
    pub prefix: Option<String>,
    /// It was set in the same file, and goes back there.
    pub displaced: bool,
}

pub fn is_own(prefix: &str) -> bool {
    Path::new(prefix).parent().is_some_and(|folder| folder.ends_with(FOLDER))
}

/// What one of Porthole's scripts hands over to.
pub fn chain_of(script: &str) -> Chain {
    let text = fs::read_to_string(script).unwrap_or_default();
    let note = text.lines().find(|line| line.starts_with(NOTE));
    note.and_then(|line| serde_json::from_str(&line[1..]).ok()).unwrap_or_default()
}

/// Where the script of `settings` goes, if it is to be near the file `beside`.
pub fn path_for(settings: &Path, beside: &Path) -> Result<String> {
    let name = match settings == beside {
        true => settings.file_stem().unwrap_or_default().display().to_string(),
        false => format!("{:016x}", porthole_core::stable_hash(settings)),
    };
    let path = beside.with_file_name(FOLDER).join(name + ".sh");
    let text = path.to_str().filter(|text| !text.contains(" -"));
    let advice = "pass --no-live-output, or use --settings in another folder";
    Ok(text
        .with_context(|| {
            format!("Claude Code cannot run a prefix at {}; {advice}", path.display())
        })?
        .into())
}

fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// Writes the script, and says whether it changed. With no `tap`, the paths of the binary and of
/// the workspace, it only passes commands on. It is for its owner alone, unless it is `for_all`:
/// named by settings that other users' agents may obey.
pub fn write(script: &str, tap: Option<[&str; 2]>, chain: &Chain, for_all: bool) -> Result<bool> {
    let text = render(tap, chain)?;
    let path = PathBuf::from(script);
    if is_runnable(script) && fs::read_to_string(&path).is_ok_and(|old| old == text) {
        return Ok(false);
    }
    let replace = || -> Result<()> {
        let folder = path.parent().context("it has no folder")?;
        let mode = if for_all { 0o755 } else { 0o700 };
        DirBuilder::new().recursive(true).mode(mode).create(folder)?;
        for (path, text, mode) in [(&folder.join(".gitignore"), "*\n", 0o600), (&path, &text, mode)]
        {
            // In one step, as a running host may start it at any moment.
            let mut file = tempfile::NamedTempFile::new_in(folder)?;
            file.write_all(text.as_bytes())?;
            file.as_file().set_permissions(Permissions::from_mode(mode))?;
            file.into_temp_path().persist(path)?;
        }
        Ok(())
    };
    replace().with_context(|| format!("cannot write {script}")).map(|()| true)
}

/// Whether the script is what an install with this `tap` would write.
pub fn is_current(script: &str, tap: [&str; 2]) -> bool {
    let texts = fs::read_to_string(script).ok().zip(render(Some(tap), &chain_of(script)).ok());
    is_runnable(script) && texts.is_some_and(|(old, new)| old == new)
}

/// Every command would fail if the script could not run, as on a file system mounted `noexec`.
pub fn is_runnable(script: &str) -> bool {
    rustix::fs::access(script, rustix::fs::Access::EXEC_OK).is_ok()
}

fn render(tap: Option<[&str; 2]>, chain: &Chain) -> Result<String> {
    // With -p, Bash reads no start-up file. Dash would drop exported functions and odd names.
    let interpreter = if Path::new("/bin/bash").exists() { "/bin/bash -p" } else { "/bin/sh" };
    let tap = tap.map_or(":".into(), |[program, workspace]| {
        let (program, workspace) = (quoted(program), quoted(workspace));
        // Linux can open a deleted file through a descriptor, so there the command need not wait.
        // The subshell keeps the tap from becoming a child of the command's.
        let end = if cfg!(target_os = "linux") { "&" } else { "|| :" };
        format!("( {SCRIPT_VARIABLE}=$1 {program} hook --tap $$ --workspace {workspace} 0>&1 >/dev/null {end} ) 2>/dev/null")
    });
    let (restore, hand_over) = match &chain.prefix {
        None => (format!("unset {VARIABLE}"), ":".into()),
        Some(prefix) => {
            // As the host reads it: one word, and then flags from the last " -" on.
            let (program, flags) =
                prefix.rfind(" -").map_or((&**prefix, ""), |at| prefix.split_at(at));
            (
                format!("export {VARIABLE}={}", quoted(prefix)),
                format!("exec {}{flags} \"$@\"", quoted(program)),
            )
        }
    };
    let note = serde_json::to_string(chain)?;
    // In one pass, so that no path is taken for a placeholder.
    let parts = TEMPLATE.split('%').enumerate().map(|(index, part)| match (index % 2, part) {
        (1, "INTERPRETER") => interpreter,
        (1, "NOTE") => &note,
        (1, "RESTORE") => &restore,
        (1, "TAP") => &tap,
        (1, "CHAIN") => &hand_over,
        _ => part,
    });
    Ok(parts.collect())
}
