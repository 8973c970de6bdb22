//! Hook calls that cannot be written now, because a lock is busy or the disk is full. Each waits in
//! the memory of a detached process, so that the agent does not, and they are written in order.

use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::Stdio;
use std::thread;
use std::time::Duration;

use porthole_core::Backoff;
use porthole_eventlog::{Result, files, now};
use porthole_job::{Ticket, detached};
use porthole_workspace::Workspace;

/// The most calls of one agent that wait, and the longest that one does, in seconds.
const MAX_WAITING: usize = 1_000;
const LONGEST_WAIT: f64 = 24.0 * 3600.0;
const RETRY: Backoff = Backoff::new(50, 1_000);

/// One hook call, among those of its agent.
#[derive(Clone)]
pub struct Call {
    workspace: Workspace,
    /// Calls with the same number keep their order.
    queue: u32,
    /// When it was made, in seconds since the epoch.
    pub at: f64,
}

impl Call {
    /// A call that was made `at` this time.
    pub fn new(workspace: &Workspace, queue: u32, at: f64) -> Self {
        Self { workspace: workspace.clone(), queue, at }
    }

    fn path(&self) -> PathBuf {
        self.workspace.state_file("agents.queue")
    }

    fn place(&self, at: f64) -> Ticket {
        Ticket::new(self.queue, (at * 1000.0) as u64)
    }

    /// How many calls are waiting, which this one must not overtake.
    pub fn count_waiting(&self) -> usize {
        // A place may be a little later than its call: see `defer`.
        File::open(self.path()).map_or(0, |file| self.place(now() + 10.0).count_ahead(&file))
    }

    /// Leaves the call to `porthole ARGS --made-at TIME --place TIME`, with `input` on its stdin.
    pub fn defer(&self, args: &[&str], input: &[u8]) -> io::Result<()> {
        if self.count_waiting() >= MAX_WAITING {
            return Err(io::ErrorKind::QuotaExceeded.into());
        }
        let file = files::private().open(self.path())?;
        let mut times = (0..MAX_WAITING).map(|later| self.at + later as f64 / 1000.0);
        let place =
            times.find(|at| self.place(*at).take(&file)).ok_or(io::ErrorKind::WouldBlock)?;
        let mut command = detached(self.workspace.root(), args)?;
        command.args(["--made-at", &self.at.to_string(), "--place", &place.to_string()]);
        // The place goes with it as its stdout, so no moment passes in which nobody holds it.
        let mut child = command.stdin(Stdio::piped()).stdout(file).spawn()?;
        child.stdin.take().map_or(Ok(()), |mut stdin| stdin.write_all(input))
    }

    /// Is the detached process: waits for its turn, then calls `write` until that succeeds.
    pub fn retry(&self, place: f64, mut write: impl FnMut() -> Result<()>) -> io::Result<()> {
        self.place(place).wait_for_turn(io::stdout())?;
        let mut backoff = RETRY;
        while self.path().exists()
            && write().is_err_and(|error| error.may_pass())
            && now() - self.at < LONGEST_WAIT
        {
            thread::sleep(Duration::from_millis(backoff.next_ms(0.5)));
        }
        Ok(())
    }
}
