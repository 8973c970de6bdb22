//! `porthole follow`: growing files, as one activity.

use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{ExitCode, ExitStatus};

use anyhow::Result;
use porthole_producer::{FileSet, Status};

use crate::mirroring::{self, MirrorArgs};
use porthole_agent::sessions::has_ended;
use porthole_job::Signals;
use porthole_workspace::Workspace;

/// Mirror growing files, until a process ends or you interrupt
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  porthole follow /var/log/app.log\n  porthole follow 'logs/*.log'\n  ./train.py >out.log 2>err.log & porthole follow out.log err.log --pid $!"
)]
pub struct Args {
    /// The files, which need not exist yet; or patterns in quotes, which take in new files too
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// Stop when this process has ended, after reading the files once more
    #[arg(long, value_name = "P", value_parser = clap::value_parser!(i32).range(1..))]
    pid: Option<i32>,
    #[command(flatten)]
    mirror: MirrorArgs,
}

pub fn run(args: Args, workspace: &Workspace) -> Result<ExitCode> {
    let signals = Signals::of_endings()?;
    let names: Vec<_> = args.files.iter().map(|file| file.to_string_lossy()).collect();
    let (producer, mirror) = args.mirror.open("follow", &names.join(" "), workspace);
    args.pid.into_iter().for_each(|pid| porthole_job::watch_vitals(pid, &mirror));
    let mut signal = None;
    let pumped = FileSet::new(&mirror, args.files).run(|patience| {
        signal = signals.wait_for(Some(patience));
        signal.is_some() || args.pid.is_some_and(has_ended)
    });
    match (&pumped, signal) {
        (Err(error), _) => mirror.fail(error),
        (_, Some(signal)) => mirror.exited(ExitStatus::from_raw(signal)),
        // Only its parent can learn how it ended.
        _ => mirror.end(Status::Completed, Some("process ended")),
    }
    mirroring::finish(&producer);
    pumped?;
    Ok(signal.map_or(ExitCode::SUCCESS, |signal| porthole_job::die_of(signal)))
}
