//! Where a session works: `repository · branch · host`. Git's files are read, since starting Git
//! would cost more than all the rest of a hook call.

use std::path::Path;

use porthole_core::events::first_chars;
use porthole_eventlog::files;

const PART_CHARS: usize = 80;
const SHORT_COMMIT_CHARS: usize = 7;

pub fn title(folder: &str, host: &str) -> String {
    let folder = Path::new(folder);
    let (name, branch) =
        folder.ancestors().find_map(checkout).unwrap_or_else(|| (name_of(folder), String::new()));
    let parts = [&name, &branch, host].map(|part| first_chars(part, PART_CHARS));
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" · ")
}

fn name_of(folder: &Path) -> String {
    folder.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

fn line_of(path: &Path) -> Option<String> {
    Some(files::read_text(path, 4096).ok()?.trim().to_owned())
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
