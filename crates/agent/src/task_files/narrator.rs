//! From an agent's tool calls to the events of the task files that it works on.
//!
//! These go to shared rooms, so it fails closed: a session that has picked up no task, and a call
//! that has no description, give no event.

use porthole_core::events::{BareEvent, Kind, Task};
use porthole_core::mask::Secrets;
use porthole_eventlog::{Bindings, Journal, Patience, Result, Writer, files, is_bookkeeping};

use super::command::{self, ToolCall};
use super::file::Folders;
use super::names;
use super::wording::{self, Reply};

/// How much of a result is searched for its opening marker.
const RESULT_BYTES: u64 = 64 * 1024;

/// Narrates one session, for the length of one hook call.
pub struct Narrator<'a> {
    journal: &'a Journal,
    folders: Folders<'a>,
    session: &'a str,
    /// A text is masked before it is cut, so that no secret shows by half.
    secrets: &'a Secrets,
    /// Read without a lock, so that a session with nothing to say waits for nobody.
    bindings: Bindings,
    /// When the call was made.
    at: f64,
}

impl<'a> Narrator<'a> {
    pub fn new(journal: &'a Journal, session: &'a str, secrets: &'a Secrets, at: f64) -> Self {
        Self {
            journal,
            folders: Folders(journal.root()),
            session,
            secrets,
            at,
            bindings: Bindings::read(journal),
        }
    }

    fn own_tasks(&self) -> Vec<&str> {
        self.bindings.tasks_of(self.session)
    }

    /// `agent` is the name that a pickup event calls the agent by.
    pub fn before(&self, call: &ToolCall, agent: &str) -> Result<()> {
        if let Some(writer) = call.command.and_then(command::writer_call) {
            if let Some(id) = writer.task_taken_up(self.journal.root()) {
                self.claim(&id, None)?;
            }
            return Ok(());
        }
        if self.pick_up(call, agent)?
            || !names::in_input(call.input, names::RESULTS).is_empty()
            || call.class.is_quiet()
        {
            return Ok(());
        }
        let description = call.description.map(|text| self.secrets.mask(text));
        let Some(line) = description.as_deref().and_then(wording::step) else {
            return Ok(());
        };
        self.add_to_current_task(BareEvent {
            call: call.id.map(str::to_owned),
            session: Some(self.session.to_owned()),
            ..BareEvent::new(self.at, Kind::Working, line)
        })
    }

    /// Takes up the task files that the input names, and says whether there were any to take.
    fn pick_up(&self, call: &ToolCall, agent: &str) -> Result<bool> {
        let mut picked = false;
        for id in names::in_input(call.input, names::TASKS) {
            if !self.bindings.has(id)
                && let Some(file) = self.folders.task_file(id, self.secrets)
                && !self.folders.is_answered(id)
            {
                let event =
                    BareEvent::new(self.at, Kind::Processing, &wording::pickup(agent, &file));
                let task = Some(Task { id: id.to_owned(), ..file.task });
                picked |= self.claim(id, Some(BareEvent { room: file.room, task, ..event }))?;
            }
        }
        Ok(picked)
    }

    /// Binds a task to this session and writes `event`, unless the task is taken or finished.
    fn claim(&self, id: &str, event: Option<BareEvent>) -> Result<bool> {
        if is_bookkeeping(id) || self.bindings.has(id) || self.journal.has_summary(id) {
            return Ok(false);
        }
        let mut writer = Writer::lock(self.journal, Patience::BRIEF)?;
        let claimed = !writer.events().any(|event| event.done && event.task_id() == Some(id))
            && Bindings::claim(self.journal, id, self.session)?;
        if claimed {
            // Without its pickup the task must stay free, for the next try to take.
            let appended = writer.append(event.into_iter().map(Into::into).collect());
            appended.inspect_err(|_| Bindings::release(self.journal, &[id]))?;
        }
        Ok(claimed)
    }

    pub fn after(&self, call: &ToolCall) -> Result<()> {
        let own = self.own_tasks();
        if own.is_empty() {
            return Ok(());
        }
        for id in names::in_input(call.input, names::RESULTS) {
            if own.contains(&id)
                && command::wrote_result(call, id)
                && let Ok(body) = files::read_text(&self.folders.result_path(id), RESULT_BYTES)
            {
                self.close(id, &Reply::of(&body))?;
            }
        }
        Ok(())
    }

    fn close(&self, id: &str, reply: &Reply) -> Result<()> {
        let into = match reply {
            Reply::Consolidated(other) if names::is_task_id(other) => {
                self.folders.task_file(other, self.secrets).and_then(|file| file.task.event)
            }
            _ => None,
        };
        self.add_to_newest(&[id], BareEvent::new(self.at, Kind::Done, reply.line()), into)
    }

    /// The turn is over. `thought` gives the start of the agent's last words.
    pub fn at_stop(&self, thought: impl FnOnce() -> Option<String>) -> Result<()> {
        match (!self.own_tasks().is_empty()).then(thought).flatten() {
            Some(line) => self.add_to_current_task(BareEvent::new(self.at, Kind::Thinking, &line)),
            None => Ok(()),
        }
    }

    fn add_to_current_task(&self, event: BareEvent) -> Result<()> {
        let own = self.own_tasks();
        if own.is_empty() { Ok(()) } else { self.add_to_newest(&own, event, None) }
    }

    /// Writes `event` for the open one of `tasks` whose latest event is the newest, if there is one.
    fn add_to_newest(&self, tasks: &[&str], event: BareEvent, into: Option<String>) -> Result<()> {
        let mut writer = Writer::lock(self.journal, Patience::BRIEF)?;
        let mut events: Vec<_> = writer
            .events()
            .filter(|event| event.task_id().is_some_and(|id| tasks.contains(&id)))
            .collect();
        let is_finished =
            |id: &&str| events.iter().any(|event| event.done && event.task_id() == Some(id));
        let (finished, open): (Vec<&str>, Vec<&str>) = tasks.iter().copied().partition(is_finished);
        if !finished.is_empty() {
            // Sutando's writer closes tasks and leaves their bindings.
            Bindings::release(self.journal, &finished);
            events.retain(|event| event.task_id().is_some_and(|id| open.contains(&id)));
        }
        // An earlier try at this call may have failed only after it wrote the event.
        if events.iter().any(|it| it.repeats(&event)) {
            return Ok(());
        }
        let latest = events.pop().map(BareEvent::from).or_else(|| writer.rotated(&open));
        if let Some(BareEvent { room, task: Some(task), .. }) = latest {
            writer.append(vec![
                BareEvent { room, task: Some(Task { into, ..task }), ..event }.into(),
            ])?;
        }
        Ok(())
    }
}
