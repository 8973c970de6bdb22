//! Ships one session's shelf, from a process that nothing waits for.

use std::collections::BTreeMap;
use std::process::Stdio;
use std::thread;
use std::time::{Duration, Instant};

use porthole_job::{delivery, detach};
use porthole_producer::Producer;
use porthole_workspace::Workspace;

use super::OpenTranscript;
use super::relay::{Found, OutputRelay, TurnRelay};
use super::shelf::{OUTPUT, Shelf, TURN};

/// The waits between two looks: while things happen, and once they have not for [`LULL`].
const QUICK_POLL: Duration = Duration::from_millis(15);
const SLOW_POLL: Duration = Duration::from_millis(100);
const LULL: Duration = Duration::from_secs(2);
/// It leaves a turn in which nothing has happened for this long. The next signal starts another.
const IDLE_LIFE: Duration = Duration::from_secs(600);
/// What has ended goes to the spool if no server has taken it in this time.
const SPOOL_WAIT: Duration = Duration::from_secs(1);

/// Starts a reporter if the session has anything to ship, and none is at work. It reads the
/// transcripts of `agent`, which only a process that has that agent's secrets may name.
pub fn wake(workspace: &Workspace, session: &str, agent: Option<&str>) {
    let shelf = Shelf::of(&workspace.journal(), session);
    if shelf.take_charge().is_some() && shelf.changed_at().is_some() {
        let report = format!("--report={session}");
        let args = ["hook", &report]
            .into_iter()
            .chain(agent.into_iter().flat_map(|name| ["--agent", name]));
        // The files keep until the next try.
        let started = detach(workspace.root(), &args.collect::<Vec<_>>(), Stdio::null());
        // A server lives on, and must not gather dead children.
        let _ = started.and_then(|mut child| thread::Builder::new().spawn(move || child.wait()));
    }
}

/// Is the reporter, until there has been nothing to do for a while.
pub fn run(workspace: &Workspace, session: &str, read: Option<OpenTranscript>) {
    let shelf = Shelf::of(&workspace.journal(), session);
    loop {
        // A writer that only looks holds the lock for a moment too.
        let mut tries = (0..3).filter_map(|attempt| {
            thread::sleep(QUICK_POLL * attempt);
            shelf.take_charge()
        });
        let Some(charge) = tries.next() else { return };
        let producer = delivery::detached_producer(workspace.root()).in_session(session);
        let (turns, outputs, ended) = Default::default();
        let seen =
            Reporter { shelf: &shelf, producer: &producer, read, turns, outputs, ended }.work();
        // What is not delivered is in the spool, or still on the shelf.
        let _ = delivery::finish(&producer);
        drop(charge);
        // Looked at again after letting go, since a writer that found the lock taken started nobody.
        if shelf.changed_at() <= seen {
            return;
        }
    }
}

struct Reporter<'a> {
    shelf: &'a Shelf,
    producer: &'a Producer,
    read: Option<OpenTranscript>,
    /// Oldest first.
    turns: Vec<(String, TurnRelay)>,
    outputs: BTreeMap<String, OutputRelay>,
    /// Those whose files go as soon as a server or the spool has them, each with when it ended.
    ended: BTreeMap<String, Instant>,
}

impl Reporter<'_> {
    /// Gives the time of the last change to the shelf that it has dealt with.
    fn work(mut self) -> Option<std::time::SystemTime> {
        let mut busy = Instant::now();
        loop {
            let seen = self.shelf.changed_at();
            self.take_up_new();
            let has_moved = self.round();
            self.clear_ended();
            if has_moved {
                busy = Instant::now();
                continue;
            }
            // One that may not read the transcript makes way for one that may.
            let is_stand_in =
                self.read.is_none() && self.turns.iter().any(|(_, relay)| relay.bookmark.is_some());
            if busy.elapsed() > if seen.is_some() && !is_stand_in { IDLE_LIFE } else { LULL } {
                return seen;
            }
            thread::sleep(if busy.elapsed() < LULL { QUICK_POLL } else { SLOW_POLL });
        }
    }

    fn take_up_new(&mut self) {
        let is_new = |key: &String| {
            !self.ended.contains_key(key) && self.turns.iter().all(|(own, _)| own != key)
        };
        let new = self.shelf.keys(TURN).into_iter().filter(is_new);
        let mut new: Vec<_> =
            new.filter_map(|key| Some((TurnRelay::first_line(self.shelf, &key)?, key))).collect();
        new.sort_by_key(|(first, _)| first.at);
        for (first, key) in new {
            let relay = TurnRelay::open(self.shelf, &key, first, self.producer, self.read);
            self.turns.extend(relay.map(|relay| (key, relay)));
        }
        for key in self.shelf.keys(OUTPUT) {
            if !self.ended.contains_key(&key) && !self.outputs.contains_key(&key) {
                self.outputs.extend(OutputRelay::open(self.shelf, &key).map(|relay| (key, relay)));
            }
        }
    }

    /// Says whether there was anything.
    fn round(&mut self) -> bool {
        let (shelf, mut most) = (self.shelf, Found::Nothing);
        let mut goes_on = |key: &String, found: Found| {
            most = most.max(found);
            self.ended.extend((found == Found::TheEnd).then(|| (key.clone(), Instant::now())));
            found != Found::TheEnd
        };
        self.outputs.retain(|key, relay| goes_on(key, relay.round(self.producer)));
        let starts: Vec<_> =
            self.turns.iter().filter_map(|(_, relay)| relay.bookmark.clone()).collect();
        self.turns.retain_mut(|(key, relay)| {
            let own = relay.bookmark.as_ref();
            let later = starts
                .iter()
                .filter(|it| own.is_some_and(|own| it.path == own.path && it.offset > own.offset));
            let end = later.map(|it| it.offset).min();
            goes_on(key, relay.round(shelf, end))
        });
        most != Found::Nothing
    }

    fn clear_ended(&mut self) {
        let is_late = self.ended.values().any(|at| at.elapsed() > SPOOL_WAIT);
        let is_spooled = is_late && self.producer.spool_now();
        self.ended.retain(|key, _| {
            let is_safe = is_spooled || self.producer.has_delivered(key);
            is_safe.then(|| self.shelf.remove(key)).is_none()
        });
    }
}
