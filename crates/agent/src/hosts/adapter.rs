//! What is particular to one agent, and the path of a hook call that is common to all.

use std::path::Path;

use porthole_core::limits::MAX_NAME_BYTES;
use porthole_eventlog::{Journal, Result};
use porthole_job::Kin;
use porthole_workspace::Workspace;
use serde_json::Value;

use super::commands::Command;
use super::desk::{Desk, Notes};
use super::installing::Installer;
use super::{passed_over, tender};
use crate::forwarder;
use crate::sessions::{self, Surroundings};
use crate::turns::reporter;

/// One agent.
pub struct Adapter {
    /// What `--agent` calls it, which is also its program's name.
    pub id: &'static str,
    /// What people call it.
    pub name: &'static str,
    /// The version whose behaviour is known.
    pub tested: &'static str,
    pub(super) installer: Installer,
    /// Takes what only the agent's own record of a session tells.
    pub(super) catch_up: fn(&mut Desk),
    /// The process that starts commands, given the one that stands for the agent.
    pub(super) runner: fn(Kin) -> Option<Kin>,
    /// Whether a process of the agent's is the one that runs this command.
    pub(super) runs: fn(&Command, Kin) -> bool,
}

/// What a hook is to keep beside events.
#[derive(Clone, Copy)]
pub struct Wanted {
    /// Each turn in full.
    pub detail: bool,
    /// Commands' output.
    pub output: bool,
}

/// Takes one payload.
pub(super) type Translator = fn(&Value, &mut Desk);

/// How an agent that runs a hook for each event is heard.
pub(super) struct Hooks {
    /// `None` for an event that is not known.
    pub translator: fn(&str) -> Option<Translator>,
    /// The payloads' fields, beside the four that all agents have.
    pub fields: &'static [&'static str],
}

const COMMON_FIELDS: [&str; 4] = ["session_id", "transcript_path", "cwd", "hook_event_name"];

impl Adapter {
    /// The agent's process, if this one is its hook.
    pub(super) fn caller(&self) -> Option<Kin> {
        let is_its = |word: &String| {
            Path::new(word).file_name().is_some_and(|it| it.to_string_lossy().starts_with(self.id))
        };
        // A script comes after its interpreter and that one's options. A shell's comes after `-c`.
        Kin::ancestors().find(|process| {
            let words = process.arguments();
            let programs =
                words.iter().filter(|word| !word.starts_with('-') && !word.contains(" hook "));
            programs.take(2).any(is_its)
        })
    }

    /// Takes one hook call that was made `at` this time. Input that is not understood is counted.
    pub(super) fn hear(
        &self,
        hooks: &Hooks,
        input: &[u8],
        (workspace, surroundings): (&Workspace, &Surroundings),
        (wanted, at): (Wanted, f64),
    ) -> Result<()> {
        let payload: Value =
            serde_json::from_str(&String::from_utf8_lossy(input)).unwrap_or_default();
        let session =
            payload["session_id"].as_str().filter(|id| (1..=MAX_NAME_BYTES).contains(&id.len()));
        let Some((session, event)) = session.zip(payload["hook_event_name"].as_str()) else {
            passed_over::count(workspace, self, ["input that is no event".to_owned()]);
            return Ok(());
        };
        let Some(translate) = (hooks.translator)(event) else {
            passed_over::count(workspace, self, [format!("the event {event}")]);
            return Ok(());
        };
        self.at_desk(workspace, session, surroundings, |desk| {
            desk.begin(payload["cwd"].as_str(), wanted, at);
            let names = payload.as_object().into_iter().flat_map(|fields| fields.keys());
            let unknown = names.filter(|name| {
                !COMMON_FIELDS.iter().chain(hooks.fields).any(|known| known == name)
            });
            desk.passed_over.extend(unknown.map(|name| format!("the field {name}")));
            translate(&payload, desk);
        })
    }

    /// Changes a session, and starts whoever must see to what comes of that.
    pub(super) fn at_desk<T>(
        &self,
        workspace: &Workspace,
        session: &str,
        surroundings: &Surroundings,
        work: impl FnOnce(&mut Desk) -> T,
    ) -> Result<T> {
        let journal: Journal = workspace.journal();
        let (outcome, unknown, needs_tender) = sessions::update(&journal, session, |open| {
            let notes = open.file.notes.take().unwrap_or_else(|| Notes::of(self));
            let mut desk = Desk::new(self, open, notes, surroundings, &journal);
            let outcome = work(&mut desk);
            let (notes, unknown) = desk.leave();
            open.file.notes = Some(notes);
            (outcome, unknown, tender::is_needed(&open.file))
        })?;
        unknown.into_iter().for_each(|unknown| passed_over::count(workspace, self, unknown));
        reporter::wake(workspace, session, None);
        if needs_tender {
            tender::wake(workspace, self, session);
        }
        forwarder::wake(&journal, workspace);
        Ok(outcome)
    }
}
