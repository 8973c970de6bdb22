//! A registry under a clock that the test moves, and a viewer of it.

#[cfg(not(target_arch = "wasm32"))]
pub use std::prelude::v1::test;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::task::Waker;

use porthole_core::frames::Frame;
use porthole_core::*;
#[cfg(target_arch = "wasm32")]
pub use wasm_bindgen_test::wasm_bindgen_test as test;

/// A list that listeners write to.
#[derive(Clone)]
pub struct Notes<T>(Arc<Mutex<Vec<T>>>);

impl<T> Default for Notes<T> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<T> Notes<T> {
    pub fn push(&self, note: T) -> ListenerResult {
        self.0.lock().unwrap().push(note);
        Ok(())
    }

    pub fn take(&self) -> Vec<T> {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

#[derive(Default)]
pub struct TestHost {
    now: AtomicU64,
    pub warnings: Notes<String>,
}

impl Host for TestHost {
    fn now(&self) -> u64 {
        self.now.load(Relaxed)
    }

    fn new_key(&self) -> String {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        format!("00000000-0000-4000-8000-{:012x}", NEXT.fetch_add(1, Relaxed))
    }

    fn warn(&self, message: &str) {
        self.warnings.push(message.to_owned()).unwrap();
    }
}

pub struct World {
    pub registry: MemoryRegistry,
    pub host: Arc<TestHost>,
}

impl Default for World {
    fn default() -> Self {
        Self::new(Config::default())
    }
}

impl World {
    pub fn new(config: Config) -> Self {
        let host = Arc::new(TestHost::default());
        Self { registry: MemoryRegistry::new(config, host.clone()), host }
    }

    pub fn with_caps(retain_bytes: usize, settled_retain_bytes: usize) -> Self {
        Self::new(Config { retain_bytes, settled_retain_bytes, ..Config::default() })
    }

    pub fn open(&self) -> Handle {
        self.registry.open(OpenSpec::new("bash", "job")).unwrap()
    }

    pub fn open_in(&self, session: &str) -> Handle {
        let owner = self.registry.add_owner(session, &Scope::global()).unwrap();
        self.registry.open(OpenSpec::new("bash", "job").owned_by(&owner)).unwrap()
    }

    pub fn row(&self, job: &Handle) -> Row {
        self.registry.get(job.key(), &Caller::Everyone).unwrap()
    }

    pub fn ids(&self) -> Vec<String> {
        self.registry.list(&Caller::Everyone).into_iter().map(|row| row.id).collect()
    }

    pub fn pass(&self, ms: u64) {
        self.host.now.fetch_add(ms, Relaxed);
        self.registry.tick();
    }

    pub fn watch(&self, job: &Handle, from: Option<u64>) -> Viewer {
        let reader = self.registry.reader(job.key(), &Caller::Everyone, Waker::noop().clone());
        Viewer::new(reader.unwrap(), from, Pace::default())
    }
}

/// The server's side of one observe stream.
pub struct Viewer {
    /// Let go of once the status is sent.
    reader: Option<RingReader>,
    cursor: Cursor,
    opened: Option<Frame>,
}

impl Viewer {
    pub fn new(reader: RingReader, from: Option<u64>, pace: Pace) -> Self {
        let (cursor, opened) = Cursor::open(reader.row(), from, pace);
        Self { reader: Some(reader), cursor, opened: Some(Frame::Opened(opened)) }
    }

    pub fn has_ended(&self) -> bool {
        self.reader.is_none()
    }

    /// The frame that is due at `now`.
    pub fn next(&mut self, now: u64) -> Option<Frame> {
        if self.opened.is_some() {
            return self.opened.take();
        }
        let reader = self.reader.as_ref()?;
        match self.cursor.step(reader.progress(), now) {
            Step::Read { range, max_bytes } => {
                let window = reader.window_now(range.clone(), max_bytes);
                Some(Frame::Output(self.cursor.advance(&range, window, now)))
            }
            Step::Done(ending) => self.reader.take().map(|_| Frame::Status(ending)),
            Step::WaitUntil(_) | Step::Idle => None,
        }
    }

    /// Every frame until the stream is idle, with no wait for the flush interval.
    pub fn drain(&mut self) -> Vec<Frame> {
        std::iter::from_fn(|| self.next(u64::MAX)).collect()
    }

    /// What those frames show, as [`shown`] writes it.
    pub fn shown(&mut self) -> String {
        let mut view = porthole_core::feed::View::new(usize::MAX);
        self.drain().into_iter().for_each(|frame| view.apply(frame));
        shown(view.output())
    }
}

/// A ring's text, with `[N lost]` or `[lost]` at each gap.
pub fn shown(ring: &Ring) -> String {
    let mut shown = String::new();
    ring.walk(0, |piece| match piece {
        Piece::Text { text, .. } => shown.push_str(text),
        Piece::Gap(Some(bytes)) => shown.push_str(&format!("[{bytes} lost]")),
        Piece::Gap(None) => shown.push_str("[lost]"),
    });
    shown
}

pub fn chunk(at: u64, text: &str) -> Chunk {
    Chunk { at, text: text.to_owned(), ..Chunk::default() }
}
