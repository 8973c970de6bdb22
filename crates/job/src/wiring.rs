//! Decides what the job's standard descriptors are joined to.

use std::io::{self, IsTerminal};
use std::os::fd::{BorrowedFd, OwnedFd};
use std::process::Command;

use porthole_core::Channel;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{FileType, Mode, OFlags, fcntl_getfl, fcntl_setfl, fstat};
use rustix::io::FdFlags;
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use rustix::stdio::{stderr, stdin, stdout};
use rustix::termios::{self, OptionalActions, OutputModes, Winsize};

use crate::inherited;
use crate::own_file::OwnFile;
use crate::stream::Stream;

/// For a pseudo-terminal when there is no real terminal to match.
const DEFAULT_SIZE: Winsize = Winsize { ws_col: 120, ws_row: 30, ws_xpixel: 0, ws_ypixel: 0 };

/// When the job gets a pseudo-terminal.
#[derive(Clone, Copy, PartialEq)]
pub enum Pty {
    /// For the streams that are terminals.
    Auto,
    /// For stdout and stderr, wherever they go.
    Always,
    /// For no stream.
    Never,
}

pub struct Wiring {
    pub streams: Vec<Stream>,
    /// Output that needs no stream, since the job writes to its file itself.
    pub files: Vec<OwnFile>,
    /// The job's end of each stream.
    ends: Vec<(OwnedFd, Option<Channel>)>,
    /// Whether the first stream's pseudo-terminal is also the job's stdin and controlling terminal.
    /// Otherwise the job keeps Porthole's, and reads them directly.
    pub interactive: bool,
}

/// Where the job's output will go. Deciding that opens nothing that a fork must not hold.
pub struct Plan {
    /// For each stream: the descriptors that it serves, its channel, and whether it is a terminal.
    streams: Vec<(Vec<BorrowedFd<'static>>, Option<Channel>, bool)>,
    files: Vec<OwnFile>,
    interactive: bool,
}

impl Plan {
    pub fn new(pty: Pty) -> Self {
        let (out, err) = (takes_output(stdout()), takes_output(stderr()));
        let routes = if out && err && is_same_destination(stdout(), stderr()) {
            // One stream keeps their order.
            vec![(vec![stdout(), stderr()], None)]
        } else {
            let out = out.then(|| (vec![stdout()], Some(Channel::Stdout)));
            out.into_iter().chain(err.then(|| (vec![stderr()], Some(Channel::Stderr)))).collect()
        };
        let interactive =
            pty != Pty::Never && out && stdout().is_terminal() && is_same_file(stdin(), stdout());
        let mut plan = Self { streams: Vec::new(), files: Vec::new(), interactive };
        for (descriptors, channel) in routes {
            let is_pty = pty == Pty::Always || pty == Pty::Auto && descriptors[0].is_terminal();
            match (!is_pty).then(|| OwnFile::claim(&descriptors, channel)).flatten() {
                Some(file) => plan.files.push(file),
                None => plan.streams.push((descriptors, channel, is_pty)),
            }
        }
        plan
    }
}

impl Wiring {
    pub fn new(Plan { streams, files, interactive }: Plan) -> io::Result<Self> {
        let mut wiring = Self { streams: Vec::new(), files, ends: Vec::new(), interactive };
        for (descriptors, channel, is_pty) in streams {
            let (source, end) = match is_pty {
                true => open_pty(size_for(descriptors[0]))?,
                false => io::pipe().map(|(source, end)| (source.into(), end.into()))?,
            };
            wiring.streams.push(Stream::new(source, descriptors, channel)?);
            wiring.ends.push((end, channel));
        }
        Ok(wiring)
    }

    /// The job's end of the first stream, if that is its controlling terminal.
    pub fn controlling_pty(&self) -> io::Result<Option<OwnedFd>> {
        self.ends.first().filter(|_| self.interactive).map(|(end, _)| end.try_clone()).transpose()
    }

    /// Hands the job's ends to `command`.
    pub fn attach(&mut self, command: &mut Command) -> io::Result<()> {
        if let Some(pty) = self.controlling_pty()? {
            command.stdin(pty);
        }
        for (end, channel) in self.ends.drain(..) {
            match channel {
                Some(Channel::Stdout) => command.stdout(end),
                Some(Channel::Stderr) => command.stderr(end),
                None => command.stdout(end.try_clone()?).stderr(end),
            };
        }
        Ok(())
    }
}

/// The size of `destination` if it is a terminal, else of any terminal that Porthole is on.
pub fn size_for(destination: BorrowedFd) -> Winsize {
    let mut sizes =
        [destination, stdout(), stderr(), stdin()].into_iter().map(termios::tcgetwinsize);
    sizes.find_map(Result::ok).unwrap_or(DEFAULT_SIZE)
}

/// Whether writing to `fd` can succeed. If not, the job gets `fd` itself, and so the very error.
fn takes_output(fd: BorrowedFd) -> bool {
    let writable =
        fcntl_getfl(fd).is_ok_and(|flags| flags.intersects(OFlags::RDWR | OFlags::WRONLY));
    let mut state = [PollFd::new(&fd, PollFlags::OUT)];
    let _ = poll(&mut state, Some(&Timespec::default()));
    let reader_left = state[0].revents().intersects(PollFlags::ERR | PollFlags::HUP);
    let always_full = is_plain_device(fd) && rustix::io::write(fd, &[]).is_err();
    writable && !inherited::was_closed(fd) && !reader_left && !always_full
}

/// A device such as `/dev/null`.
fn is_plain_device(fd: BorrowedFd) -> bool {
    let kind = fstat(fd).map(|stat| FileType::from_raw_mode(stat.st_mode));
    kind == Ok(FileType::CharacterDevice) && !fd.is_terminal()
}

fn is_same_file(a: BorrowedFd, b: BorrowedFd) -> bool {
    let identity = |fd| fstat(fd).map(|stat| (stat.st_dev, stat.st_ino)).ok();
    identity(a).is_some_and(|a| Some(a) == identity(b))
}

/// `>/dev/null 2>/dev/null` is two destinations, so the mirror keeps the channels apart. Only after
/// `2>&1` does a flag that means nothing to a device show through the other descriptor.
fn is_same_destination(a: BorrowedFd, b: BorrowedFd) -> bool {
    let shares_flags = || {
        let (flags, before) = (fcntl_getfl(a)?, fcntl_getfl(b)?);
        fcntl_setfl(a, flags ^ OFlags::APPEND)?;
        let after = fcntl_getfl(b);
        fcntl_setfl(a, flags)?;
        io::Result::Ok(after? != before)
    };
    is_same_file(a, b) && (!is_plain_device(a) || shares_flags().unwrap_or(true))
}

/// Returns Porthole's end and the job's. Output passes unchanged until someone sets other modes.
fn open_pty(size: Winsize) -> io::Result<(OwnedFd, OwnedFd)> {
    let ours = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY)?;
    rustix::io::fcntl_setfd(&ours, FdFlags::CLOEXEC)?;
    grantpt(&ours)?;
    unlockpt(&ours)?;
    let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
    let theirs = rustix::fs::open(ptsname(&ours, Vec::new())?, flags, Mode::empty())?;
    let mut modes = termios::tcgetattr(&theirs)?;
    modes.output_modes -= OutputModes::OPOST;
    termios::tcsetattr(&theirs, OptionalActions::Now, &modes)?;
    termios::tcsetwinsize(&theirs, size)?;
    Ok((ours, theirs))
}
