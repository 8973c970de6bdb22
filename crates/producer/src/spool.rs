//! Masked output that no server has taken yet, in `state/spool/`.
//!
//! Each destination has a folder, which holds activities as history does. While an activity runs,
//! its producer keeps its folder locked.

mod deposit;
mod pruning;
mod stored;

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use porthole_core::{Caps, Deletion, is_key, stable_hash};
use porthole_segments::{Folder, SegmentReader, create_private, private, unless_missing};

pub(crate) use self::deposit::Deposit;
pub(crate) use self::stored::Stored;
use crate::ConnectError;
use crate::address::setting;

/// The destination that the environment does not name: the workspace's server, with its own token.
const OWN: &str = "own";
const SEATS: u32 = 8;
/// While this file is in `state`, nothing is spooled.
const OFF: &str = "spool.off";

/// What waits for one server and one token. It goes to no other.
#[derive(Clone)]
pub struct Spool {
    state: PathBuf,
    folder: PathBuf,
    is_remote: bool,
}

/// How much waits in a workspace's spools.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Backlog {
    /// The activities of this spool.
    pub activities: usize,
    /// What they take on disk.
    pub bytes: u64,
    /// Why they were not delivered at the last try.
    pub fault: Option<String>,
    /// The activities that wait for other servers or tokens.
    pub others: usize,
}

impl Spool {
    /// The caps on a workspace's spools.
    pub const CAPS: Caps = Caps::USUAL;
    /// A whole segment is read at a time.
    pub(crate) const READ_BYTES: usize = 512 << 10;

    /// The spool for the server and the token that [`Address::find`](crate::Address::find) gives.
    pub fn of(workspace: &Path) -> Self {
        match (crate::Address::chosen_url(workspace), setting("PORTHOLE_TOKEN")) {
            (None, None) => Self::own(workspace),
            (url, token) => {
                let is_remote = url.is_some();
                let name = stable_hash((url.unwrap_or_default(), token.unwrap_or_default()));
                Self { is_remote, ..Self::named(workspace, &format!("{name:016x}")) }
            }
        }
    }

    /// The spool that the workspace's server collects.
    pub fn own(workspace: &Path) -> Self {
        Self::named(workspace, OWN)
    }

    fn named(workspace: &Path, name: &str) -> Self {
        let state = workspace.join("state");
        Self { folder: state.join("spool").join(name), state, is_remote: false }
    }

    /// The workspace that it is in.
    pub fn workspace(&self) -> &Path {
        self.state.parent().unwrap_or(&self.state)
    }

    /// Says whether producers may spool anything in this workspace.
    pub fn allow(&self, is_allowed: bool) -> io::Result<()> {
        match is_allowed {
            true => unless_missing(fs::remove_file(self.state.join(OFF))).map(drop),
            false => private().open(self.state.join(OFF)).map(drop),
        }
    }

    /// Whether starting a courier would be of use: there is work for it, and none is at work.
    pub fn wants_courier(&self, has_server: impl FnOnce() -> bool) -> bool {
        let is_waiting = |folder| is_left(&folder) && folder.copied_row().is_some();
        folders_in(&self.folder).any(is_waiting) && has_server() && self.take_charge().is_some()
            || self.all_folders().next().is_some() && self.take_turn_to_prune()
    }

    /// How much waits, and why.
    pub fn backlog(&self) -> Backlog {
        let sizes: Vec<_> = folders_in(&self.folder).map(|it| pruning::measure(&it).0).collect();
        let fault = fs::read_to_string(self.folder.join("fault")).ok();
        let others = self.all_folders().count().saturating_sub(sizes.len());
        Backlog { activities: sizes.len(), bytes: sizes.iter().sum(), fault, others }
    }

    /// Deletes what a deletion takes, whichever server it waits for.
    pub fn erase(&self, deletion: &Deletion) -> io::Result<()> {
        let is_taken = |folder: &Folder| {
            folder.copied_row().is_some_and(|saved| deletion.takes_row(&saved.row))
        };
        self.all_folders().filter(is_taken).try_for_each(|folder| folder.remove())
    }

    pub(crate) fn is_remote(&self) -> bool {
        self.is_remote
    }

    pub(crate) fn is_own(&self) -> bool {
        self.folder.ends_with(OWN)
    }

    fn folder_of(&self, key: &str) -> Folder {
        Folder::of(&self.folder, key)
    }

    /// The activities of every destination.
    fn all_folders(&self) -> impl Iterator<Item = Folder> {
        let destinations = fs::read_dir(self.state.join("spool")).into_iter().flatten().flatten();
        destinations.flat_map(|entry| folders_in(&entry.path()))
    }

    pub(crate) fn reader(&self, key: &str) -> SegmentReader {
        // What is damaged becomes a gap.
        SegmentReader::new(self.folder_of(key), || {})
    }

    pub(crate) fn holds(&self, key: &str) -> bool {
        self.folder_of(key).copied_row().is_some()
    }

    pub(crate) fn discard(&self, key: &str) {
        // What stays is offered again, which is harmless.
        let _ = self.folder_of(key).remove();
    }

    /// The activities that no producer is still writing, oldest first.
    pub(crate) fn waiting(&self) -> Vec<Stored> {
        let mut waiting: Vec<_> = folders_in(&self.folder).filter_map(Stored::open).collect();
        waiting.sort_by_key(Stored::started_at);
        waiting
    }

    /// The lock that makes one process the courier.
    pub(crate) fn take_charge(&self) -> Option<File> {
        lock_if_free(&self.folder)
    }

    /// Leave for a courier to go on trying. A workspace has few of these, however many tokens it sees.
    pub(crate) fn take_seat(&self) -> Option<File> {
        let open = |seat| private().open(self.state.join(format!("spool/seat-{seat}"))).ok();
        (0..SEATS).filter_map(open).find(|seat| seat.try_lock().is_ok())
    }

    pub(crate) fn set_fault(&self, fault: Option<&ConnectError>) {
        let path = self.folder.join("fault");
        let _ = match fault {
            Some(fault) => {
                private().truncate(true).open(path).and_then(|mut it| write!(it, "{fault}"))
            }
            None => fs::remove_file(path),
        };
    }

    fn create(&self, key: &str) -> io::Result<Folder> {
        let folder = self.folder_of(key);
        create_private(folder.path())?;
        self.note_first_use();
        Ok(folder)
    }
}

fn keys_in(destination: &Path) -> impl Iterator<Item = String> + use<> {
    let entries = fs::read_dir(Folder::parent(destination)).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().into_string().ok()).filter(|name| is_key(name))
}

fn folders_in(destination: &Path) -> impl Iterator<Item = Folder> + use<> {
    let destination = destination.to_owned();
    keys_in(&destination).map(move |key| Folder::of(&destination, &key))
}

fn lock_if_free(folder: &Path) -> Option<File> {
    File::open(folder).ok().filter(|folder| folder.try_lock().is_ok())
}

/// Whether no producer holds this folder. Several may ask at once.
fn is_left(folder: &Folder) -> bool {
    File::open(folder.path()).is_ok_and(|folder| folder.try_lock_shared().is_ok())
}
