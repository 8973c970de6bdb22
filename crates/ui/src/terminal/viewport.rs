//! The scrolling view of a log: what the reader asked for, and the frames that draw it.

mod errors;
mod flood;
mod handle;
mod paint;
mod scroll;

use std::rc::Rc;

use leptos::prelude::*;
use web_sys::{HtmlElement, Node};

use flood::{Flood, Skip};
pub use handle::Handle;
use scroll::Scroll;

use super::matcher::{Matcher, Query};
use super::rows::Rows;
use super::search::{Progress, Search};
use super::selection::{self, Point, Selected};
use super::slots::Folds;
use super::times::Gutter;
use super::{Log, dom, export};
use crate::lang::Lang;

/// What the rest of the panel shows about the view.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Report {
    pub has_output: bool,
    pub has_groups: bool,
    /// Set while the end is out of sight: the lines added since the reader left it.
    pub new_lines: Option<u64>,
    pub search: Progress,
    pub errors: errors::Standing,
    /// Its lines have times.
    pub has_times: bool,
    /// There is earlier output to load.
    pub has_earlier: bool,
    /// How many lines that has.
    pub unloaded_lines: u64,
}

/// Where the next frame goes.
#[derive(Clone, Copy)]
enum Jump {
    Top,
    /// To a line by number, which waits for the line to arrive.
    Line(u64),
    Match(u64),
}

pub struct Viewport {
    log: Log,
    lang: Lang,
    scroll: Scroll,
    rows: Rows,
    folds: Folds,
    flood: Flood,
    /// Held while the reader does more than follow.
    pin: Option<Rc<()>>,
    search: Option<Search>,
    jump: Option<Jump>,
    /// Where the last search stood when it was closed.
    last_match: Option<Point>,
    /// It is only a press that keeps the view from following.
    is_held: bool,
    /// All of the log is needed, wherever the view is.
    pub wants_all: bool,
    /// A search needs all of it too.
    pub searches_all: bool,
    marked_line: Option<u64>,
    errors: errors::Errors,
    /// All of the output is here, and parsed.
    is_settled: bool,
    pub gutter: Gutter,
    /// The last line's number when the view last followed.
    seen_line: u64,
    /// The first index that the last frame found.
    first_index: u64,
    /// The log can go further back.
    has_earlier: bool,
    selected: Option<Selected>,
    to_select: Option<Selected>,
    /// The digits of the gutter, the producer's columns and a time's width, as last given to the stylesheet.
    widths: (u32, Option<u16>, usize),
}

impl Viewport {
    fn new(log: Log, line_href: Option<Callback<u64, String>>) -> Self {
        let rows = Rows::new(line_href);
        Self {
            log,
            lang: Lang::default(),
            scroll: Scroll::new(&rows.container),
            rows,
            folds: Folds::default(),
            flood: Flood::default(),
            pin: None,
            search: None,
            jump: None,
            last_match: None,
            is_held: false,
            wants_all: false,
            marked_line: None,
            errors: Default::default(),
            is_settled: false,
            gutter: Gutter::default(),
            seen_line: 0,
            first_index: 0,
            has_earlier: false,
            searches_all: true,
            selected: None,
            to_select: None,
            widths: (0, None, 0),
        }
    }

    pub fn log(&self) -> Log {
        self.log.clone()
    }

    /// A reader who has left the end gets every frame.
    fn skip(&mut self) -> Option<Skip> {
        let skip = self.flood.skip(self.log.parsed(), self.log.has_company(), js_sys::Date::now());
        skip.filter(|_| self.scroll.is_following() && self.jump.is_none())
    }

    fn pin_if_read(&mut self) {
        let is_read = !self.scroll.is_following()
            || self.search.is_some()
            || self.wants_all
            || self.jump.is_some();
        self.pin = is_read.then(|| self.log.pin());
    }

    pub fn set_shape(&mut self, max_lines: u32, wrap: bool) {
        self.scroll.set_shape(max_lines, wrap);
    }

    pub fn go_to_top(&mut self) {
        self.jump = Some(Jump::Top);
    }

    pub fn follow(&mut self) {
        self.jump = None;
        self.scroll.follow();
    }

    /// The reader starts to scroll up. Letting go now keeps the next frame from undoing a slow start.
    pub fn scrolling_up(&mut self) {
        self.scroll.let_go_if_scrollable();
    }

    /// A selection can begin only in text that holds still.
    pub fn press(&mut self) {
        self.is_held = self.scroll.is_following();
        self.scroll.let_go_if_scrollable();
    }

    /// A press that has neither selected nor scrolled changes nothing.
    pub fn release(&mut self) {
        if std::mem::take(&mut self.is_held) && self.selected_text().is_none() {
            self.scroll.follow();
        }
    }

    pub fn go_to_line(&mut self, number: Option<u64>) {
        if self.marked_line != number {
            self.marked_line = number;
            self.jump = number.map(Jump::Line);
        }
    }

    pub fn mark_line(&mut self, number: u64) {
        self.marked_line = Some(number);
    }

    pub fn toggle_group(&mut self, heading: &Node) {
        if let Some(row) = self.rows.holding(heading) {
            self.folds.toggle(row.index);
            self.scroll.let_go_if_scrollable();
        }
    }

    pub fn fold_all(&mut self, folded: bool) {
        self.folds.set_all(folded);
    }

    /// An error says why the query is refused.
    pub fn search(&mut self, query: &Query) -> Result<(), String> {
        let from = self.reading_point();
        self.last_match = self.search.take().as_ref().and_then(Search::current).or(self.last_match);
        if !query.text.is_empty() {
            self.search = Some(Search::new(Matcher::new(query)?, from));
        }
        Ok(())
    }

    pub fn next_match(&mut self, forwards: bool) {
        let from = self.reading_point();
        if let Some(search) = &mut self.search {
            search.step(forwards, from);
        }
    }

    /// The current match, or else the top of the view.
    fn reading_point(&self) -> Point {
        let top = || Point { index: self.scroll.top_row(&self.rows).unwrap_or(0), byte: 0 };
        self.search.as_ref().and_then(Search::current).unwrap_or_else(top)
    }

    /// The number of the line being read, to click. A match counts for as long as it is in view.
    pub fn reading_line_link(&self) -> Option<HtmlElement> {
        let matched = self
            .last_match
            .filter(|it| self.search.is_none() && self.scroll.shows(&self.rows, it.index));
        dom::find(
            &self.rows.get(matched.unwrap_or(self.reading_point()).index)?.element,
            "[data-line]",
        )
    }

    pub fn select_all(&mut self) {
        let (held, is_cut) = self.log.read(|history| (history.range(), history.is_cut()));
        self.to_select = held.end.checked_sub(1).map(|last| Selected {
            anchor: Point { index: held.start - u64::from(is_cut), byte: 0 },
            focus: Point { index: last, byte: usize::MAX },
        });
    }

    pub fn selected_text(&self) -> Option<String> {
        self.log.read(|history| {
            let Selected { anchor, focus } = selection::read(&self.rows, history)?;
            (anchor != focus)
                .then(|| export::text_between(history, anchor.min(focus), anchor.max(focus)))
        })
    }
}
