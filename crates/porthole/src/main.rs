//! The `porthole` command: arguments and wiring.

mod commands;
mod workspace;

use std::process::ExitCode;

use clap::Parser;

/// Watch long-running work, live, in a browser.
#[derive(Parser)]
#[command(name = "porthole", version)]
struct Cli {
    #[command(flatten)]
    workspace: workspace::WorkspaceArgs,
    #[command(subcommand)]
    command: commands::Command,
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    cli.command.run(&cli.workspace.resolve()).unwrap_or_else(|error| {
        eprintln!("porthole: {error:#}");
        ExitCode::FAILURE
    })
}
