//! A producer's hold on one activity: bytes go in, and masked text goes to the uplink's ring.

mod lane;
mod lossy;
mod output;
mod snapshot;

use std::io;
use std::process::ExitStatus;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use output::Output;
use parking_lot::Mutex;
use porthole_core::glance::{Glance, Vitals};
use porthole_core::mask::Secrets;
use porthole_core::{Additions, Channel, Handle, Host, Size, Status};
pub use snapshot::Snapshot;

use crate::{Producer, SystemHost, Uplink, ending_of};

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

    /// Waits while the server is well behind but catching up, and then for the spool.
    pub(crate) fn keep_pace(&self) {
        if let Some((shared, (_, key, total))) = self.shared.as_ref().zip(self.standing()) {
            shared.producer.keep_pace(key, total);
        }
    }

    /// For a writer whose source can wait: waits while this machine's server or else the spool is well
    /// behind but catching up. It stops waiting for the server once `is_hurried`.
    pub fn wait_for_takers(&self, is_hurried: impl Fn() -> bool) {
        if let Some((uplink, key, total)) = self.standing() {
            while !is_hurried() && uplink.is_ahead_of_server(key, total, PAUSE / 3) {}
            uplink.wait_for_spool(key, total);
        }
    }

    fn standing(&self) -> Option<(&Uplink, &str, u64)> {
        let shared = self.shared.as_ref()?;
        let total = shared.output.lock().as_ref()?.place.total;
        Some((shared.producer.uplink()?, shared.activity.key(), total))
    }

    /// Adds output. It may be cut anywhere; what is not UTF-8 shows as U+FFFD.
    pub fn output(&self, channel: Option<Channel>, bytes: &[u8]) {
        self.output_at(channel, bytes, SystemHost.now());
    }

    /// The same for output that was written at this earlier time, in milliseconds since the epoch.
    pub fn output_at(&self, channel: Option<Channel>, bytes: &[u8], at: u64) {
        self.with_output(|shared, output| {
            let (lane, place) = output.lane(self.stream, channel, &shared.secrets);
            place.written_at = if bytes.is_empty() { place.written_at } else { at };
            lane.push(bytes, |text| place.store(&*shared.activity, text, channel));
        });
    }

    /// Says that output has stopped for now. If a prompt happens to end as a secret begins, this
    /// shows those last few bytes. `io::Write::flush` does the same.
    pub fn pause(&self) {
        self.with_output(|shared, Output { lanes, place, .. }| {
            for lane in lanes {
                let channel = lane.channel;
                place.store(&*shared.activity, lane.release(), channel);
            }
        });
    }

    /// Marks output of `channel` as lost here: `bytes` of it, if that is known.
    pub fn lost(&self, channel: Option<Channel>, bytes: Option<u64>) {
        self.with_output(|shared, output| {
            output.close_lanes(&*shared.activity, |lane| lane.is(self.stream, channel));
            match bytes {
                Some(bytes) => {
                    output.place.total = output.place.total.saturating_add(bytes);
                    shared.activity.skip_to(output.place.total);
                }
                None => output.place.gap = true,
            }
        });
    }

    /// The same for a loss that may begin or end inside a secret. What could be a part of one, on
    /// either side, is lost with it.
    pub fn interrupt(&self, channel: Option<Channel>) {
        self.with_output(|shared, output| {
            let (lane, place) = output.lane(self.stream, channel, &shared.secrets);
            lane.interrupt();
            place.gap = true;
        });
    }

    /// Sets the terminal size for the output that follows.
    pub fn resize(&self, size: Size) {
        self.with_output(|shared, output| shared.activity.resize(*output.size.insert(size)));
    }

    /// Replaces the short status line.
    pub fn set_detail(&self, detail: &str) {
        self.with_output(|shared, _| shared.activity.update_detail(&shared.secrets.mask(detail)));
    }

    /// Says what the work's processes are doing, or that this is not known. False once it has ended.
    pub fn set_vitals(&self, vitals: Option<Vitals>) -> bool {
        let mut is_running = false;
        self.with_output(|shared, _| {
            let mut glance = Glance::default();
            glance.vitals =
                vitals.map(|it| Vitals { process: shared.secrets.mask(&it.process), ..it });
            shared.activity.annotate(Additions::glancing(glance));
            is_running = true;
        });
        is_running
    }

    /// Settles the activity. The first call wins, and later output is dropped.
    pub fn end(&self, status: Status, detail: Option<&str>) {
        self.end_at(status, detail, SystemHost.now());
    }

    /// The same for work that ended at this earlier time.
    pub fn end_at(&self, status: Status, detail: Option<&str>, at: u64) {
        if let Some(shared) = self.shared.as_ref().filter(|_| status != Status::Running) {
            shared.end(status, detail, Some(at));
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
        let (status, detail) = ending_of(exit);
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
    fn end(&self, status: Status, detail: Option<&str>, at: Option<u64>) {
        let mut output = self.output.lock();
        let Some(mut last) = output.take() else { return };
        last.close_lanes(&*self.activity, |_| true);
        if last.place.gap {
            // A mark needs text to ride on.
            self.activity.append("\n", None, true);
        }
        self.activity.end_dated(
            status,
            detail.map(|detail| self.secrets.mask(detail)).as_deref(),
            at,
        );
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        match std::thread::panicking() {
            true => self.end(Status::Failed, Some("panicked"), None),
            false => self.end(Status::Killed, Some("abandoned"), None),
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
