//! The folder where Porthole keeps its state.

use std::env;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct WorkspaceArgs {
    /// Where Porthole keeps its state [default: $PORTHOLE_WORKSPACE, else your state folder]
    #[arg(long, global = true, value_name = "DIR")]
    workspace: Option<PathBuf>,
}

impl WorkspaceArgs {
    pub fn resolve(self) -> Workspace {
        let root = self.workspace.or_else(|| path_from("PORTHOLE_WORKSPACE"));
        Workspace { root: root.unwrap_or_else(|| user_state_folder().join("porthole")) }
    }
}

/// A workspace folder. It need not exist yet.
pub struct Workspace {
    root: PathBuf,
}

impl Workspace {
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The path of `name` in the workspace's `state` folder.
    pub fn state_file(&self, name: &str) -> PathBuf {
        self.root.join("state").join(name)
    }
}

fn path_from(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from)
}

fn user_state_folder() -> PathBuf {
    let under_home =
        if cfg!(target_os = "macos") { "Library/Application Support" } else { ".local/state" };
    path_from("XDG_STATE_HOME")
        .unwrap_or_else(|| env::home_dir().unwrap_or_default().join(under_home))
}
