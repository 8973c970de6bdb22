//! One class of connections, which a stopping server closes together.

use std::time::Duration;

use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tokio_util::task::task_tracker::TaskTrackerToken;

/// After the time to drain, how long those inside have to say goodbye.
const FAREWELL: Duration = Duration::from_millis(250);

pub struct Gate {
    pub stopping: CancellationToken,
    /// How long those inside may go on after `stopping`.
    pub drain: Duration,
    inside: TaskTracker,
}

impl Gate {
    pub fn new(drain: Duration) -> Self {
        Self { stopping: CancellationToken::new(), drain, inside: TaskTracker::new() }
    }

    /// Counts one more inside, until the result is dropped.
    pub fn enter(&self) -> TaskTrackerToken {
        self.inside.token()
    }

    pub fn count(&self) -> u64 {
        self.inside.len() as u64
    }

    /// Tells those inside to finish, and waits for them, but not for one that has stalled.
    pub async fn close(&self) {
        self.stopping.cancel();
        self.inside.close();
        let _ = tokio::time::timeout(self.drain + FAREWELL, self.inside.wait()).await;
    }
}
