//! Where a job or an agent works. Git's files are read, since starting Git would cost more than all
//! the rest of a hook call.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use porthole_core::events::first_chars;
use porthole_core::{Annotated, OpenSpec, Place};

const SHORT_COMMIT_CHARS: usize = 7;
const LINE_BYTES: u64 = 4096;

/// The place of a folder on the machine with this name.
pub fn place_of(folder: &Path, host: &str) -> Place {
    let (repository, branch) = folder.ancestors().find_map(checkout).unzip();
    let branch = branch.filter(|branch| !branch.is_empty());
    Place {
        host: host.to_owned(),
        folder: folder.to_string_lossy().into_owned(),
        repository,
        branch,
    }
}

/// An activity whose work is done in this folder of this machine.
pub fn placed(spec: OpenSpec, folder: Option<&Path>) -> Annotated<OpenSpec> {
    let mut spec = Annotated::from(spec);
    spec.additions.place = folder.map(|folder| place_of(folder, &short_host_name()));
    spec
}

/// The name of this machine.
pub fn host_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().replace(' ', "-")
}

/// The same without its domain.
pub fn short_host_name() -> String {
    host_name().split('.').next().unwrap_or_default().to_owned()
}

fn name_of(folder: &Path) -> String {
    folder.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

fn line_of(path: &Path) -> Option<String> {
    // Opening a pipe would wait for its writer.
    let (file, mut bytes) = (path.is_file().then(|| File::open(path))?.ok()?, Vec::new());
    file.take(LINE_BYTES).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').trim().to_owned())
}

/// The repository's name and its branch, if `root` is the top of a checkout.
fn checkout(root: &Path) -> Option<(String, String)> {
    let mut git = root.join(".git");
    if let Some(pointer) = line_of(&git) {
        git = root.join(pointer.strip_prefix("gitdir:")?.trim());
    }
    let head = line_of(&git.join("HEAD"))?;
    let branch = match head.strip_prefix("ref: refs/heads/") {
        // A repository that keeps its references in a reftable.
        Some(".invalid") => "",
        Some(branch) => branch,
        None => first_chars(&head, SHORT_COMMIT_CHARS),
    };
    // A worktree goes by the repository that it belongs to.
    let common = line_of(&git.join("commondir")).and_then(|it| git.join(it).canonicalize().ok());
    let name = match &common {
        Some(common) if name_of(common).starts_with('.') => name_of(common.parent()?),
        Some(bare) => name_of(bare).trim_end_matches(".git").to_owned(),
        None => name_of(root),
    };
    Some((name, branch.to_owned()))
}
