//! The journal, served: its routes, its stream, and the watch on task files.
//!
//! `porthole-eventlog` has the rules and blocks on files; this module keeps it off the runtime.

mod routes;
mod stream;

use std::sync::Arc;
use std::time::Duration;

use axum::http::StatusCode;
use porthole_agent::task_files::TaskWatcher;
use porthole_agent::traces;
use porthole_core::Deletion;
use porthole_core::events::{BareEvent, Event, Fence, Filter, Room, TaskState, Typed};
use porthole_eventlog::{Error, Journal, Reader, Stamp};
pub use routes::router;
pub use stream::frames;
use tokio::sync::{Mutex, Notify, watch};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::{ApiError, App, Grant, Settings, SharedJournal};

/// How often the log is looked at while someone follows it. Writers are other processes, which
/// may be in other containers, where change notifications do not reach.
const LOG_POLL: Duration = Duration::from_millis(40);
const TASKS_POLL: Duration = Duration::from_millis(150);
/// The pause after the journal has failed to be read or written.
const RETRY: Duration = Duration::from_secs(1);
const LONGEST_EXPIRY_ROUND: Duration = Duration::from_secs(3_600);

/// One workspace's journal, shared by every request.
pub struct Hub {
    /// Of the shared journal if there is one, and else of the workspace's.
    reader: Arc<Reader>,
    own: Arc<Reader>,
    shared: Option<Arc<dyn SharedJournal>>,
    changes: watch::Sender<Option<Stamp>>,
    /// Has the log looked at now.
    nudge: Notify,
    /// Posts queue here, not each on a thread of its own.
    posting: Mutex<()>,
}

impl Hub {
    /// `None` if the settings name no workspace.
    pub fn start(
        settings: &Settings,
        shared: Option<Arc<dyn SharedJournal>>,
        stopping: &CancellationToken,
    ) -> Option<Arc<Self>> {
        let own = Arc::new(Reader::new(Journal::new(settings.workspace.as_ref()?)));
        let hub = Arc::new(Self {
            reader: shared.as_ref().map_or(own.clone(), |shared| shared.reader()),
            own,
            shared,
            changes: watch::Sender::new(None),
            nudge: Notify::new(),
            posting: Mutex::new(()),
        });
        tokio::spawn(stopping.clone().run_until_cancelled_owned(hub.clone().watch_log()));
        if settings.watch_tasks {
            tokio::spawn(stopping.clone().run_until_cancelled_owned(hub.clone().watch_tasks()));
        }
        if let Some(age) = settings.events_age {
            tokio::spawn(stopping.clone().run_until_cancelled_owned(hub.clone().keep_to(age)));
        }
        Some(hub)
    }

    async fn watch_log(self: Arc<Self>) {
        loop {
            if self.changes.is_closed() {
                self.nudge.notified().await;
            }
            let stamp = self.reader.journal().stamp();
            self.changes.send_if_modified(|last| std::mem::replace(last, stamp) != stamp);
            let _ = timeout(LOG_POLL, self.nudge.notified()).await;
        }
    }

    async fn watch_tasks(self: Arc<Self>) {
        let (mut watcher, mut failing) = (TaskWatcher::default(), false);
        loop {
            let look = self.in_workspace(move |own| Ok((watcher.look(own), watcher)));
            let Ok((outcome, same_watcher)) = look.await else { return };
            if let (Err(error), false) = (&outcome, failing) {
                tracing::warn!("cannot note a task as queued, and will keep trying: {error}");
            }
            (watcher, failing) = (same_watcher, outcome.is_err());
            sleep(if failing { RETRY } else { TASKS_POLL }).await;
        }
    }

    async fn keep_to(self: Arc<Self>, age: Duration) {
        loop {
            let before = porthole_eventlog::now() - age.as_secs_f64();
            // A failure has been logged, and the next round tries again.
            let _ = self.in_workspace(move |own| own.journal().expire(before)).await;
            if let Some(shared) = &self.shared {
                let _ = shared.expire(before).await;
            }
            sleep((age / 10).clamp(RETRY, LONGEST_EXPIRY_ROUND)).await;
        }
    }

    /// Erases what the workspace's files have of a deletion, and says whether they had any event.
    pub async fn erase(&self, deletion: Deletion) -> Result<bool, ApiError> {
        // Its session's file first, from which more events could come.
        let erase = move |own: &Arc<Reader>| {
            traces::erase(own.journal(), &deletion).and_then(|()| own.erase(&deletion))
        };
        let erased = self.in_workspace(erase).await?;
        self.nudge.notify_one();
        Ok(!erased.is_empty())
    }

    async fn read<T: Send + 'static>(&self, job: impl Job<T>) -> Result<T, ApiError> {
        off_runtime(self.reader.clone(), job).await
    }

    /// The same with the workspace's own journal, whether or not that is the one served.
    pub async fn in_workspace<T: Send + 'static>(&self, job: impl Job<T>) -> Result<T, ApiError> {
        off_runtime(self.own.clone(), job).await
    }
}

/// Work on a journal's files.
pub trait Job<T>: FnOnce(&Arc<Reader>) -> porthole_eventlog::Result<T> + Send + 'static {}

impl<T, F: FnOnce(&Arc<Reader>) -> porthole_eventlog::Result<T> + Send + 'static> Job<T> for F {}

async fn off_runtime<T: Send + 'static>(
    reader: Arc<Reader>,
    job: impl Job<T>,
) -> Result<T, ApiError> {
    let outcome = tokio::task::spawn_blocking(move || job(&reader)).await;
    outcome.map_err(|crash| failure(&crash))?.map_err(refusal)
}

fn refusal(error: Error) -> ApiError {
    match error {
        Error::Invalid(_) => ApiError::invalid(error.to_string()),
        Error::Fenced(_) => ApiError::forbidden(error.to_string()),
        Error::Busy(_) => ApiError::new(
            StatusCode::SERVICE_UNAVAILABLE,
            "journal_busy",
            "another process holds the journal's lock; nothing was written, so try again",
        ),
        // The path is for the operator, not for the caller.
        Error::Io { action, ref cause, .. } => {
            tracing::warn!("{error}");
            failure(&format_args!("cannot {action} the journal: {cause}"))
        }
    }
}

pub fn failure(cause: &dyn std::fmt::Display) -> ApiError {
    ApiError::new(StatusCode::INTERNAL_SERVER_ERROR, "journal_failed", cause.to_string())
}

/// The hub, for a request, which must find the events that were written here before it came.
async fn current_hub(app: &App) -> Result<Arc<Hub>, ApiError> {
    let hub = hub_of(app)?;
    if let Some(shared) = &hub.shared {
        shared.take_own().await;
    }
    Ok(hub)
}

fn hub_of(app: &App) -> Result<Arc<Hub>, ApiError> {
    let missing =
        || ApiError::new(StatusCode::NOT_FOUND, "no_journal", "this server has no journal");
    app.events.clone().ok_or_else(missing)
}

/// The rooms within a grant's reach that have recent events, or all, and their open tasks' newest events; none on a server with no journal.
pub async fn rooms(
    app: &App,
    grant: &Grant,
    with_old: bool,
) -> Result<(Vec<Room>, Vec<BareEvent>), ApiError> {
    let (Ok(hub), fence) = (current_hub(app).await, fence_of(grant)) else {
        return Ok(Default::default());
    };
    hub.read(move |reader| if with_old { reader.all_rooms(&fence) } else { reader.rooms(&fence) })
        .await
}

/// Whether someone other than the machine with this invite wrote a room's first event.
pub async fn is_foreign_to(app: &App, room: &str, machine: &str) -> Result<bool, ApiError> {
    let (Ok(hub), room, machine) = (current_hub(app).await, room.to_owned(), machine.to_owned())
    else {
        return Ok(false);
    };
    hub.read(move |reader| reader.is_foreign_to(&room, &machine)).await
}

/// The recent tasks within a grant's reach, oldest first.
pub async fn tasks(app: &App, grant: &Grant) -> Result<Vec<Typed<TaskState>>, ApiError> {
    let (Ok(hub), fence) = (current_hub(app).await, fence_of(grant)) else { return Ok(Vec::new()) };
    hub.read(move |reader| reader.recent_tasks(&fence, None)).await
}

/// All those of one room.
pub async fn tasks_in(
    app: &App,
    grant: &Grant,
    room: &str,
) -> Result<Vec<Typed<TaskState>>, ApiError> {
    let (Ok(hub), fence, room) = (current_hub(app).await, fence_of(grant), room.to_owned()) else {
        return Ok(Vec::new());
    };
    hub.read(move |reader| reader.tasks_in(&room, &fence)).await
}

/// The events of a task that began at this time, oldest first.
pub async fn of_task(
    app: &App,
    grant: &Grant,
    room: &str,
    task: &str,
    started_at: u64,
) -> Result<Vec<Event>, ApiError> {
    let (room, task, since) =
        (Some(room.to_owned()), Some(task.to_owned()), Some((started_at / 1000) as f64));
    let (filter, fence) = (Filter { room, task, since, ..Filter::default() }, fence_of(grant));
    let read = move |reader: &Arc<Reader>| {
        let mut page = reader.events_page(&filter, &fence, None)?;
        while let Some(earlier) = page.earlier.take() {
            let later =
                std::mem::replace(&mut page, reader.events_page(&filter, &fence, Some(&earlier))?);
            page.rows.extend(later.rows);
        }
        Ok(page.rows)
    };
    hub_of(app)?.read(read).await
}

pub fn fence_of(grant: &Grant) -> Fence {
    if grant.all { Fence::Workspace } else { Fence::Rooms(grant.rooms.iter().cloned().collect()) }
}
