//! `porthole ls`: the roster, or the board.

use std::io::{self, Write};
use std::process::ExitCode;
use std::time::Duration;

use porthole_agent::api::Api;
use porthole_core::{Caller, Host, Row, SessionState};
use porthole_producer::SystemHost;
use serde::Deserialize;
use serde_json::Value;

use crate::console::{one_line, warn};
use crate::watcher;
use porthole_workspace::Workspace;

const LABEL_COLUMNS: usize = 80;

/// List the activities on the server
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  porthole ls --json | jq -r '.[] | select(.status == \"failed\").id'"
)]
pub struct Args {
    /// Only what this session sees: its own activities, and those with no session
    #[arg(long, value_name = "S", env = "PORTHOLE_SESSION")]
    session: Option<String>,
    /// List sessions and where each stands, in place of activities
    #[arg(long)]
    sessions: bool,
    /// Print an array of rows, in opening order
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, workspace: &Workspace) -> anyhow::Result<ExitCode> {
    let caller = args.session.filter(|id| !id.is_empty()).map_or(Caller::Everyone, Caller::owner);
    if args.sessions {
        return list_sessions(&caller, args.json, workspace).and(Ok(ExitCode::SUCCESS));
    }
    let mut rows = watcher::rows(&workspace.server()?)?;
    rows.retain(|row| caller.may_see(row.value.session_id.as_deref()));
    let mut out = io::stdout().lock();
    if args.json {
        writeln!(out, "{}", serde_json::to_string(&rows)?)?;
    } else if rows.is_empty() {
        warn("Nothing is running. Try: porthole run -- cargo build");
    } else {
        let mut rows: Vec<_> = rows.into_iter().map(|row| row.value).collect();
        rows.sort_by_key(Row::roster_order);
        let header = ["ID", "SESSION", "STATUS", "TIME", "DETAIL", "LABEL"];
        print_table(&mut out, header, rows.iter().map(|row| cells(row, SystemHost.now())))?;
    }
    Ok(ExitCode::SUCCESS)
}

fn list_sessions(caller: &Caller, as_json: bool, workspace: &Workspace) -> anyhow::Result<()> {
    let mut sessions: Vec<Value> = Api::of(&workspace.server()?)?.get(&["sessions"], &[])?;
    sessions.retain(|it| caller.may_see(it["id"].as_str()));
    sessions.sort_by_key(|it| {
        (SessionState::deserialize(&it["state"]).ok(), std::cmp::Reverse(it["since"].as_u64()))
    });
    let mut out = io::stdout().lock();
    if as_json {
        writeln!(out, "{}", Value::from(sessions))?;
    } else if sessions.is_empty() {
        warn("There are no sessions. Try: porthole setup");
    } else {
        let cells = |it: &Value| {
            let [id, state, agent, title, asks, reason] =
                ["id", "state", "agent", "title", "asks", "reason"].map(|key| it[key].as_str());
            let time = it["since"].as_u64().map(|since| length(since, SystemHost.now()));
            [id, state, time.as_deref(), agent, title, asks.or(reason)]
                .map(|cell| cell.unwrap_or("-").to_owned())
        };
        print_table(
            &mut out,
            ["SESSION", "STATE", "FOR", "AGENT", "TITLE", "DETAIL"],
            sessions.iter().map(cells),
        )?;
    }
    Ok(())
}

fn print_table(
    out: &mut impl Write,
    header: [&str; 6],
    rows: impl Iterator<Item = [String; 6]>,
) -> io::Result<()> {
    let rows = rows.map(|cells| cells.map(|cell| one_line(&cell, LABEL_COLUMNS)));
    let lines: Vec<_> = [header.map(String::from)].into_iter().chain(rows).collect();
    let width = |column: usize| lines.iter().map(|line| line[column].chars().count()).max();
    let widths = [0, 1, 2, 3, 4].map(|column| width(column).unwrap_or(0));
    for [padded @ .., label] in &lines {
        for (cell, width) in padded.iter().zip(widths) {
            write!(out, "{cell:width$}  ")?;
        }
        writeln!(out, "{label}")?;
    }
    Ok(())
}

fn length(from: u64, to: u64) -> String {
    humantime::format_duration(Duration::from_secs(to.saturating_sub(from) / 1000)).to_string()
}

fn cells(row: &Row, now: u64) -> [String; 6] {
    let time = length(row.started_at, row.finished_at.unwrap_or(now));
    let status = if row.disconnected { "disconnected" } else { row.status.as_str() };
    let (session, detail) = (row.session_id.as_deref(), row.detail.as_deref());
    [&row.id, session.unwrap_or("-"), status, &time, detail.unwrap_or("-"), &row.label]
        .map(String::from)
}
