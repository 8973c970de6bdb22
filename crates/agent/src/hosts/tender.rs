//! Sees to what no hook tells of one session, from a process that nothing waits for: which of its
//! commands have started and what they use, what those in the background print, and what only the
//! agent's own record says. It lives while a turn is open or a command runs.

use std::collections::HashMap;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::process::Stdio;
use std::thread;
use std::time::{Duration, Instant};

use porthole_core::board::millis;
use porthole_core::glance::Vitals;
use porthole_core::mask::Masker;
use porthole_core::stable_hash;
use porthole_eventlog::{Stamp, files, now};
use porthole_job::{Kin, Ticket, detach, vitals_of};
use porthole_workspace::Workspace;

use super::Adapter;
use super::commands::Command;
use super::desk::{Desk, Notes};
use crate::sessions::{self, SessionFile, Surroundings, has_ended, has_gone, is_here};
use crate::turns::OutputLine;

const TICK: Duration = Duration::from_millis(100);
/// Processes are looked for at each tick while a command is new, and otherwise so often.
const LOOK: Duration = Duration::from_secs(1);
/// While hooks are coming, they read the record themselves, and in the right order.
const QUIET_SECONDS: f64 = 0.5;
/// How long the agent gets to report a command whose process has gone.
const REPORT_WAIT: Duration = Duration::from_secs(10);
/// With no process to watch, it leaves after this long without a hook. The next one starts another.
const BLIND_SECONDS: f64 = 3600.0;
const LOG_PIECE_BYTES: usize = 1 << 20;

pub(super) fn is_needed(file: &SessionFile) -> bool {
    file.conversation.turn.is_some()
        || file.notes.as_ref().is_some_and(|notes| !notes.commands.is_empty())
}

/// The lock that makes one process the session's tender.
fn take_charge(workspace: &Workspace, session: &str) -> Option<File> {
    let file = files::private().open(workspace.state_file("agents.tenders")).ok()?;
    Ticket::new(stable_hash(session) as u32, 0).take(&file).then_some(file)
}

pub(super) fn wake(workspace: &Workspace, agent: &Adapter, session: &str) {
    if take_charge(workspace, session).is_some() {
        let started = detach(
            workspace.root(),
            &["hook", &format!("--tend={session}"), "--agent", agent.id],
            Stdio::null(),
        );
        let _ = started.and_then(|mut child| thread::Builder::new().spawn(move || child.wait()));
    }
}

/// Is the tender.
pub fn run(workspace: &Workspace, agent: &Adapter, session: &str) {
    let (path, surroundings) =
        (sessions::path(&workspace.journal(), session), Surroundings::of_this_process(None));
    let mut tender =
        Tender { agent, watched: HashMap::new(), records: Vec::new(), looked: Instant::now() };
    let is_over = |file: &SessionFile| {
        let heard_at = file.notes.as_ref().map_or(0.0, |notes| notes.heard_at);
        !is_needed(file) || file.process.is_none() && now() - heard_at > BLIND_SECONDS
    };
    // A hook that only looks holds the lock for a moment too.
    while let Some(charge) = (0..3).find_map(|attempt| {
        thread::sleep(TICK / 10 * attempt);
        take_charge(workspace, session)
    }) {
        while path.exists() {
            match sessions::read(&path) {
                Some(file) if is_over(&file) => break,
                Some(file) => {
                    let news = tender.look(&file);
                    if !news.is_empty() {
                        // What cannot be written now is found again.
                        _ = agent.at_desk(workspace, session, &surroundings, |desk| {
                            tender.tell(news, desk)
                        });
                    }
                }
                None => {}
            }
            thread::sleep(TICK);
        }
        drop(charge);
        // Looked at again after letting go, since a hook that found the lock taken started nobody.
        if !path.exists() || sessions::read(&path).is_some_and(|file| is_over(&file)) {
            return;
        }
    }
}

/// What a look has found, of the step that it names.
enum News {
    Started(String, i32),
    Vitals(String, Option<Vitals>),
    /// Its log has grown.
    Printed(String),
    Lost(String),
    Recorded,
    Gone,
}

struct Tender<'a> {
    agent: &'a Adapter,
    /// By the key of each command's output.
    watched: HashMap<String, Watched>,
    /// How the agent's records stood when they were last read.
    records: Vec<Option<Stamp>>,
    looked: Instant,
}

#[derive(Default)]
struct Watched {
    vitals: Option<Box<dyn FnMut() -> Option<Vitals>>>,
    log: Option<(File, Masker)>,
    /// When its process, or its turn, was first found to be over.
    ended: Option<Instant>,
}

impl Tender<'_> {
    fn look(&mut self, file: &SessionFile) -> Vec<News> {
        let Some(notes) = &file.notes else { return Vec::new() };
        let is_due = self.looked.elapsed() >= LOOK;
        self.looked = if is_due { Instant::now() } else { self.looked };
        self.watched.retain(|key, _| notes.commands.iter().any(|command| command.key == *key));
        let mut news = self.find_processes(file, notes, is_due);
        for command in &notes.commands {
            news.extend(
                self.watched.entry(command.key.clone()).or_default().look(command, file, is_due),
            );
        }
        let stamps =
            Vec::from_iter(notes.records.values().map(|record| Stamp::of(Path::new(&record.path))));
        let quiet = now() - notes.heard_at;
        // Once a second for a while too, since some of it is acted on only when no hook has followed.
        if !stamps.is_empty() && quiet >= QUIET_SECONDS && (stamps != self.records || is_due) {
            news.extend(
                (stamps != self.records || stamps.iter().flatten().any(is_fresh) || quiet < 5.0)
                    .then_some(News::Recorded),
            );
            self.records = stamps;
        }
        news.extend(
            (!file.conversation.ended && file.process.as_ref().is_some_and(has_gone))
                .then_some(News::Gone),
        );
        news
    }

    fn find_processes(&self, file: &SessionFile, notes: &Notes, is_due: bool) -> Vec<News> {
        let age = |command: &Command| now() - command.started_at as f64 / 1000.0;
        let unfound = notes.commands.iter().filter(|it| it.pid.is_none() && it.reported.is_none());
        let sought = unfound.filter(|command| is_due || age(command) < 2.0);
        let agent = file
            .process
            .as_ref()
            .filter(|it| sought.clone().next().is_some() && is_here(&it.namespace));
        // The first process of a machine adopts orphans, and is no agent.
        let Some(agent) =
            agent.and_then(|it| (self.agent.runner)(Kin(it.pid))).filter(|it| it.0 > 1)
        else {
            return Vec::new();
        };
        let mut taken =
            Vec::from_iter(notes.commands.iter().filter_map(|command| command.pid).map(Kin));
        let find = |command: &Command| {
            let below =
                Vec::from_iter(taken.iter().flat_map(|it| it.young_descendants(f64::INFINITY)));
            let young = agent.young_descendants(age(command) + QUIET_SECONDS).into_iter();
            let mut free = young.filter(|it| !taken.contains(it) && !below.contains(it));
            let process = free.find(|process| (self.agent.runs)(command, *process))?;
            taken.push(process);
            Some(News::Started(command.step.clone(), process.0))
        };
        sought.filter_map(find).collect()
    }

    fn tell(&mut self, news: Vec<News>, desk: &mut Desk) {
        for news in news {
            match news {
                News::Started(step, pid) => {
                    desk.command_mut(&step)
                        .into_iter()
                        .for_each(|command| command.pid = command.pid.or(Some(pid)));
                    desk.show(&step);
                }
                News::Vitals(step, vitals) => {
                    let vitals =
                        vitals.map(|it| Vitals { process: desk.secrets().mask(&it.process), ..it });
                    desk.show(&step).iter().for_each(|key| {
                        desk.pour(key, OutputLine::Vitals { vitals: vitals.clone() })
                    });
                }
                News::Printed(step) => _ = self.take_log(&step, desk, false),
                News::Lost(step) => {
                    (self.agent.catch_up)(desk);
                    self.take_log(&step, desk, true);
                    desk.give_up(&step);
                }
                News::Recorded => (self.agent.catch_up)(desk),
                News::Gone => {
                    (self.agent.catch_up)(desk);
                    desk.take(desk.notes.farewell(desk.conversation()));
                }
            }
        }
    }

    /// Takes the next piece of a command's log.
    fn take_log(&mut self, step: &str, desk: &mut Desk, is_last: bool) -> Option<()> {
        let (key, secrets) = (desk.show(step)?, desk.secrets());
        let (path, offset) = desk.command_mut(step)?.log.as_mut()?;
        let log = &mut self.watched.get_mut(&key)?.log;
        if log.is_none() {
            *log = Some((
                File::open(Some(&*path).filter(|it| it.is_file())?).ok()?,
                Masker::new(secrets.clone()),
            ));
        }
        let ((file, masker), mut bytes) = (log.as_mut()?, vec![0; LOG_PIECE_BYTES]);
        let length = file.read_at(&mut bytes, *offset).ok()?;
        // A character that is not yet whole waits for its rest.
        let unfinished =
            bytes[..length].utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len());
        bytes.truncate(if is_last || unfinished == length { length } else { length - unfinished });
        *offset += bytes.len() as u64;
        let text = String::from_utf8_lossy(&bytes);
        let text = if is_last {
            masker.push_last(&text).to_owned()
        } else {
            masker.push(&text).to_owned() + masker.release()
        };
        desk.pour(&key, OutputLine::Text { text, at: millis(now()) });
        Some(())
    }
}

fn is_fresh(stamp: &Stamp) -> bool {
    now() - (stamp.modified().0 as f64) < 5.0
}

impl Watched {
    fn look(&mut self, command: &Command, file: &SessionFile, is_due: bool) -> Vec<News> {
        let (step, mut news) = (|| command.step.clone(), Vec::new());
        let is_abandoned =
            file.conversation.step(&command.step).is_none_or(|it| it.answered && !it.background);
        let has_ended = command.pid.map_or(is_abandoned || file.conversation.ended, has_ended);
        let length = |path: &Path| {
            self.log.as_ref().map_or_else(|| path.metadata(), |(file, _)| file.metadata())
        };
        let is_behind = command
            .log
            .as_ref()
            .is_some_and(|(path, taken)| length(path).is_ok_and(|it| it.len() > *taken));
        news.extend(is_behind.then(|| News::Printed(step())));
        // Of a command with a log the agent will report nothing, but it may still be writing that.
        let patience =
            if command.log.is_some() || file.conversation.ended { LOOK } else { REPORT_WAIT };
        if has_ended
            && self.ended.get_or_insert_with(Instant::now).elapsed() >= patience
            && !is_behind
        {
            news.push(News::Lost(step()));
        } else if let Some(pid) =
            command.pid.filter(|_| !has_ended && (is_due || self.vitals.is_none()))
        {
            let vitals = self.vitals.get_or_insert_with(|| Box::new(vitals_of(pid)))();
            news.extend(vitals.is_some().then(|| News::Vitals(step(), vitals)));
        }
        news
    }
}
