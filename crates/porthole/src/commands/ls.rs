//! `porthole ls`: the roster.

use std::io::{self, Write};
use std::process::ExitCode;
use std::time::Duration;

use porthole_core::{Caller, Host, Row};
use porthole_producer::SystemHost;

use crate::console::warn;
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
    /// Print an array of rows, in opening order
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, workspace: &Workspace) -> anyhow::Result<ExitCode> {
    let caller = args.session.filter(|id| !id.is_empty()).map_or(Caller::Everyone, Caller::owner);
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
        print_table(&mut out, &rows, SystemHost.now())?;
    }
    Ok(ExitCode::SUCCESS)
}

fn print_table(out: &mut impl Write, rows: &[Row], now: u64) -> io::Result<()> {
    let header = ["ID", "SESSION", "STATUS", "TIME", "DETAIL", "LABEL"].map(String::from);
    let lines: Vec<_> =
        [header].into_iter().chain(rows.iter().map(|row| cells(row, now))).collect();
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

fn cells(row: &Row, now: u64) -> [String; 6] {
    let seconds = row.finished_at.unwrap_or(now).saturating_sub(row.started_at) / 1000;
    let time = humantime::format_duration(Duration::from_secs(seconds)).to_string();
    let status = if row.disconnected { "disconnected" } else { row.status.as_str() };
    let (session, detail) = (row.session_id.as_deref(), row.detail.as_deref());
    [&row.id, session.unwrap_or("-"), status, &time, detail.unwrap_or("-"), &row.label]
        .map(one_line)
}

/// A producer's text must not move the cursor of the terminal that lists it.
fn one_line(text: &str) -> String {
    let shown = text.chars().map(|it| if it.is_control() { ' ' } else { it });
    let cut = text.chars().nth(LABEL_COLUMNS).map(|_| '…');
    shown.take(LABEL_COLUMNS).chain(cut).collect()
}
