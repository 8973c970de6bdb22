//! Log files by name or by pattern, as one activity in which no two files share a line.

mod log_file;
mod turns;

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use self::log_file::LogFile;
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
    /// That name has been without a file, or with an empty one, so the next is a new log.
    is_vacated: bool,
    /// The file that had the name before, until that has been read to its end.
    follows: Option<(u64, u64)>,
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
        self.matched_at = None;
        self.look()?;
        self.members.iter_mut().try_for_each(|member| member.file.seal())?;
        pump::last_rounds(&mirror, || self.round())
    }

    fn round(&mut self) -> io::Result<bool> {
        let (mut found, mut at) = (false, 0);
        while at < self.members.len() {
            at = self.succeed(at);
            let Member { follows, file, voice, .. } = &mut self.members[at];
            if follows.is_none() && voice.is_silent() {
                found |= file.read(voice)?;
            }
            at += 1;
        }
        found |= self.turns.give(self.members.iter_mut().map(|member| &mut member.voice));
        Ok(found)
    }

    /// Lets a member begin, if this round has found its predecessor at its end. Gives its new index.
    fn succeed(&mut self, at: usize) -> usize {
        let Some(identity) = self.members[at].follows else { return at };
        let Some(before) = self.members.iter().position(|it| it.file.identity == identity) else {
            self.members[at].follows = None;
            return at;
        };
        let old = &self.members[before];
        if old.follows.is_some() || !old.file.is_read() || !old.voice.is_silent() {
            return at;
        }
        // One that was only renamed has been rotated, so its successor is new whatever it holds.
        let is_replaced = old.file.is_deleted() && !old.is_vacated && old.file.has_given_text();
        self.members[at].follows = None;
        if is_replaced && self.members[at].file.is_longer_copy_of(&self.members[before].file) {
            let old = self.members.remove(before);
            self.members[at - 1].file.go_on_from(old.file);
            self.members[at - 1].voice = old.voice;
            return at - 1;
        }
        if is_replaced {
            let name = self.members[at].path.as_deref().unwrap_or("a file".as_ref()).display();
            self.turns.remark(&format!("{name} was replaced, and is read from its start"));
        }
        at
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
        self.members.retain(|Member { path, file, voice, .. }| {
            let is_named = path.as_ref().is_some_and(|path| self.names.contains(path));
            is_named || !voice.is_silent() || file.silence() < DELETED_SILENCE || !file.is_deleted()
        });
        Ok(())
    }

    fn take_up(&mut self, path: &Path) -> io::Result<()> {
        let (mut is_vacant, mut known) = (true, None);
        let file = open_if(path, |found| {
            known = self.members.iter().position(|it| it.file.identity == identity(found));
            is_vacant = known.is_none() && found.len() == 0;
            known.is_none() && !is_vacant
        })?;
        if let Some(known) = known {
            self.members[known].path.get_or_insert_with(|| path.to_owned());
        }
        let is_holder = |member: &&mut Member| member.path.as_deref() == Some(path);
        let Some(file) = file.map(LogFile::new).transpose()? else {
            self.members.iter_mut().filter(is_holder).for_each(|it| it.is_vacated = is_vacant);
            return Ok(());
        };
        if !self.make_room() && !self.names.iter().any(|name| name == path) {
            return Err(io::Error::other(format!("the limit of {MAX_FILES} files is reached")));
        }
        let earlier = self.members.iter_mut().rfind(is_holder);
        let follows = earlier.map(|earlier| {
            earlier.path = None;
            earlier.file.identity
        });
        let (path, voice) = (Some(path.to_owned()), self.turns.voice());
        self.members.push(Member { path, is_vacated: false, follows, file, voice });
        Ok(())
    }

    /// Past the limit, the file that was rotated away first goes. False if there is none.
    fn make_room(&mut self) -> bool {
        let is_spent = |it: &Member| it.path.is_none() && it.file.is_read() && it.voice.is_silent();
        self.members.len() < MAX_FILES
            || self.members.iter().position(is_spent).map(|at| self.members.remove(at)).is_some()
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
