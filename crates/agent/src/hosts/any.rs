//! Any agent that sends signals itself, as `porthole signal` reads them.

mod input;

use std::collections::HashMap;

use porthole_core::board::millis;
use porthole_core::conversation::KnownStep;
use porthole_core::mask::Masker;
use porthole_core::signal::Signal;
use porthole_core::{Status, turn::State};
use porthole_eventlog::{Journal, Result, now};

use self::input::Kind;
pub use self::input::{Input, MAX_LINE_BYTES};
use crate::sessions::{self, OpenSession, Surroundings};
use crate::turns::{OutputLine, Shelf};

/// How many keys a session remembers.
const KEYS: usize = 10_000;
const UNNAMED: &str = "Agent";

/// Takes the signals of one process, of any number of sessions.
pub struct Listener<'a> {
    journal: &'a Journal,
    surroundings: Surroundings,
    folder: String,
    /// By the key of a step's output, since a secret may be cut between two of its signals.
    maskers: HashMap<String, (Shelf, Masker)>,
}

/// What a signal leaves to be added to a step's output.
enum Flow {
    Text { key: String, open: OutputLine, text: String, at: u64 },
    End { key: String, status: Status, detail: Option<String>, at: u64 },
}

impl<'a> Listener<'a> {
    /// For an agent whose environment and folder are this process's.
    pub fn new(journal: &'a Journal) -> Self {
        let folder = std::env::current_dir().unwrap_or_default().to_string_lossy().into_owned();
        Self {
            journal,
            surroundings: Surroundings::of_this_process(None),
            folder,
            maskers: HashMap::new(),
        }
    }

    /// Takes signals that are all of one session. For each that names a step which is not known, it
    /// gives its index. After an error that may pass, the same ones can be given again.
    pub fn take(&mut self, session: &str, inputs: &[Input]) -> Result<Vec<usize>> {
        let (flows, unknown) = sessions::update(self.journal, session, |open| {
            open.file.conversation.keeps_keys = KEYS;
            let (mut flows, mut unknown) = (Vec::new(), Vec::new());
            for (index, input) in inputs.iter().enumerate() {
                match self.take_one(open, input) {
                    Some(more) => flows.extend(more),
                    None => unknown.push(index),
                }
            }
            (flows, unknown)
        })?;
        let shelf = Shelf::of(self.journal, session);
        flows.into_iter().try_for_each(|flow| self.pour(&shelf, flow)).map(|()| unknown)
    }

    /// Adds the ends of outputs that masking still holds back, since no more signals come.
    pub fn finish(self) -> Result<()> {
        self.maskers.into_iter().try_for_each(|(key, (shelf, mut masker))| {
            let rest = Some(masker.push_last("").to_owned()).filter(|rest| !rest.is_empty());
            rest.map_or(Ok(()), |text| {
                shelf.add_to_output(&key, None, OutputLine::Text { text, at: millis(now()) })
            })
        })
    }

    fn take_one(&self, open: &mut OpenSession, input: &Input) -> Option<Vec<Flow>> {
        let (at, secrets) = (input.at.unwrap_or_else(|| millis(now())), &self.surroundings.secrets);
        open.date(at as f64 / 1000.0);
        let (agent, folder) = match &input.kind {
            Kind::Prompt { agent, folder, .. } => (agent.as_deref(), folder.as_deref()),
            _ => (None, None),
        };
        let known = open.file.conversation.seat.clone().and_then(|seat| seat.agent);
        let name = agent.map(|name| input::line(name, secrets)).or(known);
        open.seat(Some(name.as_deref().unwrap_or(UNNAMED)), &self.surroundings);
        if folder.is_some() || open.file.conversation.title.is_empty() {
            open.locate(Some(folder.unwrap_or(&self.folder)), &self.surroundings, self.journal);
        }
        let step = match &input.kind {
            Kind::Output { id, .. } | Kind::StepEnd { id, .. } => {
                Some(open.file.conversation.step(id)?.clone())
            }
            _ => None,
        };
        let flowing: Vec<_> =
            open.file.conversation.steps.iter().filter(|it| is_flowing(it)).cloned().collect();
        let signal = Signal { key: input.key.clone(), ..input.kind.signal(step.as_ref(), secrets) };
        if !open.take_one(signal) {
            return Some(Vec::new());
        }
        if let Kind::Step { id, background: true, .. } = &input.kind {
            open.take([input::leaving_in_background(id)]);
        }
        let mut flows = Vec::new();
        if let (Kind::Output { id, text }, Some(step)) = (&input.kind, &step) {
            let key = step
                .activity
                .clone()
                .filter(|_| !step.answered || step.background && step.exit.is_none())?;
            let open =
                OutputLine::Open { step: id.clone(), label: step.title.clone(), at, place: None };
            flows.push(Flow::Text { key, open, text: text.clone(), at });
        }
        let has_ended = open.file.conversation.ended;
        for before in flowing
            .iter()
            .filter(|it| has_ended || !open.file.conversation.step(&it.id).is_some_and(is_flowing))
        {
            let (status, detail) = match &input.kind {
                Kind::StepEnd { id, status, exit_code, .. } if *id == before.id => {
                    ((*status).into(), exit_code.map(|code| format!("exit code: {code}")))
                }
                _ => (State::Interrupted.into(), Some("interrupted".into())),
            };
            flows.extend(before.activity.clone().map(|key| Flow::End { key, status, detail, at }));
        }
        Some(flows)
    }

    fn pour(&mut self, shelf: &Shelf, flow: Flow) -> Result<()> {
        match flow {
            Flow::Text { key, open, text, at } => {
                let new = || (shelf.clone(), Masker::new(self.surroundings.secrets.clone()));
                let (_, masker) = self.maskers.entry(key.clone()).or_insert_with(new);
                let text = masker.push(&text).to_owned() + masker.release();
                shelf.add_to_output(&key, Some(open), OutputLine::Text { text, at })
            }
            Flow::End { key, status, detail, at } => {
                if let Some((_, mut masker)) = self.maskers.remove(&key) {
                    shelf.add_to_output(
                        &key,
                        None,
                        OutputLine::Text { text: masker.push_last("").to_owned(), at },
                    )?;
                }
                shelf.add_to_output(&key, None, OutputLine::End { status, detail, at })
            }
        }
    }
}

/// Whether a step has output, and may have more.
fn is_flowing(step: &KnownStep) -> bool {
    step.followed && (!step.answered || step.background && step.exit.is_none())
}
