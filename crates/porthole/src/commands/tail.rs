//! `porthole tail`: follows one activity to its end, across a restart of the server.

mod last_lines;
mod printer;

use std::io::{self, Write};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::Result;
use porthole_agent::api::Api;
use porthole_core::frames::watch::{OBSERVE, ObserveRequest};
use porthole_core::frames::{Frame, Output, to_json};
use porthole_core::{Annotated, Ending, Row, Status, Window, check_offset, continuation_key};
use porthole_producer::ConnectError;

use self::printer::Printer;
use crate::console::warn;
use crate::finding;
use crate::watcher::{self, Watcher};
use porthole_workspace::Workspace;

/// How long a lost server has to come back.
const PATIENCE: Duration = Duration::from_secs(10);
const RETRY: Duration = Duration::from_millis(200);

/// Print an activity's output, and follow it to the end
#[derive(clap::Args)]
#[command(after_help = "Example:\n  porthole tail bash-1 | grep -i warning")]
pub struct Args {
    /// The activity's id, as `porthole ls` shows it, or its key, or `last`
    id: String,
    /// Start with only the last so many lines of what there is now
    #[arg(short = 'n', long, value_name = "LINES", conflicts_with = "json")]
    lines: Option<usize>,
    /// The session in which `last` is looked for
    #[arg(long, value_name = "S", env = "PORTHOLE_SESSION")]
    session: Option<String>,
    /// Start at this byte offset
    #[arg(long, value_name = "N", allow_negative_numbers = true, value_parser = offset)]
    from: Option<u64>,
    /// Print each frame as a line of JSON
    #[arg(long, conflicts_with_all = ["plain", "times"])]
    json: bool,
    /// Print the text as a terminal would show it, with no escapes
    #[arg(long)]
    plain: bool,
    /// The same, with each line's time before it
    #[arg(long)]
    times: bool,
    /// Stop at the end of what there is now
    #[arg(long)]
    no_follow: bool,
}

fn offset(text: &str) -> Result<u64, porthole_core::RegistryError> {
    check_offset(text.parse().unwrap_or(f64::NAN))
}

pub fn run(mut args: Args, workspace: &Workspace) -> Result<ExitCode> {
    if args.id.trim().eq_ignore_ascii_case(finding::LAST) {
        args.id = finding::run(&Api::of(&workspace.server()?)?, &args.id, args.session.as_deref())?
            .value
            .key;
    }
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
    let mut printer = Printer::new(args.plain, args.times, args.lines);
    while follow(&args, &mut request, &mut printer, workspace)?.is_some_and(|it| it.is_lost()) {
        request = ObserveRequest {
            activity: continuation_key(&request.activity),
            from: None,
            resume: false,
        };
        let first_frame =
            Watcher::open(workspace.server()?, OBSERVE, request.clone().into())?.next();
        if let Err(ConnectError::Refused(_)) = first_frame {
            printer.finish()?;
            warn(porthole_term::UNKNOWN_ENDING_NOTICE);
            return Ok(ExitCode::SUCCESS);
        }
    }
    printer.finish()?;
    Ok(ExitCode::SUCCESS)
}

/// Prints one activity, and gives its ending, unless it is not followed that far.
fn follow(
    args: &Args,
    request: &mut ObserveRequest,
    printer: &mut Printer,
    workspace: &Workspace,
) -> Result<Option<Ending>> {
    let open = if args.times { Watcher::open_timed } else { Watcher::open };
    let open =
        |request: &ObserveRequest| open(workspace.server()?, OBSERVE, request.clone().into());
    let mut stream = open(request)?;
    // While it runs, where its output ended when the stream opened.
    let mut backlog = None;
    loop {
        if backlog.is_some() && request.from >= backlog {
            if args.no_follow {
                return Ok(None);
            }
            printer.keep_up()?;
        }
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
            writeln!(io::stdout(), "{}", to_json(&frame))?;
        }
        let frame = if let Frame::Output(output) = frame {
            Frame::TimedOutput(output.into())
        } else {
            frame
        };
        match frame {
            Frame::TimedOutput(output) => {
                let window = output.map(|Output { chunks, next, .. }| Window { chunks, next });
                let from = request.from.replace(window.value.next).unwrap_or(0);
                if !args.json {
                    printer.print(&window, from)?;
                }
            }
            Frame::Opened(opened) => {
                request.resume = true;
                backlog = (opened.status == Status::Running).then_some(opened.total);
                if opened.from == opened.total {
                    let from = request.from.replace(opened.from).unwrap_or(0);
                    if !args.json {
                        printer.print(
                            &Window { chunks: Vec::new(), next: opened.from }.into(),
                            from,
                        )?;
                    }
                }
            }
            Frame::Status(ending) => return Ok(Some(ending)),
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
