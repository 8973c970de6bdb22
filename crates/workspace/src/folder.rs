//! A workspace's folders and files, which are for their owner alone.

use std::fs::{self, DirBuilder, Permissions};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use porthole_eventlog::Journal;
use porthole_producer::{Address, ConnectError};
use tempfile::NamedTempFile;

/// How the names of Porthole's entries in `state` begin.
const OWN_NAMES: [&str; 14] = [
    ".",
    "agent-activity.",
    "agents",
    "alerts.json",
    "cluster",
    "connection.json",
    "history",
    "invites.json",
    "open.html",
    "outbox-",
    "porthole.json",
    "secret",
    "server.l",
    "spool",
];
/// The permissions of the group and of everyone else.
const OTHERS: u32 = 0o077;

/// A workspace folder. It need not exist yet.
#[derive(Clone)]
pub struct Workspace {
    root: PathBuf,
}

impl Workspace {
    /// The workspace in this folder.
    pub fn at(root: PathBuf) -> Self {
        Self { root }
    }

    /// Its folder.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The path of `name` in the workspace's `state` folder.
    pub fn state_file(&self, name: &str) -> PathBuf {
        self.root.join("state").join(name)
    }

    /// Makes the `state` folder, for its owner alone, if it is not there.
    pub fn create_state(&self) -> Result<PathBuf> {
        let folder = self.root.join("state");
        let created = DirBuilder::new().recursive(true).mode(0o700).create(&folder);
        created.with_context(|| format!("cannot create {}", folder.display()))?;
        self.tighten();
        Ok(folder)
    }

    /// Takes others' access to a `state` folder that is Porthole's own, as an earlier release may
    /// have made it. One that another program uses keeps its modes.
    fn tighten(&self) {
        let folder = self.root.join("state");
        if access_of_others(&folder).is_none() {
            return;
        }
        let entries = fs::read_dir(&folder).into_iter().flatten().flatten();
        let names: Vec<_> =
            entries.map(|it| it.file_name().to_string_lossy().into_owned()).collect();
        let is_own = |name: &String| OWN_NAMES.iter().any(|own| name.starts_with(own));
        if names.iter().all(is_own) && !self.root.join("tasks").exists() {
            let files = names.iter().map(|name| folder.join(name)).filter(|it| !it.is_symlink());
            for path in files.chain([folder.clone()]) {
                if let Some(mode) = access_of_others(&path) {
                    let _ = fs::set_permissions(path, Permissions::from_mode(mode & !OTHERS));
                }
            }
        }
    }

    /// A file in `state` that only the owner can read, ready to be moved into place whole.
    pub fn private_file(&self, content: &str) -> Result<NamedTempFile> {
        let folder = self.create_state()?;
        let cannot_write = || format!("cannot write in {}", folder.display());
        let mut file = NamedTempFile::new_in(&folder).with_context(cannot_write)?;
        writeln!(file, "{content}").with_context(cannot_write)?;
        Ok(file)
    }

    /// The server that `PORTHOLE_URL` or `porthole connect` names, unless that is this workspace's own.
    pub fn remote(&self) -> Option<String> {
        let url = Address::chosen_url(&self.root)?;
        let is_own = Address::of_workspace(&self.root).is_ok_and(|own| own.url == url);
        (!is_own).then_some(url)
    }

    /// The journal, whose events are also left for a remote server if there is one.
    pub fn journal(&self) -> Journal {
        self.tighten();
        Journal::new(&self.root).forwarding_to(self.remote())
    }

    /// The server that commands talk to.
    pub fn server(&self) -> Result<Address, ConnectError> {
        Address::find(&self.root)
    }

    /// Whether `address` is this workspace's own server, and not one that the environment names.
    pub fn is_served_at(&self, address: &Address) -> bool {
        Address::of_workspace(&self.root)
            .is_ok_and(|own| own.url == address.url.trim_end_matches('/'))
    }

    /// What signs tokens: `PORTHOLE_SECRET`, else `state/secret`, which `make` fills on first use.
    pub fn secret(&self, make: impl FnOnce() -> String) -> Result<String> {
        if let Some(secret) = std::env::var("PORTHOLE_SECRET").ok().filter(|it| !it.is_empty()) {
            return Ok(secret);
        }
        let path = self.state_file("secret");
        if !path.exists() {
            // If another process is making one too, the first to finish wins.
            match self.private_file(&make())?.persist_noclobber(&path) {
                Err(lost) if lost.error.kind() != ErrorKind::AlreadyExists => Err(lost.error)?,
                _ => {}
            }
        }
        let text =
            fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))?;
        let secret = text.trim_start_matches('\u{feff}').trim();
        ensure!(!secret.is_empty(), "{} is empty; delete it to get a new secret", path.display());
        Ok(secret.to_owned())
    }
}

/// The mode of what is at `path`, if it is this user's and others have access to it.
fn access_of_others(path: &Path) -> Option<u32> {
    let found = fs::metadata(path).ok()?;
    (found.mode() & OTHERS != 0 && found.uid() == rustix::process::geteuid().as_raw())
        .then_some(found.mode())
}
