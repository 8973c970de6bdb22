//! The `porthole` command: arguments and wiring.

mod agent;
mod commands;
mod input;
mod job;
mod mirroring;
mod poster;
mod server_lock;
mod units;
mod watcher;
mod workspace;

use std::io;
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
    let cli = Cli::try_parse().unwrap_or_else(|error| commands::hook::exit_on_usage_error(&error));
    cli.command.run(&cli.workspace.resolve()).unwrap_or_else(|error| {
        // The reader has all that it wanted, as with `porthole tail ID | head`.
        if error
            .downcast_ref::<io::Error>()
            .is_some_and(|it| it.kind() == io::ErrorKind::BrokenPipe)
        {
            return ExitCode::SUCCESS;
        }
        eprintln!("porthole: {error:#}");
        ExitCode::FAILURE
    })
}
