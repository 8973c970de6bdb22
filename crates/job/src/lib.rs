//! Runs a command as if Porthole were not there, and shows its output to a mirror.
//!
//! The job writes to pipes or pseudo-terminals, and one loop ([`Job::supervise`]) copies from them,
//! passes signals on and follows the job when it stops or ends. A file that is the job's alone, it
//! gets as it is.

pub mod delivery;
mod detach;
mod headroom;
mod helper;
mod inherited;
mod inlet;
mod kin;
mod leader;
mod outcome;
mod outlet;
mod own_file;
mod place;
mod process;
mod queue;
mod ready;
mod sequel;
mod signals;
mod start;
mod stream;
mod supervise;
mod terminal;
mod vitals;
mod wiring;
mod witness;

pub use detach::{detach, detached, give_way};
pub use headroom::check_headroom;
pub use inherited::{release_standard_pipes, restore_sigpipe};
pub use inlet::Inlet;
pub use kin::Kin;
pub use outcome::Outcome;
pub use outlet::write_all;
pub use own_file::reopen;
pub use place::{host_name, place_of, placed, short_host_name};
pub use queue::Ticket;
pub use ready::is_readable;
pub use sequel::Sequel;
pub use signals::{Signals, die_of};
pub use start::{StartError, run_bare, this_program};
pub use supervise::Job;
pub use vitals::{vitals_of, watch_vitals};
pub use wiring::Pty;
