//! The subcommands, one module each.

mod render;

use std::process::ExitCode;

use crate::workspace::Workspace;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print what a terminal would show for a file of output
    Render(render::Args),
}

impl Command {
    pub fn run(self, _workspace: &Workspace) -> anyhow::Result<ExitCode> {
        match self {
            Self::Render(args) => render::run(args),
        }
    }
}
