//! Writing rows.
//!
//! A row exists once it is in the log. All that follows from it (totals, summary, rotation) can
//! be done again safely, and the next writer does so if this one is killed half-way.

mod bindings;
mod index;
mod rotation;

use std::fs::File;
use std::io::Read;
use std::os::unix::fs::FileExt;

use porthole_core::events::Row;

pub(crate) use self::bindings::Bindings;
pub(crate) use self::index::Index;
use crate::error::During;
use crate::layout::{COUNTER, LOG};
use crate::lock::{self, Patience};
use crate::reader::hash_of;
use crate::{Journal, Outbox, Result, files, is_bookkeeping};

/// The first is the documented lock; sutando's Python writer takes the second.
const LOCKS: [&str; 2] = ["jsonl.lock", "lock"];

impl Journal {
    /// Appends `rows` and returns them as written, each with its `seq`.
    /// Rows of bookkeeping tasks are left out.
    pub fn append(&self, rows: Vec<Row>, patience: Patience) -> Result<Vec<Row>> {
        Writer::lock(self, patience)?.append(rows)
    }
}

/// The journal, locked.
pub(crate) struct Writer<'a> {
    journal: &'a Journal,
    /// The log's content, ending in a newline.
    log: Vec<u8>,
    counter: File,
    seq: u64,
    _locks: [File; 2],
}

impl<'a> Writer<'a> {
    pub fn lock(journal: &'a Journal, patience: Patience) -> Result<Self> {
        files::create_folder(&journal.state())?;
        let first = lock::acquire(journal, LOCKS[0], patience)?;
        let locks = [first, lock::acquire(journal, LOCKS[1], patience)?];

        let mut log = files::read(&journal.file(LOG))?;
        if log.last().is_some_and(|byte| *byte != b'\n') {
            log.push(b'\n');
        }
        let path = journal.file(COUNTER);
        let counter = files::private().open(&path).during("write", &path)?;
        let mut writer = Self { journal, log, counter, seq: 0, _locks: locks };
        writer.recover()?;
        Ok(writer)
    }

    /// The log's rows that a hook may go by. It knows a task by its id alone, so a row that is
    /// [apart](Row::is_apart) could finish its task, or draw it into another room.
    pub fn rows(&self) -> impl DoubleEndedIterator<Item = Row> {
        self.all_rows().filter(|row| !row.is_apart())
    }

    /// The log's rows, oldest first. Each is parsed only when it is taken.
    fn all_rows(&self) -> impl DoubleEndedIterator<Item = Row> {
        files::lines(&self.log).into_iter().filter_map(Row::parse)
    }

    pub fn append(&mut self, mut rows: Vec<Row>) -> Result<Vec<Row>> {
        rows.retain(|row| !row.task_id().is_some_and(is_bookkeeping));
        rows.iter_mut().for_each(|row| row.seq = None);
        self.append_numbered(rows)
    }

    /// A row keeps its `seq` if that is higher than any so far.
    pub fn append_numbered(&mut self, mut rows: Vec<Row>) -> Result<Vec<Row>> {
        if rows.is_empty() {
            return Ok(rows);
        }
        let mut lines = String::new();
        for row in &mut rows {
            self.seq = self.seq.saturating_add(1).max(row.seq.unwrap_or(0));
            row.seq = Some(self.seq);
            if self.journal.destination.is_some() {
                // The destination may turn out to serve this very journal, and must know the row.
                row.key = Some(format!("{:016x}", hash_of(files::json_line(row))));
            }
            lines += &files::json_line(row);
        }
        files::append_lines(&self.journal.file(LOG), lines.as_bytes())?;
        self.log.extend(lines.as_bytes());
        Outbox::add(self.journal, lines.as_bytes());
        self.settle(&rows, false)?;
        rotation::rotate(self.journal, &mut self.log, rows.len())?;
        Ok(rows)
    }

    /// Finds the last `seq`, and settles the rows that a killed writer did not.
    fn recover(&mut self) -> Result<()> {
        let mut text = String::new();
        let settled = self.counter.read_to_string(&mut text).ok().and(text.trim().parse().ok());
        let Some(settled) = settled else {
            self.seq = self.all_rows().filter_map(|row| row.seq).max().unwrap_or(0);
            return self.save_counter();
        };
        let numbered = self.all_rows().rev().filter(|row| row.seq.is_some());
        let mut unsettled: Vec<_> = numbered.take_while(|row| row.seq > Some(settled)).collect();
        self.seq = unsettled.first().and_then(|row| row.seq).unwrap_or(settled);
        unsettled.reverse();
        if unsettled.is_empty() { Ok(()) } else { self.settle(&unsettled, true) }
    }

    /// Writes what follows from rows that are in the log. `again` if some of it may be there.
    fn settle(&self, rows: &[Row], again: bool) -> Result<()> {
        if rows.iter().any(|row| row.task.is_some()) {
            let mut index = Index::read(self.journal);
            let summaries = index.count(rows, || self.all_rows().collect());
            index::write_summaries(self.journal, &summaries, again)?;
            index.save(self.journal)?;
            if !summaries.is_empty() {
                let finished: Vec<_> = summaries.iter().filter_map(|it| it.binding()).collect();
                Bindings::release(self.journal, &finished);
            }
        }
        self.save_counter()
    }

    /// One small write in place, which a kill cannot tear.
    fn save_counter(&self) -> Result<()> {
        let text = format!("{:<20}\n", self.seq);
        self.counter.write_all_at(text.as_bytes(), 0).during("write", &self.journal.file(COUNTER))
    }
}
