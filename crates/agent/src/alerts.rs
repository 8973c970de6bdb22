//! Tells someone, once, when a session starts to need them.

mod target;

use std::collections::BTreeMap;
use std::fs;
use std::time::Duration;

use anyhow::{Result, anyhow};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use porthole_core::board::Standing;
use porthole_core::{Host, SessionState};
use porthole_producer::SystemHost;
use serde::{Deserialize, Serialize};
use serde_json::json;

pub use self::target::Target;
use porthole_workspace::Workspace;

/// More targets, one on each line. Unlike a flag, it is hidden from the machine's other users.
pub const VARIABLE: &str = "PORTHOLE_NOTIFY";
const LOOK: Duration = Duration::from_millis(500);
const LEDGER: &str = "alerts.json";
/// How long the ledger remembers an occasion.
const MEMORY_MS: u64 = 7 * 24 * 3_600_000;

/// What alerts need of a server.
pub trait Board: Send + Sync + 'static {
    /// The sessions that need a person now, each under the name of its occasion.
    fn needs(&self) -> impl Future<Output = Vec<(String, Standing)>> + Send;

    /// True for only one server of a cluster, so that an alert is sent once.
    fn claim(&self, name: &str) -> impl Future<Output = bool> + Send;
}

/// What has been told, kept in the workspace so that a restart neither repeats nor misses an alert.
#[derive(Serialize, Deserialize)]
struct Ledger {
    /// When alerts were first asked for here. What began earlier is no news.
    began: u64,
    /// When each occasion was first seen.
    told: BTreeMap<String, u64>,
}

impl Ledger {
    fn read(workspace: &Workspace) -> Self {
        let bytes = fs::read(workspace.state_file(LEDGER)).unwrap_or_default();
        serde_json::from_slice(&bytes)
            .unwrap_or_else(|_| Self { began: SystemHost.now(), told: BTreeMap::new() })
    }

    fn save(&self, workspace: &Workspace) -> Result<()> {
        let file = workspace.private_file(&serde_json::to_string(self)?)?;
        Ok(file.persist(workspace.state_file(LEDGER)).map(drop)?)
    }

    /// Keeps those of `needs` that are news, and notes them as told.
    fn take_news(&mut self, needs: &mut Vec<(String, Standing)>, now: u64) {
        self.told.retain(|_, when| now.saturating_sub(*when) < MEMORY_MS);
        needs.retain(|(occasion, standing)| {
            standing.entered() >= self.began
                && !standing.is_stale(now)
                && self.told.insert(occasion.clone(), now).is_none()
        });
    }
}

/// The targets of the flags, and those of the environment.
pub fn targets(flags: &[Target]) -> Result<Vec<Target>> {
    let lines = std::env::var_os(VARIABLE).unwrap_or_default().to_string_lossy().into_owned();
    let lines = lines.lines().map(str::trim).filter(|line| !line.is_empty());
    let named = lines.map(|line| line.parse().map_err(|why| anyhow!("{VARIABLE}: {why}")));
    flags.iter().cloned().map(Ok).chain(named).collect()
}

/// Watches the board for as long as the server runs. `page` is the address that links lead to.
pub fn start(
    board: impl Board,
    targets: &[Target],
    page: String,
    workspace: Workspace,
) -> Result<()> {
    let queues: Vec<_> = targets.iter().cloned().map(Target::start).collect();
    let mut ledger = Ledger::read(&workspace);
    ledger.save(&workspace)?;
    tokio::spawn(async move {
        loop {
            let mut news = board.needs().await;
            ledger.take_news(&mut news, SystemHost.now());
            if !news.is_empty()
                && let Err(cause) = ledger.save(&workspace)
            {
                tracing::warn!("a restart may repeat alerts: {cause:#}");
            }
            for (occasion, standing) in news {
                if !board.claim(&format!("alert {occasion}")).await {
                    continue;
                }
                for queue in &queues {
                    if queue.try_send(describe(&standing, &page)).is_err() {
                        tracing::warn!("an alert was dropped: too many are waiting for its target");
                    }
                }
            }
            tokio::time::sleep(LOOK).await;
        }
    });
    Ok(())
}

fn describe(standing: &Standing, page: &str) -> String {
    let Standing { id, title, prompt, state, reason, since } = standing;
    let session =
        utf8_percent_encode(id, const { &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.') });
    // With no token: the target is a stranger, and a browser that has opened the page has its own.
    let link = format!("{}/?session={session}", page.trim_end_matches('/'));
    let reason = match state {
        SessionState::Silent => format!("Silent for minutes, after: {reason}"),
        _ => reason.clone(),
    };
    // Chat services show `text`, and read what is in angle brackets as mentions and links.
    let text = format!("{title}: {reason}\n{link}").replace('<', "‹").replace('>', "›");
    let alert = json!({
        "session": id, "title": title, "state": state, "reason": reason, "prompt": prompt,
        "since": since, "link": link, "text": text,
    });
    format!("{alert}\n")
}
