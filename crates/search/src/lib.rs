//! One search over output as it is shown, labels and turns. It scans, and keeps no index.

#![forbid(unsafe_code)]

mod hunt;
mod output;
mod pattern;
mod pool;
mod turn;

pub use hunt::Hunt;
pub use pattern::Pattern;
pub use turn::in_task;
