//! Sets of files, held in memory while they are put together.

use std::collections::BTreeMap;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

use anyhow::{Context, Result};

/// Contents by relative path.
pub type Files = BTreeMap<String, Vec<u8>>;

/// A name that changes with the content.
pub fn fingerprint(content: &impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    content.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

/// One file, or an error that names it.
pub fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

/// Every file under `folder`.
pub fn read_all(folder: &Path) -> Result<Files> {
    let mut files = Files::new();
    for entry in
        fs::read_dir(folder).with_context(|| format!("cannot read {}", folder.display()))?
    {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if entry.path().is_dir() {
            files.extend(under(&name, read_all(&entry.path())?));
        } else {
            files.insert(name, read(&entry.path())?);
        }
    }
    Ok(files)
}

/// The same files inside `folder`.
pub fn under(folder: &str, files: Files) -> Files {
    files.into_iter().map(|(path, content)| (format!("{folder}/{path}"), content)).collect()
}

/// Makes `folder` hold exactly `files`. If it does already it is left alone, so that the binary is
/// not linked again.
pub fn replace(folder: &Path, files: &Files) -> Result<()> {
    if folder.exists() {
        if read_all(folder)? == *files {
            return Ok(());
        }
        fs::remove_dir_all(folder)?;
    }
    files.iter().try_for_each(|(path, content)| write_if_changed(&folder.join(path), content))
}

pub(crate) fn write_if_changed(path: &Path, content: &[u8]) -> Result<()> {
    if fs::read(path).is_ok_and(|old| old == content) {
        return Ok(());
    }
    let written =
        path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, content));
    written.with_context(|| format!("cannot write {}", path.display()))
}
