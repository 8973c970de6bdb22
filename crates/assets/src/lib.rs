//! The files of a built page, and their way into the binary.
//!
//! This is apart from `porthole-site`, so that a binary that is given its page need not compile the tools that make one.

#![forbid(unsafe_code)]

pub mod files;
mod pack;

pub use pack::pack;
