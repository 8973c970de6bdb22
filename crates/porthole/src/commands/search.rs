//! `porthole search`: prints matches as the server finds them.

use std::io::{self, BufWriter, ErrorKind, IsTerminal, Write};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, bail};
use porthole_agent::api::Api;
use porthole_core::Host;
use porthole_core::search::{
    Found, Limit, MAX_MATCHES, MAX_SECONDS, Match, Report, USUAL_MATCHES, Work,
};
use porthole_producer::SystemHost;
use porthole_workspace::Workspace;
use serde::Serialize;

use crate::console::{one_line, warn};
use crate::units;

const LABEL_CHARS: usize = 80;

/// Find text in all output, labels, prompts, answers, commands and diffs, newest first
#[derive(clap::Args)]
#[command(
    after_help = "It exits 1 with no match, and 2 if it cannot search.\n\nExample:\n  porthole search ECONNRESET --since 2d"
)]
pub struct Args {
    /// The text to find; put `--` before one that starts with a dash
    pattern: String,
    /// Take it as a regular expression
    #[arg(long)]
    regex: bool,
    /// Tell capital letters from small ones
    #[arg(long)]
    case: bool,
    /// Only in work that ran within this time
    #[arg(long, value_name = "D", value_parser = units::duration)]
    since: Option<Duration>,
    /// Only in this session
    #[arg(long, value_name = "S")]
    session: Option<String>,
    /// The most matches to print
    #[arg(long, value_name = "N", default_value_t = USUAL_MATCHES as u64, value_parser = clap::value_parser!(u64).range(1..=MAX_MATCHES as u64))]
    limit: u64,
    /// Print each match as a line of JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, workspace: &Workspace) -> ExitCode {
    match search(&args, workspace) {
        Ok(has_found) => ExitCode::from(u8::from(!has_found)),
        Err(error) if error.downcast_ref().map(io::Error::kind) == Some(ErrorKind::BrokenPipe) => {
            ExitCode::SUCCESS
        }
        Err(error) => {
            warn(format!("porthole: {error:#}"));
            ExitCode::from(2)
        }
    }
}

fn search(args: &Args, workspace: &Workspace) -> Result<bool> {
    let since = args.since.map_or(0, |age| SystemHost.now().saturating_sub(age.as_millis() as u64));
    let [regex, case, since, limit] =
        [args.regex.into(), args.case.into(), since, args.limit].map(|it| it.to_string());
    let mut query = vec![
        ("q", args.pattern.as_str()),
        ("regex", &regex),
        ("case", &case),
        ("since", &since),
        ("limit", &limit),
    ];
    query.extend(args.session.as_deref().filter(|id| !id.is_empty()).map(|id| ("session", id)));
    let (mut out, mut last) = (BufWriter::new(io::stdout().lock()), None::<Work>);
    for report in Api::of(&workspace.server()?)?.lines(&["search"], &query)? {
        match report? {
            Report::Found(found) => {
                match args.json {
                    true => print_json(&mut out, &found)?,
                    false => print_text(&mut out, &found, last.as_ref())?,
                }
                out.flush()?;
                last = Some(found.work);
            }
            Report::End { limit } => {
                match limit {
                    Some(Limit::Matches) => warn(format!(
                        "porthole: stopped at the limit of {} matches; --limit gives more",
                        args.limit
                    )),
                    Some(Limit::Time) => warn(format!(
                        "porthole: stopped at the time limit of {MAX_SECONDS} s; --since or --session searches less"
                    )),
                    None => {}
                }
                return Ok(last.is_some());
            }
            Report::Failed { message } => bail!("the search failed: {message}"),
            _ => {}
        }
    }
    bail!("the server left in the middle of the search")
}

fn print_json(out: &mut impl Write, Found { work, matches, .. }: &Found) -> io::Result<()> {
    #[derive(Serialize)]
    struct Line<'a> {
        #[serde(flatten)]
        work: &'a Work,
        #[serde(flatten)]
        found: &'a Match,
    }
    matches
        .iter()
        .try_for_each(|found| writeln!(out, "{}", serde_json::to_string(&Line { work, found })?))
}

fn print_text(
    out: &mut impl Write,
    Found { work, matches, .. }: &Found,
    last: Option<&Work>,
) -> io::Result<()> {
    let [bold, mark, plain] = ["\x1b[1m", "\x1b[1;31m", "\x1b[m"]
        .map(|it| if io::stdout().is_terminal() { it } else { "" });
    if last != Some(work) {
        let name = one_line(
            work.id.as_ref().or(work.session.as_ref()).map_or("", String::as_str),
            LABEL_CHARS,
        );
        let began = humantime::format_rfc3339_seconds(porthole_export::time_of(work.started_at));
        let space = if last.is_some() { "\n" } else { "" };
        writeln!(
            out,
            "{space}{bold}{name}{plain}  {}  ({}, {began})",
            one_line(&work.label, LABEL_CHARS),
            work.status.as_str()
        )?;
    }
    for found in matches {
        let place = found
            .line
            .map_or_else(|| format!("{:?}", found.part).to_lowercase(), |line| line.to_string());
        let [before, matched, after] = found.pieces().map(|piece| one_line(piece, usize::MAX));
        writeln!(out, "{place:>7}: {before}{mark}{matched}{plain}{after}")?;
    }
    Ok(())
}
