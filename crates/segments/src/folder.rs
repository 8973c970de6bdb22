//! One activity's files, which only the owner can read.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use porthole_core::frames::to_json;
use porthole_core::{Additions, Annotated, Row, Size};
use serde::{Deserialize, Serialize};

/// The version of the files that this release writes. It reads the earlier one too.
pub const FORMAT: u32 = 2;
/// A run of output. Its name is the offset at which it starts.
pub const SEGMENT: &str = "log";
/// The terminal's state at the start of the segment with the same name.
pub const CHECKPOINT: &str = "checkpoint";
/// A page of the output as it is shown, for search. Its name is its place among the pages.
pub const TEXT: &str = "text";
/// A file that is about to take another's place.
const DRAFT: &str = "draft";
const ROW_COPY: &str = "row.jsonl";
const REMOVAL_TRIES: usize = 16;

/// What is stored of an activity, apart from its output.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Saved {
    /// Its row.
    pub row: Row,
    /// Its lease, if it has one.
    pub lease_ms: Option<u64>,
    /// The terminal's size at the start.
    pub size: Option<Size>,
    /// The additions to its row.
    #[serde(default, skip_serializing_if = "Additions::is_empty")]
    pub additions: Additions,
}

impl Saved {
    /// Its row, with the additions.
    pub fn annotated(&self) -> Annotated<Row> {
        Annotated { value: self.row.clone(), additions: self.additions.clone() }
    }
}

/// Where one activity's files are. It need not exist.
#[derive(Clone)]
pub struct Folder(PathBuf);

impl Folder {
    /// The folder of all activities' folders.
    pub fn parent(root: &Path) -> PathBuf {
        root.join("output")
    }

    /// The folder of the activity with this key.
    pub fn of(root: &Path, key: &str) -> Self {
        Self(Self::parent(root).join(key))
    }

    /// Its path.
    pub fn path(&self) -> &Path {
        &self.0
    }

    /// The file of this kind that starts at an offset.
    pub fn file(&self, start: u64, kind: &str) -> PathBuf {
        self.0.join(format!("{start:016}.{kind}"))
    }

    /// The offsets that have a file of this kind, in order.
    pub fn starts(&self, kind: &str) -> io::Result<Vec<u64>> {
        let mut starts = Vec::new();
        for entry in unless_missing(fs::read_dir(&self.0))?.into_iter().flatten() {
            let name = entry?.file_name();
            let parts = name.to_str().and_then(|name| name.split_once('.'));
            starts.extend(parts.filter(|it| it.1 == kind).and_then(|it| it.0.parse::<u64>().ok()));
        }
        starts.sort_unstable();
        Ok(starts)
    }

    /// Makes the folder, with a copy of the row from which a lost database is rebuilt.
    pub fn copy_row(&self, saved: &Saved) -> io::Result<()> {
        create_private(&self.0)?;
        // The leading newline parts it from a line that was torn.
        let line = format!("\n{}", to_json(saved));
        private().append(true).open(self.0.join(ROW_COPY))?.write_all(line.as_bytes())
    }

    /// The newest copy of the row that can be read.
    pub fn copied_row(&self) -> Option<Saved> {
        let lines = fs::read(self.0.join(ROW_COPY)).ok()?;
        lines.rsplit(|byte| *byte == b'\n').find_map(|line| serde_json::from_slice(line).ok())
    }

    /// Overwrites a checkpoint, if it is still there.
    pub fn replace_checkpoint(&self, at: u64, state: &str) -> io::Result<()> {
        let mut file = private().create(false).truncate(true).open(self.file(at, CHECKPOINT))?;
        file.write_all(&crate::record::encode(at, state.as_bytes()))
    }

    /// Puts a file in place whole, even across a power cut if `must_last`. One caller at a time.
    pub fn replace(&self, file: &Path, bytes: &[u8], must_last: bool) -> io::Result<()> {
        let draft = self.0.join(DRAFT);
        let write = || {
            let mut written = private().truncate(true).open(&draft)?;
            written.write_all(bytes)?;
            must_last.then(|| written.sync_data()).transpose()?;
            fs::rename(&draft, file)
        };
        write().inspect_err(|_| drop(fs::remove_file(&draft)))
    }

    /// What the files of its output take.
    pub fn bytes(&self) -> io::Result<u64> {
        let mut bytes = 0;
        for entry in fs::read_dir(&self.0)? {
            let entry = entry?;
            bytes += if entry.file_name() == ROW_COPY { 0 } else { entry.metadata()?.len() };
        }
        Ok(bytes)
    }

    /// Deletes it, with all that it holds.
    pub fn remove(&self) -> io::Result<()> {
        let remove = || unless_missing(fs::remove_dir_all(&self.0)).map(drop);
        // Its producer may add a file while the others go.
        for _ in 0..REMOVAL_TRIES {
            match remove() {
                Err(error) if error.kind() == ErrorKind::DirectoryNotEmpty => {}
                outcome => return outcome,
            }
        }
        remove()
    }
}

/// Makes a folder, and those above it, for the owner alone.
pub fn create_private(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

/// Opens a file for writing, and creates it if need be.
pub fn private() -> OpenOptions {
    let mut options = File::options();
    options.create(true).write(true).mode(0o600);
    options
}

/// Caps delete files while they are being read, so a missing one is no fault.
pub fn unless_missing<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        outcome => outcome.map(Some),
    }
}
