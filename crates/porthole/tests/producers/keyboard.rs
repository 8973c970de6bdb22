//! A person's terminal, for tests.
#![allow(unsafe_code, reason = "the child takes its terminal between `fork` and `exec`")]

use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;

use rustix::fs::{Mode, OFlags};
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use rustix::termios::{Winsize, tcgetattr, tcsetwinsize};

use crate::support::wait_for;

pub struct Keyboard {
    pub child: Child,
    terminal: File,
    shown: Arc<Mutex<Vec<u8>>>,
    reader: Option<JoinHandle<()>>,
    /// How much of `shown` earlier expectations have used up.
    seen: usize,
    pub first_modes: String,
}

impl Keyboard {
    /// Starts `command` as the first process on a new terminal of 100 by 40.
    pub fn start(mut command: Command) -> Self {
        let ours = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
        rustix::io::fcntl_setfd(&ours, rustix::io::FdFlags::CLOEXEC).unwrap();
        grantpt(&ours).and_then(|()| unlockpt(&ours)).unwrap();
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let theirs = rustix::fs::open(ptsname(&ours, Vec::new()).unwrap(), flags, Mode::empty());
        let (terminal, theirs) = (File::from(ours), theirs.unwrap());
        resize(&terminal, 100, 40);
        let first_modes = modes(&terminal);
        command.stdin(theirs.try_clone().unwrap()).stdout(theirs.try_clone().unwrap());
        // SAFETY: only system calls, which are safe between `fork` and `exec`.
        unsafe {
            command.stderr(theirs).pre_exec(|| {
                // Tests that are started with `&` or `nohup` ignore these. A new terminal does not.
                for signal in [libc::SIGINT, libc::SIGQUIT, libc::SIGHUP, libc::SIGTSTP] {
                    libc::signal(signal, libc::SIG_DFL);
                }
                rustix::process::setsid()?;
                Ok(rustix::process::ioctl_tiocsctty(rustix::stdio::stdin())?)
            })
        };
        let child = command.spawn().unwrap();
        let shown = Arc::new(Mutex::new(Vec::new()));
        let (mut screen, sink) = (terminal.try_clone().unwrap(), shown.clone());
        let reader = std::thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(length @ 1..) = screen.read(&mut buffer) {
                sink.lock().unwrap().extend(&buffer[..length]);
            }
        });
        Self { child, terminal, shown, reader: Some(reader), seen: 0, first_modes }
    }

    pub fn press(&mut self, keys: &str) {
        self.terminal.write_all(keys.as_bytes()).unwrap();
    }

    /// Waits for `text` to be shown after whatever was last expected.
    #[track_caller]
    pub fn expect(&mut self, text: &str) {
        self.seen += text.len()
            + wait_for(text, || {
                let shown = self.shown.lock().unwrap();
                shown[self.seen..].windows(text.len()).position(|part| part == text.as_bytes())
            });
    }

    pub fn resize(&self, cols: u16, rows: u16) {
        resize(&self.terminal, cols, rows);
    }

    pub fn modes(&self) -> String {
        modes(&self.terminal)
    }

    /// Waits for the end, and gives all that was shown.
    pub fn finish(&mut self) -> (ExitStatus, String) {
        let status = wait_for("the end", || self.child.try_wait().unwrap());
        self.reader.take().unwrap().join().unwrap();
        (status, String::from_utf8_lossy(&self.shown.lock().unwrap()).into_owned())
    }
}

impl Drop for Keyboard {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("shown: {:?}", self.shown.lock().map(|it| String::from_utf8(it.clone())));
        }
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn resize(terminal: &File, ws_col: u16, ws_row: u16) {
    tcsetwinsize(terminal, Winsize { ws_col, ws_row, ws_xpixel: 0, ws_ypixel: 0 }).unwrap();
}

fn modes(terminal: &File) -> String {
    format!("{:?}", tcgetattr(terminal).unwrap())
}
