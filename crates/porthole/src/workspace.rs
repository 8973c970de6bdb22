//! The flag that names the workspace, and the tokens under its secret.

use std::path::PathBuf;

use porthole_producer::default_workspace;
use porthole_server::Tokens;
use porthole_workspace::Workspace;

#[derive(clap::Args)]
pub struct WorkspaceArgs {
    /// Where Porthole keeps its state [default: $PORTHOLE_WORKSPACE, else your state folder]
    #[arg(long, global = true, value_name = "DIR")]
    workspace: Option<PathBuf>,
}

impl WorkspaceArgs {
    pub fn resolve(self) -> Workspace {
        let is_in_environment =
            std::env::var_os("PORTHOLE_WORKSPACE").is_some_and(|it| !it.is_empty());
        let named =
            self.workspace.or_else(|| (!is_in_environment).then(crate::config::workspace)?);
        Workspace::at(named.unwrap_or_else(default_workspace))
    }
}

pub fn tokens(workspace: &Workspace) -> anyhow::Result<Tokens> {
    Ok(Tokens::new(&workspace.secret(Tokens::new_secret)?))
}
