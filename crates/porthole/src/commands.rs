//! The subcommands, one module each.

mod completions;
mod connect;
mod courier;
mod event;
mod export;
mod follow;
pub mod hook;
mod hooks;
mod invite;
mod ls;
mod open;
mod pipe;
mod relay;
mod render;
mod rm;
mod run;
mod search;
mod serve;
mod service;
mod setup;
mod show;
mod signal;
mod status;
mod stop;
mod tail;
mod token;
mod wait;
mod workflow;

use std::process::ExitCode;

use porthole_workspace::{Setting, Workspace};

#[derive(clap::Subcommand)]
// `run` and `hook` start for every command of a job, so only the one that is called is built.
#[command(defer = true)]
pub enum Command {
    Setup(setup::Args),
    Service(service::Args),
    Invite(invite::Args),
    Connect(connect::Args),
    Serve(Box<serve::Args>),
    Open(open::Args),
    Status(status::Args),
    Stop(stop::Args),
    Run(run::Args),
    Pipe(pipe::Args),
    Follow(follow::Args),
    Workflow(workflow::Args),
    #[command(hide = true)]
    Relay,
    #[command(hide = true)]
    Courier(courier::Args),
    Ls(ls::Args),
    Tail(tail::Args),
    Show(show::Args),
    Wait(wait::Args),
    Search(search::Args),
    Export(export::Args),
    Rm(rm::Args),
    Signal(signal::Args),
    Event(event::Args),
    Hook(hook::Args),
    Hooks(hooks::Args),
    Token(token::Args),
    /// Print what a terminal would show for a file of output
    Render(render::Args),
    Completions(completions::Args),
}

impl Command {
    pub fn run(self, workspace: &Workspace, settings: Vec<Setting>) -> anyhow::Result<ExitCode> {
        match self {
            Self::Setup(args) => setup::run(args, workspace),
            Self::Service(args) => service::run(args, workspace),
            Self::Invite(args) => invite::run(args, workspace),
            Self::Connect(args) => connect::run(args, workspace),
            Self::Serve(args) => serve::run(*args, settings, workspace),
            Self::Open(args) => open::run(args, workspace),
            Self::Status(args) => status::run(args, workspace),
            Self::Stop(args) => stop::run(args, workspace),
            Self::Run(args) => Ok(run::run(args, workspace)),
            Self::Pipe(args) => Ok(pipe::run(args, workspace)),
            Self::Follow(args) => follow::run(args, workspace),
            Self::Workflow(args) => workflow::run(args, workspace),
            Self::Completions(args) => completions::run(args),
            Self::Relay => relay::run(),
            Self::Courier(args) => courier::run(args, workspace),
            Self::Ls(args) => ls::run(args, workspace),
            Self::Tail(args) => tail::run(args, workspace),
            Self::Show(args) => show::run(args, workspace),
            Self::Wait(args) => Ok(wait::run(args, workspace)),
            Self::Search(args) => Ok(search::run(args, workspace)),
            Self::Export(args) => export::run(args, workspace),
            Self::Rm(args) => rm::run(args, workspace),
            Self::Signal(args) => signal::run(args, workspace),
            Self::Event(args) => event::run(args, workspace),
            Self::Hook(args) => hook::run(args, workspace),
            Self::Hooks(args) => hooks::run(args, workspace),
            Self::Token(args) => token::run(args, workspace),
            Self::Render(args) => render::run(args),
        }
    }
}
