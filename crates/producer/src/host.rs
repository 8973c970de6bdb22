//! The machine's clock, randomness and log, for a registry in this process.

use std::time::SystemTime;

use porthole_core::Host;

/// The [`Host`] of a native program. Warnings go to `tracing`.
#[derive(Clone, Copy, Debug, Default)]
pub struct SystemHost;

impl Host for SystemHost {
    fn now(&self) -> u64 {
        SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_millis() as u64)
    }

    fn new_key(&self) -> String {
        uuid::Uuid::new_v4().to_string()
    }

    fn warn(&self, message: &str) {
        tracing::warn!("{message}");
    }
}
