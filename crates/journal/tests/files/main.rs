//! The journal on real files: damage, other writers, and readers that fall behind.

mod reading;
mod writing;

use std::fs;
use std::io::Write;
use std::path::PathBuf;

use porthole_core::events::{Kind, Row, Task};
use porthole_journal::{Journal, Patience};

/// Noon on 2 March 2026.
const NOON: f64 = 1_772_452_800.0;
const DAY: f64 = 86_400.0;

struct Fixture {
    folder: tempfile::TempDir,
    journal: Journal,
}

impl Fixture {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join("state")).unwrap();
        Self { journal: Journal::new(folder.path()), folder }
    }

    fn path(&self, ending: &str) -> PathBuf {
        self.folder.path().join(format!("state/agent-activity.{ending}"))
    }

    fn read(&self, ending: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.path(ending)).unwrap_or_default()).into_owned()
    }

    /// Adds to a file behind the writer's back, as another program would.
    fn add(&self, ending: &str, text: impl AsRef<[u8]>) {
        let mut file =
            fs::File::options().append(true).create(true).open(self.path(ending)).unwrap();
        file.write_all(text.as_ref()).unwrap();
    }

    fn append(&self, rows: impl IntoIterator<Item = Row>) {
        self.journal.append(rows.into_iter().collect(), Patience::LONG).unwrap();
    }
}

fn notice(ts: f64, line: impl ToString) -> Row {
    Row::new(ts, Kind::Notice, &line.to_string())
}

fn of_task(kind: Kind, ts: f64, task: &str, room: Option<&str>) -> Row {
    Row {
        task: Some(Task::new(task)),
        room: room.map(Into::into),
        ..Row::new(ts, kind, kind.name())
    }
}

/// A row as sutando writes it.
fn foreign(ts: f64, line: impl std::fmt::Display) -> String {
    format!("{{\"ts\": {ts}, \"line\": \"{line}\", \"kind\": \"notice\"}}\n")
}
