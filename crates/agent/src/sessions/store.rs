//! The sessions on disk: `state/agents/<hash of the id>.json`, each file its own lock.

use std::hash::Hash;
use std::io::Read;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use porthole_core::conversation::Conversation;
use porthole_core::events::Event;
use porthole_core::signal::{Act, Signal};
use porthole_core::stable_hash;
use porthole_core::turn::{Entry, Line, Seat};
use porthole_eventlog::{During, Journal, Patience, Result, Writer, files, now};
use serde::{Deserialize, Serialize};

use super::process::{self, Process};
use super::surroundings::Surroundings;
use crate::hosts::Notes;
use crate::turns::{Bookmark, OutputLine, Shelf};

/// How many events wait for a journal whose lock is stuck. The oldest go first.
const UNWRITTEN_EVENTS: usize = 2_000;
/// Installs for the user and for a project run side by side, so their calls are this close.
const ECHO_SECONDS: f64 = 3.0;

/// The reducer's state, and what is known of where the session runs.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct SessionFile {
    #[serde(flatten)]
    pub conversation: Conversation,
    pub folder: String,
    pub process: Option<Process>,
    /// Where the hook runs, which is outside any sandbox that commands run in.
    pub hook_place: Option<String>,
    pub transcript: Option<String>,
    /// The server that its events are forwarded to.
    pub destination: Option<String>,
    /// Hashes of the open turn's latest payloads that have no id, which a second install would repeat.
    heard: Vec<(u64, f64)>,
    /// Events that the journal has not taken yet.
    pub unwritten: Vec<Event>,
    /// What its [`Adapter`](crate::hosts::Adapter) remembers, if it has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub notes: Option<Notes>,
}

/// A session under its lock.
pub struct OpenSession {
    pub file: SessionFile,
    now: f64,
    /// For its shelf, each with its turn's key.
    lines: Vec<(String, Line)>,
    bookmarks: Vec<(String, Bookmark)>,
    /// The same for steps' output, each with its activity's key.
    pub outputs: Vec<(String, OutputLine)>,
}

impl OpenSession {
    /// Takes what follows to have happened at this earlier time.
    pub fn date(&mut self, at: f64) {
        self.now = at;
    }

    /// When that is, in seconds since the epoch.
    pub fn now(&self) -> f64 {
        self.now
    }

    /// Has the reducer take signals.
    pub fn take(&mut self, signals: impl IntoIterator<Item = impl Into<Signal>>) {
        signals.into_iter().for_each(|signal| _ = self.take_one(signal.into()));
    }

    /// The same for one. False if it was a repeat.
    pub fn take_one(&mut self, signal: Signal) -> bool {
        let earlier_id =
            self.file.conversation.turn.as_ref().and_then(|turn| turn.prompt_id.clone());
        let Some(told) = self.file.conversation.tell(signal, self.now) else { return false };
        if told.events.iter().any(|event| event.done) {
            self.file.heard.clear();
        }
        let opened =
            told.lines.iter().filter(|(_, line)| matches!(line.entry, Entry::Prompt { .. }));
        for ((key, _), path) in opened.zip(self.file.transcript.iter().cycle()) {
            let prompt_id =
                self.file.conversation.turn.as_ref().and_then(|turn| turn.prompt_id.clone());
            let (path, offset) = (path.clone(), std::fs::metadata(path).map_or(0, |it| it.len()));
            let prompt_id = prompt_id.filter(|id| Some(id) != earlier_id.as_ref());
            self.bookmarks.push((key.clone(), Bookmark { path, offset, prompt_id }));
        }
        self.file.unwritten.extend(told.events);
        self.lines.extend(told.lines);
        true
    }

    /// Has the turns that open from now on kept in full, as this agent's; with none, in the journal alone.
    pub fn seat(&mut self, agent: Option<&str>, surroundings: &Surroundings) {
        let (host, pane) = (Some(surroundings.host.clone()), surroundings.pane.clone());
        self.file.conversation.seat =
            agent.map(|name| Seat { agent: Some(name.to_owned()), host, pane });
    }

    fn shelve(&mut self, shelf: &Shelf) -> Result<()> {
        self.bookmarks.iter().try_for_each(|(key, bookmark)| shelf.set_bookmark(key, bookmark))?;
        self.outputs.drain(..).try_for_each(|(key, line)| shelf.add_to_output(&key, None, line))?;
        let mut turns = self.lines.chunk_by(|one, next| one.0 == next.0);
        turns.try_for_each(|lines| {
            shelf.add_to_turn(&lines[0].0, lines.iter().map(|(_, line)| line.clone()))
        })
    }

    /// Notes where a hook call has come from. `folder` is the agent's, if it is to name the session.
    pub fn locate(&mut self, folder: Option<&str>, surroundings: &Surroundings, journal: &Journal) {
        let file = &mut self.file;
        folder.inspect(|folder| (*folder).clone_into(&mut file.folder));
        let is_other_process = file
            .process
            .as_ref()
            .zip(surroundings.process.as_ref())
            .is_some_and(|(old, new)| old.pid != new.pid);
        file.process.clone_from(&surroundings.process);
        file.hook_place = Some(process::here());
        file.destination = journal.destination().map(str::to_owned);
        let title =
            Act::Title(porthole_job::place_of(Path::new(&file.folder), &surroundings.host).title());
        self.take(is_other_process.then_some(Act::Begin).into_iter().chain([title]));
    }

    /// Whether this same payload was heard a moment ago. It is noted as heard now.
    pub fn is_echo(&mut self, payload: impl Hash) -> bool {
        let (hash, heard) = (stable_hash(payload), &mut self.file.heard);
        heard.retain(|(_, when)| self.now - when < ECHO_SECONDS);
        heard.iter().any(|(known, _)| *known == hash) || {
            heard.push((hash, self.now));
            false
        }
    }
}

pub fn path(journal: &Journal, session: &str) -> PathBuf {
    journal.agents_folder().join(format!("{:016x}.json", stable_hash(session)))
}

pub fn exists(journal: &Journal, session: &str) -> bool {
    path(journal, session).exists()
}

/// Takes no lock: a read that meets a write gives `None`, and the next one will not.
pub fn read(path: &Path) -> Option<SessionFile> {
    files::read_json(path)
}

/// Changes a session, and writes the events that come of it.
pub fn update<T>(
    journal: &Journal,
    id: &str,
    change: impl FnOnce(&mut OpenSession) -> T,
) -> Result<T> {
    let path = path(journal, id);
    files::create_folder(&journal.agents_folder())?;
    let lock = files::private().open(&path).during("write", &path)?;
    let mut lock = journal.hold(lock, path.clone(), Patience::BRIEF)?;
    let mut before = Vec::new();
    lock.read_to_end(&mut before).during("read", &path)?;
    let mut session = OpenSession {
        file: serde_json::from_slice(&before).unwrap_or_default(),
        now: now(),
        lines: Vec::new(),
        bookmarks: Vec::new(),
        outputs: Vec::new(),
    };
    id.clone_into(&mut session.file.conversation.id);

    let is_late = !session.file.unwritten.is_empty();
    let outcome = change(&mut session);
    // Before the session is saved, so that a call which is tried again finds it unchanged.
    session
        .shelve(&Shelf::of(journal, id))
        .or_else(|error| if error.may_pass() { Err(error) } else { Ok(()) })?;
    let mut file = session.file;
    file.unwritten.drain(..file.unwritten.len().saturating_sub(UNWRITTEN_EVENTS));
    // In place, since the file is the lock; and in one write, which a kill cannot tear.
    let mut length = before.len();
    let mut save = |file: &SessionFile| {
        let mut bytes = files::json_line(file).into_bytes();
        // It grows by spaces first, so that a full disk cannot tear it either.
        let growth = vec![b' '; bytes.len().saturating_sub(length)];
        lock.write_all_at(&growth, length as u64).during("write", &path)?;
        length += growth.len();
        bytes.resize(length, b' ');
        lock.write_all_at(&bytes, 0).during("write", &path)
    };
    // First, so that followers learn of an exit whatever becomes of the journal.
    save(&file)?;
    if !file.unwritten.is_empty() {
        let journal = journal.clone().forwarding_to(file.destination.clone());
        let events = std::mem::take(&mut file.unwritten);
        // Events that are already late are no reason to hold the agent again.
        let written = match is_late {
            true => {
                Writer::lock(&journal, Patience::NONE).and_then(|mut it| it.append_again(events))
            }
            false => journal.write(events, Patience::BRIEF),
        };
        match written {
            Err(error) if error.may_pass() => {}
            other => other.and_then(|_| save(&file))?,
        }
    }
    Ok(outcome)
}
