//! `state/server.lock`: held for as long as a workspace's server lives, and says which it is.

use std::fs::{File, TryLockError};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use crate::folder::Workspace;

const FILE: &str = "server.lock";
/// Long enough for another command's glance at the lock, or for a killed server to be gone.
const CONTENTION: Duration = Duration::from_millis(200);

/// The server that holds the lock.
#[derive(Serialize, Deserialize)]
pub struct Holder {
    /// Its process.
    pub pid: u32,
    /// Where a browser on this machine finds the page.
    pub page: String,
    /// Where a browser on another machine finds it, if one can.
    pub remote_page: Option<String>,
    /// Tells the binary that it was started from from any other. The first release does not say.
    #[serde(default)]
    pub build: Option<String>,
    /// The system's service manager runs it.
    #[serde(default)]
    pub is_service: bool,
    /// What it was told.
    #[serde(default)]
    pub settings: Vec<Setting>,
}

/// One flag of a server's, and where its value came from.
#[derive(Clone, Serialize, Deserialize)]
pub struct Setting {
    /// The flag, without its dashes.
    pub name: String,
    /// Its value, unless that may be a secret.
    pub value: String,
    /// Tells one value from another, even where it is a secret.
    pub fingerprint: u64,
    /// Where that came from.
    pub source: Source,
}

/// Where a setting came from.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Source {
    /// Nobody gave it.
    Default,
    /// The command line.
    Flag,
    /// This environment variable.
    Variable(String),
    /// This file and line.
    File(String, usize),
}

/// The lock, which goes when this is dropped.
pub struct ServerLock(File);

impl ServerLock {
    /// Takes it, or says which server has it.
    pub fn acquire(workspace: &Workspace) -> Result<Self> {
        let path = workspace.create_state()?.join(FILE);
        let file = File::options().create(true).append(true).mode(0o600).open(&path);
        let file = file.with_context(|| format!("cannot open {}", path.display()))?;
        let deadline = Instant::now() + CONTENTION;
        while let Err(refusal) = file.try_lock() {
            if let TryLockError::Error(error) = refusal {
                return Err(error).with_context(|| format!("cannot lock {}", path.display()));
            }
            if Instant::now() >= deadline {
                let which =
                    Self::holder(workspace).map(|it| format!(" at {} (pid {})", it.page, it.pid));
                bail!(
                    "a server is already running in {}{}; use `porthole open`, `porthole stop` or another --workspace",
                    workspace.root().display(),
                    which.unwrap_or_default(),
                );
            }
            std::thread::sleep(CONTENTION / 20);
        }
        file.set_len(0)?;
        Ok(Self(file))
    }

    /// Tells other commands which server this is.
    pub fn announce(&self, holder: &Holder) -> Result<()> {
        Ok((&self.0).write_all(&serde_json::to_vec(holder)?)?)
    }

    /// Whether its file has been deleted, as with the whole workspace. No command could then find the server.
    pub fn is_lost(&self, workspace: &Workspace) -> bool {
        match (workspace.state_file(FILE).metadata(), self.0.metadata()) {
            (Ok(there), Ok(held)) => (there.dev(), there.ino()) != (held.dev(), held.ino()),
            (Err(error), _) => error.kind() == ErrorKind::NotFound,
            _ => false,
        }
    }

    /// The live server of this workspace. A dead one holds no lock, so its pid is never used.
    pub fn holder(workspace: &Workspace) -> Option<Holder> {
        let file = File::open(workspace.state_file(FILE)).ok()?;
        let held = matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock));
        held.then(|| serde_json::from_reader(std::io::BufReader::new(file)).ok())?
    }

    /// Whether the workspace's server has been stopped, as by Ctrl+Z. Only Linux tells.
    pub fn is_holder_stopped(workspace: &Workspace) -> bool {
        let status =
            |holder: Holder| std::fs::read_to_string(format!("/proc/{}/status", holder.pid)).ok();
        Self::holder(workspace).and_then(status).is_some_and(|it| it.contains("\nState:\tT"))
    }
}
