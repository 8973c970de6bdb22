//! The journal's commands, through the real binary.

mod contention;
mod hook;
mod install;
mod scratch;
mod vectors;
