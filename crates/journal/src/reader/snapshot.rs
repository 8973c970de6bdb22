//! The journal at one moment, read without a lock.
//!
//! The log is read first. Every older row is in an archive by then, and stays there; but the
//! archives go on growing, so what they hold from the log's first row on must be passed over.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{BufRead, BufReader};

use porthole_core::events::Row;

use crate::error::During;
use crate::files::{self, LinesBack, if_present};
use crate::layout::LOG;
use crate::{Journal, Result};

pub fn hash_of(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// Rotation moves lines unchanged, so a row's bytes name it wherever it is, whoever wrote it.
/// Equal lines, down to the microsecond of `ts`, are one row: a crash can leave such a pair.
pub fn id_of(line: &[u8]) -> String {
    format!("{:016x}", hash_of(line.trim_ascii()))
}

fn parse(line: &[u8]) -> Option<Row> {
    Row::parse(line).map(|row| row.named(&id_of(line)))
}

pub struct Snapshot<'a> {
    journal: &'a Journal,
    log: Vec<u8>,
    rows: OnceCell<LogRows>,
}

struct LogRows {
    rows: Vec<Row>,
    ids: HashSet<String>,
}

impl<'a> Snapshot<'a> {
    pub fn take(journal: &'a Journal) -> Result<Self> {
        Ok(Self { journal, log: files::read(&journal.file(LOG))?, rows: OnceCell::new() })
    }

    /// The log's rows after the one with this id, if that is in the log. Only they are parsed.
    pub fn log_after(&self, id: &str) -> Option<Vec<Row>> {
        let lines = files::lines(&self.log);
        let mut seen = HashSet::new();
        let mut distinct = lines.into_iter().filter(|line| seen.insert(line.trim_ascii()));
        distinct.find(|line| id_of(line) == id)?;
        Some(distinct.filter_map(parse).collect())
    }

    fn parsed(&self) -> &LogRows {
        self.rows.get_or_init(|| {
            let mut ids = HashSet::new();
            let rows = files::lines(&self.log).into_iter().filter_map(parse);
            LogRows { rows: rows.filter(|row| ids.insert(row.row_id.clone())).collect(), ids }
        })
    }

    /// The log's rows, oldest first.
    pub fn log(&self) -> &[Row] {
        &self.parsed().rows
    }

    /// Whether an archived row was still in the log at this moment. If so, neither it nor what
    /// follows it in its archive had been archived.
    pub fn was_in_log(&self, row: &Row) -> bool {
        self.parsed().ids.contains(&row.row_id)
    }

    /// Whether a row was archived after this moment.
    pub fn is_later(&self, row: &Row) -> bool {
        let newest = self.log().iter().rev().find_map(|row| row.seq).unwrap_or(u64::MAX);
        self.was_in_log(row) || row.seq > Some(newest)
    }

    /// The offset in an archive at which the log's rows begin, or else its length.
    pub fn archive_end(&self, day: &str) -> Result<u64> {
        let mut archive = self.archive_back(day, u64::MAX)?;
        let mut end = archive.offset();
        while let Some(row) = archive.previous()?.filter(|row| self.is_later(row)) {
            if self.was_in_log(&row) {
                end = archive.offset();
            }
        }
        Ok(end)
    }

    /// The days that have an archive, oldest first.
    pub fn days(&self) -> Result<Vec<String>> {
        self.journal.archive_days()
    }

    /// The rows of an archive before offset `end`, newest first.
    pub fn archive_back(&self, day: &str, end: u64) -> Result<RowsBack> {
        LinesBack::open(self.journal.archive(day), end).map(RowsBack)
    }

    /// Visits every row, day by day, and the log's last.
    pub fn for_each_row(&self, mut visit: impl FnMut(Row)) -> Result<()> {
        for day in self.journal.archive_days()? {
            let path = self.journal.archive(&day);
            let Some(file) = if_present(files::open(&path)).during("read", &path)? else {
                continue;
            };
            let mut seen = HashSet::new();
            for line in BufReader::new(file).split(b'\n') {
                let Some(row) = parse(&line.during("read", &path)?) else { continue };
                if self.was_in_log(&row) {
                    break;
                }
                if seen.insert(hash_of(&row.row_id)) {
                    visit(row);
                }
            }
        }
        self.log().iter().cloned().for_each(visit);
        Ok(())
    }
}

pub struct RowsBack(LinesBack);

impl RowsBack {
    pub fn previous(&mut self) -> Result<Option<Row>> {
        while let Some(line) = self.0.previous()? {
            if let Some(row) = parse(&line) {
                return Ok(Some(row));
            }
        }
        Ok(None)
    }

    /// The offset of the row that was taken last.
    pub fn offset(&self) -> u64 {
        self.0.offset()
    }
}
