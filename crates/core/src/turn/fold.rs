//! Makes a turn of its lines.

use std::collections::{BTreeMap, BTreeSet};

use super::order::Order;
use super::{Entry, Line, MAX_TURN_BYTES, Matter, Opening, State, Step, Time, Turn};
use crate::Piece;
use crate::signal::Class;

/// A turn, and what is needed to take its next line.
#[derive(Debug, Default)]
pub struct Fold {
    turn: Turn,
    order: Order,
    /// The start of a line whose end has yet to come.
    partial: String,
    /// The time of the latest line.
    now: u64,
    /// The steps that run in the foreground, each with the time from which it has.
    running: BTreeMap<String, u64>,
    waiting: BTreeSet<String>,
    /// The step of a wait that belongs to no tool call.
    question: Option<String>,
    /// Each subagent's step. Until the agent says, it is a guess.
    subagents: BTreeMap<String, String>,
}

impl Fold {
    /// For the turn with this id. Its other fields stand in if its first line is lost.
    pub fn new(id: &str, prompt: &str, started_at: u64) -> Self {
        let (id, prompt, time) = (id.to_owned(), prompt.to_owned(), Some(Time::default()));
        Self {
            turn: Turn { id, prompt, started_at, time, ..Turn::default() },
            now: started_at,
            ..Self::default()
        }
    }

    /// The turn so far.
    pub fn turn(&self) -> &Turn {
        &self.turn
    }

    /// The same, for good.
    pub fn into_turn(self) -> Turn {
        self.turn
    }

    /// The step with this id.
    pub fn step(&self, id: &str) -> Option<&Step> {
        self.turn.steps.get(self.order.index(&self.turn.steps, id)?)
    }

    /// The agent's ids of the subagents that have worked in it.
    pub fn subagents(&self) -> impl Iterator<Item = &str> {
        self.subagents.keys().map(String::as_str)
    }

    /// Takes the next piece of its output. After a gap, it goes on at the next whole line.
    pub fn play(&mut self, piece: Piece) {
        let Piece::Text { text, .. } = piece else {
            self.turn.incomplete = true;
            return self.partial.clear();
        };
        for part in text.split_inclusive('\n') {
            if self.partial.len() as u64 <= MAX_TURN_BYTES {
                self.partial.push_str(part);
            }
            if part.ends_with('\n') {
                match serde_json::from_str(&std::mem::take(&mut self.partial)) {
                    Ok(line) => self.take(line),
                    Err(_) => self.turn.incomplete = true,
                }
            }
        }
    }

    /// Its activity has ended, at this time. If the line that says how is lost, this is how.
    pub fn end(&mut self, status: State, at: Option<u64>) {
        if self.turn.status.is_open() {
            self.turn.incomplete = true;
            self.take(Line { at, entry: Entry::Answer { text: String::new(), status } });
        }
    }

    /// Takes one line.
    pub fn take(&mut self, Line { at, entry }: Line) {
        let passed = self.pass_time(at);
        match entry {
            Entry::Prompt { id, text, seat } => {
                (self.turn.id, self.turn.prompt, self.turn.seat) = (id, text, seat);
            }
            Entry::Step(opening) => self.begin(*opening),
            Entry::Capture { id, activity } => {
                self.change(&id, |step| step.activity = Some(activity))
            }
            Entry::Launch { id, subagent, background } => self.launch(id, subagent, background),
            Entry::StepEnd { id, status, ran_ms, matter } => {
                // No news says when a wait turns into work, but the work's length does.
                if let Some((time, ran)) =
                    self.turn.time.as_mut().zip(ran_ms).filter(|_| self.waiting.contains(&id))
                {
                    let ran = ran.min(passed).min(time.waiting_ms);
                    (time.waiting_ms, time.tools_ms) = (time.waiting_ms - ran, time.tools_ms + ran);
                }
                self.end_step(&id, status, ran_ms, *matter);
            }
            Entry::SubagentEnd { subagent } => self.end_subagent(&subagent),
            Entry::Wait { id, title, matter } => self.wait(id, title, *matter),
            Entry::WaitEnd { id } => self.end_wait(id),
            Entry::Plan { items } => self.turn.plan = items,
            Entry::Usage(usage) => self.turn.usage = Some(usage),
            Entry::Answer { text, status } => self.answer(text, status),
            Entry::Cut => self.turn.incomplete = true,
            Entry::Unknown => {}
        }
        if self.turn.status.is_open() {
            self.turn.status =
                if self.waiting.is_empty() { State::Running } else { State::Waiting };
        }
    }

    fn pass_time(&mut self, at: Option<u64>) -> u64 {
        let passed =
            at.filter(|_| self.turn.status.is_open()).map_or(0, |at| at.saturating_sub(self.now));
        self.now += passed;
        if let Some(time) = &mut self.turn.time {
            *time.share(!self.waiting.is_empty(), !self.running.is_empty()) += passed;
        }
        passed
    }

    fn change(&mut self, id: &str, change: impl FnOnce(&mut Step)) {
        if let Some(index) = self.order.index(&self.turn.steps, id) {
            change(&mut self.turn.steps[index]);
        }
    }

    fn begin(&mut self, opening: Opening) {
        let Opening { id, class, title, parent, subagent, after, background, matter } = opening;
        let (is_say, is_placed) = (class == Class::Say, after.is_some());
        if self.order.has(&id) || is_say && !self.is_news(&matter, subagent.as_ref(), is_placed) {
            return;
        }
        let parent = parent.or_else(|| self.parent_of(subagent.as_ref()?));
        let parent = parent.filter(|parent| self.order.has(parent));
        let status = if is_say { State::Completed } else { State::Running };
        self.running.extend((!is_say && !background).then(|| (id.clone(), self.now)));
        let before = after.as_deref().and_then(|after| self.step(after));
        let started_at = match (before, is_placed) {
            (Some(before), _) => before.started_at.saturating_add(before.duration_ms.unwrap_or(0)),
            (None, true) => self.turn.started_at,
            (None, false) => self.now,
        };
        let step = Step {
            id,
            class,
            title,
            status,
            started_at,
            parent,
            matter,
            background,
            subagent,
            is_placed,
            ..Step::default()
        };
        self.order.insert(&mut self.turn.steps, step, after);
    }

    /// Words may come both from a hook and from the transcript, which alone knows their place.
    fn is_news(&mut self, said: &Matter, subagent: Option<&String>, is_placed: bool) -> bool {
        let is_twin = |step: &Step| {
            (step.class, step.subagent.as_ref(), &step.matter.text)
                == (Class::Say, subagent, &said.text)
                && step.is_placed != is_placed
        };
        match self.turn.steps.iter().rposition(is_twin) {
            Some(index) if is_placed => drop(self.order.remove(&mut self.turn.steps, index)),
            Some(_) => return false,
            None => {}
        }
        subagent.is_some() || self.turn.answer != said.text
    }

    fn parent_of(&mut self, subagent: &String) -> Option<String> {
        if !self.subagents.contains_key(subagent) {
            let is_free = |step: &&Step| {
                step.class == Class::Agent
                    && step.status.is_open()
                    && self.subagents.values().all(|id| *id != step.id)
            };
            let guess = self.turn.steps.iter().find(is_free)?.id.clone();
            self.subagents.insert(subagent.clone(), guess);
        }
        self.subagents.get(subagent).cloned()
    }

    fn launch(&mut self, id: String, subagent: Option<String>, background: bool) {
        if background {
            self.end_wait(Some(id.clone()));
            self.running.remove(&id);
            self.change(&id, |step| step.background = true);
        }
        let Some(subagent) = subagent.filter(|_| self.order.has(&id)) else { return };
        // If the guess was wrong, so was that of the subagent which had this step.
        if let Some(guessed) = self.subagents.remove(&subagent) {
            self.subagents
                .values_mut()
                .filter(|its| **its == id)
                .for_each(|its| its.clone_from(&guessed));
        }
        self.subagents.insert(subagent, id);
        for step in &mut self.turn.steps {
            let parent = step.subagent.as_ref().and_then(|subagent| self.subagents.get(subagent));
            step.parent =
                parent.filter(|parent| **parent != step.id).cloned().or(step.parent.take());
        }
    }

    fn end_step(&mut self, id: &str, status: State, ran_ms: Option<u64>, matter: Matter) {
        self.waiting.remove(id);
        let (since, now) = (self.running.remove(id), self.now);
        self.change(id, |step| {
            let known = std::mem::take(&mut step.matter);
            if step.status.is_open() {
                let has_run = status != State::Denied && !step.is_placed;
                let passed = now.saturating_sub(since.unwrap_or(step.started_at));
                step.duration_ms = has_run.then_some(ran_ms.unwrap_or(passed));
                (step.status, step.matter) = (status, matter.or(known));
            } else {
                // The transcript may tell later why a call never ran.
                let was_unexplained = step.status != State::Completed && known.error.is_none();
                if was_unexplained && step.activity.is_none() && known.exit_code.is_none() {
                    step.status = status;
                }
                step.matter = known.or(matter);
            }
        });
    }

    /// Ends the open steps of which `which` holds.
    fn end_all(&mut self, status: State, which: impl Fn(&Step) -> bool) {
        let open = self.turn.steps.iter().filter(|step| step.status.is_open() && which(step));
        for id in open.map(|step| step.id.clone()).collect::<Vec<_>>() {
            self.end_step(&id, status, None, Matter::default());
        }
    }

    fn end_subagent(&mut self, subagent: &String) {
        let own = self.subagents.get(subagent).cloned();
        self.end_all(State::Interrupted, |step| {
            step.subagent.as_ref() == Some(subagent) && !step.background
        });
        self.end_all(State::Completed, |step| step.background && Some(&step.id) == own.as_ref());
    }

    fn wait(&mut self, id: Option<String>, title: String, matter: Matter) {
        let id = id.filter(|id| self.order.has(id)).unwrap_or_else(|| {
            self.end_wait(None);
            let id = format!("question-{}-{}", self.now, self.turn.steps.len());
            self.begin(Opening { id: id.clone(), class: Class::Ask, title, ..Opening::default() });
            self.question.insert(id).clone()
        });
        if self.step(&id).is_some_and(|step| step.status.is_open()) {
            self.change(&id, |step| {
                (step.status, step.matter) =
                    (State::Waiting, matter.or(std::mem::take(&mut step.matter)));
            });
            self.waiting.insert(id);
        }
    }

    fn end_wait(&mut self, id: Option<String>) {
        match id {
            Some(id) if self.waiting.remove(&id) => {
                self.change(&id, |step| step.status = State::Running);
                self.running.entry(id).and_modify(|since| *since = self.now);
            }
            Some(_) => {}
            None => {
                let question = self.question.take();
                self.end_all(State::Completed, |step| Some(&step.id) == question.as_ref());
            }
        }
    }

    fn answer(&mut self, text: String, status: State) {
        if !self.turn.status.is_open() || status.is_open() {
            return;
        }
        self.end_all(State::Interrupted, |step| !step.background);
        // Only an activity can tell of the end of what runs on.
        self.end_all(
            if status == State::Completed { status } else { State::Interrupted },
            |step| step.activity.is_none(),
        );
        let steps = &mut self.turn.steps;
        let last = steps.iter().rposition(|step| step.subagent.is_none() && step.parent.is_none());
        let is_answer = |step: &Step| {
            let is_only_word = text.is_empty() && status == State::Completed;
            step.class == Class::Say && (is_only_word || step.matter.text.as_ref() == Some(&text))
        };
        let said =
            last.filter(|&last| is_answer(&steps[last])).map(|last| self.order.remove(steps, last));
        self.turn.answer =
            said.map_or(Some(text), |said| said.matter.text).filter(|it| !it.is_empty());
        (self.turn.status, self.turn.finished_at) = (status, Some(self.now));
    }
}
