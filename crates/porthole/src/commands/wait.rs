//! `porthole wait`: ends when a run does, and as it does.

use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use porthole_agent::api::Api;
use porthole_core::{Row, Status};
use porthole_producer::{ConnectError, exit_code_in};
use porthole_workspace::Workspace;

use crate::console::warn;
use crate::{finding, units};

const TIMED_OUT: u8 = 124;
const UNKNOWN: u8 = 125;
const POLL: Duration = Duration::from_millis(100);
/// How long a lost server has to come back.
const PATIENCE: Duration = Duration::from_secs(60);

/// Wait for a run to end, and exit as it did
#[derive(clap::Args)]
#[command(
    after_help = "It exits 128 + N for signal N, 124 at the timeout, and 125 if the ending cannot be known.\n\nExample:\n  porthole wait last --timeout 30m && ./deploy"
)]
pub struct Args {
    /// The run's id or key, or `last`
    id: String,
    /// Give up after this long; the run goes on
    #[arg(long, value_name = "D", value_parser = units::threshold)]
    timeout: Option<Duration>,
    /// The session in which `last` is looked for
    #[arg(long, value_name = "S", env = "PORTHOLE_SESSION")]
    session: Option<String>,
}

pub fn run(args: Args, workspace: &Workspace) -> ExitCode {
    // A thread of its own, so that the timeout holds while the server does not answer too.
    let (ended, ending) = std::sync::mpsc::channel();
    // However short the timeout, a run that has ended already is asked after once.
    let (timeout, workspace) =
        (args.timeout.map_or(Duration::MAX, |it| it.max(5 * POLL)), workspace.clone());
    std::thread::spawn(move || ended.send(wait(&args, &workspace)));
    ExitCode::from(match ending.recv_timeout(timeout) {
        Ok(Ok(code)) => code,
        Ok(Err(error)) => {
            warn(format!("porthole: {error:#}"));
            UNKNOWN
        }
        Err(_) => TIMED_OUT,
    })
}

fn wait(args: &Args, workspace: &Workspace) -> Result<u8> {
    let api = || Api::of(&workspace.server()?);
    let key = finding::run(&api()?, &args.id, args.session.as_deref())?.value.key;
    let mut heard = Instant::now();
    loop {
        let last_part = api()
            .and_then(|api| finding::parts(&api, finding::run(&api, &key, None)?))
            .map(|mut parts| parts.pop());
        match last_part {
            Ok(Some(row)) if row.value.finished_at.is_some() => return code_of(&row.value),
            Ok(_) => heard = Instant::now(),
            Err(error)
                if heard.elapsed() > PATIENCE
                    || matches!(error.downcast_ref(), Some(ConnectError::Refused(_))) =>
            {
                return Err(error);
            }
            Err(_) => {}
        }
        std::thread::sleep(POLL);
    }
}

fn code_of(row: &Row) -> Result<u8> {
    if row.is_lost() {
        bail!("the ending of {} is unknown, because its producer was lost", row.id);
    }
    Ok(row
        .detail
        .as_deref()
        .and_then(exit_code_in)
        .unwrap_or(u8::from(row.status != Status::Completed)))
}
