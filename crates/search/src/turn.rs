//! The matches in what an agent was asked, did and said.

use porthole_core::events::TaskState;
use porthole_core::search::{Found, Match, Part, Work};
use porthole_core::signal::Class;
use porthole_core::turn::{Head, Matter, Step, Turn};

use crate::Pattern;

/// In the order in which the page shows them.
pub fn in_turn(pattern: &Pattern, turn: &Turn, most: usize) -> Vec<Match> {
    let steps = turn.steps.iter().flat_map(|step| in_step(pattern, step, most));
    let answer = pattern.in_text(turn.answer.as_deref().unwrap_or_default(), Part::Answer);
    pattern.in_text(&turn.prompt, Part::Prompt).chain(steps).chain(answer).take(most).collect()
}

fn in_step(pattern: &Pattern, step: &Step, most: usize) -> Vec<Match> {
    let Matter { text, command, path, diff, input, error, options, .. } = &step.matter;
    let (input, options) = (input.as_ref().map(ToString::to_string), Some(options.join("\n")));
    let parts = [
        (text, Part::Step),
        (command, Part::Command),
        (diff, Part::Diff),
        (&input, Part::Step),
        (error, Part::Step),
        (&options, Part::Step),
    ];
    let mut found: Vec<_> = parts
        .into_iter()
        .flat_map(|(text, part)| pattern.in_text(text.as_deref().unwrap_or_default(), part))
        .take(most)
        .collect();
    // A title mostly repeats one of those.
    if found.is_empty() && step.class != Class::Say {
        found.extend(
            [&step.title]
                .into_iter()
                .chain(path)
                .flat_map(|text| pattern.in_text(text, Part::Step))
                .take(1),
        );
    }
    found.into_iter().map(|it| Match { step: Some(step.id.clone()), ..it }).collect()
}

/// The matches in the message and the outcome of a task that only the journal has.
pub fn in_task(pattern: &Pattern, task: &porthole_core::events::Typed<TaskState>) -> Option<Found> {
    let prompt = pattern.in_text(task.task.text.as_deref().unwrap_or_default(), Part::Prompt);
    let answer = pattern.in_text(task.outcome.as_ref().map_or("", |it| &it.line), Part::Answer);
    let matches = Some(Vec::from_iter(prompt.chain(answer))).filter(|it| !it.is_empty())?;
    let Head { id, prompt: label, status, started_at, .. } = Head::of_task(task);
    let work = Work {
        session: Some(task.room.clone()?),
        turn: Some(id),
        label,
        status: status.into(),
        started_at,
        ..Work::default()
    };
    Some(Found { work, matches, more: false })
}
