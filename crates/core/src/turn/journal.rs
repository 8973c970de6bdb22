//! A turn that only the journal has, as those of the first release: its steps' titles and endings.

use super::{Head, State, Step, Turn};
use crate::board::millis;
use crate::events::{Event, Fact, Kind, TaskState, Topic, Typed};
use crate::signal::Class;

impl Head {
    /// The head of a task.
    pub fn of_task(Typed { item: task, fact }: &Typed<TaskState>) -> Self {
        let meaning = fact.clone().or_else(|| Fact::of_first_release(&task.outcome.as_ref()?.line));
        let topic = meaning.as_ref().map_or(Topic::Answer, |fact| fact.topic);
        let status = match topic {
            _ if !task.done => State::Running,
            Topic::Error | Topic::Gone => State::Failed,
            Topic::Interrupted => State::Interrupted,
            _ => State::Completed,
        };
        let has_words = !matches!(topic, Topic::Done | Topic::Interrupted | Topic::Continued);
        Self {
            id: task.task.id.clone(),
            prompt: task.task.text.clone().unwrap_or_default(),
            status,
            started_at: millis(task.started),
            finished_at: task.outcome.as_ref().map(|outcome| millis(outcome.ts)),
            answer: task.outcome.as_ref().filter(|_| has_words).map(|outcome| outcome.line.clone()),
            steps: meaning.and_then(|fact| fact.steps),
            events: Some(task.rows),
            ..Self::default()
        }
    }
}

impl Turn {
    /// The turn of a task, from its events, oldest first.
    pub fn of_events(head: Head, events: &[Event]) -> Self {
        let mut steps = Vec::<Step>::new();
        for event in events {
            let Fact { topic, subject, .. } = event.meaning().unwrap_or(Fact::of(Topic::Step));
            let status = match topic {
                _ if event.kind == Kind::Working => {
                    // An event tells only of a step's start, so the next one is its end.
                    steps
                        .last_mut()
                        .filter(|it| it.status == State::Running)
                        .into_iter()
                        .for_each(|it| it.status = State::Completed);
                    steps.push(step_of(event, topic));
                    continue;
                }
                Topic::NeedsPermission | Topic::AskedPermission => State::Waiting,
                Topic::Approved | Topic::Answered => State::Running,
                Topic::Failed | Topic::NotRun => State::Failed,
                Topic::Denied => State::Denied,
                _ => continue,
            };
            if let Some(step) = steps.iter_mut().rfind(|step| subject.starts_with(&step.title)) {
                let cause = subject[step.title.len()..]
                    .strip_prefix(" (")
                    .and_then(|it| it.strip_suffix(')'));
                (step.status, step.matter.error) = (status, cause.map(str::to_owned));
            }
        }
        let Head { id, prompt, mut status, started_at, finished_at, answer, .. } = head;
        if !status.is_open() {
            let left = if status == State::Completed { status } else { State::Interrupted };
            steps
                .iter_mut()
                .filter(|step| step.status.is_open())
                .for_each(|step| step.status = left);
        } else if steps.iter().any(|step| step.status == State::Waiting) {
            status = State::Waiting;
        }
        Self { id, prompt, status, started_at, finished_at, answer, steps, ..Self::default() }
    }
}

fn step_of(event: &Event, topic: Topic) -> Step {
    Step {
        id: event.call.clone().unwrap_or_else(|| event.row_id.clone()),
        class: if topic == Topic::Command { Class::Command } else { Class::Other },
        title: event.line.clone(),
        started_at: millis(event.ts),
        ..Step::default()
    }
}
