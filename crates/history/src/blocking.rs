//! Work on the disk, kept off the runtime's threads.

use porthole_core::RegistryError;

pub async fn blocking<T: Send + 'static>(
    job: impl FnOnce() -> T + Send + 'static,
) -> Result<T, RegistryError> {
    tokio::task::spawn_blocking(job).await.map_err(|it| RegistryError::Unavailable(it.to_string()))
}
