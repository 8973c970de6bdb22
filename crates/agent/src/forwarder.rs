//! Sends the outbox to another machine's server, from a process that no writer waits for.

use std::process::Stdio;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use porthole_core::Backoff;
use porthole_eventlog::{Journal, Outbox};
use porthole_job::detach;

use crate::poster::{Failure, Poster};
use crate::sessions::has_gone;
use crate::sweep::Sweeper;
use porthole_workspace::Workspace;

const POLL: Duration = Duration::from_millis(50);
const SWEEP: Duration = Duration::from_secs(2);
const RETRY: Backoff = Backoff::new(100, 5_000);
/// It leaves after this long with nothing to do, or with no success. The next event starts another.
const IDLE_LIFE: Duration = Duration::from_secs(10);
const FAILING_LIFE: Duration = Duration::from_secs(24 * 3600);
/// Within the server's limits on one request.
const BATCH_EVENTS: usize = 500;
const BATCH_BYTES: usize = 256 * 1024;

/// Starts a forwarder if there are events to send and none is at work.
pub fn wake(journal: &Journal, workspace: &Workspace) {
    if Outbox::of(journal)
        .is_some_and(|outbox| !outbox.is_empty() && outbox.take_charge().is_some())
    {
        // The events keep until the next try.
        let _ = detach(workspace.root(), &["hook", "--forward"], Stdio::null());
    }
}

/// Is the forwarder, until there has been nothing to send for a while.
pub fn run(workspace: &Workspace) -> Result<()> {
    let journal = workspace.journal();
    let Some(outbox) = Outbox::of(&journal) else { return Ok(()) };
    // Looked at again after letting go, since a writer that found the lock taken started nobody.
    while !outbox.is_empty() {
        // A writer that only looks holds the lock for a moment too.
        let tries = (0..3).map(|attempt| {
            thread::sleep(POLL * attempt);
            outbox.take_charge()
        });
        let Some(_charge) = tries.flatten().next() else { break };
        forward(&outbox, &journal, workspace)
            .inspect_err(|why| outbox.set_fault(Some(&why.to_string())))?;
    }
    Ok(())
}

fn forward(outbox: &Outbox, journal: &Journal, workspace: &Workspace) -> Result<()> {
    let address = workspace.server()?;
    let poster = Poster::to_api(&address, "events").map_err(|it| anyhow!(it))?;
    let (mut sweeper, mut swept, mut busy) = (Sweeper::default(), Instant::now(), Instant::now());
    while busy.elapsed() < IDLE_LIFE && workspace.root().exists() {
        // There may be no server on this machine to notice that an agent has gone.
        if swept.elapsed() > SWEEP {
            swept = Instant::now();
            if sweeper.sweep(journal, has_gone) {
                busy = swept;
            }
            sweeper.see_to_turns(workspace);
        }
        if outbox.is_empty() {
            thread::sleep(POLL);
            continue;
        }
        let events = outbox.oldest()?;
        let (mut rest, mut refusal) = (&events[..], None);
        while !rest.is_empty() {
            let mut bytes = 0;
            let fits = |event: &&String| {
                bytes += event.len();
                bytes <= BATCH_BYTES
            };
            let (batch, later) =
                rest.split_at(rest.iter().take(BATCH_EVENTS).take_while(fits).count().max(1));
            refusal = deliver(batch, &poster, outbox, workspace)?.or(refusal);
            rest = later;
        }
        outbox.delivered()?;
        outbox.set_fault(refusal.as_deref());
        busy = Instant::now();
    }
    Ok(())
}

/// Posts until the server has answered. An event that it will never take is passed over, and the
/// reason is given back.
fn deliver(
    events: &[String],
    poster: &Poster,
    outbox: &Outbox,
    workspace: &Workspace,
) -> Result<Option<String>> {
    let (body, began, mut backoff) = (format!("[{}]", events.join(",")), Instant::now(), RETRY);
    loop {
        match poster.post(&body) {
            Ok(_) => return Ok(None),
            Err(Failure { status: Some(400 | 413), .. }) if events.len() > 1 => {
                let (first, second) = events.split_at(events.len() / 2);
                let refusal = deliver(first, poster, outbox, workspace)?;
                return Ok(deliver(second, poster, outbox, workspace)?.or(refusal));
            }
            Err(refusal @ Failure { status: Some(400 | 413), .. }) => {
                return Ok(Some(format!("an event was refused: {refusal}")));
            }
            // Another writer may bring a better token.
            Err(refusal @ Failure { status: Some(401 | 403), .. }) => {
                return Err(anyhow!("{refusal}"));
            }
            Err(failure) if began.elapsed() > FAILING_LIFE || !workspace.root().exists() => {
                return Err(anyhow!("{failure}"));
            }
            Err(failure) => outbox.set_fault(Some(&failure.to_string())),
        }
        thread::sleep(Duration::from_millis(backoff.next_ms(0.5)));
    }
}
