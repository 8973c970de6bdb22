//! `porthole show`: a session's turns.

use std::io::{self, Write};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use porthole_agent::api::Api;
use porthole_agent::turns::Shelf;
use porthole_core::Row;
use porthole_core::turn::{Head, Turn};
use porthole_workspace::Workspace;

/// How long turns that are on their way from this machine get to arrive.
const PATIENCE: Duration = Duration::from_secs(3);
const RETRY: Duration = Duration::from_millis(20);

/// Print an agent's session: each prompt, step, diff and answer
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  porthole show \"$CLAUDE_CODE_SESSION_ID\" --json | jq -r '.[-1].answer'"
)]
pub struct Args {
    /// The session's id, as the page's address has it
    session: String,
    /// Print an array of turns, oldest first
    #[arg(long)]
    json: bool,
}

pub fn run(Args { session, json }: Args, workspace: &Workspace) -> Result<ExitCode> {
    let turns = turns(&Api::of(&workspace.server()?)?, &session, workspace)?;
    if turns.is_empty() {
        bail!(
            "session {session:?} has no turns, or this token does not reach it; `porthole tail` prints a command's output"
        );
    }
    let mut out = io::BufWriter::new(io::stdout().lock());
    let point = |out: &mut io::BufWriter<_>, indent: &str, key: &str| {
        writeln!(out, "{indent}    porthole tail {key}")
    };
    match json {
        true => writeln!(out, "{}", serde_json::to_string(&turns)?)?,
        false => {
            turns.iter().try_for_each(|turn| porthole_export::write_turn(&mut out, turn, point))?
        }
    }
    out.flush()?;
    Ok(ExitCode::SUCCESS)
}

/// A session's turns, oldest first.
pub fn turns(api: &Api, session: &str, workspace: &Workspace) -> Result<Vec<Turn>> {
    let (shelf, began) = (Shelf::of(&workspace.journal(), session), Instant::now());
    let has_arrived = |(key, length): &(String, u64)| {
        api.get::<Row>(&["activities", key], &[]).is_ok_and(|row| row.output_total >= *length)
    };
    // A turn that has ended stays on the shelf until its transcript has been read to the end.
    let is_closing = |heads: &[Head], key: &String| {
        heads.iter().any(|head| {
            head.key.as_ref() == Some(key) && head.answer.is_some() && head.status.is_open()
        })
    };
    let heads = loop {
        let waiting = shelf.turns();
        let has_all = waiting.iter().all(has_arrived);
        let heads: Vec<Head> = api.get(&["sessions", session, "turns"], &[])?;
        if has_all && !waiting.iter().any(|(key, _)| is_closing(&heads, key))
            || began.elapsed() > PATIENCE
        {
            break heads;
        }
        std::thread::sleep(RETRY);
    };
    let turn = |head: &Head| {
        api.get(
            &["sessions", session, "turn"],
            &[("id", &head.id), ("since", &head.started_at.to_string())],
        )
    };
    heads.iter().map(turn).collect()
}
