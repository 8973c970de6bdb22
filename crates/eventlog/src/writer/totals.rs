//! The files that hold the index of open tasks.
//!
//! Every writer reads `index.json` and writes it again, so that stays small. The tasks that have been
//! quiet the longest are set aside in a thousand other files, of which a task's id names one.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use porthole_core::stable_hash;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::error::Result;
use crate::files;
use crate::layout::Journal;

const INDEX: &str = "index.json";
const ASIDE: &str = "index.aside";
const ASIDE_FILES: u64 = 1_024;
/// Past this size, the index keeps the newer half.
const INDEX_BYTES: usize = 64 << 10;

type Entries = BTreeMap<String, Box<RawValue>>;

pub(crate) struct Totals {
    pub entries: Entries,
    /// The files from which entries have been brought back, as they are without those.
    aside: BTreeMap<PathBuf, Entries>,
}

/// What the files need to know of an entry.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Brief {
    pub started: f64,
    pub room: Option<String>,
    seq: u64,
}

fn brief(entry: &RawValue) -> Brief {
    serde_json::from_str(entry.get()).unwrap_or_default()
}

/// A key is an id, and may go on with a zero and a room.
fn id_in(key: &str) -> &str {
    key.split_once('\0').map_or(key, |(id, _)| id)
}

fn file_of(journal: &Journal, id: &str) -> PathBuf {
    journal.file(ASIDE).join(format!("{:03x}.json", stable_hash(id_in(id)) % ASIDE_FILES))
}

impl Totals {
    pub fn read<'a>(journal: &Journal, ids: impl IntoIterator<Item = &'a str>) -> Self {
        let mut totals = Self {
            entries: files::read_json(&journal.file(INDEX)).unwrap_or_default(),
            aside: BTreeMap::new(),
        };
        for id in BTreeSet::from_iter(ids.into_iter().map(id_in)) {
            let path = file_of(journal, id);
            let changed = totals.aside.remove(&path);
            let was_changed = changed.is_some();
            let all: Entries = changed.or_else(|| files::read_json(&path)).unwrap_or_default();
            let (own, others): (Entries, Entries) =
                all.into_iter().partition(|(key, _)| id_in(key) == id);
            totals.aside.extend((was_changed || !own.is_empty()).then_some((path, others)));
            own.into_iter().for_each(|(key, entry)| _ = totals.entries.entry(key).or_insert(entry));
        }
        totals
    }

    pub fn save(mut self, journal: &Journal) -> Result<()> {
        let mut bytes: usize =
            self.entries.iter().map(|(key, entry)| key.len() + entry.get().len()).sum();
        if bytes > INDEX_BYTES {
            files::create_folder(&journal.file(ASIDE))?;
            let by_age = BTreeSet::from_iter(
                self.entries.iter().map(|(key, entry)| (brief(entry).seq, key.clone())),
            );
            for (_, key) in by_age {
                let Some(entry) =
                    (bytes > INDEX_BYTES / 2).then(|| self.entries.remove(&key)).flatten()
                else {
                    break;
                };
                bytes -= key.len() + entry.get().len();
                let file = self.aside.entry(file_of(journal, &key));
                file.or_insert_with_key(|path| files::read_json(path).unwrap_or_default())
                    .insert(key, entry);
            }
        }
        let index = (journal.file(INDEX), self.entries);
        self.aside.into_iter().chain([index]).try_for_each(|(path, entries)| {
            files::replace(&path, files::json_line(&entries).as_bytes())
        })
    }

    /// The files that hold entries.
    pub fn files(journal: &Journal) -> impl Iterator<Item = PathBuf> {
        let folder = journal.file(ASIDE);
        [journal.file(INDEX)]
            .into_iter()
            .chain(files::names_in(&folder).map(move |name| folder.join(name)))
    }

    /// What one of those holds without the entries that `goes` holds of, if there are any such.
    pub fn without(bytes: &[u8], goes: impl Fn(&Brief) -> bool) -> Option<Vec<u8>> {
        let mut entries: Entries = serde_json::from_slice(bytes).ok()?;
        let count = entries.len();
        entries.retain(|_, entry| !goes(&brief(entry)));
        (entries.len() < count).then(|| files::json_line(&entries).into_bytes())
    }
}
