//! One session's files in `state/turns/`. All of it is masked.
//!
//! ```text
//! KEY.turn       a turn's lines, which are its activity's output byte for byte
//! KEY.bookmark   where that turn begins in the transcript
//! KEY.output     a step's output, from an agent that sends it as signals
//! ```

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use porthole_core::glance::Vitals;
use porthole_core::turn::{Entry, LEAN_FROM_BYTES, LEAN_TEXT_BYTES, Line, MAX_TURN_BYTES};
use porthole_core::{Place, Status, stable_hash};
use porthole_eventlog::{During, Journal, Result, files};
use serde::{Deserialize, Serialize};

use super::Bookmark;

pub const TURN: &str = "turn";
pub const OUTPUT: &str = "output";
const BOOKMARK: &str = "bookmark";
/// The most output that one step can send as signals.
const MAX_OUTPUT_BYTES: u64 = 256 << 20;

/// One line of a `.output` file.
#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum OutputLine {
    Open {
        step: String,
        label: String,
        at: u64,
        /// Where it runs, if it is a shell command.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        place: Option<Place>,
    },
    Detail {
        detail: String,
    },
    Vitals {
        vitals: Option<Vitals>,
    },
    /// The agent has left something out here.
    Gap,
    Text {
        text: String,
        at: u64,
    },
    /// Past the limit, this much was not kept.
    Lost {
        bytes: u64,
    },
    End {
        status: Status,
        detail: Option<String>,
        at: u64,
    },
}

/// What one session has yet to deliver of its turns.
#[derive(Clone)]
pub struct Shelf {
    folder: PathBuf,
}

impl Shelf {
    /// The folder of all sessions' shelves.
    pub fn all_in(journal: &Journal) -> PathBuf {
        journal.agents_folder().with_file_name("turns")
    }

    /// The shelf of this session. It need not exist.
    pub fn of(journal: &Journal, session: &str) -> Self {
        Self { folder: Self::all_in(journal).join(format!("{:016x}", stable_hash(session))) }
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.folder
    }

    pub(super) fn path(&self, key: &str, kind: &str) -> PathBuf {
        self.folder.join(format!("{key}.{kind}"))
    }

    /// The keys that have a file of this kind.
    pub(super) fn keys(&self, kind: &str) -> Vec<String> {
        let key = |name: String| Some(name.strip_suffix(kind)?.strip_suffix('.')?.to_owned());
        files::names_in(&self.folder).filter_map(key).collect()
    }

    /// Each turn that is here, by its key, with the length that its activity will have at least.
    pub fn turns(&self) -> Vec<(String, u64)> {
        let length = |key: &str| Some(fs::metadata(self.path(key, TURN)).ok()?.len());
        self.keys(TURN)
            .into_iter()
            .filter_map(|key| Some((length(&key)?, key)))
            .map(|(length, key)| (key, length))
            .collect()
    }

    /// When anything here last changed, unless there is nothing.
    pub(crate) fn changed_at(&self) -> Option<SystemTime> {
        let changed = |name| fs::metadata(self.folder.join(name)).and_then(|it| it.modified()).ok();
        files::names_in(&self.folder)
            .filter(|name| !name.ends_with(BOOKMARK))
            .filter_map(changed)
            .max()
    }

    /// The lock that makes one process the session's reporter.
    pub(super) fn take_charge(&self) -> Option<File> {
        File::open(&self.folder).ok().filter(|folder| folder.try_lock().is_ok())
    }

    pub(crate) fn set_bookmark(&self, key: &str, bookmark: &Bookmark) -> Result<()> {
        let path = self.path(key, BOOKMARK);
        files::create_folder(&self.folder)?;
        let mut file = files::private().truncate(true).open(&path).during("write", &path)?;
        file.write_all(files::json_line(bookmark).as_bytes()).during("write", &path)
    }

    pub(super) fn bookmark(&self, key: &str) -> Option<Bookmark> {
        files::read_json(&self.path(key, BOOKMARK))
    }

    /// Adds lines to a turn, within the limits on its size.
    pub(crate) fn add_to_turn(
        &self,
        key: &str,
        lines: impl IntoIterator<Item = Line>,
    ) -> Result<()> {
        self.append(&self.path(key, TURN), |length| {
            let mut text = String::new();
            for mut line in lines {
                let length = length + text.len() as u64;
                if length > LEAN_FROM_BYTES {
                    line.entry.shorten(LEAN_TEXT_BYTES);
                }
                if length <= MAX_TURN_BYTES || matches!(line.entry, Entry::Answer { .. }) {
                    let json = files::json_line(&line);
                    let fills_it =
                        length <= MAX_TURN_BYTES && length + json.len() as u64 > MAX_TURN_BYTES;
                    text += &json;
                    text.extend(
                        fills_it.then(|| files::json_line(&Line { at: None, entry: Entry::Cut })),
                    );
                }
            }
            text
        })
    }

    /// Adds a line to a step's output. `open` gives its first line, should it have none yet.
    pub(crate) fn add_to_output(
        &self,
        key: &str,
        open: Option<OutputLine>,
        line: OutputLine,
    ) -> Result<()> {
        self.append(&self.path(key, OUTPUT), |length| {
            let line = match line {
                OutputLine::Text { text, .. } if length > MAX_OUTPUT_BYTES => {
                    OutputLine::Lost { bytes: text.len() as u64 }
                }
                line => line,
            };
            open.filter(|_| length == 0).iter().chain([&line]).map(files::json_line).collect()
        })
    }

    /// In one write, so that no other process's line lands inside.
    fn append(&self, path: &Path, text: impl FnOnce(u64) -> String) -> Result<()> {
        files::create_folder(&self.folder)?;
        let write = || -> io::Result<()> {
            let mut file = files::private().append(true).open(path)?;
            let (length, mut last) = (file.metadata()?.len(), [b'\n']);
            if length > 0 {
                file.read_exact_at(&mut last, length - 1)?;
            }
            // A full disk may have torn the last line.
            let mended = if last == [b'\n'] { "" } else { "\n" };
            file.write_all((mended.to_owned() + &text(length)).as_bytes())
        };
        write().during("write", path)
    }

    pub(crate) fn remove(&self, key: &str) {
        // What stays is offered again, which is harmless.
        [TURN, OUTPUT, BOOKMARK]
            .into_iter()
            .for_each(|kind| drop(fs::remove_file(self.path(key, kind))));
    }
}
