//! When each line was written: the gutter, long pauses, and how long a group took.

use std::cell::Cell;

use leptos::prelude::*;
use porthole_term::{Kind, Line, Scrollback};

use super::Panel;
use super::toolbar::tool;
use crate::boxed::{effect, maybe, memo};
use crate::clock::{duration, elapsed};
use crate::events::clock_time;
use crate::icons::Icon;
use crate::lang::Lang;

/// With the gutter off, only a pause as long as this is marked.
const LONG_PAUSE_MS: u64 = 30_000;

thread_local! {
    /// The reader's last choice, which the next panel begins with.
    static CHOSEN: Cell<Mode> = const { Cell::new(Mode::Off) };
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Mode {
    #[default]
    Off,
    Elapsed,
    Clock,
}

#[derive(Clone, Copy, Default)]
pub struct Gutter {
    mode: Mode,
    started_at: u64,
}

/// What a row says of time.
#[derive(Default, Hash)]
pub struct Times {
    pub label: Option<String>,
    pub pause: Option<String>,
    pub took: Option<String>,
}

impl Gutter {
    pub fn label(self, at: u64) -> Option<String> {
        match (self.mode, at.saturating_sub(self.started_at) / 1000) {
            (Mode::Off, _) => None,
            (Mode::Elapsed, secs @ ..3600) => Some(format!("{}:{:02}", secs / 60, secs % 60)),
            (Mode::Elapsed, secs) => {
                Some(format!("{}:{:02}:{:02}", secs / 3600, secs / 60 % 60, secs % 60))
            }
            (Mode::Clock, _) => Some(clock_time(at as f64 / 1000.0)),
        }
    }

    pub fn of(self, history: &Scrollback, line: &Line, lang: Lang) -> Times {
        let Some(at) = history.time(line.index).filter(|_| !line.continued) else {
            return Times::default();
        };
        // The end of a group has no row of its own.
        let hidden = line
            .index
            .checked_sub(1)
            .filter(|it| history.get(*it).is_some_and(|it| it.kind == Kind::GroupEnd));
        let pause =
            history.pause_before(line.index).max(hidden.and_then(|it| history.pause_before(it)));
        let pause = pause.filter(|ms| self.mode != Mode::Off || *ms >= LONG_PAUSE_MS);
        let pause = pause.map(|ms| duration(ms, lang));
        let took = matches!(line.kind, Kind::GroupStart { .. })
            .then(|| history.group_length(line.index))
            .flatten();
        Times {
            label: self.label(at),
            pause: pause
                .map(|time| lang.pick(format!("{time} with no output"), format!("{time}无输出"))),
            // A time is right to a tenth of a second.
            took: took.filter(|ms| *ms >= 100).map(|ms| elapsed(0, Some(ms), lang)),
        }
    }
}

/// The button that goes through the gutter's modes. Output that has no times has none.
pub fn switch(Panel { viewport, facts, .. }: Panel) -> impl IntoView {
    let (mode, started_at) = (RwSignal::new(CHOSEN.get()), memo(move |_| facts.read().started_at));
    effect(move || {
        let gutter = Gutter { mode: mode.get(), started_at: started_at.get() };
        viewport.update(|viewport| viewport.gutter = gutter);
    });
    let look = Signal::derive(move || match mode.get() {
        Mode::Off => (Icon::CLOCK, ("Times: off", "时间：关")),
        Mode::Elapsed => (Icon::STOPWATCH, ("Times: elapsed", "时间：已用时间")),
        Mode::Clock => (Icon::CLOCK, ("Times: clock", "时间：时钟")),
    });
    let next = move || {
        CHOSEN.set(match mode.get_untracked() {
            Mode::Off => Mode::Elapsed,
            Mode::Elapsed => Mode::Clock,
            Mode::Clock => Mode::Off,
        });
        mode.set(CHOSEN.get());
    };
    let (is_on, has_times) = (
        Signal::derive(move || mode.get() != Mode::Off),
        memo(move |_| viewport.report.with(|it| it.has_times)),
    );
    maybe(move || has_times.get().then(|| tool(look, Some(is_on), Box::new(next))))
}
