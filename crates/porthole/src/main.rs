//! The `porthole` command: arguments and wiring.

// They panic on a closed pipe or a full disk: see `console`.
#![deny(clippy::print_stdout, clippy::print_stderr)]

mod commands;
mod config;
mod console;
mod finding;
mod help;
mod input;
mod mirroring;
mod service;
mod units;
mod watcher;
mod workspace;

use std::ffi::OsString;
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
    fn explain(arguments: &[OsString], error: clap::Error) -> ! {
        let mut whole = Self::command();
        whole.build();
        let error = help::grouped(whole).try_get_matches_from(arguments).err().unwrap_or(error);
        commands::hook::exit_on_usage_error(&error)
    }
}

fn run() -> anyhow::Result<ExitCode> {
    let config::Completed { arguments, settings } =
        config::complete(std::env::args_os().collect())?;
    let cli =
        Cli::try_parse_from(&arguments).unwrap_or_else(|error| Cli::explain(&arguments, error));
    cli.command.run(&cli.workspace.resolve(), settings)
}

fn main() -> ExitCode {
    run().unwrap_or_else(|error| {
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
