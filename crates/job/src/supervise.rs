//! The job from start to end: one loop that copies output, forwards signals and follows stops.

use std::io::{self, IsTerminal};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus};
use std::sync::Arc;
use std::time::Duration;

use mio::unix::SourceFd;
use mio::{Events, Interest, Poll, Token, Waker};
use porthole_core::Size;
use porthole_producer::PAUSE;
use rustix::stdio::{stdin, stdout};
use rustix::termios::{self, Winsize};

use crate::Inlet;
use crate::headroom::check_headroom;
use crate::inherited::{self, ExtraDescriptors, Inheritance};
use crate::leader::Leader;
use crate::outcome::Outcome;
use crate::process::Process;
use crate::sequel::Sequel;
use crate::signals::{self, FORWARDED, SignalSet, Signals};
use crate::start::{self, StartError};
use crate::stream::{Copier, FLOOD_QUEUE_BYTES, Stream};
use crate::terminal::{self, Terminal};
use crate::wiring::{self, Plan, Pty, Wiring};
use crate::witness::Witness;

/// How long output may wait for a stalled reader when the job has been stopped or killed.
const FLUSH_PATIENCE: Duration = Duration::from_millis(200);

/// Tokens 0 and 1 are the streams' sources, and the next two their outlets.
const FIRST_OUTLET: usize = 2;
const CONTROL: Token = Token(4);
const WAKER: Token = Token(5);
/// Only an outlet's closing matters. Linux reports that to any interest, macOS to a writer.
const CLOSING: Interest =
    if cfg!(target_os = "linux") { Interest::READABLE } else { Interest::WRITABLE };

/// A running job. Porthole blocks all signals from its start until [`supervise`](Self::supervise).
pub struct Job {
    process: Process,
    setup: Setup,
}

/// All that watching needs, made first so that a failure leaves nothing half started.
struct Setup {
    wiring: Wiring,
    terminal: Option<Terminal>,
    witness: Witness,
    signals: Signals,
    poll: Poll,
    waker: Arc<Waker>,
    /// The signals that Porthole has passed on, as bits.
    forwarded: u64,
}

impl Job {
    /// Starts `command`. The process must not have started a thread.
    pub fn start(mut command: Command, pty: Pty) -> Result<Self, StartError> {
        Inheritance::get();
        check_headroom().map_err(StartError::Watching)?;
        SignalSet::all().block_only();
        signals::set_ignored(libc::SIGCHLD, false);
        let extra = ExtraDescriptors::find();
        let mut setup = Setup::new(pty, &extra).map_err(StartError::Watching)?;
        let controlling = setup.wiring.controlling_pty().map_err(StartError::Watching)?;
        setup.wiring.attach(&mut command).map_err(StartError::Watching)?;
        let process = match (controlling, &mut setup.terminal) {
            (Some(pty), Some(terminal)) => {
                terminal.hand_over(&pty).map_err(StartError::Watching)?;
                let started = || {
                    let sources = setup.wiring.streams.iter().flat_map(|stream| &stream.source);
                    sources.for_each(|source| inherited::close(source.as_raw_fd()));
                    inherited::release(rustix::stdio::stderr());
                    extra.release();
                };
                let leader = Leader::start(command, pty, started, terminal.rescue())?;
                watch(&setup.poll, &leader.helper, CONTROL, Interest::READABLE)
                    .map_err(StartError::Program)?;
                Process::Led(leader)
            }
            _ => {
                let job = start::spawn(command).map_err(StartError::of_spawning)?;
                setup.witness.guard(job);
                Process::Child(job)
            }
        };
        inherited::release(stdin());
        extra.release();
        Ok(Self { process, setup })
    }

    /// The job's process id.
    pub fn pid(&self) -> i32 {
        match &self.process {
            Process::Child(pid) => *pid,
            Process::Led(leader) => leader.job,
        }
    }

    /// The size of the job's pseudo-terminal, if it has one.
    pub fn size(&self) -> Option<Size> {
        let stream = self.setup.wiring.streams.iter().find(|stream| stream.is_pty)?;
        size_of(termios::tcgetwinsize(stream.source.as_ref()?).ok()?)
    }

    /// Runs until the job ends, calls `ended`, and then sees the job's last output delivered.
    /// What its children write after that goes to `sequel`.
    pub fn supervise(
        mut self,
        inlet: &Inlet,
        sequel: &Sequel,
        ended: impl FnOnce(ExitStatus),
    ) -> Outcome {
        self.setup.signals.catch(&[FORWARDED, &[libc::SIGCHLD]].concat());
        let waker = self.setup.waker.clone();
        let mut copier = Copier { buffer: vec![0; FLOOD_QUEUE_BYTES], inlet, waker };
        let status = self.run(&mut copier);

        let Self { process, mut setup } = self;
        setup.witness.dismiss();
        setup.wiring.files.iter_mut().for_each(|file| file.look(inlet));
        setup.drain(&mut copier);
        match process {
            Process::Led(leader) if setup.wiring.streams[0].source.is_some() => leader.stay(),
            ended => drop(ended),
        }
        for mut file in setup.wiring.files.drain(..) {
            while file.read(inlet) {}
            file.close(inlet);
        }
        ended(status);
        setup.finish(status, sequel)
    }

    fn run(&mut self, copier: &mut Copier) -> ExitStatus {
        let mut events = Events::with_capacity(8);
        // Streams in the order that they became ready, which is the order that the job wrote in.
        let mut turns: Vec<usize> = Vec::new();
        let (mut mirror_may_hold, mut files_grow) = (false, false);
        // The job may have ended before its signal could be caught.
        let mut control = true;
        loop {
            let Setup { wiring: Wiring { streams, files, .. }, terminal, poll, .. } =
                &mut self.setup;
            let terminal_waits = terminal.as_mut().is_some_and(Terminal::update);
            let timeout = if control || files_grow || streams.iter().any(|it| it.appetite() > 0) {
                Some(Duration::ZERO)
            } else if mirror_may_hold || !files.is_empty() {
                // Nothing announces that a file has grown.
                Some(PAUSE)
            } else {
                terminal_waits.then_some(terminal::RECHECK)
            };
            let interrupted = poll.poll(&mut events, timeout).is_err();
            files_grow = files.iter_mut().map(|file| file.copy(copier.inlet)).max() == Some(true);
            if events.is_empty() && !files_grow && !interrupted && timeout != Some(Duration::ZERO) {
                copier.inlet.pause();
                mirror_may_hold = false;
            }
            let attend = std::mem::take(&mut control);
            for event in &events {
                match event.token() {
                    CONTROL => control = true,
                    WAKER => {}
                    Token(index @ ..FIRST_OUTLET) => {
                        streams[index].ready = true;
                        streams[index].hung_up |= event.is_read_closed();
                        turns.extend(Some(index).filter(|index| !turns.contains(index)));
                    }
                    Token(outlet) if event.is_error() || event.is_write_closed() => {
                        let stream = &mut streams[outlet - FIRST_OUTLET];
                        // The job must find its reader gone, but what it has written is still seen.
                        stream.drain(copier);
                        stream.source = None;
                    }
                    Token(_) => {}
                }
            }
            turns.retain(|&index| {
                let stream = &mut streams[index];
                mirror_may_hold |= stream.copy(stream.appetite(), copier) > 0;
                stream.ready && stream.source.is_some()
            });
            streams.iter_mut().for_each(|stream| stream.pass_closing(poll.registry()));
            // One turn late, so that all the job wrote before it ended has had its turn.
            if attend && let Some(status) = self.attend(copier) {
                return status;
            }
        }
    }

    /// Deals with signals and stops. Returns the job's status once it has ended.
    fn attend(&mut self, copier: &mut Copier) -> Option<ExitStatus> {
        while let Some(signal) = self.setup.signals.take() {
            if signal != libc::SIGCHLD {
                self.forward(signal, copier.inlet);
            }
        }
        loop {
            let status = self.process.change()?;
            match status.stopped_signal() {
                Some(signal) => self.stop_too(signal, copier),
                None => return Some(status),
            }
        }
    }

    fn forward(&mut self, signal: i32, inlet: &Inlet) {
        let mut to_group = self.setup.witness.saw(signal);
        let interactive = self.setup.wiring.interactive;
        self.setup.forwarded |= 1 << signal;
        if signal == libc::SIGCONT && interactive {
            // Porthole may be in the background now, or the shell may have reset the terminal.
            self.setup.terminal.iter_mut().for_each(Terminal::restore);
            self.setup.terminal.iter_mut().for_each(|terminal| _ = terminal.update());
            to_group = true;
        }
        if matches!(signal, libc::SIGWINCH | libc::SIGCONT)
            && self.setup.resize(inlet)
            && !interactive
        {
            // The real terminal told the job before its pseudo-terminal had the new size.
            signals::send(0, libc::SIGWINCH);
        }
        // A controlling terminal announces its own resizing.
        if !(signal == libc::SIGWINCH && interactive && to_group) {
            self.process.forward(signal, to_group);
        }
    }

    /// Stops as the job has, so that the shell takes over.
    fn stop_too(&mut self, signal: i32, copier: &mut Copier) {
        // Away from a terminal, whoever stopped the job will continue it, and not Porthole.
        let on_terminal = std::fs::File::open("/dev/tty").is_ok();
        if !on_terminal && self.setup.forwarded & (1 << signal) == 0 {
            return;
        }
        self.setup.drain(copier);
        for stream in &self.setup.wiring.streams {
            stream.outlet.flush(FLUSH_PATIENCE);
        }
        self.setup.terminal.iter_mut().for_each(Terminal::restore);
        let interactive = self.setup.wiring.interactive;
        if interactive && signal == libc::SIGTSTP {
            signals::send_to_peers(signal);
        }
        signals::obey(signal);
        // With no shell to continue it, Porthole does not stop, and the job would not have either.
        if interactive {
            self.forward(libc::SIGCONT, copier.inlet);
        }
    }
}

impl Setup {
    fn new(pty: Pty, extra: &ExtraDescriptors) -> io::Result<Self> {
        // Before the witness, which for a moment holds the job's files too.
        let plan = Plan::new(pty);
        let witness = Witness::start(extra)?;
        let (wiring, signals, poll) = (Wiring::new(plan)?, Signals::new()?, Poll::new()?);
        let waker = Arc::new(Waker::new(poll.registry(), WAKER)?);
        watch(&poll, &signals, CONTROL, Interest::READABLE)?;
        let mut terminal = None;
        for (index, stream) in wiring.streams.iter().enumerate() {
            let Some(source) = &stream.source else { continue };
            watch(&poll, source, Token(index), Interest::READABLE)?;
            let outlet = stream.outlet.fd;
            if stream.outlet.has_reader {
                // Without it, a closing still shows at the next write.
                let _ = watch(&poll, outlet, Token(FIRST_OUTLET + index), CLOSING);
            }
            if stream.is_pty && outlet.as_raw_fd() == stdout().as_raw_fd() && outlet.is_terminal() {
                let keyboard = if wiring.interactive { stdin() } else { outlet };
                terminal = Some(Terminal::new(keyboard, source, wiring.interactive));
            }
        }
        Ok(Self { wiring, terminal, witness, signals, poll, waker, forwarded: 0 })
    }

    fn drain(&mut self, copier: &mut Copier) {
        self.wiring.streams.iter_mut().for_each(|stream| stream.drain(copier));
    }

    /// Gives each pseudo-terminal the real one's size, and says whether any changed.
    fn resize(&self, inlet: &Inlet) -> bool {
        let mut changed = None;
        for stream in self.wiring.streams.iter().filter(|stream| stream.is_pty) {
            let Some(pty) = &stream.source else { continue };
            let size = wiring::size_for(stream.outlet.fd);
            if termios::tcgetwinsize(pty) != Ok(size) && termios::tcsetwinsize(pty, size).is_ok() {
                changed = Some(size);
            }
        }
        changed.and_then(size_of).into_iter().for_each(|size| inlet.resize(size));
        changed.is_some()
    }

    fn finish(self, status: ExitStatus, sequel: &Sequel) -> Outcome {
        // A job that was killed while its reader stalled would have ended with output unwritten.
        let killed =
            status.signal().is_some_and(|signal| signal < 64 && self.forwarded >> signal & 1 == 1);
        let mut interrupted = false;
        for stream in &self.wiring.streams {
            while !stream.outlet.flush(FLUSH_PATIENCE) && !killed && !interrupted {
                let ends = |signal| {
                    matches!(signal, libc::SIGHUP | libc::SIGINT | libc::SIGQUIT | libc::SIGTERM)
                };
                interrupted = std::iter::from_fn(|| self.signals.take()).any(ends);
            }
        }
        let typed = self.terminal.as_ref().and_then(Terminal::typed_signal);
        drop(self.terminal);
        // The job's status stands, whatever arrives now.
        SignalSet::all().block_only();
        let close =
            |mut stream: Stream| stream.leave_relay(sequel).err().or(stream.outlet.into_loss());
        let lost = self.wiring.streams.into_iter().map(close).reduce(Option::or).flatten();
        Outcome { status, typed, lost }
    }
}

fn watch(poll: &Poll, fd: impl AsFd, token: Token, interest: Interest) -> io::Result<()> {
    poll.registry().register(&mut SourceFd(&fd.as_fd().as_raw_fd()), token, interest)
}

fn size_of(size: Winsize) -> Option<Size> {
    (size.ws_col > 0 && size.ws_row > 0).then_some(Size { cols: size.ws_col, rows: size.ws_row })
}
