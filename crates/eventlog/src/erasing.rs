//! Takes events out of every file of the journal: those of a deletion, or those that are too old.
//!
//! The lines are found with no lock. Writers are then kept out for one file at a time.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use porthole_core::board::millis;
use porthole_core::events::{Event, Fence};
use porthole_core::frames::to_json;
use porthole_core::{Deletion, stable_hash};

use crate::error::{During, Result};
use crate::files;
use crate::layout::{ERASURES, Journal, LOG, SUMMARIES, day_of};
use crate::lock::{self, Patience};
use crate::outbox::Outbox;
use crate::reader::{Reader, id_of, may_be_in};
use crate::writer::{Brief, Totals, day_of_line};

/// The events that have been erased.
#[derive(Default)]
pub struct Erased {
    names: HashSet<u64>,
    /// What stands in place of those that only quoted a deleted run. Each has a key.
    pub unquoted: Vec<Event>,
}

impl Erased {
    /// Whether there were none.
    pub fn is_empty(&self) -> bool {
        self.names.is_empty()
    }

    /// Whether this is one of them, or a copy of one.
    pub fn has(&self, event: &Event) -> bool {
        self.names.contains(&Self::name(event))
    }

    fn name(event: &Event) -> u64 {
        stable_hash((event.ts.to_bits(), &event.line, &event.room, event.task_id()))
    }
}

/// Lines that are to go, each with what takes its place, and the files that have them or may come to.
#[derive(Default)]
struct Doomed {
    lines: HashMap<u64, String>,
    files: BTreeSet<PathBuf>,
}

impl Doomed {
    fn add(&mut self, journal: &Journal, file: &Path, line: &[u8], heir: Option<&Event>) {
        let heir = heir.map(|event| to_json(event) + "\n").unwrap_or_default();
        self.lines.insert(stable_hash(line.trim_ascii()), heir);
        self.files.insert(file.to_owned());
        self.files.extend((file == journal.file(LOG)).then(|| journal.archive(&day_of_line(line))));
    }

    fn strike(mut self, journal: &Journal) -> Result<()> {
        // The log first, since rotation moves its lines into the archives.
        let log = self.files.take(&journal.file(LOG));
        log.iter().chain(&self.files).try_for_each(|path| {
            edit(journal, path, |bytes| {
                let kept = files::lines(bytes).into_iter().map(|line| {
                    self.lines.get(&stable_hash(line.trim_ascii())).map_or(line, String::as_bytes)
                });
                Some(kept.collect::<Vec<_>>().concat()).filter(|kept| kept != bytes)
            })
        })
    }
}

/// Replaces a file by what `change` makes of it, if that is anything. Only the log stays when it is empty.
fn edit(
    journal: &Journal,
    path: &Path,
    change: impl FnOnce(&[u8]) -> Option<Vec<u8>>,
) -> Result<()> {
    let _locks = lock::exclude_writers(journal, Patience::MODERATE)?;
    match change(&files::read(path)?) {
        Some(rest) if rest.is_empty() && path != journal.file(LOG) => {
            fs::remove_file(path).during("remove", path)
        }
        Some(rest) => files::replace(path, &rest),
        None => Ok(()),
    }
}

fn strike_totals(journal: &Journal, goes: impl Fn(&Brief) -> bool) -> Result<()> {
    for path in Totals::files(journal) {
        if Totals::without(&files::read(&path)?, &goes).is_some() {
            edit(journal, &path, |bytes| Totals::without(bytes, &goes))?;
        }
    }
    Ok(())
}

/// The files that have events or summaries, with the archives of these days.
fn files_of(journal: &Journal, wants_day: impl Fn(&String) -> bool) -> Result<Vec<PathBuf>> {
    let archives =
        journal.archive_days()?.into_iter().filter(wants_day).map(|day| journal.archive(&day));
    Ok([LOG, SUMMARIES]
        .map(|ending| journal.file(ending))
        .into_iter()
        .chain(archives)
        .chain(Outbox::files(journal))
        .collect())
}

/// Has every reader start again.
fn count_erasure(journal: &Journal) -> Result<()> {
    edit(journal, &journal.file(ERASURES), |_| {
        Some(format!("{}\n", journal.count(ERASURES) + 1).into_bytes())
    })
}

impl Reader {
    /// Erases the events that a deletion takes, with their summaries and totals. It may be repeated.
    pub fn erase(&self, deletion: &Deletion) -> Result<Erased> {
        let (journal, mut erased) = (self.journal(), Erased::default());
        let Some(room) = deletion.room() else { return Ok(erased) };
        let (mut borrowers, mut named) = (Doomed::default(), Doomed::default());
        for path in files_of(journal, |_| true)? {
            let mut found = Vec::new();
            files::for_each_line(&path, 0, |line| {
                found.extend(
                    may_be_in(room, line)
                        .then(|| Some((Event::parse(line)?, line.to_vec())))
                        .flatten(),
                );
                ControlFlow::Continue(())
            })?;
            let known = self.known_of(found.iter().map(|(event, _)| event))?;
            for (mut event, line) in found {
                let name = Erased::name(&event);
                if known
                    .catalog
                    .admitted(event.clone(), &Fence::Workspace)
                    .is_some_and(|it| deletion.takes_event(&it))
                {
                    erased.names.insert(name);
                    (if event.room.is_some() { &mut named } else { &mut borrowers })
                        .add(journal, &path, &line, None);
                } else if deletion.unquote(&mut event) {
                    // By its key, a cluster knows it for the event that it has already.
                    event.key.get_or_insert_with(|| id_of(&line));
                    named.add(journal, &path, &line, Some(&event));
                    erased.names.insert(name);
                    erased.unquoted.push(event);
                }
            }
        }
        // In this order, or a kill between the two would leave events whose room nothing tells.
        borrowers.strike(journal)?;
        named.strike(journal)?;
        if deletion.whole_session().is_some() {
            let until = deletion.newest.unwrap_or(0).max(deletion.at);
            strike_totals(journal, |task| {
                task.room.as_deref() == Some(room) && millis(task.started) <= until
            })?;
        }
        (!erased.is_empty()).then(|| count_erasure(journal)).transpose()?;
        Ok(erased)
    }
}

impl Journal {
    /// Whether [`expire`](Self::expire) would find any event.
    pub fn has_events_before(&self, time: f64) -> Result<bool> {
        let (last_day, mut has_any) = (day_of(time), false);
        for path in files_of(self, |day| *day <= last_day)? {
            files::for_each_line(&path, 0, |line| {
                has_any = has_any || Event::parse(line).is_some_and(|event| event.ts < time);
                if has_any { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            })?;
        }
        Ok(has_any)
    }

    /// Erases the events from before this time, in seconds since the epoch, with their summaries and totals.
    pub fn expire(&self, before: f64) -> Result<Erased> {
        let (last_day, mut doomed, mut erased) =
            (day_of(before), Doomed::default(), Erased::default());
        for path in files_of(self, |day| *day <= last_day)? {
            files::for_each_line(&path, 0, |line| {
                if let Some(event) = Event::parse(line).filter(|event| event.ts < before) {
                    erased.names.insert(Erased::name(&event));
                    doomed.add(self, &path, line, None);
                }
                ControlFlow::Continue(())
            })?;
        }
        doomed.strike(self)?;
        strike_totals(self, |task| task.started < before)?;
        (!erased.is_empty()).then(|| count_erasure(self)).transpose()?;
        Ok(erased)
    }
}
