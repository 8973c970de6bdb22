//! Lines for the user. Unlike `println!`, these do not panic when they cannot be written.

use std::fmt::Display;
use std::io::{self, ErrorKind, Write};

use anyhow::Context;

/// A line on stdout. If its reader has left, the command still finishes, with its true status.
pub fn say(line: impl Display) -> anyhow::Result<()> {
    match writeln!(io::stdout(), "{line}") {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to stdout"),
    }
}

/// A line on stderr, whose own failure has nowhere to be told.
pub fn warn(line: impl Display) {
    let _ = writeln!(io::stderr(), "{line}");
}
