//! A file as a source for the pump, through growth, truncation, replacement and deletion.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use porthole_core::Channel;

use crate::{OffsetReader, Slice};

pub(crate) const READ_BYTES: usize = 256 * 1024;
/// This much of what was read last is checked to be still there, since a file that was truncated
/// may have grown past its old size by the next look.
const FINGERPRINT_BYTES: usize = 1024;

/// Reads a file from its start, and then whatever is added. It never writes to it or locks it.
///
/// | the file is | what happens |
/// |---|---|
/// | not there yet | it is waited for |
/// | truncated or rewritten | a gap of unknown size, then the new content |
/// | renamed or deleted | it is still read, for whoever has it open |
/// | replaced | the old one is read to its end, then the new one |
pub struct FollowedFile {
    path: Option<PathBuf>,
    open: Option<OpenFile>,
    channel: Option<Channel>,
    sealed: bool,
}

struct OpenFile {
    file: File,
    position: u64,
    /// The bytes just before `position`.
    fingerprint: Vec<u8>,
    /// Where to stop, once the work has finished.
    end: Option<u64>,
}

impl FollowedFile {
    /// Follows whichever file has this path.
    pub fn at(path: impl Into<PathBuf>) -> Self {
        Self { path: Some(path.into()), open: None, channel: None, sealed: false }
    }

    /// Follows this very file, which must be open for reading. Its own position is left alone.
    pub fn of(file: File) -> Self {
        Self { path: None, open: Some(OpenFile::new(file)), channel: None, sealed: false }
    }

    /// Marks its output as coming from `channel`.
    pub fn on(self, channel: Channel) -> Self {
        Self { channel: Some(channel), ..self }
    }

    /// How far the present file has been read.
    pub fn position(&self) -> u64 {
        self.open.as_ref().map_or(0, |open| open.position)
    }

    /// Reads the present file no further than `end`, until this is called again.
    pub fn stop_at(&mut self, end: u64) {
        self.open.iter_mut().for_each(|open| open.end = Some(end));
    }

    /// Goes on from `position` in the present file. Marking what is passed over is left to the caller.
    pub fn skip_to(&mut self, position: u64) {
        if let Some(open) = &mut self.open {
            (open.position, open.fingerprint) = (position, Vec::new());
        }
    }

    fn next_bytes(&mut self) -> io::Result<(Vec<u8>, bool)> {
        // Looked for first, so that the old file is read once more after the new one has begun.
        let successor = self.successor();
        let found = self.open.as_mut().map(OpenFile::read).transpose()?.unwrap_or_default();
        if found != (Vec::new(), false) {
            return Ok(found);
        }
        match successor {
            Ok(Some(file)) => self.open.insert(OpenFile::new(file)).read(),
            // A rotated log may be unreadable for a moment, until it is given its owner.
            Err(error) if self.open.is_none() => Err(error),
            _ => Ok(found),
        }
    }

    /// Another file at the path. An empty one does not count: the writer may still have the old.
    fn successor(&self) -> io::Result<Option<File>> {
        let Some(path) = &self.path else { return Ok(None) };
        let current = self.open.as_ref().map(|open| open.file.metadata()).transpose()?;
        open_if(path, |found| {
            current.is_none_or(|it| identity(&it) != identity(found) && found.len() > 0)
        })
    }
}

/// What tells a file from every other, whatever it is called.
pub(crate) fn identity(file: &Metadata) -> (u64, u64) {
    (file.dev(), file.ino())
}

/// Opens the regular file at `path`, if there is one and it is wanted.
pub(crate) fn open_if(
    path: &Path,
    is_wanted: impl FnOnce(&Metadata) -> bool,
) -> io::Result<Option<File>> {
    let opened = fs::metadata(path).and_then(|found| {
        if found.is_dir() {
            return Err(io::Error::other("it is a folder"));
        } else if !found.is_file() {
            return Err(io::Error::other(
                "it is not a regular file; `porthole pipe` takes a stream",
            ));
        }
        // Should it have become a pipe just now, opening it must not wait for a writer.
        let open = || File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path);
        is_wanted(&found).then(open).transpose()
    });
    match opened {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        opened => opened,
    }
}

pub(crate) fn cannot_follow(path: &Path, error: io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("cannot follow {}: {error}", path.display()))
}

impl OffsetReader for FollowedFile {
    /// Offsets count what has been read from all the files in turn, so only the latest is valid.
    fn read(&mut self, offset: u64) -> io::Result<Slice> {
        let (bytes, lossy) = self.next_bytes().map_err(|error| match &self.path {
            Some(path) => cannot_follow(path, error),
            None => error,
        })?;
        if self.sealed {
            self.seal();
        }
        Ok(Slice { next: offset + bytes.len() as u64, bytes, lossy })
    }

    fn channel(&self) -> Option<Channel> {
        self.channel
    }

    fn seal(&mut self) {
        self.sealed = true;
        if let Some(open) = &mut self.open {
            open.end = open.end.or_else(|| Some(open.file.metadata().ok()?.len()));
        }
    }
}

impl OpenFile {
    fn new(file: File) -> Self {
        Self { file, position: 0, fingerprint: Vec::new(), end: None }
    }

    /// The next bytes, and whether the file had to be started over.
    fn read(&mut self) -> io::Result<(Vec<u8>, bool)> {
        let size = self.file.metadata()?.len().min(self.end.unwrap_or(u64::MAX));
        let wanted = size.saturating_sub(self.position).min(READ_BYTES as u64) as usize;
        let known = self.fingerprint.len();
        // One read for the old and the new, so that no truncation can come between them.
        let mut bytes = vec![0; known + wanted];
        let length = self.file.read_at(&mut bytes, self.position - known as u64)?;
        bytes.truncate(length);
        if !bytes.starts_with(&self.fingerprint) {
            (self.position, self.fingerprint) = (0, Vec::new());
            return Ok((self.read()?.0, true));
        }
        // In mid-flow, stop at a line's end, where another file's turn does least harm.
        if wanted == READ_BYTES
            && let Some(last) = bytes[known..].iter().rposition(|&byte| byte == b'\n')
        {
            bytes.truncate(known + last + 1);
        }
        self.fingerprint = bytes[bytes.len().saturating_sub(FINGERPRINT_BYTES)..].to_vec();
        bytes.drain(..known);
        self.position += bytes.len() as u64;
        Ok((bytes, false))
    }
}
