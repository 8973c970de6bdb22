//! Counts what an agent has sent and this release does not know, in `state/heard-AGENT.json`. The
//! file's time also says when the agent last gave a prompt.

use std::collections::BTreeMap;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::time::SystemTime;

use porthole_core::conversation::one_line;
use porthole_eventlog::files;
use porthole_workspace::Workspace;

use super::Adapter;

/// Further names than so many are counted together.
const MAX_NAMES: usize = 20;
const NAME_CHARS: usize = 60;

fn path(workspace: &Workspace, agent: &Adapter) -> PathBuf {
    workspace.state_file(&format!("heard-{}.json", agent.id))
}

/// A count that another hook is making at the same moment is not waited for.
pub fn count(workspace: &Workspace, agent: &Adapter, unknown: impl IntoIterator<Item = String>) {
    let path = path(workspace, agent);
    path.parent().map(files::create_folder);
    let Some(file) = files::private().open(&path).ok().filter(|file| file.try_lock().is_ok())
    else {
        return;
    };
    let mut counts = counts(workspace, agent);
    for name in unknown.into_iter().map(|name| one_line(&name, NAME_CHARS)) {
        let name = if counts.len() < MAX_NAMES || counts.contains_key(&name) {
            name
        } else {
            "others".into()
        };
        *counts.entry(name).or_default() += 1;
    }
    let line = files::json_line(&counts);
    _ = file.write_all_at(line.as_bytes(), 0).and_then(|()| file.set_len(line.len() as u64));
}

pub fn counts(workspace: &Workspace, agent: &Adapter) -> BTreeMap<String, u64> {
    files::read_json(&path(workspace, agent)).unwrap_or_default()
}

pub fn last_heard(workspace: &Workspace, agent: &Adapter) -> Option<SystemTime> {
    path(workspace, agent).metadata().and_then(|it| it.modified()).ok()
}
