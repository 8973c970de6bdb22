//! The user's terminal: its modes, and its keys on their way to the job's pseudo-terminal.
//!
//! An interactive job has the keyboard whenever Porthole is in the foreground, and the terminal is
//! raw, so that echo, line editing and Ctrl-C all happen on the job's side. A job whose stdin is
//! something else gets keys only while it asks for them one by one, as a pager does.

use std::io;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering::SeqCst};
use std::sync::{Arc, Weak};
use std::thread;
use std::time::Duration;

use rustix::io::Errno;
use rustix::termios::{self, LocalModes, OptionalActions, OutputModes, SpecialCodeIndex, Termios};

use crate::ready::{is_readable, is_writable};
use crate::signals::SignalSet;

/// How often to look for what no event announces: a return to the foreground, room for keys.
pub const RECHECK: Duration = Duration::from_millis(50);
/// What a terminal holds of input that nobody has read.
const INPUT_BYTES: usize = 4096;

pub struct Terminal {
    fd: BorrowedFd<'static>,
    interactive: bool,
    /// The modes to put back, while Porthole's are in force.
    saved: Option<Termios>,
    keys: Arc<Keys>,
    reader_started: bool,
}

struct Keys {
    pty: Weak<OwnedFd>,
    wanted: AtomicBool,
    /// The last signal typed, or 0.
    signal: AtomicI32,
}

impl Terminal {
    pub fn new(fd: BorrowedFd<'static>, pty: &Arc<OwnedFd>, interactive: bool) -> Self {
        let keys = Keys { pty: Arc::downgrade(pty), wanted: false.into(), signal: 0.into() };
        Self { fd, interactive, saved: None, keys: Arc::new(keys), reader_started: false }
    }

    /// Before an interactive job starts: makes its `pty` a copy of this terminal, with whatever has
    /// been typed ahead, and takes the terminal. Starts no thread.
    pub fn hand_over(&mut self, pty: &OwnedFd) -> io::Result<()> {
        if !is_foreground(self.fd) {
            // The modes now in force are those of the shell's line editor.
            let mut modes = termios::tcgetattr(pty)?;
            modes.output_modes |= OutputModes::OPOST;
            return set_modes(pty, &modes);
        }
        let modes = termios::tcgetattr(self.fd)?;
        let mut typed = self.typed_ahead(&modes);
        self.take();
        typed.extend(self.typed_ahead(&termios::tcgetattr(self.fd)?));
        if let Some(ours) = self.keys.pty.upgrade().filter(|_| !typed.is_empty()) {
            // It has been echoed once already.
            let mut silent = modes.clone();
            silent.local_modes -= LocalModes::ECHO;
            set_modes(pty, &silent)?;
            rustix::io::write(ours, &typed)?;
            // Asking makes the system take it in now, under these modes.
            is_readable(pty, Some(Duration::ZERO));
        }
        set_modes(pty, &modes)
    }

    fn typed_ahead(&self, modes: &Termios) -> Vec<u8> {
        let (mut typed, mut buffer) = (Vec::new(), [0; INPUT_BYTES]);
        let by_line = modes.local_modes.contains(LocalModes::ICANON);
        while typed.len() < INPUT_BYTES / 2 && is_readable(self.fd, Some(Duration::ZERO)) {
            let room = &mut buffer[typed.len()..INPUT_BYTES - 1];
            let Ok(length) = rustix::io::read(self.fd, &mut *room) else { break };
            typed.extend(&room[..length]);
            if by_line && !room[..length].ends_with(b"\n") {
                typed.push(modes.special_codes[SpecialCodeIndex::VEOF]);
            } else if length == 0 {
                break;
            }
        }
        typed
    }

    /// Takes or gives back the terminal, as the job needs it now. Says whether to try again:
    /// Porthole may be in the background, or short of a thread to read the keys.
    pub fn update(&mut self) -> bool {
        let asks_for_keys = |pty: Arc<OwnedFd>| {
            termios::tcgetattr(pty)
                .is_ok_and(|modes| !modes.local_modes.contains(LocalModes::ICANON))
        };
        if !self.interactive && !self.keys.pty.upgrade().is_some_and(asks_for_keys) {
            self.restore();
            return false;
        }
        if self.saved.is_none() && is_foreground(self.fd) {
            self.take();
        }
        if !self.reader_started {
            let (keys, fd) = (self.keys.clone(), self.fd);
            self.reader_started = thread::Builder::new().spawn(move || keys.relay(fd)).is_ok();
        }
        self.saved.is_none() || !self.reader_started
    }

    fn take(&mut self) {
        self.saved = termios::tcgetattr(self.fd).ok();
        let Some(mut modes) = self.saved.clone() else { return };
        let output_modes = modes.output_modes;
        modes.make_raw();
        if !self.interactive {
            // The job is still on this terminal for its signals, and its line ends are made here.
            modes.local_modes |= LocalModes::ISIG;
            modes.output_modes = output_modes;
        }
        let _ = set_modes(self.fd, &modes);
        self.keys.wanted.store(true, SeqCst);
    }

    /// Gives the terminal back as it was.
    pub fn restore(&mut self) {
        self.keys.wanted.store(false, SeqCst);
        // If line editing is back on, someone else has restored the terminal, and knew better.
        let still_ours = |_: &Termios| {
            termios::tcgetattr(self.fd)
                .is_ok_and(|now| !now.local_modes.contains(LocalModes::ICANON))
        };
        if let Some(saved) = self.saved.take().filter(still_ours).filter(|_| is_foreground(self.fd))
        {
            let _ = set_modes(self.fd, &saved);
        }
    }

    /// What another process can call to restore the terminal if this one is killed.
    pub fn rescue(&self) -> impl FnOnce() + Send + use<> {
        let (fd, saved) = (self.fd, self.saved.clone());
        move || {
            // Line editors leave output alone, so this is Porthole's raw mode and not the shell's.
            let is_raw = |now: Termios| !now.output_modes.contains(OutputModes::OPOST);
            if let Some(saved) = saved.filter(|_| termios::tcgetattr(fd).is_ok_and(is_raw)) {
                let _ = set_modes(fd, &saved);
            }
        }
    }

    /// The interrupt or quit signal that the user typed at the job, if any.
    pub fn typed_signal(&self) -> Option<i32> {
        Some(self.keys.signal.load(SeqCst)).filter(|&signal| signal != 0)
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.restore();
    }
}

impl Keys {
    fn relay(&self, terminal: BorrowedFd) {
        // With SIGTTIN blocked, a read in the background fails and stops nobody.
        SignalSet::all().block_only();
        let mut buffer = [0; INPUT_BYTES];
        while self.pty.strong_count() > 0 {
            let readable = is_readable(terminal, None) && self.wanted.load(SeqCst);
            match readable.then(|| rustix::io::read(terminal, &mut buffer)) {
                Some(Ok(length @ 1..)) => self.send(&buffer[..length]),
                _ => thread::sleep(RECHECK),
            }
        }
    }

    fn send(&self, mut keys: &[u8]) {
        // The pseudo-terminal is held only briefly, so that dropping it elsewhere does close it.
        while let Some(pty) = self.pty.upgrade().filter(|_| !keys.is_empty()) {
            self.note_signals(&pty, keys);
            match rustix::io::write(&pty, keys) {
                Ok(written) => keys = &keys[written..],
                Err(Errno::AGAIN) => _ = is_writable(&pty, Some(RECHECK)),
                Err(_) => return,
            }
        }
    }

    fn note_signals(&self, pty: &OwnedFd, keys: &[u8]) {
        let Ok(modes) = termios::tcgetattr(pty) else { return };
        for (code, signal) in
            [(SpecialCodeIndex::VINTR, libc::SIGINT), (SpecialCodeIndex::VQUIT, libc::SIGQUIT)]
        {
            if modes.local_modes.contains(LocalModes::ISIG)
                && keys.contains(&modes.special_codes[code])
            {
                self.signal.store(signal, SeqCst);
            }
        }
    }
}

/// Whether Porthole may use the terminal now. Only a controlling terminal has a background.
pub fn is_foreground(terminal: BorrowedFd) -> bool {
    termios::tcgetpgrp(terminal).map_or(true, |group| group == rustix::process::getpgrp())
}

fn set_modes(terminal: impl std::os::fd::AsFd, modes: &Termios) -> io::Result<()> {
    Ok(termios::tcsetattr(terminal, OptionalActions::Now, modes)?)
}
