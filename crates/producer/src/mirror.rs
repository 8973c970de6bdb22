//! A producer's hold on one activity: bytes go in, and masked text goes to the uplink's ring.

mod lane;
mod lossy;

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use lane::Lane;
use parking_lot::Mutex;
use porthole_core::mask::Secrets;
use porthole_core::{Channel, Handle, Size, Status};

use crate::Producer;

/// A stream that has been silent for this long has paused: call [`Mirror::pause`].
pub const PAUSE: Duration = Duration::from_millis(30);

/// One activity, to write to. No call fails or waits for anyone, so it suits async code too.
///
/// Clones are the same activity. If the last is dropped before [`end`](Self::end), the activity
/// settles as `killed`, `abandoned`, or as `failed`, `panicked`.
#[derive(Clone, Default)]
pub struct Mirror {
    shared: Option<Arc<Shared>>,
    /// Where `io::Write` goes.
    channel: Option<Channel>,
    /// Tells apart streams of bytes that share a channel.
    stream: usize,
}

struct Shared {
    activity: Handle,
    secrets: Secrets,
    /// `None` once the activity has ended.
    output: Mutex<Option<Output>>,
    /// Keeps the uplink alive.
    producer: Producer,
    streams: AtomicUsize,
}

#[derive(Default)]
struct Output {
    /// Each channel is decoded and masked by itself, since their reads interleave.
    lanes: Vec<Lane>,
    total: u64,
    /// Output of unknown size was lost, and no text has carried the mark yet.
    gap: bool,
}

impl Mirror {
    pub(crate) fn new(activity: Handle, secrets: Secrets, producer: Producer) -> Self {
        let output = Mutex::new(Some(Output::default()));
        let shared = Shared { activity, secrets, output, producer, streams: 0.into() };
        Self { shared: Some(Arc::new(shared)), ..Self::default() }
    }

    /// The activity's key, unless nothing is being mirrored.
    pub fn key(&self) -> Option<&str> {
        Some(self.shared.as_ref()?.activity.key())
    }

    /// The same activity, with `io::Write` going to `channel`.
    pub fn on(&self, channel: Channel) -> Self {
        Self { channel: Some(channel), ..self.clone() }
    }

    /// The same activity, for a writer whose bytes are decoded and masked apart from all others'.
    pub fn branch(&self) -> Self {
        let last = self.shared.as_ref().map_or(0, |shared| shared.streams.fetch_add(1, Relaxed));
        Self { stream: last + 1, ..self.clone() }
    }

    /// Waits while the server is well behind but catching up.
    pub(crate) fn keep_pace(&self) {
        let mut total = 0;
        self.with_output(|_, output| total = output.total);
        if let Some(shared) = &self.shared {
            shared.producer.keep_pace(shared.activity.key(), total);
        }
    }

    /// Adds output. It may be cut anywhere; what is not UTF-8 shows as U+FFFD.
    pub fn output(&self, channel: Option<Channel>, bytes: &[u8]) {
        self.with_output(|shared, Output { lanes, total, gap }| {
            let index = lanes.iter().position(|lane| lane.is(self.stream, channel));
            let index = index.unwrap_or_else(|| {
                lanes.push(Lane::new(self.stream, channel, shared.secrets.clone()));
                lanes.len() - 1
            });
            lanes[index].push(bytes, |text| shared.store(text, channel, total, gap));
        });
    }

    /// Says that output has stopped for now. If a prompt happens to end as a secret begins, this
    /// shows those last few bytes. `io::Write::flush` does the same.
    pub fn pause(&self) {
        self.with_output(|shared, Output { lanes, total, gap }| {
            for lane in lanes {
                let channel = lane.channel;
                shared.store(lane.release(), channel, total, gap);
            }
        });
    }

    /// Marks output of `channel` as lost here: `bytes` of it, if that is known.
    pub fn lost(&self, channel: Option<Channel>, bytes: Option<u64>) {
        self.with_output(|shared, output| {
            shared.close_lanes(output, |lane| lane.is(self.stream, channel));
            match bytes {
                Some(bytes) => {
                    output.total = output.total.saturating_add(bytes);
                    shared.activity.skip_to(output.total);
                }
                None => output.gap = true,
            }
        });
    }

    /// Sets the terminal size for the output that follows.
    pub fn resize(&self, size: Size) {
        self.with_output(|shared, _| shared.activity.resize(size));
    }

    /// Replaces the short status line.
    pub fn set_detail(&self, detail: &str) {
        self.with_output(|shared, _| shared.activity.update_detail(&shared.secrets.mask(detail)));
    }

    /// Settles the activity. The first call wins, and later output is dropped.
    pub fn end(&self, status: Status, detail: Option<&str>) {
        if let Some(shared) = self.shared.as_ref().filter(|_| status != Status::Running) {
            shared.end(status, detail);
        }
    }

    /// Settles it as `completed`.
    pub fn complete(&self) {
        self.end(Status::Completed, None);
    }

    /// Settles it as `failed`, for this reason.
    pub fn fail(&self, reason: impl ToString) {
        self.end(Status::Failed, Some(&reason.to_string()));
    }

    /// Settles it as a process ended: with `exit code: N` or `signal: NAME`.
    pub fn exited(&self, exit: ExitStatus) {
        let code = exit.code().unwrap_or(1);
        let (status, detail) = match exit.signal() {
            Some(signal) => (Status::Killed, format!("signal: {}", signal_name(signal))),
            None if code == 0 => (Status::Completed, "exit code: 0".to_owned()),
            None => (Status::Failed, format!("exit code: {code}")),
        };
        self.end(status, Some(&detail));
    }

    fn with_output(&self, write: impl FnOnce(&Shared, &mut Output)) {
        if let Some(shared) = &self.shared
            && let Some(output) = &mut *shared.output.lock()
        {
            write(shared, output);
        }
    }
}

impl Shared {
    fn store(&self, text: &str, channel: Option<Channel>, total: &mut u64, gap: &mut bool) {
        if !text.is_empty() {
            *total = total.saturating_add(text.len() as u64);
            self.activity.append(text, channel, std::mem::take(gap));
        }
    }

    /// Stores what these lanes still hold.
    fn close_lanes(&self, output: &mut Output, wanted: impl FnMut(&mut Lane) -> bool) {
        let Output { lanes, total, gap } = output;
        for lane in lanes.extract_if(.., wanted) {
            let channel = lane.channel;
            lane.close(|text| self.store(text, channel, total, gap));
        }
    }

    fn end(&self, status: Status, detail: Option<&str>) {
        let mut output = self.output.lock();
        let Some(mut last) = output.take() else { return };
        self.close_lanes(&mut last, |_| true);
        if last.gap {
            // A mark needs text to ride on.
            self.activity.append("\n", None, true);
        }
        self.activity.end(status, detail.map(|detail| self.secrets.mask(detail)).as_deref());
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        match std::thread::panicking() {
            true => self.end(Status::Failed, Some("panicked")),
            false => self.end(Status::Killed, Some("abandoned")),
        }
    }
}

impl io::Write for &Mirror {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.output(self.channel, bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.pause();
        Ok(())
    }
}

impl io::Write for Mirror {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        (&*self).write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        (&*self).flush()
    }
}

fn signal_name(signal: i32) -> String {
    macro_rules! name {
        ($($name:ident)*) => {
            match signal {
                $(libc::$name => stringify!($name).to_owned(),)*
                _ => format!("SIG{signal}"),
            }
        };
    }
    name!(
        SIGHUP SIGINT SIGQUIT SIGILL SIGTRAP SIGABRT SIGBUS SIGFPE SIGKILL SIGUSR1 SIGSEGV SIGUSR2
        SIGPIPE SIGALRM SIGTERM SIGXCPU SIGXFSZ SIGVTALRM SIGPROF SIGIO SIGSYS
    )
}
