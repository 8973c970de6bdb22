//! `porthole relay`: what `run` leaves behind to copy and mirror for a child that outlives the job.

use std::io::{self, Read};
use std::process::ExitCode;

use porthole_job::{Inlet, Sequel, write_all};
use porthole_producer::Status;

use crate::{input, mirroring};

pub fn run() -> anyhow::Result<ExitCode> {
    // Most such children never write, and those get no activity.
    let mut first = [0; 1];
    let Ok(1) = rustix::io::read(io::stdin(), &mut first) else { return Ok(ExitCode::SUCCESS) };
    let (producer, mirror) = Sequel::open().unwrap_or_default();
    let inlet = Inlet::new(&producer, mirror);
    let (mut input, mut buffer) = (first.chain(input::Stdin(|| inlet.pause())), vec![0; 64 * 1024]);
    let mut written = Ok(());
    while written.is_ok()
        && let Ok(length @ 1..) = input.read(&mut buffer)
    {
        written = write_all(io::stdout(), &buffer[..length]);
        inlet.output(None, &buffer[..length]);
    }
    // Only a child's parent can learn how it ended.
    inlet.end(Status::Completed, Some("output closed"));
    porthole_job::release_standard_pipes();
    mirroring::finish_through(&inlet, &producer);
    Ok(written.map(|()| ExitCode::SUCCESS)?)
}
