//! Standard input for the commands that mirror it, and the signals that cut them short.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use porthole_producer::PAUSE;
use rustix::io::Errno;

use porthole_job::Signals;

/// From now on, an interrupt, a hang-up or SIGTERM first calls `settle` with the ending that it
/// means. A thread waits for them, since the caller may be stuck
/// in a write.
pub fn settle_on_signal(settle: impl FnOnce(ExitStatus) + Send + 'static) {
    let Ok(signals) = Signals::of_endings() else { return };
    // If there is no thread to be had, dropping `signals` gives them their usual effect again.
    let _ = std::thread::Builder::new().spawn(move || {
        let Some(signal) = std::iter::repeat_with(|| signals.wait_for(None)).flatten().next()
        else {
            return;
        };
        settle(ExitStatus::from_raw(signal));
        porthole_job::die_of(signal)
    });
}

/// Stdin, unbuffered, which calls a function whenever it has paused.
pub struct Stdin<OnPause>(pub OnPause);

impl<OnPause: Fn()> io::Read for Stdin<OnPause> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let stdin = io::stdin();
        let mut patience = Some(PAUSE);
        loop {
            if !porthole_job::is_readable(&stdin, patience) {
                self.0();
                patience = None;
                continue;
            }
            match rustix::io::read(&stdin, &mut *buffer) {
                Err(Errno::AGAIN | Errno::INTR) => {}
                result => return Ok(result?),
            }
        }
    }
}
