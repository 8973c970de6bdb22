//! A turn as plain text.

use std::io::{self, Write};
use std::time::{Duration, UNIX_EPOCH};

use porthole_core::signal::Class;
use porthole_core::turn::{Matter, Stage, State, Step, Turn};

/// Subagents of subagents are not indented further than this.
const MAX_DEPTH: usize = 8;

pub fn write(out: &mut impl Write, turn: &Turn) -> io::Result<()> {
    let started =
        humantime::format_rfc3339_seconds(UNIX_EPOCH + Duration::from_millis(turn.started_at));
    let length =
        turn.finished_at.map(|at| format!(" in {}", seconds(at.saturating_sub(turn.started_at))));
    writeln!(out, "== {started}, {}{}", turn.status.as_str(), length.unwrap_or_default())?;
    block(out, "> ", &turn.prompt)?;
    writeln!(out)?;
    steps(out, turn, None, 0)?;
    for item in &turn.plan {
        let mark = match item.status {
            Stage::Pending => "[ ] ",
            Stage::Running => "[>] ",
            Stage::Completed => "[x] ",
        };
        block(out, mark, &item.text)?;
    }
    if turn.incomplete {
        writeln!(out, "[porthole: a part of this turn is missing]")?;
    }
    if let Some(answer) = &turn.answer {
        writeln!(out)?;
        block(out, "", answer)?;
    }
    writeln!(out)
}

fn steps(
    out: &mut impl Write,
    turn: &Turn,
    parent: Option<&String>,
    depth: usize,
) -> io::Result<()> {
    let indent = "    ".repeat(depth.min(MAX_DEPTH));
    for step in turn.steps.iter().filter(|step| step.parent.as_ref() == parent) {
        let Matter { text, command, diff, error, options, .. } = &step.matter;
        if step.class == Class::Say {
            block(out, &indent, text.as_deref().unwrap_or_default())?;
            continue;
        }
        block(out, &format!("{indent}* "), &format!("{} ({})", step.title, facts(step)))?;
        let question = text.as_ref().filter(|_| step.class != Class::Agent);
        let parts =
            [("$ ", command.as_ref()), ("", question), ("", diff.as_ref()), ("! ", error.as_ref())];
        for (mark, part) in
            parts.into_iter().chain(options.iter().map(|option| ("- ", Some(option))))
        {
            block(out, &format!("{indent}    {mark}"), part.map_or("", String::as_str))?;
        }
        if step.class == Class::Agent
            || turn.steps.iter().any(|it| it.parent.as_ref() == Some(&step.id))
        {
            steps(out, turn, Some(&step.id), depth + 1)?;
        }
    }
    Ok(())
}

fn facts(step: &Step) -> String {
    let Matter { added, removed, exit_code, .. } = step.matter;
    let facts = [
        Some(step.status.as_str().to_owned()),
        step.background.then(|| "in the background".into()),
        exit_code
            .filter(|code| *code != 0 || step.status != State::Completed)
            .map(|code| format!("exit code {code}")),
        added.map(|added| format!("+{added} -{}", removed.unwrap_or(0))),
        step.duration_ms.map(seconds),
        step.activity.as_ref().map(|key| format!("porthole tail {key}")),
    ];
    facts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

fn seconds(ms: u64) -> String {
    format!("{:.1} s", ms as f64 / 1000.0)
}

/// An agent's text must not move the cursor of the terminal that shows it.
fn block(out: &mut impl Write, before: &str, text: &str) -> io::Result<()> {
    let is_command = |it: char| it.is_control() && it != '\t';
    text.lines()
        .try_for_each(|line| writeln!(out, "{before}{}", line.replace(is_command, "\u{fffd}")))
}
