//! Log files by name or by pattern, as one activity in which no two files share a line.

mod log_file;
mod turns;

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use self::log_file::{Likeness, LogFile};
use self::turns::{Turns, Voice};
use crate::followed::{cannot_follow, identity, open_if};
use crate::{Mirror, pump};

/// The longest that new output, or the end of the work, goes unnoticed.
const LONGEST_WAIT: Duration = Duration::from_millis(50);
/// How often patterns are matched again.
const MATCH_PERIOD: Duration = Duration::from_millis(250);
/// A deleted file takes its space for as long as it is open, so it is let go after this much silence.
const DELETED_SILENCE: Duration = Duration::from_secs(5);
const MAX_FILES: usize = 200;

/// Follows every file that has, or has had, one of these names. Each is read once, from its start,
/// whatever it is renamed to.
pub struct FileSet {
    names: Vec<PathBuf>,
    mirror: Mirror,
    members: Vec<Member>,
    turns: Turns,
    matched_at: Option<Instant>,
    /// Matches that cannot be read, and have been said to be.
    unreadable: HashSet<PathBuf>,
}

struct Member {
    /// The name under which it was found, until another file has that.
    path: Option<PathBuf>,
    file: LogFile,
    voice: Voice,
}

impl FileSet {
    /// A name with `*`, `?` or `[` is also a pattern, as in a shell.
    pub fn new(mirror: &Mirror, names: Vec<PathBuf>) -> Self {
        let (mirror, turns) = (mirror.clone(), Turns::new(mirror));
        Self {
            names,
            mirror,
            members: Vec::new(),
            turns,
            matched_at: None,
            unreadable: HashSet::new(),
        }
    }

    /// Mirrors until the work has finished, as [`Pump::run`](crate::Pump::run) does.
    pub fn run(&mut self, wait: impl FnMut(Duration) -> bool) -> io::Result<()> {
        let mirror = self.mirror.clone();
        pump::rounds(&mirror, LONGEST_WAIT, || self.look().and_then(|()| self.round()), wait)?;
        self.turns.stop_waiting();
        // Twice, since a file's successor is taken up only once that file has been read.
        for _ in 0..2 {
            self.matched_at = None;
            self.look()?;
            self.members.iter_mut().try_for_each(|member| member.file.seal())?;
            pump::last_rounds(&mirror, || self.round())?;
        }
        Ok(())
    }

    fn round(&mut self) -> io::Result<bool> {
        let mut found = false;
        for Member { file, voice, .. } in &mut self.members {
            if voice.is_silent() {
                found |= file.read(voice)?;
            }
        }
        found |= self.turns.give(self.members.iter_mut().map(|member| &mut member.voice));
        Ok(found)
    }

    /// Takes up the files that have appeared, and lets go of those that have gone.
    fn look(&mut self) -> io::Result<()> {
        for name in self.names.clone() {
            let is_followed = self.members.iter().any(|it| it.path.as_ref() == Some(&name));
            match self.take_up(&name) {
                // A rotated log may be unreadable for a moment, until it is given its owner.
                Err(error) if !is_followed => return Err(cannot_follow(&name, error)),
                _ => {}
            }
        }
        if self.matched_at.is_none_or(|at| at.elapsed() >= MATCH_PERIOD) {
            self.matched_at = Some(Instant::now());
            for path in self.names.clone().iter().flat_map(|name| matches(name)) {
                if let Err(error) = self.take_up(&path)
                    && self.unreadable.insert(path.clone())
                {
                    self.turns.remark(&cannot_follow(&path, error).to_string());
                }
            }
        }
        self.members.retain(|Member { path, file, voice }| {
            let is_named = path.as_ref().is_some_and(|path| self.names.contains(path));
            is_named || !voice.is_silent() || file.silence() < DELETED_SILENCE || !file.is_deleted()
        });
        Ok(())
    }

    fn take_up(&mut self, path: &Path) -> io::Result<()> {
        let earlier = self.members.iter().position(|it| it.path.as_deref() == Some(path));
        let is_wanted = |found: &std::fs::Metadata| {
            // An empty file shows nothing yet of what it is.
            let is_due = |at: usize| found.len() > 0 && self.members[at].file.is_read();
            self.members.iter().all(|it| it.file.identity != identity(found))
                && earlier.is_none_or(is_due)
        };
        let Some(file) = open_if(path, is_wanted)? else { return Ok(()) };
        let file = LogFile::new(file)?;
        if let Some(earlier) = earlier.map(|at| &mut self.members[at]) {
            match earlier.file.likeness(&file) {
                Likeness::LongerCopy => {
                    earlier.file.go_on_in(file);
                    return Ok(());
                }
                Likeness::SameStart => self
                    .turns
                    .remark(&format!("{} was replaced, and is shown again", path.display())),
                Likeness::None => {}
            }
            earlier.path = None;
        }
        self.make_room()?;
        self.members.push(Member { path: Some(path.to_owned()), file, voice: self.turns.voice() });
        Ok(())
    }

    /// Past the limit, the file that was rotated away first goes.
    fn make_room(&mut self) -> io::Result<()> {
        if self.members.len() >= MAX_FILES {
            let rotated =
                self.members.iter().position(|it| it.path.is_none() && it.voice.is_silent());
            let full = || io::Error::other(format!("the limit of {MAX_FILES} files is reached"));
            self.members.remove(rotated.ok_or_else(full)?);
        }
        Ok(())
    }
}

/// The regular files that `name` matches, if it is a pattern.
fn matches(name: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let options =
        glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
    let pattern = name.to_str().filter(|text| text.contains(['*', '?', '[']) && !name.exists());
    let found = pattern.and_then(|pattern| glob::glob_with(pattern, options).ok());
    found.into_iter().flatten().flatten().filter(|path| path.is_file())
}
