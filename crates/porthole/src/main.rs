//! The `porthole` command: arguments and wiring.

// They panic on a closed pipe or a full disk: see `console`.
#![deny(clippy::print_stdout, clippy::print_stderr)]

mod commands;
mod console;
mod finding;
mod input;
mod mirroring;
mod units;
mod watcher;
mod workspace;

use std::io;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};

/// Watch long-running work, live, in a browser.
#[derive(Parser)]
#[command(name = "porthole", version)]
struct Cli {
    #[command(flatten)]
    workspace: workspace::WorkspaceArgs,
    #[command(subcommand)]
    command: commands::Command,
}

impl Cli {
    /// Help describes every command, so it takes a second look with all of them built.
    fn explain(error: clap::Error) -> ! {
        let mut whole = Self::command();
        whole.build();
        commands::hook::exit_on_usage_error(&whole.try_get_matches().err().unwrap_or(error))
    }
}

fn main() -> ExitCode {
    let cli = Cli::try_parse().unwrap_or_else(|error| Cli::explain(error));
    cli.command.run(&cli.workspace.resolve()).unwrap_or_else(|error| {
        // The reader has all that it wanted, as with `porthole tail ID | head`.
        if error
            .downcast_ref::<io::Error>()
            .is_some_and(|it| it.kind() == io::ErrorKind::BrokenPipe)
        {
            return ExitCode::SUCCESS;
        }
        console::warn(format!("porthole: {error:#}"));
        ExitCode::FAILURE
    })
}
