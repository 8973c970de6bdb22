//! `porthole event`: writes an event to the journal.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::builder::{NonEmptyStringValueParser, PossibleValuesParser, TypedValueParser};
use porthole_agent::sessions::secrets;
use porthole_agent::task_files::TaskFile;
use porthole_core::events::{BareEvent, Event, Kind, Task, first_chars};
use porthole_core::mask::Secrets;
use porthole_eventlog::{Journal, Patience, now};

use crate::console::warn;
use porthole_workspace::Workspace;

/// Write an event to the journal, and print it
#[derive(clap::Args)]
#[command(after_help = "Example:\n  porthole event append 'CI is green' --room builds")]
pub struct Args {
    #[command(subcommand)]
    verb: Verb,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// Write one event
    #[command(after_help = "Example:\n  \
        porthole event append 'Run the tests' --kind working --task-id task-1 --room builds")]
    Append {
        /// What the event tells
        #[arg(long, default_value = "notice", value_parser = open_kinds())]
        kind: Kind,
        #[command(flatten)]
        row: EventArgs,
    },
    /// Finish a task: its events leave the drawer, and its summary is kept
    #[command(
        group = clap::ArgGroup::new("task").args(["task_id", "task_file"]).required(true).multiple(true),
        after_help = "Example:\n  porthole event done replied --task-id task-1"
    )]
    Done {
        /// The message under which the answer lives, if it is not the task's own
        #[arg(long, value_name = "EVENT")]
        into: Option<String>,
        #[command(flatten)]
        row: EventArgs,
        /// The task has failed: its card shows a cross
        #[arg(long)]
        failed: bool,
    },
    /// Say that a task file is waiting; does nothing unless it has a room, a text and a message id
    #[command(after_help = "Example:\n  porthole event queued --task-file tasks/task-1.txt")]
    Queued {
        /// The task file
        #[arg(long, value_name = "FILE")]
        task_file: PathBuf,
    },
}

#[derive(clap::Args)]
struct EventArgs {
    /// The event's text; put `--` before one that starts with a hyphen
    line: String,
    /// The task that the event belongs to
    #[arg(long, value_name = "ID", value_parser = NonEmptyStringValueParser::new())]
    task_id: Option<String>,
    /// A task file, whose headers give the task and the room
    #[arg(long, value_name = "FILE")]
    task_file: Option<PathBuf>,
    /// With --task-id: who sent the message
    #[arg(long, value_name = "USER")]
    from: Option<String>,
    /// With --task-id: the message, of which 160 characters are kept
    #[arg(long, allow_hyphen_values = true)]
    text: Option<String>,
    /// The message's id, under which its card sits
    #[arg(long, allow_hyphen_values = true)]
    event: Option<String>,
    /// The conversation [default: the task file's, else the owner's latest, else none]
    #[arg(long, allow_hyphen_values = true)]
    room: Option<String>,
    /// The --call-id of a `porthole run`, whose output a working event then opens into
    #[arg(long, value_name = "ID")]
    call_id: Option<String>,
    /// With --call-id: the session of that run
    #[arg(long, env = "PORTHOLE_SESSION")]
    session: Option<String>,
}

fn open_kinds() -> impl TypedValueParser<Value = Kind> {
    let names = Kind::ALL.into_iter().filter(|kind| *kind != Kind::Done).map(Kind::name);
    PossibleValuesParser::new(names).map(|name| Kind::from_name(&name).unwrap_or_default())
}

/// An empty value, as from an unset variable, counts as no value.
fn given(value: Option<String>) -> Option<String> {
    value.filter(|value| !value.is_empty())
}

impl EventArgs {
    fn into_event(
        self,
        kind: Kind,
        into: Option<String>,
        journal: &Journal,
    ) -> anyhow::Result<BareEvent> {
        let file = self
            .task_file
            .as_deref()
            .map(|path| TaskFile::read_masking(path, &secrets()))
            .transpose()?;
        let (mut task, files_room) = file.map_or((None, None), |file| (Some(file.task), file.room));
        if let Some(id) = self.task_id {
            let base = task.unwrap_or_default();
            let text = given(self.text);
            let from = given(self.from).or(base.from);
            task = Some(Task { id, from, text: text.or(base.text), ..base });
        }
        if let Some(task) = &mut task {
            task.event = given(self.event).or(task.event.take());
            task.into = given(into);
        }
        let call = given(self.call_id);
        Ok(BareEvent {
            room: given(self.room).or(files_room).or_else(|| journal.owners_room()),
            task,
            session: given(self.session).filter(|_| call.is_some()),
            call,
            ..BareEvent::new(now(), kind, &self.line)
        })
    }
}

/// Masks an event's texts, and only then cuts the task's, so that no secret shows by half.
fn masked(mut row: BareEvent, secrets: &Secrets) -> BareEvent {
    row.line = secrets.mask(&row.line);
    if let Some(text) = row.task.as_mut().and_then(|task| task.text.as_mut()) {
        *text = first_chars(&secrets.mask(text), Task::TEXT_CHARS).to_owned();
    }
    row
}

pub fn run(args: Args, workspace: &Workspace) -> anyhow::Result<ExitCode> {
    let journal = workspace.journal();
    let failed = matches!(args.verb, Verb::Done { failed: true, .. });
    let row = match args.verb {
        Verb::Append { kind, row } => row.into_event(kind, None, &journal)?,
        Verb::Done { into, row, .. } => row.into_event(Kind::Done, into, &journal)?,
        Verb::Queued { task_file } => {
            match TaskFile::read_masking(&task_file, &secrets())
                .ok()
                .and_then(|file| file.queued_row(now()))
            {
                Some(row) => row,
                None => return Ok(ExitCode::SUCCESS),
            }
        }
    };
    if let Some(task) = row.task.as_ref().filter(|task| !row.done && journal.has_summary(&task.id))
    {
        warn(format_args!(
            "porthole: task {} is done already, and this event does not reopen it; new work needs a new id",
            task.id
        ));
    }
    let mut event = Event::from(masked(row, &secrets()));
    event.failed = failed;
    match journal.write(vec![event], Patience::LONG)?.first() {
        // The event is written. To fail over a closed pipe would invite a retry that doubles it.
        Some(row) => drop(writeln!(io::stdout(), "{}", serde_json::to_string(row)?)),
        None => warn("porthole: nothing written: that task id is for bookkeeping"),
    }
    porthole_agent::forwarder::wake(&journal, workspace);
    Ok(ExitCode::SUCCESS)
}
