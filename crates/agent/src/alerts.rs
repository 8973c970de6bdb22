//! Tells someone, once, when their work needs them or has finished. What is told, in which words
//! and when is [`porthole_core::alerts`].

mod dispatch;
mod ledger;
mod target;

use std::time::Duration;

use anyhow::{Result, anyhow};
use porthole_core::Host;
use porthole_core::alerts::{Alert, Message, Trial};
use porthole_core::inbox::Phase;
use porthole_producer::{Address, SystemHost};
use porthole_workspace::Workspace;

pub use self::target::Target;
use crate::poster::{Failure, Poster};

/// More targets, one on each line. Unlike a flag, it is hidden from the machine's other users.
pub const VARIABLE: &str = "PORTHOLE_NOTIFY";
/// Longer than a server gives its targets.
const TRIAL_PATIENCE: Duration = Duration::from_secs(70);

/// What alerts need of a server.
pub trait Board: Send + Sync + 'static {
    /// All that could be told now; `None` while that is not known. Agents' finished turns are among
    /// them only if asked for.
    fn alerts(&self, with_turns: bool) -> impl Future<Output = Option<Vec<Alert>>> + Send;

    /// Whether the work that an alert tells of has been deleted since.
    fn has_deleted(&self, alert: &Alert) -> bool;

    /// True for only one server of a cluster, so that an alert is sent once.
    fn claim(&self, name: &str) -> impl Future<Output = bool> + Send;
}

/// Which alerts are wanted.
#[derive(Clone, Debug)]
pub struct Wishes {
    /// Their kinds.
    pub kinds: Vec<Phase>,
    /// The shortest work that is reported as finished.
    pub after: Duration,
    /// They may quote commands, errors and answers.
    pub detail: bool,
}

/// The targets of the flags, and those of the environment.
pub fn targets(flags: &[Target]) -> Result<Vec<Target>> {
    let lines = std::env::var_os(VARIABLE).unwrap_or_default().to_string_lossy().into_owned();
    let lines = lines.lines().map(str::trim).filter(|line| !line.is_empty());
    let named = lines.map(|line| line.parse().map_err(|why| anyhow!("{VARIABLE}: {why}")));
    flags.iter().cloned().map(Ok).chain(named).collect()
}

/// Watches the board for as long as the server runs. Links lead to `page`, which ends in a slash.
pub fn start(
    board: impl Board,
    targets: &[Target],
    wishes: Wishes,
    page: String,
    workspace: Workspace,
) -> Result<()> {
    tokio::spawn(dispatch::Dispatch::new(targets, wishes, page, workspace)?.run(board));
    Ok(())
}

/// Sends each target a test alert, once.
pub async fn try_out(targets: Vec<Target>, page: String) -> Vec<Trial> {
    let message = Message::test(page, SystemHost.now());
    let begin = |target: Target| {
        let message = message.clone();
        (target.name().to_owned(), in_thread(move || target.send(&message, "/dev/null".as_ref())))
    };
    let mut trials = Vec::new();
    for (target, outcome) in Vec::from_iter(targets.into_iter().map(begin)) {
        trials
            .push(Trial { target, error: outcome.await.err().map(|failure| failure.to_string()) });
    }
    trials
}

/// Has the server at this address [`try_out`] its targets.
pub fn ask_for_trial(address: &Address) -> Result<Vec<Trial>> {
    let poster = Poster::to_api(address, "alerts/test").map_err(|cause| anyhow!(cause))?;
    let answer = poster.with_patience(TRIAL_PATIENCE).post("{}");
    Ok(serde_json::from_str(
        &answer.map_err(|failure| anyhow!("cannot ask the server: {failure}"))?,
    )?)
}

/// Not among the runtime's blocking tasks, for which a server that stops would wait.
fn in_thread(
    send: impl FnOnce() -> Result<(), Failure> + Send + 'static,
) -> impl Future<Output = Result<(), Failure>> {
    let (sender, outcome) = tokio::sync::oneshot::channel();
    let started = std::thread::Builder::new().spawn(move || sender.send(send()));
    async move {
        started.map_err(Failure::of)?;
        outcome.await.map_err(Failure::of)?
    }
}
