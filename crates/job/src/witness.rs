//! Tells a signal sent to Porthole from one sent to its whole process group.
//!
//! The job has already had the second kind, and many programs take a repeated interrupt as "quit
//! now". No system call says which kind arrived, so an idle child in the group blocks all signals:
//! whatever it has pending was sent to the group.
//!
//! SIGKILL leaves Porthole no time to pass it on, so the witness does that when it finds Porthole gone.

use std::io;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use crate::helper::{Helper, receive_number, send_number};
use crate::inherited::{self, ExtraDescriptors};
use crate::signals;

const ANSWER_TIMEOUT: Duration = Duration::from_secs(1);

pub struct Witness {
    helper: Helper,
    answers: bool,
}

impl Witness {
    pub fn start(extra: &ExtraDescriptors) -> io::Result<Self> {
        let helper = Helper::fork(c"witness", |socket| {
            (0..3).for_each(inherited::close);
            extra.release();
            answer(&socket);
        })?;
        helper.socket.set_read_timeout(Some(ANSWER_TIMEOUT))?;
        Ok(Self { helper, answers: true })
    }

    /// Names the job, which is to die with Porthole. Signals are positive, so its id goes negated.
    pub fn guard(&self, job: i32) {
        let _ = send_number(&self.helper.socket, -job);
    }

    /// Whether the whole group got `signal`. Each sending is reported once.
    pub fn saw(&mut self, signal: i32) -> bool {
        // The group may have been stopped, and Porthole alone continued.
        if signal == libc::SIGCONT {
            self.helper.signal(signal);
            return false;
        }
        let socket = &self.helper.socket;
        let ask = || send_number(socket, signal).and_then(|()| receive_number(socket)).ok();
        let seen = self.answers.then(ask).flatten();
        self.answers = seen.is_some();
        seen == Some(1)
    }

    /// Ends the child now, so that dropping this later need not wait for it.
    pub fn dismiss(&self) {
        self.helper.signal(libc::SIGKILL);
    }
}

fn answer(socket: &UnixStream) {
    let mut job = None;
    while let Ok(number) = receive_number(socket) {
        match number {
            ..0 => job = Some(-number),
            signal => _ = send_number(socket, signals::take_pending(signal).into()),
        }
    }
    job.into_iter().for_each(|job| signals::send(job, libc::SIGKILL));
}
