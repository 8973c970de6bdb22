//! Tells a signal sent to Porthole from one sent to its whole process group.
//!
//! The job has already had the second kind, and many programs take a repeated interrupt as "quit
//! now". No system call says which kind arrived, so an idle child in the group blocks all signals:
//! whatever it has pending was sent to the group.

use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use super::inherited::{self, ExtraDescriptors};
use super::process::Helper;
use super::signals;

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
            let _ = answer(socket);
        })?;
        helper.socket.set_read_timeout(Some(ANSWER_TIMEOUT))?;
        Ok(Self { helper, answers: true })
    }

    /// Whether the whole group got `signal`. Each sending is reported once.
    pub fn saw(&mut self, signal: i32) -> bool {
        // The group may have been stopped, and Porthole alone continued.
        if signal == libc::SIGCONT {
            signals::send(self.helper.pid, signal);
            return false;
        }
        let mut socket = &self.helper.socket;
        let mut seen = [0];
        self.answers = self.answers
            && socket
                .write_all(&[signal as u8])
                .and_then(|()| socket.read_exact(&mut seen))
                .is_ok();
        seen == [1]
    }

    /// Ends the child now, so that dropping this later need not wait for it.
    pub fn dismiss(&self) {
        signals::send(self.helper.pid, libc::SIGKILL);
    }
}

fn answer(mut socket: UnixStream) -> io::Result<()> {
    loop {
        let mut signal = [0];
        socket.read_exact(&mut signal)?;
        socket.write_all(&[signals::take_pending(signal[0].into()).into()])?;
    }
}
