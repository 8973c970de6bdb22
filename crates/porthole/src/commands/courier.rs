//! `porthole courier`: what a producer leaves behind to deliver its spool.

use std::os::unix::net::UnixStream;
use std::process::ExitCode;

use porthole_job::{Inlet, delivery, give_way};
use porthole_producer::Spool;
use porthole_workspace::Workspace;
use rustix::stdio::{stdin, stdout};

#[derive(clap::Args)]
pub struct Args {
    /// First mask the backlog that comes through stdin, which is a socket
    #[arg(long)]
    take_over: bool,
    /// First be the server of the producer on stdout, which is a socket
    #[arg(long, conflicts_with = "take_over")]
    stand_in: bool,
}

pub fn run(args: Args, workspace: &Workspace) -> anyhow::Result<ExitCode> {
    if args.take_over || args.stand_in {
        let socket =
            UnixStream::from(if args.take_over { stdin() } else { stdout() }.try_clone_to_owned()?);
        if args.take_over {
            give_way();
        }
        let producer = delivery::detached_producer(workspace.root());
        let taken = match args.take_over {
            true => Inlet::take_over(&socket, &producer),
            false => producer.stand_in(socket),
        };
        // What is not delivered now is in the spool.
        let _ = producer.finish();
        taken?;
    }
    let spool = Spool::of(workspace.root());
    spool.prune();
    spool.carry(|| workspace.server());
    Ok(ExitCode::SUCCESS)
}
