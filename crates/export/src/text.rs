//! Plain text.

use std::io::{self, Write};

use porthole_core::signal::Class;
use porthole_core::turn::{Matter, Stage, Step, Turn};
use porthole_term::Format;

use crate::{
    Document, INCOMPLETE, Item, NOT_KEPT, Outputs, date, facts_of_run, facts_of_step, last_word,
    outline, render, seconds,
};

pub fn write<W: Write>(
    document: &Document,
    outputs: &mut impl Outputs,
    out: &mut W,
) -> io::Result<()> {
    let mut output = |out: &mut W, key: &str| match render(key, Format::Text, outputs, out)? {
        true => Ok(()),
        false => writeln!(out, "{NOT_KEPT}"),
    };
    for item in &document.items {
        match item {
            Item::Turn(turn) => write_turn(out, turn, |out, _, key| output(out, key))?,
            Item::Run(row) => {
                if document.is_session {
                    block(
                        out,
                        "== ",
                        &format!("{} ({})", row.value.label, facts_of_run(&row.value).join(", ")),
                    )?;
                }
                output(out, &row.value.key)?;
                block(out, "", last_word(&row.value).unwrap_or_default())?;
                document.is_session.then(|| writeln!(out)).transpose()?;
            }
        }
    }
    Ok(())
}

/// Writes one turn. `output` is given the indent and the key of each step that has any.
pub fn write_turn<W: Write>(
    out: &mut W,
    turn: &Turn,
    mut output: impl FnMut(&mut W, &str, &str) -> io::Result<()>,
) -> io::Result<()> {
    let length =
        turn.finished_at.map(|at| format!(" in {}", seconds(at.saturating_sub(turn.started_at))));
    writeln!(
        out,
        "== {}, {}{}",
        date(turn.started_at),
        turn.status.as_str(),
        length.unwrap_or_default()
    )?;
    block(out, "> ", &turn.prompt)?;
    writeln!(out)?;
    for (depth, step) in outline(turn) {
        let indent = "    ".repeat(depth);
        write_step(out, step, &indent)?;
        step.activity.as_ref().map(|key| output(out, &indent, key)).transpose()?;
    }
    for item in &turn.plan {
        let mark = match item.status {
            Stage::Pending => "[ ] ",
            Stage::Running => "[>] ",
            Stage::Completed => "[x] ",
        };
        block(out, mark, &item.text)?;
    }
    if turn.incomplete {
        writeln!(out, "{INCOMPLETE}")?;
    }
    if let Some(answer) = &turn.answer {
        writeln!(out)?;
        block(out, "", answer)?;
    }
    writeln!(out)
}

fn write_step(out: &mut impl Write, step: &Step, indent: &str) -> io::Result<()> {
    let Matter { text, command, diff, error, options, .. } = &step.matter;
    if step.class == Class::Say {
        return block(out, indent, text.as_deref().unwrap_or_default());
    }
    block(
        out,
        &format!("{indent}* "),
        &format!("{} ({})", step.title, facts_of_step(step).join(", ")),
    )?;
    let question = text.as_ref().filter(|_| step.class != Class::Agent);
    let parts =
        [("$ ", command.as_ref()), ("", question), ("", diff.as_ref()), ("! ", error.as_ref())];
    let mut parts = parts.into_iter().chain(options.iter().map(|option| ("- ", Some(option))));
    parts.try_for_each(|(mark, part)| {
        block(out, &format!("{indent}    {mark}"), part.map_or("", String::as_str))
    })
}

/// An agent's text must not move the cursor of the terminal that shows it.
pub(crate) fn block(out: &mut impl Write, before: &str, text: &str) -> io::Result<()> {
    let is_command = |it: char| it.is_control() && it != '\t';
    text.lines()
        .try_for_each(|line| writeln!(out, "{before}{}", line.replace(is_command, "\u{fffd}")))
}
