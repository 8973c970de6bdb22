//! The subcommands, one module each.

use std::process::ExitCode;

use crate::workspace::Workspace;

#[derive(clap::Subcommand)]
pub enum Command {}

impl Command {
    pub fn run(self, _workspace: &Workspace) -> anyhow::Result<ExitCode> {
        match self {}
    }
}
