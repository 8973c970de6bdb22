//! `porthole workflow`: JSON lines from stdin, as a `workflow` activity.

use std::io::{self, BufRead, BufReader, Read};
use std::process::ExitCode;

use anyhow::{Context, Result};
use porthole_producer::{Mirror, Status, Workflow, WorkflowEvent};

use crate::input;
use crate::mirroring::{self, MirrorArgs};
use porthole_workspace::Workspace;

/// A longer line is not parsed, and is shown as it is.
const MAX_LINE_BYTES: usize = 16 << 20;

/// Mirror phase, log and agent JSON lines from stdin as a workflow
#[derive(clap::Args)]
#[command(after_help = r#"Lines:
  {"type":"phase","title":"Review"}
  {"type":"log","message":"3 files changed"}
  {"type":"agent","seq":1,"label":"linter"}
  {"type":"agent","seq":1,"outcome":"completed"}   or failed, cancelled
  {"type":"end","outcome":"completed"}             without it, the run counts as abandoned

Example:
  ./release.py | porthole workflow --label Release"#)]
pub struct Args {
    #[command(flatten)]
    mirror: MirrorArgs,
}

pub fn run(args: Args, workspace: &Workspace) -> Result<ExitCode> {
    let (producer, mirror) = args.mirror.open_if_room("workflow", "workflow", workspace);
    let (interrupted, its_producer) = (mirror.clone(), producer.clone());
    input::settle_on_signal(move |_| {
        interrupted.end(Status::Killed, Some("cancelled"));
        mirroring::finish(&its_producer);
    });
    let read = mirror_lines(&mirror).context("cannot read stdin");
    mirroring::finish(&producer);
    read.map(|()| ExitCode::SUCCESS)
}

/// Reads to the end of stdin, also past an `end` line, so that the writer never meets a closed pipe.
fn mirror_lines(mirror: &Mirror) -> io::Result<()> {
    let workflow = Workflow::from(mirror.clone());
    let mut stdin = BufReader::new(input::Stdin(|| mirror.pause()));
    let mut line = Vec::new();
    let mut next_part = |line: &mut Vec<u8>| {
        line.clear();
        stdin.by_ref().take(MAX_LINE_BYTES as u64).read_until(b'\n', line).map(|length| length > 0)
    };
    let is_cut = |line: &[u8]| line.len() == MAX_LINE_BYTES && !line.ends_with(b"\n");
    let mut number = 0_u64;
    while next_part(&mut line)? {
        number += 1;
        let report = |cause: &dyn std::fmt::Display| {
            mirroring::say(format_args!("line {number} is shown as a log line: {cause}"));
        };
        if is_cut(&line) {
            report(&format_args!("it is longer than {} MiB", MAX_LINE_BYTES >> 20));
            mirror.output(None, &line);
            while is_cut(&line) && next_part(&mut line)? {
                mirror.output(None, &line);
            }
            continue;
        }
        let text = String::from_utf8_lossy(&line);
        let text = text.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']);
        match text.parse::<WorkflowEvent>() {
            Ok(event) => workflow.apply(&event),
            Err(_) if text.trim().is_empty() => {}
            Err(cause) => {
                report(&cause);
                workflow.log(text);
            }
        }
    }
    Ok(())
}
