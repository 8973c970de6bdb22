//! The threads that scan: one for each core, which give way to jobs, producers and viewers.

use std::sync::LazyLock;

use porthole_core::RegistryError;
use rayon_core::{ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder};
use tokio::sync::oneshot;

static POOL: LazyLock<Result<ThreadPool, ThreadPoolBuildError>> = LazyLock::new(|| {
    let give_way = |_| {
        // Only on Linux does this leave the process's other threads as they are.
        #[cfg(target_os = "linux")]
        let _ = rustix::process::nice(10);
    };
    ThreadPoolBuilder::new()
        .thread_name(|_| "search".into())
        .start_handler(give_way)
        .panic_handler(drop)
        .build()
});

/// How many scans of one search are under way at once, so that no thread waits for its next.
pub fn depth() -> usize {
    POOL.as_ref().map_or(1, |pool| pool.current_num_threads() * 8)
}

/// Does `job` there, unless the caller has left before its turn.
pub async fn run<T: Send + 'static>(
    job: impl FnOnce() -> T + Send + 'static,
) -> Result<T, RegistryError> {
    let failed =
        |cause: &dyn std::fmt::Display| RegistryError::Failed(format!("cannot scan: {cause}"));
    let (done, outcome) = oneshot::channel();
    POOL.as_ref().map_err(|it| failed(it))?.spawn_fifo(move || {
        if !done.is_closed() {
            drop(done.send(job()));
        }
    });
    outcome.await.map_err(|it| failed(&it))
}
