//! `porthole tail`: follows one activity to its end, across a restart of the server.

use std::io::{self, Write};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::Result;
use porthole_core::frames::watch::{OBSERVE, ObserveRequest};
use porthole_core::frames::{Frame, Output, to_json};
use porthole_core::{Annotated, Ending, Piece, Row, Window, check_offset, continuation_key};
use porthole_producer::ConnectError;

use crate::console::warn;
use crate::watcher::{self, Watcher};
use porthole_workspace::Workspace;

/// How long a lost server has to come back.
const PATIENCE: Duration = Duration::from_secs(10);
const RETRY: Duration = Duration::from_millis(200);

/// Print an activity's output, and follow it to the end
#[derive(clap::Args)]
#[command(after_help = "Example:\n  porthole tail bash-1 | grep -i warning")]
pub struct Args {
    /// The activity's id, as `porthole ls` shows it, or its key
    id: String,
    /// Start at this byte offset
    #[arg(long, value_name = "N", allow_negative_numbers = true, value_parser = offset)]
    from: Option<u64>,
    /// Print each frame as a line of JSON
    #[arg(long)]
    json: bool,
}

fn offset(text: &str) -> Result<u64, porthole_core::RegistryError> {
    check_offset(text.parse().unwrap_or(f64::NAN))
}

pub fn run(args: Args, workspace: &Workspace) -> Result<ExitCode> {
    let rows = watcher::rows(&workspace.server()?)?;
    let find = |name: &str| {
        rows.iter().find(|it| it.value.id == name || it.value.key.eq_ignore_ascii_case(name))
    };
    // An offset is one activity's own. Without one, work that has several parts is printed whole.
    let earlier = |row: &&Annotated<Row>| {
        find(row.additions.continues.as_ref().filter(|_| args.from.is_none())?)
    };
    let first = std::iter::successors(find(&args.id), earlier).take(rows.len()).last();
    // By key, since after a restart the id may mean another activity.
    let activity = first.map_or(&args.id, |row| &row.value.key).clone();
    let mut request = ObserveRequest { activity, from: args.from, resume: false };
    while follow(&args, &mut request, workspace)?.is_lost() {
        request = ObserveRequest {
            activity: continuation_key(&request.activity),
            from: None,
            resume: false,
        };
        let first_frame =
            Watcher::open(workspace.server()?, OBSERVE, request.clone().into())?.next();
        if let Err(ConnectError::Refused(_)) = first_frame {
            warn(porthole_term::UNKNOWN_ENDING_NOTICE);
            break;
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// Prints one activity, and gives its ending.
fn follow(args: &Args, request: &mut ObserveRequest, workspace: &Workspace) -> Result<Ending> {
    let open = |request: &ObserveRequest| {
        Watcher::open(workspace.server()?, OBSERVE, request.clone().into())
    };
    let mut stream = open(request)?;
    let mut out = io::stdout().lock();
    loop {
        let frame = match stream.next() {
            Ok(frame) => frame,
            Err(ConnectError::Stalled) => continue,
            Err(ConnectError::Unreachable { .. }) => {
                stream = keep_trying(|| open(request))?;
                continue;
            }
            Err(refusal) => return Err(refusal.into()),
        };
        if args.json {
            writeln!(out, "{}", to_json(&frame))?;
        }
        match frame {
            Frame::Output(Output { chunks, next, .. }) => {
                if !args.json {
                    print(&mut out, &Window { chunks, next }, request.from.unwrap_or(0))?;
                }
                request.from = Some(next);
            }
            Frame::Opened(opened) => {
                request.resume = true;
                if opened.from == opened.total && !args.json {
                    let lost_head = Window { chunks: Vec::new(), next: opened.from };
                    print(&mut out, &lost_head, request.from.replace(opened.from).unwrap_or(0))?;
                }
            }
            Frame::Status(ending) => return Ok(ending),
            _ => {}
        }
    }
}

fn keep_trying(open: impl Fn() -> Result<Watcher, ConnectError>) -> Result<Watcher, ConnectError> {
    let deadline = Instant::now() + PATIENCE;
    loop {
        std::thread::sleep(RETRY);
        match open() {
            Err(_) if Instant::now() < deadline => {}
            outcome => return outcome,
        }
    }
}

/// The text goes to stdout as it is, so losses are marked on stderr.
fn print(out: &mut impl Write, window: &Window, from: u64) -> io::Result<()> {
    let mut pieces = Vec::new();
    window.walk(from, |piece| pieces.push(piece));
    for piece in pieces {
        match piece {
            Piece::Text { text, .. } => out.write_all(text.as_bytes())?,
            Piece::Gap(size) => warn(porthole_term::gap_notice(size)),
        }
        out.flush()?;
    }
    Ok(())
}
