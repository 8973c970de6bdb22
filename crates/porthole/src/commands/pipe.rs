//! `porthole pipe`: `cat`, mirrored.

use std::io::{self, ErrorKind, Read};
use std::process::ExitCode;

use anyhow::{Context, Result};
use porthole_job::Inlet;
use porthole_producer::Status;

use crate::input;
use crate::mirroring::{self, MirrorArgs};
use porthole_workspace::Workspace;

/// Copy stdin to stdout, and mirror it
#[derive(clap::Args)]
#[command(after_help = "Example:\n  make 2>&1 | porthole pipe --label make | tee build.log")]
pub struct Args {
    #[command(flatten)]
    mirror: MirrorArgs,
}

pub fn run(args: Args, workspace: &Workspace) -> ExitCode {
    let (producer, mirror) =
        args.mirror.open_if_room("pipe", porthole_core::glance::UNNAMED_PIPE, workspace);
    let inlet = Inlet::new(&producer, mirror);
    let (interrupted, its_producer) = (inlet.clone(), producer.clone());
    input::settle_on_signal(move |status| {
        interrupted.exited(status);
        mirroring::finish_through(&interrupted, &its_producer);
    });
    let copied = copy(&inlet);
    let cause = copied.as_ref().err().and_then(|error| error.downcast_ref::<io::Error>());
    let reader_left = cause.is_some_and(|error| error.kind() == ErrorKind::BrokenPipe);
    match &copied {
        Ok(()) => inlet.end(Status::Completed, None),
        Err(_) if reader_left => inlet.end(Status::Killed, Some("signal: SIGPIPE")),
        Err(error) => inlet.end(Status::Failed, Some(&format!("{error:#}"))),
    }
    // Its neighbours in the pipeline need not wait for the server.
    porthole_job::release_standard_pipes();
    mirroring::finish_through(&inlet, &producer);
    if reader_left {
        porthole_job::restore_sigpipe();
    }
    let Err(error) = copied else { return ExitCode::SUCCESS };
    mirroring::say(format_args!("{error:#}"));
    ExitCode::FAILURE
}

fn copy(inlet: &Inlet) -> Result<()> {
    let mut buffer = vec![0; 128 * 1024];
    while let length @ 1.. =
        input::Stdin(|| inlet.pause()).read(&mut buffer).context("cannot read stdin")?
    {
        let written = porthole_job::write_all(io::stdout(), &buffer[..length]);
        inlet.output(None, &buffer[..length]);
        written.context("cannot write to stdout")?;
    }
    Ok(())
}
