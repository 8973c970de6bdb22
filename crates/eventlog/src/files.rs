//! Files of lines: reading them from either end, adding to them, and replacing them whole.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::ops::ControlFlow;
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{During, Result};

/// How much [`LinesBack`] reads at a time, unless a line is longer.
const BLOCK_BYTES: usize = 16 * 1024;

/// Tells one state of a file from the next without reading it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp {
    inode: u64,
    len: u64,
    modified: (i64, i64),
    seq: u64,
}

impl Stamp {
    /// `None` if there is no such file.
    pub fn of(path: &Path) -> Option<Self> {
        let meta = fs::metadata(path).ok()?;
        Some(Self {
            inode: meta.ino(),
            len: meta.len(),
            modified: (meta.mtime(), meta.mtime_nsec()),
            seq: 0,
        })
    }

    pub(crate) fn with_seq(self, seq: u64) -> Self {
        Self { seq, ..self }
    }

    /// When the file last changed, in seconds and nanoseconds since the epoch.
    pub fn modified(self) -> (i64, i64) {
        self.modified
    }
}

/// Turns "not found" into `None`.
pub(crate) fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// Opens a file for reading. Opening a pipe would wait for its writer, so only files will do.
pub(crate) fn open(path: &Path) -> io::Result<File> {
    if fs::metadata(path)?.is_file() {
        File::open(path)
    } else {
        Err(io::Error::other("not a file"))
    }
}

/// The whole file; nothing if it is missing.
pub(crate) fn read(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if_present(open(path).and_then(|mut file| file.read_to_end(&mut bytes)))
        .during("read", path)?;
    Ok(bytes)
}

/// The first `limit` bytes as text, without a byte order mark.
pub fn read_text(path: &Path, limit: u64) -> io::Result<String> {
    let mut bytes = Vec::new();
    open(path)?.take(limit).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned())
}

/// `None` if the file is missing or corrupt.
pub fn read_json<T: DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_str(&read_text(path, u64::MAX).ok()?).ok()
}

/// The last `limit` bytes of an open file, and whether they are all of it.
pub(crate) fn read_tail(file: &File, limit: u64) -> io::Result<(Vec<u8>, bool)> {
    let len = file.metadata()?.len();
    let start = len.saturating_sub(limit);
    let mut bytes = vec![0; (len - start) as usize];
    file.read_exact_at(&mut bytes, start)?;
    Ok((bytes, start == 0))
}

/// The same of the file at `path`, if it can be read.
pub fn tail_of(path: &Path, limit: u64) -> Option<(Vec<u8>, bool)> {
    read_tail(&open(path).ok()?, limit).ok()
}

/// The names in a folder; none if it cannot be listed.
pub fn names_in(folder: &Path) -> impl Iterator<Item = String> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().into_string().ok())
}

/// Where each line of `bytes` ends, its `\n` included. An unterminated last one is not counted.
pub(crate) fn line_ends(bytes: &[u8]) -> impl DoubleEndedIterator<Item = usize> {
    memchr::memchr_iter(b'\n', bytes).map(|at| at + 1)
}

/// The lines of `bytes`, each with its `\n`. No other character ends a line.
pub fn lines(bytes: &[u8]) -> Vec<&[u8]> {
    let mut start = 0;
    let ends = line_ends(bytes).chain([bytes.len()]);
    let lines = ends.map(|end| &bytes[std::mem::replace(&mut start, end)..end]);
    lines.filter(|line| !line.is_empty()).collect()
}

/// Visits each line of a file from an offset on, until `visit` breaks. A missing file has none.
pub(crate) fn for_each_line(
    path: &Path,
    from: u64,
    mut visit: impl FnMut(&[u8]) -> ControlFlow<()>,
) -> Result<()> {
    let mut read = || {
        let (mut file, mut line) =
            (BufReader::with_capacity(4 * BLOCK_BYTES, open(path)?), Vec::new());
        file.seek(SeekFrom::Start(from))?;
        while file.read_until(b'\n', &mut line)? > 0 && visit(&line).is_continue() {
            line.clear();
        }
        Ok(())
    };
    if_present(read()).during("read", path).map(drop)
}

/// `value` as a line of JSON. Python's `splitlines` also breaks at three characters that JSON
/// leaves bare, so they are escaped: sutando's writer would tear the line when it rotates the log.
pub fn json_line(value: &impl Serialize) -> String {
    let json = serde_json::to_string(value).unwrap_or_default();
    json.replace('\u{85}', "\\u0085").replace('\u{2028}', "\\u2028").replace('\u{2029}', "\\u2029")
        + "\n"
}

/// Makes a folder, and any that are missing above it, for its owner alone.
pub fn create_folder(path: &Path) -> Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path).during("create", path)
}

/// Opens a file to read and write it. A new one is for its owner alone.
pub fn private() -> OpenOptions {
    let mut options = File::options();
    options.read(true).write(true).create(true).mode(0o600);
    options
}

/// Opens a file to read it and add to its end.
pub(crate) fn open_to_append(path: &Path) -> io::Result<File> {
    private().append(true).open(path)
}

/// Adds whole lines in one write. A torn last line is ended first, so that it spoils no other.
pub(crate) fn append_lines(path: &Path, lines: &[u8]) -> Result<()> {
    let append = || {
        let mut file = open_to_append(path)?;
        match read_tail(&file, 1)?.0[..] {
            [] | [b'\n'] => file.write_all(lines),
            _ => file.write_all(&[b"\n", lines].concat()),
        }
    };
    append().during("write", path)
}

/// Replaces a file in one step, keeping its permissions. The caller holds the file's lock, so one
/// temporary name will do, and a killed writer leaves no litter behind its successor.
pub fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let temporary = path.with_file_name(format!(".{name}.tmp"));
    let write = || {
        let mut file = private().truncate(true).open(&temporary)?;
        if let Some(old) = if_present(fs::metadata(path))? {
            file.set_permissions(old.permissions())?;
        }
        file.write_all(bytes)?;
        fs::rename(&temporary, path)
    };
    write().during("write", path)
}

/// A file's lines from the last to the first, at a cost that follows how many are taken.
pub(crate) struct LinesBack {
    path: PathBuf,
    file: Option<File>,
    /// Where in the file `held` begins.
    start: u64,
    held: Vec<u8>,
}

impl LinesBack {
    /// The lines before offset `end`. A missing file has none.
    pub fn open(path: PathBuf, end: u64) -> Result<Self> {
        let file = if_present(open(&path)).during("read", &path)?;
        let len = file.as_ref().and_then(|file| file.metadata().ok()).map_or(0, |meta| meta.len());
        Ok(Self { path, file, start: end.min(len), held: Vec::new() })
    }

    /// The offset of the line that was taken last.
    pub fn offset(&self) -> u64 {
        self.start + self.held.len() as u64
    }

    pub fn previous(&mut self) -> Result<Option<Vec<u8>>> {
        let Some(file) = &self.file else { return Ok(None) };
        loop {
            let before_last_byte = &self.held[..self.held.len().saturating_sub(1)];
            if let Some(at) = memchr::memrchr(b'\n', before_last_byte) {
                return Ok(Some(self.held.split_off(at + 1)));
            }
            if self.start == 0 {
                return Ok(Some(std::mem::take(&mut self.held)).filter(|line| !line.is_empty()));
            }
            let size = self.start.min(BLOCK_BYTES.max(self.held.len()) as u64);
            self.start -= size;
            let mut block = vec![0; size as usize];
            file.read_exact_at(&mut block, self.start).during("read", &self.path)?;
            block.append(&mut self.held);
            self.held = block;
        }
    }
}
