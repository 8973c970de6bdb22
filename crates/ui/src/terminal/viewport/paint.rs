//! One frame.

use std::ops::Range;

use porthole_term::{Kind, Scrollback};

use super::scroll::{Anchor, Place};
use super::{Jump, Report, Viewport};
use crate::terminal::rows::Content;
use crate::terminal::search::Progress;
use crate::terminal::slots::Slots;
use crate::terminal::{Reach, decorate, dom, selection, wording};

/// Lines drawn beyond each edge, for the scrolling that happens between frames.
const OVERSCAN_LINES: u64 = 24;
/// Earlier output is asked for when the view is this near the top of what is held.
const LOAD_AHEAD_LINES: u64 = 300;

impl Jump {
    /// Whether it goes to before the lines held.
    fn is_before(self, history: &Scrollback) -> bool {
        match self {
            Self::Top => true,
            Self::Line(number) => number <= history.lines_before() + 1,
            Self::Match(_) => false,
        }
    }
}

impl Viewport {
    /// `None` while the block is not on show.
    pub(super) fn paint(&mut self, scrolled: bool) -> Option<Report> {
        let (log, version, cols) = (self.log.clone(), self.log.version(), self.log.cols());
        let began = js_sys::Date::now();
        // Measuring lays the page out, which a chat cannot afford for each block that has yet to load.
        if self.rows.drawn.is_empty()
            && self.search.is_none()
            && log.loader().is_none()
            && log.read(|history| history.range().is_empty())
        {
            let errors = log.read(|history| self.errors.standing(history, 0));
            return Some(Report { errors, ..Report::default() });
        }
        self.scroll.measure(scrolled)?;
        self.is_held &= !self.scroll.has_moved();
        let loader = log.loader();
        self.has_earlier = loader.is_some();
        self.is_settled = log.is_whole();
        let report = log.read(|history| self.paint_history(history, version, cols));
        if let Some(load) = loader {
            log.read(|history| self.reach(history)).into_iter().for_each(&*load);
        }
        self.pin_if_read();
        self.flood.painted(began, js_sys::Date::now());
        Some(report)
    }

    /// How far back the reader needs the log to go, if further than it does.
    fn reach(&self, history: &Scrollback) -> Option<Reach> {
        if self.wants_all
            || self.search.is_some() && self.searches_all
            || self.jump.is_some_and(|jump| jump.is_before(history))
        {
            return Some(Reach::Start);
        }
        let slots = Slots::new(history, &self.folds);
        let top = self.rows.in_window().next().map_or(0, |row| slots.slot_of(row.index));
        (top < LOAD_AHEAD_LINES).then_some(Reach::Step)
    }

    fn paint_history(&mut self, history: &Scrollback, version: u64, cols: Option<u16>) -> Report {
        let last = history.range().end.checked_sub(1).and_then(|index| history.get(index));
        let last_line = last.map_or(0, |line| line.number);
        self.watch_selection(history);
        if std::mem::replace(&mut self.first_index, history.range().start) > self.first_index {
            self.scroll.hold_still();
        }
        let partial = self.has_earlier && self.searches_all;
        if let Some(found) =
            self.search.as_mut().and_then(|search| search.work(history, version, partial))
        {
            self.jump = Some(Jump::Match(found.index));
        }
        self.check_errors(history, last_line);
        let to_match = matches!(self.jump, Some(Jump::Match(_)));
        let target = self.take_jump(history, last_line);
        let slots = Slots::new(history, &self.folds);
        let anchor = self.scroll.anchor(&self.rows, &slots, target);
        let window = self.window(history, &slots, anchor);
        self.draw(history, &slots, window.clone());
        // After all that measures the old rows, so that a change costs no layout of its own.
        let last_time = last.and_then(|line| history.time(line.index));
        self.set_widths(last_line, cols, last_time);
        self.scroll.place(&self.rows, &slots, window, anchor);
        if to_match && let Some(current) = dom::find(&self.rows.container, ".term-current") {
            self.scroll.bring_into_view(&current);
            crate::focus::reveal(&current);
        }
        let away = self.scroll.is_away_from_end();
        if !away {
            self.seen_line = last_line;
        }
        Report {
            errors: self.errors.standing(history, last_line),
            has_times: last_time.is_some(),
            has_earlier: self.has_earlier,
            unloaded_lines: if self.has_earlier { history.lines_before() } else { 0 },
            has_output: slots.count > 0,
            has_groups: history.groups().len() > 0,
            new_lines: away.then(|| last_line.saturating_sub(self.seen_line)),
            search: self
                .search
                .as_mut()
                .map_or_else(Progress::default, |search| search.progress(history)),
        }
    }

    fn set_widths(&mut self, last_line: u64, cols: Option<u16>, last_time: Option<u64>) {
        let time =
            last_time.and_then(|at| self.gutter.label(at)).map_or(0, |label| label.len() + 2);
        let widths = (last_line.max(100).ilog10() + 1, cols, time);
        if std::mem::replace(&mut self.widths, widths) != widths {
            dom::set_style(&self.rows.container, "--term-digits", &widths.0.to_string());
            dom::set_style(&self.rows.container, "--term-time", &time.to_string());
            let cols = cols.map(|cols| cols.to_string()).unwrap_or_default();
            dom::set_style(&self.rows.container, "--term-cols", &cols);
        }
    }

    /// Text must not run away from a reader who is selecting it.
    fn watch_selection(&mut self, history: &Scrollback) {
        let selected = selection::read(&self.rows, history);
        let changed = std::mem::replace(&mut self.selected, selected) != selected;
        if changed && selected.is_some_and(|selected| selected.anchor != selected.focus) {
            self.scroll.let_go_if_scrollable();
        }
    }

    fn take_jump(&mut self, history: &Scrollback, last_line: u64) -> Option<(u64, Place)> {
        let target = match self.jump? {
            jump if self.has_earlier && jump.is_before(history) => return None,
            Jump::Top => (0, Place::Top),
            Jump::Match(index) => (index, Place::Visible),
            Jump::Line(number) if number > last_line => return None,
            Jump::Line(number) if number <= history.lines_before() => (0, Place::Top),
            Jump::Line(number) => (history.index_of(number)?, Place::Visible),
        };
        self.jump = None;
        self.seen_line = if self.scroll.is_away_from_end() { self.seen_line } else { last_line };
        self.folds.reveal(history, target.0);
        Some(target)
    }

    /// The slots to draw: enough to fill the view around the anchor, however they wrap.
    fn window(&self, history: &Scrollback, slots: &Slots, anchor: Option<Anchor>) -> Range<u64> {
        let reach = |candidates: &mut dyn Iterator<Item = u64>, lines: u64| {
            let mut filled = 0;
            let needed = candidates.take_while(|&slot| {
                let text = history.get(slots.index_at(slot)).map_or("", |line| line.text);
                let before = filled;
                filled += self.scroll.least_lines(text);
                before < lines
            });
            needed.count() as u64
        };
        let view = self.scroll.lines_in_view();
        let Some(Anchor { slot, below_top }) = anchor else {
            // Following keeps the rows that it has above the view, and builds none there.
            let above = |lines| slots.count - reach(&mut (0..slots.count).rev(), lines);
            let (needed, most) = (above(view), above(view + OVERSCAN_LINES));
            let drawn = |slot: &u64| self.rows.get(slots.index_at(*slot)).is_some();
            return (most..needed).find(drawn).unwrap_or(needed)..slots.count;
        };
        // Near the end, the view fills from further up.
        let at_end = slots.count - slot < view;
        let lines_above = if at_end { view } else { self.scroll.lines_in(below_top) };
        let lines_below = view + self.scroll.lines_in(-below_top);
        slot - reach(&mut (0..slot).rev(), lines_above + OVERSCAN_LINES)
            ..slot + reach(&mut (slot..slots.count), lines_below + OVERSCAN_LINES)
    }

    fn draw(&mut self, history: &Scrollback, slots: &Slots, window: Range<u64>) {
        let mut wanted: Vec<_> = window.map(|slot| (slots.index_at(slot), false)).collect();
        let to_select = self.to_select.take();
        let selected = to_select.or(self.selected);
        let ends =
            selected.iter().flat_map(|selected| [selected.anchor.index, selected.focus.index]);
        for index in ends.clone() {
            if let Err(at) = wanted.binary_search_by_key(&index, |wanted| wanted.0) {
                wanted.insert(at, (index, true));
            }
        }
        let focused = dom::find(&self.rows.container, ":focus");
        let focused_row =
            focused.as_ref().and_then(|element| Some(self.rows.holding(element)?.index));

        let built = self.rows.show(&wanted, |index| {
            let line = match history.get(index) {
                Some(line) => line,
                None if index < history.range().start && self.has_earlier => {
                    return Content::Notice(wording::loading_earlier(self.lang));
                }
                None if index < history.range().start => {
                    return Content::Notice(wording::dropped(history.lines_before(), self.lang));
                }
                None => return Content::Notice(String::new()),
            };
            if let Kind::Gap(bytes) = line.kind {
                return Content::Notice(wording::gap(bytes, self.lang));
            }
            let marks = self.search.as_mut().map(|search| search.marks(history, &line));
            Content::Line {
                number: (!line.continued).then_some(line.number),
                pieces: decorate::pieces(&line, marks.unwrap_or_default()),
                folded: matches!(line.kind, Kind::GroupStart { .. })
                    .then(|| self.folds.is_folded(index)),
                marked: self.marked_line == Some(line.number),
                error: self.errors.at(line.number),
                times: self.gutter.of(history, &line, self.lang),
            }
        });

        if focused.is_some_and(|element| !element.is_connected()) {
            let row = focused_row.and_then(|index| self.rows.get(index));
            let again = row.and_then(|row| dom::find(&row.element, "button, .term-text a"));
            again.as_ref().or(self.scroll.scroller()).map(dom::focus);
        }
        // Setting a selection would take the caret from a field that is being typed in.
        if let Some(selected) = selected.filter(|selected| selected.anchor != selected.focus)
            && (to_select.is_some() || ends.clone().any(|index| built.contains(&index)))
        {
            selection::write(&self.rows, history, selected);
            self.selected = selection::read(&self.rows, history);
        }
    }
}
