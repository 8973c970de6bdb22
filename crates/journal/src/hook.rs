//! The agent hook in task-file mode: from a host's tool calls to rows.
//!
//! Its rows go to shared rooms, so it fails closed: a session that has picked up no task, and a
//! call that has no description, give no row.

mod command;
mod names;
mod shell;
pub(crate) mod wording;

use std::path::Path;

use porthole_core::events::{Kind, Row, Summary, Task};
use porthole_core::mask::Secrets;
use serde_json::Value;

use self::wording::Reply;
use crate::layout::SUMMARIES;
use crate::payload::Payload;
use crate::writer::{Bindings, Index, Writer};
use crate::{Journal, Patience, Result, files, is_bookkeeping, now};

/// Tools whose calls say too little to be rows.
pub(crate) const QUIET_TOOLS: [&str; 4] = ["Read", "Glob", "Grep", "TodoWrite"];
/// How much of the transcript's end is searched for the agent's last words.
const TRANSCRIPT_BYTES: u64 = 64 * 1024;
/// How much of a result is searched for its opening marker.
const RESULT_BYTES: u64 = 64 * 1024;
/// How much of the summaries' end is searched for a task: some 50,000 of them.
const SUMMARY_BYTES: u64 = 16 * 1024 * 1024;

/// Writes the rows that one hook call gives, with `input` as the host sent it. `agent` is the
/// name that the pickup row calls the agent by. Input that is not understood gives no rows.
pub fn narrate(journal: &Journal, input: &[u8], agent: Option<&str>) -> Result<()> {
    narrate_masking(journal, input, agent, &Secrets::default())
}

/// As [`narrate`], which knows no secret's value, with these `secrets` masked in the rows.
pub fn narrate_masking(
    journal: &Journal,
    input: &[u8],
    agent: Option<&str>,
    secrets: &Secrets,
) -> Result<()> {
    let Some(payload) = Payload::parse(input) else { return Ok(()) };
    let call = Call { journal, payload: &payload, secrets, bindings: Bindings::read(journal) };
    match payload.hook_event_name.as_str() {
        "PreToolUse" => call.before_tool(agent.unwrap_or("Your agent")),
        "PostToolUse" => call.after_tool(),
        "Stop" => call.at_stop(),
        _ => Ok(()),
    }
}

struct Call<'a> {
    journal: &'a Journal,
    payload: &'a Payload,
    /// A text is masked before it is cut, so that no secret shows by half.
    secrets: &'a Secrets,
    /// Read without a lock, so that a session with nothing to say waits for nobody.
    bindings: Bindings,
}

impl Call<'_> {
    fn tool(&self) -> &str {
        self.payload.tool()
    }

    fn own_tasks(&self) -> Vec<&str> {
        self.bindings.tasks_of(&self.payload.session_id)
    }

    fn before_tool(&self, agent: &str) -> Result<()> {
        let input = &self.payload.tool_input;
        if self.tool() == "Bash"
            && let Some(command) = input["command"].as_str()
            && let Some(call) = command::writer_call(command)
        {
            if let Some(id) = call.task_taken_up(self.journal.root()) {
                self.claim(&id, None)?;
            }
            return Ok(());
        }
        if self.pick_up(agent)?
            || !names::in_input(input, names::RESULTS).is_empty()
            || QUIET_TOOLS.contains(&self.tool())
        {
            return Ok(());
        }
        let description = input["description"].as_str().map(|text| self.secrets.mask(text));
        let Some(line) = description.as_deref().and_then(wording::step) else {
            return Ok(());
        };
        self.add_to_current_task(Row {
            call: self.payload.tool_use_id.clone(),
            session: Some(self.payload.session_id.clone()),
            ..Row::new(now(), Kind::Working, line)
        })
    }

    /// Takes up the task files that the input names, and says whether there were any to take.
    fn pick_up(&self, agent: &str) -> Result<bool> {
        let mut picked = false;
        for id in names::in_input(&self.payload.tool_input, names::TASKS) {
            if !self.bindings.has(id)
                && let Some(mut file) = self.journal.task_file(id)
                && !self.journal.is_answered(id)
            {
                file.task.text = file.task.text.map(|text| self.secrets.mask(&text));
                let row = Row::new(now(), Kind::Processing, &wording::pickup(agent, &file));
                let task = Some(Task { id: id.to_owned(), ..file.task });
                picked |= self.claim(id, Some(Row { room: file.room, task, ..row }))?;
            }
        }
        Ok(picked)
    }

    /// Binds a task to this session and writes `row`, unless the task is taken or finished.
    fn claim(&self, id: &str, row: Option<Row>) -> Result<bool> {
        if is_bookkeeping(id) || self.bindings.has(id) || has_summary(self.journal, id) {
            return Ok(false);
        }
        let mut writer = Writer::lock(self.journal, Patience::BRIEF)?;
        let claimed = !writer.rows().any(|row| row.done && row.task_id() == Some(id))
            && Bindings::claim(self.journal, id, &self.payload.session_id)?;
        if claimed {
            writer.append(row.into_iter().collect())?;
        }
        Ok(claimed)
    }

    fn after_tool(&self) -> Result<()> {
        let (input, own) = (&self.payload.tool_input, self.own_tasks());
        if own.is_empty() {
            return Ok(());
        }
        for id in names::in_input(input, names::RESULTS) {
            if own.contains(&id)
                && command::wrote_result(self.tool(), input, id)
                && let Ok(body) = files::read_text(&self.journal.result_path(id), RESULT_BYTES)
            {
                self.close(id, &Reply::of(&body))?;
            }
        }
        Ok(())
    }

    fn close(&self, id: &str, reply: &Reply) -> Result<()> {
        let into = match reply {
            Reply::Consolidated(other) if names::is_task_id(other) => {
                self.journal.task_file(other).and_then(|file| file.task.event)
            }
            _ => None,
        };
        self.add_to_newest(&[id], Row::new(now(), Kind::Done, reply.line()), into)
    }

    fn at_stop(&self) -> Result<()> {
        if self.own_tasks().is_empty() {
            return Ok(());
        }
        // The transcript may lag behind the turn, so the host's own word comes first.
        let thought = |text| masked_thought(text, self.secrets);
        let said = self.payload.last_assistant_message.as_deref().and_then(thought);
        let transcript =
            || last_thought(Path::new(self.payload.transcript_path.as_ref()?), self.secrets);
        match said.or_else(transcript) {
            Some(line) => self.add_to_current_task(Row::new(now(), Kind::Thinking, &line)),
            None => Ok(()),
        }
    }

    fn add_to_current_task(&self, row: Row) -> Result<()> {
        let own = self.own_tasks();
        if own.is_empty() { Ok(()) } else { self.add_to_newest(&own, row, None) }
    }

    /// Writes `row` for the open one of `tasks` whose latest row is the newest, if there is one.
    fn add_to_newest(&self, tasks: &[&str], row: Row, into: Option<String>) -> Result<()> {
        let mut writer = Writer::lock(self.journal, Patience::BRIEF)?;
        let mut rows: Vec<_> = writer
            .rows()
            .filter(|row| row.task_id().is_some_and(|id| tasks.contains(&id)))
            .collect();
        let is_finished = |id: &&str| rows.iter().any(|row| row.done && row.task_id() == Some(id));
        let (finished, open): (Vec<&str>, Vec<&str>) = tasks.iter().copied().partition(is_finished);
        if !finished.is_empty() {
            // Sutando's writer closes tasks and leaves their bindings.
            Bindings::release(self.journal, &finished);
            rows.retain(|row| row.task_id().is_some_and(|id| open.contains(&id)));
        }
        let latest = rows.pop().or_else(|| {
            let index = Index::read(self.journal);
            let rotated = open.iter().filter_map(|id| index.latest_row(id));
            rotated.max_by(|a, b| a.seq.cmp(&b.seq).then(a.ts.total_cmp(&b.ts)))
        });
        if let Some(Row { room, task: Some(task), .. }) = latest {
            writer.append(vec![Row { room, task: Some(Task { into, ..task }), ..row }])?;
        }
        Ok(())
    }
}

pub(crate) fn tail_of(path: &Path, limit: u64) -> Option<(Vec<u8>, bool)> {
    files::read_tail(&files::open(path).ok()?, limit).ok()
}

fn has_summary(journal: &Journal, id: &str) -> bool {
    let Some((tail, _)) = tail_of(&journal.file(SUMMARIES), SUMMARY_BYTES) else { return false };
    let quoted = Value::from(id).to_string();
    let finder = memchr::memmem::Finder::new(&quoted);
    let likely = files::lines(&tail).into_iter().filter(|line| finder.find(line).is_some());
    likely.filter_map(Summary::parse).any(|summary| summary.task.id == id)
}

fn masked_thought(text: &str, secrets: &Secrets) -> Option<String> {
    wording::thought(&secrets.mask(text)).map(Into::into)
}

/// The start of what the agent said last, from the whole lines at the end of its transcript.
pub(crate) fn last_thought(transcript: &Path, secrets: &Secrets) -> Option<String> {
    // One byte more shows whether the first line is whole; it is dropped with the cut one.
    let (tail, whole) = tail_of(transcript, TRANSCRIPT_BYTES + 1)?;
    let lines = files::lines(&tail).into_iter().skip(usize::from(!whole));
    lines.rev().filter(|line| line.ends_with(b"\n")).find_map(|line| {
        let entry: Value = serde_json::from_str(&String::from_utf8_lossy(line)).ok()?;
        let blocks =
            entry["message"]["content"].as_array().filter(|_| entry["type"] == "assistant")?;
        let texts = blocks.iter().rev().filter(|block| block["type"] == "text");
        texts
            .filter_map(|block| block["text"].as_str())
            .find_map(|text| masked_thought(text, secrets))
    })
}
