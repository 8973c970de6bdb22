//! One activity's output, parsed once for any number of blocks.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::{Rc, Weak};

use js_sys::Date;
use leptos::prelude::queue_microtask;
use porthole_term::{Checkpoint, Retention, Scrollback, Size, Stretch, Terminal};

/// How long one task of the page may parse, for all logs together, before the rest waits.
const BUDGET_MS: f64 = 8.0;
/// The clock is read between slices. The costliest escapes take a few milliseconds for this much.
const SLICE_BYTES: usize = 4 << 10;
/// Text that arrives while this much still waits is dropped, and marked as a gap.
const MAX_WAITING_BYTES: usize = 128 << 20;
/// So near its limit, a log may have dropped the start of what was put before it.
const FULL_BYTES: usize = Retention::WHOLE_LOG.bytes - (1 << 20);

thread_local! {
    static DEADLINE: Cell<Option<f64>> = const { Cell::new(None) };
}

/// When the present task must stop parsing, however many writes it makes.
fn deadline() -> f64 {
    DEADLINE.get().unwrap_or_else(|| {
        let deadline = Date::now() + BUDGET_MS;
        DEADLINE.set(Some(deadline));
        queue_microtask(|| DEADLINE.set(None));
        deadline
    })
}

enum Waiting {
    Text { text: String, parsed: usize },
    Gap(Option<u64>),
    Resize(Size),
    Time(u64),
}

/// How far back a view wants its log to go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// Some way further.
    Step,
    /// To the start of the output.
    Start,
}

#[derive(Default)]
struct State {
    /// Fetches the output before the log's first line, while there is any to fetch.
    loader: Option<Rc<dyn Fn(Reach)>>,
    /// The index at which such output would end. Once lines after it are dropped, none fits.
    seam: u64,
    terminal: Terminal,
    waiting: VecDeque<Waiting>,
    waiting_bytes: usize,
    resuming: bool,
    has_ended: bool,
    has_company: bool,
    cols: Option<u16>,
    version: u64,
    written: u64,
    watchers: Vec<Weak<dyn Fn()>>,
    /// Each view that needs the lines to stay has a share in this.
    pins: Rc<()>,
}

/// The output of one activity. Clones share it.
#[derive(Clone, Default)]
pub struct Log(Rc<RefCell<State>>);

impl Log {
    /// An empty log that keeps 2,000,000 lines, within 256 MiB.
    pub fn new() -> Self {
        Self::default()
    }

    /// An empty log with other limits.
    pub fn with_retention(retention: Retention) -> Self {
        let terminal = Terminal::new(Size::UNKNOWN, retention);
        Self(Rc::new(RefCell::new(State { terminal, ..State::default() })))
    }

    /// Adds output. What cannot be parsed within a few milliseconds is parsed in later tasks.
    pub fn write(&self, text: &str) {
        let deadline = deadline();
        let mut state = self.0.borrow_mut();
        state.written += text.len() as u64;
        state.catch_up(deadline);
        let parsed =
            if state.waiting.is_empty() { parse(&mut state.terminal, text, deadline) } else { 0 };
        let rest = &text[parsed..];
        if state.waiting_bytes > MAX_WAITING_BYTES {
            state.waiting.push_back(Waiting::Gap(Some(rest.len() as u64)));
        } else if !rest.is_empty() {
            state.waiting_bytes += rest.len();
            state.waiting.push_back(Waiting::Text { text: rest.to_owned(), parsed: 0 });
        }
        drop(state);
        self.changed();
    }

    /// Marks lost output, with its size in bytes if that is known.
    pub fn gap(&self, bytes: Option<u64>) {
        self.0.borrow_mut().waiting.push_back(Waiting::Gap(bytes));
        self.resume();
    }

    /// Sets the size of the producer's terminal for the output that follows.
    pub fn resize(&self, cols: u16, rows: u16) {
        self.0.borrow_mut().waiting.push_back(Waiting::Resize(Size { cols, rows }));
        self.resume();
    }

    /// Says when the output that follows was written, in milliseconds since the epoch.
    pub fn set_time(&self, at: u64) {
        let mut state = self.0.borrow_mut();
        if state.waiting.is_empty() {
            state.terminal.set_time(at);
        } else {
            state.waiting.push_back(Waiting::Time(at));
        }
    }

    /// Says whether the output has ended, and all of it has been written here.
    pub fn set_ended(&self, has_ended: bool) {
        if std::mem::replace(&mut self.0.borrow_mut().has_ended, has_ended) != has_ended {
            self.changed();
        }
    }

    /// Says whether it is live output beside other live output.
    pub(crate) fn set_company(&self, has_company: bool) {
        self.0.borrow_mut().has_company = has_company;
    }

    pub(super) fn has_company(&self) -> bool {
        self.0.borrow().has_company
    }

    pub(super) fn is_whole(&self) -> bool {
        self.0.borrow().has_ended && self.is_caught_up()
    }

    /// Makes the log go on from a checkpoint, in place of all that it has. False if that is damaged.
    pub fn start_at(&self, checkpoint: Checkpoint) -> bool {
        let Some(mut terminal) = Terminal::restore(checkpoint, Retention::default()) else {
            return false;
        };
        let mut state = self.0.borrow_mut();
        (state.seam, state.terminal) = (terminal.lines().range().start, terminal);
        (state.waiting, state.waiting_bytes) = Default::default();
        state.version += 1;
        true
    }

    /// Says that a reader needs the lines that are here, for as long as the result is held.
    pub(super) fn pin(&self) -> Rc<()> {
        self.0.borrow().pins.clone()
    }

    pub(crate) fn is_pinned(&self) -> bool {
        Rc::strong_count(&self.0.borrow().pins) > 1
    }

    /// Says whom views ask for earlier output, or that there is no more.
    pub fn set_loader(&self, loader: Option<Rc<dyn Fn(Reach)>>) {
        self.0.borrow_mut().loader = loader;
    }

    /// Puts earlier output before the first line. False if it does not all fit.
    pub fn prepend(&self, stretch: Stretch) -> bool {
        if self.loader().is_none() {
            return false;
        }
        let mut state = self.0.borrow_mut();
        let before = state.terminal.lines().range().start;
        let joined = stretch.join(&mut state.terminal);
        let history = state.terminal.lines();
        let (start, is_full) = (history.range().start, history.bytes() > FULL_BYTES);
        state.seam = start;
        joined && start <= before && !is_full
    }

    /// Has every view draw again.
    pub fn redraw(&self) {
        self.changed();
    }

    pub(super) fn loader(&self) -> Option<Rc<dyn Fn(Reach)>> {
        let meets = self.read(|history| history.range().start) == self.0.borrow().seam;
        self.0.borrow().loader.clone().filter(|_| meets)
    }

    /// Whether all that was written has been parsed.
    pub fn is_caught_up(&self) -> bool {
        self.0.borrow().waiting.is_empty()
    }

    /// How many of the bytes that were written are still to be parsed.
    pub fn backlog(&self) -> usize {
        self.0.borrow().waiting_bytes
    }

    /// The lines held, as plain text, with every loss marked.
    pub fn text(&self) -> String {
        self.read(super::export::whole_text)
    }

    pub(super) fn read<T>(&self, read: impl FnOnce(&Scrollback) -> T) -> T {
        read(self.0.borrow_mut().terminal.lines())
    }

    /// Differs after every change.
    pub(super) fn version(&self) -> u64 {
        self.0.borrow().version
    }

    /// How many bytes have been parsed.
    pub(super) fn parsed(&self) -> u64 {
        let state = self.0.borrow();
        state.written - state.waiting_bytes as u64
    }

    /// The width of the producer's terminal, if it has one.
    pub(super) fn cols(&self) -> Option<u16> {
        self.0.borrow().cols
    }

    /// Calls `watcher` after each change, for as long as it lives. It must not use the log.
    pub(super) fn watch(&self, watcher: &Rc<dyn Fn()>) {
        let watchers = &mut self.0.borrow_mut().watchers;
        watchers.retain(|watcher| watcher.strong_count() > 0);
        watchers.push(Rc::downgrade(watcher));
    }

    fn resume(&self) {
        self.0.borrow_mut().catch_up(deadline());
        self.changed();
    }

    fn changed(&self) {
        let mut state = self.0.borrow_mut();
        state.version += 1;
        state.watchers.iter().filter_map(Weak::upgrade).for_each(|watcher| watcher());
        if !state.waiting.is_empty() && !std::mem::replace(&mut state.resuming, true) {
            let log = Rc::downgrade(&self.0);
            let resume = move || {
                if let Some(log) = log.upgrade().map(Self) {
                    log.0.borrow_mut().resuming = false;
                    log.resume();
                }
            };
            crate::sharing::later(resume);
        }
    }
}

impl State {
    fn catch_up(&mut self, deadline: f64) {
        while let Some(next) = self.waiting.front_mut()
            && Date::now() < deadline
        {
            match next {
                Waiting::Gap(bytes) => self.terminal.gap(*bytes),
                Waiting::Time(at) => self.terminal.set_time(*at),
                Waiting::Resize(size) => {
                    self.terminal.resize(*size);
                    self.cols = Some(size.cols).filter(|&cols| cols > 0);
                }
                Waiting::Text { text, parsed } => {
                    let count = parse(&mut self.terminal, &text[*parsed..], deadline);
                    *parsed += count;
                    self.waiting_bytes -= count;
                    if *parsed < text.len() {
                        return;
                    }
                }
            }
            self.waiting.pop_front();
        }
    }
}

/// Parses until the deadline, and returns how many bytes that was.
fn parse(terminal: &mut Terminal, text: &str, deadline: f64) -> usize {
    let mut at = 0;
    while at < text.len() && Date::now() < deadline {
        let end = text.ceil_char_boundary(at + SLICE_BYTES);
        terminal.write(&text[at..end]);
        at = end;
    }
    at
}
