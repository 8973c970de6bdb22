//! `porthole relay`: what `run` leaves behind to copy for a child that outlives the job.

use std::io::{self, Read};
use std::process::ExitCode;

use porthole_job::write_all;

pub fn run() -> anyhow::Result<ExitCode> {
    let mut buffer = vec![0; 64 * 1024];
    while let Ok(length @ 1..) = io::stdin().read(&mut buffer) {
        write_all(io::stdout(), &buffer[..length])?;
    }
    Ok(ExitCode::SUCCESS)
}
