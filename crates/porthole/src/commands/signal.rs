//! `porthole signal`: any agent's signals, from stdin.

use std::io::{self, BufRead, BufReader, Read};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use porthole_agent::forwarder;
use porthole_agent::hosts::any::{Input, Listener, MAX_LINE_BYTES};
use porthole_agent::turns::reporter;
use porthole_workspace::Workspace;

use crate::console::warn;

/// Lines that have arrived already are taken together, up to this many.
const BATCH: usize = 256;
/// How long a busy lock or a full disk is borne.
const PATIENCE: Duration = Duration::from_secs(10);
const RETRY: Duration = Duration::from_millis(50);

/// Show any agent's session: read its signals from stdin, one JSON object on each line
#[derive(clap::Args)]
#[command(
    after_help = r#"The types are prompt, say, plan, usage, step, output, stepEnd, wait, waitEnd, answer and end.
It needs no server. A line that cannot be taken is reported, and makes the exit status 1.

Example:
  printf '%s\n' '{"session": "s1", "type": "prompt", "text": "Fix the build", "agent": "Mine"}' \
    '{"session": "s1", "type": "answer", "text": "It builds **now**."}' | porthole signal"#
)]
pub struct Args {}

pub fn run(_: Args, workspace: &Workspace) -> Result<ExitCode> {
    let journal = workspace.journal();
    let (mut listener, mut stdin) =
        (Listener::new(&journal), BufReader::with_capacity(1 << 16, io::stdin()));
    let (mut batch, mut sessions, mut has_failed) =
        (Vec::new(), std::collections::BTreeSet::new(), false);
    let mut report = |number: u64, cause: &str| {
        warn(format_args!("porthole: line {number}: {cause}"));
        has_failed = true;
    };
    for number in 1.. {
        let line = read_line(&mut stdin).context("cannot read stdin")?;
        match line
            .as_ref()
            .map(|line| line.as_deref().map(|it| it.trim_start_matches('\u{feff}').trim()))
        {
            Some(None) => {
                report(number, &format!("it is longer than {} MiB", MAX_LINE_BYTES >> 20))
            }
            Some(Some("")) | None => {}
            Some(Some(line)) => match Input::parse(line) {
                Ok(input) => batch.push((number, input)),
                Err(cause) => report(number, &cause),
            },
        }
        if line.is_none() || batch.len() >= BATCH || !stdin.buffer().contains(&b'\n') {
            for same in
                std::mem::take(&mut batch).chunk_by(|one, next| one.1.session == next.1.session)
            {
                let (numbers, inputs): (Vec<_>, Vec<_>) = same.iter().cloned().unzip();
                match patiently(|| listener.take(&inputs[0].session, &inputs)) {
                    Ok(unknown) => unknown
                        .into_iter()
                        .for_each(|at| report(numbers[at], "no step with that `id` is under way")),
                    Err(error) => {
                        numbers.into_iter().for_each(|number| report(number, &error.to_string()))
                    }
                }
                reporter::wake(workspace, &inputs[0].session, None);
                sessions.insert(inputs[0].session.clone());
            }
            forwarder::wake(&journal, workspace);
        }
        if line.is_none() {
            break;
        }
    }
    listener.finish()?;
    sessions.iter().for_each(|session| reporter::wake(workspace, session, None));
    Ok(if has_failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

/// `None` at the end of the input, and `Some(None)` for a line that is too long.
fn read_line(input: &mut impl BufRead) -> io::Result<Option<Option<String>>> {
    let mut line = Vec::new();
    let length = input.by_ref().take(MAX_LINE_BYTES as u64 + 1).read_until(b'\n', &mut line)?;
    if length > MAX_LINE_BYTES && !line.ends_with(b"\n") {
        return input.skip_until(b'\n').map(|_| Some(None));
    }
    Ok((length > 0).then(|| Some(String::from_utf8_lossy(&line).into_owned())))
}

fn patiently<T>(
    mut attempt: impl FnMut() -> porthole_eventlog::Result<T>,
) -> porthole_eventlog::Result<T> {
    let began = Instant::now();
    loop {
        match attempt() {
            Err(error) if error.may_pass() && began.elapsed() < PATIENCE => {
                std::thread::sleep(RETRY)
            }
            outcome => return outcome,
        }
    }
}
