//! The journal's commands and the agent's hooks, through the real binary.

mod aging;
mod alerts;
mod claude;
mod contention;
mod forwarding;
mod harmless_install;
mod hook;
mod install;
mod kept_sessions;
mod late_output;
mod live_output;
mod masking;
mod other_installs;
mod prefix;
mod privacy;
mod prompts;
mod receiver;
mod recorded;
mod scratch;
#[path = "../support/mod.rs"]
mod support;
mod transcript;
mod vectors;
