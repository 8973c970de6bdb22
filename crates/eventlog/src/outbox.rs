//! Events on their way to a server on another machine.
//!
//! Writers add to a queue file. The one forwarder takes that file whole, by renaming it, and
//! deletes it once the server has every event; sending an event twice is harmless.

use std::fs::{self, File};
use std::path::PathBuf;

use porthole_core::stable_hash;

use crate::error::{During, Result};
use crate::files;
use crate::layout::Journal;
use crate::lock::{self, Patience};

/// A queue takes no more events beyond this size: some 100,000 of them. They stay in the journal.
const QUEUE_BYTES: u64 = 64 * 1024 * 1024;

/// The events that one server has yet to receive.
pub struct Outbox {
    journal: Journal,
    stem: PathBuf,
}

impl Outbox {
    /// `None` unless the journal is [`forwarding_to`](Journal::forwarding_to) a server.
    pub fn of(journal: &Journal) -> Option<Self> {
        let name = format!("outbox-{:016x}", stable_hash(journal.destination.as_ref()?));
        Some(Self { journal: journal.clone(), stem: journal.state().join(name) })
    }

    /// The files of events that wait for any server.
    pub(crate) fn files(journal: &Journal) -> impl Iterator<Item = PathBuf> {
        let (state, has_events) = (journal.state(), |name: &String| {
            name.ends_with(".queue") || name.ends_with(".sending")
        });
        files::names_in(&state)
            .filter(|name| name.starts_with("outbox-"))
            .filter(has_events)
            .map(move |name| state.join(name))
    }

    fn file(&self, extension: &str) -> PathBuf {
        self.stem.with_extension(extension)
    }

    /// The caller holds the journal's lock. The events are in the log, so a failure here is not theirs.
    pub(crate) fn add(journal: &Journal, lines: &[u8]) {
        if let Some(queue) = Self::of(journal).map(|outbox| outbox.file("queue"))
            && !fs::metadata(&queue).is_ok_and(|meta| meta.len() > QUEUE_BYTES)
        {
            let _ = files::append_lines(&queue, lines);
        }
    }

    /// Whether every event has been delivered.
    pub fn is_empty(&self) -> bool {
        !self.file("queue").exists() && !self.file("sending").exists()
    }

    /// Makes the caller the one forwarder, until the result is dropped; `None` if there is one.
    pub fn take_charge(&self) -> Option<File> {
        files::open_to_append(&self.file("lock")).ok().filter(|lock| lock.try_lock().is_ok())
    }

    /// The oldest events, each as JSON: the same ones until they are [`delivered`](Self::delivered).
    pub fn oldest(&self) -> Result<Vec<String>> {
        let (queue, sending) = (self.file("queue"), self.file("sending"));
        if !sending.exists() && queue.exists() {
            let _locks = lock::exclude_writers(&self.journal, Patience::LONG)?;
            fs::rename(&queue, &sending).during("move", &queue)?;
        }
        let bytes = files::read(&sending)?;
        Ok(String::from_utf8_lossy(&bytes).lines().map(str::to_owned).collect())
    }

    /// Forgets the events that [`oldest`](Self::oldest) gave.
    pub fn delivered(&self) -> Result<()> {
        let sending = self.file("sending");
        files::if_present(fs::remove_file(&sending)).map(drop).during("remove", &sending)
    }

    /// Notes why forwarding last failed, or with `None` that it works.
    pub fn set_fault(&self, fault: Option<&str>) {
        let path = self.file("fault");
        match fault {
            Some(fault) => drop(files::replace(&path, fault.as_bytes())),
            None => drop(fs::remove_file(&path)),
        }
    }

    /// What [`set_fault`](Self::set_fault) noted.
    pub fn fault(&self) -> Option<String> {
        fs::read_to_string(self.file("fault")).ok()
    }
}
