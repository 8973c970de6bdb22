//! `porthole courier`: what a producer leaves behind to deliver its spool.

use std::process::ExitCode;

use porthole_producer::Spool;
use porthole_workspace::Workspace;

pub fn run(workspace: &Workspace) -> ExitCode {
    let spool = Spool::of(workspace.root());
    spool.prune();
    spool.carry(|| workspace.server());
    ExitCode::SUCCESS
}
