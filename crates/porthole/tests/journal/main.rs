//! The journal's commands and the agent's hooks, through the real binary.

mod alerts;
mod claude;
mod contention;
mod forwarding;
mod hook;
mod install;
mod live_output;
mod masking;
mod prefix;
mod prompts;
mod scratch;
#[path = "../support/mod.rs"]
mod support;
mod vectors;
