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

/// A line on stderr, in one write, whatever state stderr is in.
pub fn warn(line: impl Display) {
    let _ = porthole_job::write_all(io::stderr(), format!("{line}\n").as_bytes());
}

/// Asks a question whose answer is no, unless the next line of stdin says yes.
pub fn ask(question: &str) -> io::Result<bool> {
    let (mut stdout, mut answer) = (io::stdout(), String::new());
    write!(stdout, "{question} [y/N] ").and_then(|()| stdout.flush())?;
    io::stdin().read_line(&mut answer)?;
    if !io::IsTerminal::is_terminal(&io::stdin()) {
        writeln!(stdout)?;
    }
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}

/// A producer's text must not move the cursor of the terminal that lists it.
pub fn one_line(text: &str, most_chars: usize) -> String {
    let shown = text.chars().map(|it| if it.is_control() { ' ' } else { it });
    shown.take(most_chars).chain(text.chars().nth(most_chars).map(|_| '…')).collect()
}
