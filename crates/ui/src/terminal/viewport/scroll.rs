//! Native scrolling over rows of unknown height.
//!
//! The rows drawn are a window inside a tall, empty box. The window's own heights are real, and the
//! space above and below it is an estimate. Each frame keeps one row, the anchor, exactly where the
//! browser's scrolling put it, so that estimates show in the scrollbar and never in the text.

use std::ops::Range;

use leptos::prelude::window;
use web_sys::HtmlElement;

use crate::terminal::dom;
use crate::terminal::rows::Rows;
use crate::terminal::slots::Slots;

/// Browsers limit an element's height, and lose precision well before that.
const MAX_HEIGHT: f64 = 4_000_000.0;
/// A longer move in one frame is a drag of the scrollbar, and goes by proportion.
const MAX_STEP: i32 = 3000;

#[derive(Clone, Copy)]
pub struct Anchor {
    pub slot: u64,
    /// Pixels from the top of the view down to the top of the row.
    pub below_top: i32,
}

#[derive(Clone, Copy)]
pub enum Place {
    Top,
    /// Where it is, if that is in view; else in the middle.
    Visible,
}

/// The scroller as the last frame left it, or as this one found it. All in pixels.
#[derive(Clone, Copy, Default)]
struct Geometry {
    scroll_top: i32,
    height: i32,
    width: i32,
    line: i32,
    window_top: i32,
    window_height: i32,
    content_height: i32,
    content_width: i32,
}

pub struct Scroll {
    scroller: Option<HtmlElement>,
    content: HtmlElement,
    at: Geometry,
    /// How far the reader has scrolled since the last frame.
    moved: i32,
    /// It has had another size since the last frame, though it may have the old one again.
    was_resized: bool,
    following: bool,
    /// The entry at the top of the view, and its place, for when the rows have shifted since.
    held: Option<(u64, i32)>,
    max_lines: u32,
    wrap: bool,
}

impl Scroll {
    pub fn new(rows: &HtmlElement) -> Self {
        let content = dom::create("div", "term-content");
        _ = content.append_child(rows);
        let at = Geometry::default();
        Self {
            scroller: None,
            content,
            at,
            moved: 0,
            was_resized: false,
            following: true,
            held: None,
            max_lines: 1,
            wrap: true,
        }
    }

    pub fn mount(&mut self, scroller: &HtmlElement) {
        // Leptos reuses the element of a block that this one replaces, with that block's rows in it.
        scroller.replace_children_with_node_1(&self.content);
        self.scroller = Some(scroller.clone());
        self.set_shape(self.max_lines, self.wrap);
    }

    pub fn scroller(&self) -> Option<&HtmlElement> {
        self.scroller.as_ref()
    }

    pub fn set_shape(&mut self, max_lines: u32, wrap: bool) {
        (self.max_lines, self.wrap, self.at.content_width) = (max_lines.clamp(1, 500), wrap, 0);
        dom::set_pixels(&self.content, "min-width", 0);
        dom::toggle(&self.content, "term-wrap", wrap);
        if let Some(scroller) = &self.scroller {
            dom::set_style(scroller, "--term-lines", &self.max_lines.to_string());
        }
    }

    pub fn follow(&mut self) {
        self.following = true;
    }

    pub fn is_following(&self) -> bool {
        self.following
    }

    /// Lines have come in above, so this frame's scrolling was measured against another layout.
    pub fn hold_still(&mut self) {
        self.moved = 0;
    }

    pub fn let_go_if_scrollable(&mut self) {
        self.following &= self.at.content_height <= self.at.height;
    }

    pub fn is_away_from_end(&self) -> bool {
        !self.following && self.distance_to_end() > 1
    }

    fn distance_to_end(&self) -> i32 {
        self.at.content_height - self.at.height - self.at.scroll_top
    }

    /// The view grows with its content, so this is the most that it may show.
    pub fn lines_in_view(&self) -> u64 {
        self.lines_in(self.at.height).max(u64::from(self.max_lines) + 1)
    }

    pub fn lines_in(&self, pixels: i32) -> u64 {
        u64::try_from(pixels).map_or(0, |pixels| pixels.div_ceil(self.at.line as u64))
    }

    /// A row with this text is at least so many lines high: no character is narrower than a third
    /// of a line's height.
    pub fn least_lines(&self, text: &str) -> u64 {
        let cols = (3 * self.at.width / self.at.line).max(1) as usize;
        if !self.wrap || text.len() <= cols {
            return 1;
        }
        (text.chars().map(porthole_term::char_width).sum::<usize>() / cols).max(1) as u64
    }

    /// A view that grows at the end is scrolled back by the browser, which is not the reader's doing.
    pub fn note_size(&mut self) {
        let size = self.scroller.as_ref().map(|it| (it.client_width(), it.client_height()));
        self.was_resized |= size != Some((self.at.width, self.at.height));
    }

    /// Finds out what the reader did since the last frame. `None` while the view has no box.
    pub fn measure(&mut self, scrolled: bool) -> Option<()> {
        let scroller = self.scroller.as_ref()?;
        let (width, height) = (scroller.client_width(), scroller.client_height());
        if width == 0 {
            return None;
        }
        let resized = std::mem::take(&mut self.was_resized)
            || (width, height) != (self.at.width, self.at.height);
        if resized {
            let style = window().get_computed_style(scroller).ok()??;
            let line = js_sys::parse_float(&style.get_property_value("line-height").ok()?);
            self.at.line = (line as i32).max(8);
            (self.at.width, self.at.height) = (width, height);
        }
        // Only a scroll event tells the reader's scrolling from the browser's own resets.
        self.moved =
            if scrolled && !resized { scroller.scroll_top() - self.at.scroll_top } else { 0 };
        if self.moved != 0 {
            self.at.scroll_top += self.moved;
            self.following = self.distance_to_end() <= if self.moved > 0 { 2 } else { 0 };
        }
        Some(())
    }

    /// The first entry in view.
    pub fn top_row(&self, rows: &Rows) -> Option<u64> {
        let top = self.at.scroll_top - self.at.window_top;
        let mut rows = rows.in_window();
        rows.find(|row| {
            row.element.offset_top() + row.element.offset_height() > top + self.at.line / 2
        })
        .map(|row| row.index)
    }

    /// Whether any of this entry is in view.
    pub fn shows(&self, rows: &Rows, index: u64) -> bool {
        rows.get(index).filter(|row| !row.parked).is_some_and(|row| {
            let top = self.at.window_top + row.element.offset_top() - self.at.scroll_top;
            top < self.at.height && top + row.element.offset_height() > 0
        })
    }

    /// Whether the reader has scrolled since the last frame.
    pub fn has_moved(&self) -> bool {
        self.moved != 0
    }

    /// The row to hold still, or `None` to show the end.
    pub fn anchor(
        &mut self,
        rows: &Rows,
        slots: &Slots,
        target: Option<(u64, Place)>,
    ) -> Option<Anchor> {
        let Geometry { scroll_top, line, height, window_top, window_height, .. } = self.at;
        let last = slots.count.checked_sub(1)?;
        let below_top = |index| {
            let row = rows.get(index).filter(|row| !row.parked)?;
            Some(window_top + row.element.offset_top() - scroll_top)
        };
        if let Some((index, place)) = target {
            self.following = false;
            let middle = (height.max(self.max_lines as i32 * line) - line) / 2;
            let below_top = match place {
                Place::Top => 0,
                Place::Visible => {
                    below_top(index).filter(|y| (0..=height - line).contains(y)).unwrap_or(middle)
                }
            };
            return Some(Anchor { slot: slots.slot_of(index), below_top });
        }
        if self.following {
            return None;
        }
        if let (0, Some((index, below_top))) = (self.moved, self.held) {
            return Some(Anchor { slot: slots.slot_of(index), below_top });
        }
        if self.moved.abs() > MAX_STEP || scroll_top <= 0 {
            let slot = (f64::from(scroll_top.max(0)) / self.pitch(slots)) as u64;
            return Some(Anchor { slot: slot.min(last), below_top: 0 });
        }
        let (above, below) = (window_top - scroll_top, scroll_top - window_top - window_height);
        Some(if above > 0 {
            let first = slots.slot_of(rows.in_window().next()?.index);
            let back = self.lines_in(above).min(first);
            Anchor { slot: first - back, below_top: (above - back as i32 * line).min(0) }
        } else if let Some(index) = self.top_row(rows) {
            Anchor { slot: slots.slot_of(index), below_top: below_top(index)? }
        } else {
            let after = slots.slot_of(rows.in_window().next_back()?.index) + 1;
            Anchor {
                slot: (after + (below.max(0) / line) as u64).min(last),
                below_top: -(below % line),
            }
        })
    }

    /// The pixels that stand for a row outside the window.
    fn pitch(&self, slots: &Slots) -> f64 {
        f64::from(self.at.line).min(MAX_HEIGHT / slots.count.max(1) as f64)
    }

    /// Puts the window, now drawn, where the anchor says.
    pub fn place(
        &mut self,
        rows: &Rows,
        slots: &Slots,
        window: Range<u64>,
        anchor: Option<Anchor>,
    ) {
        let Some(scroller) = self.scroller.clone() else { return };
        let pitch = self.pitch(slots);
        let space = |slots: u64| (slots as f64 * pitch).ceil() as i32;
        let ideal_top = space(window.start);
        let held = anchor.and_then(|anchor| {
            let row = rows.get(slots.index_at(anchor.slot))?;
            // A row that has become shorter keeps a line of itself in view.
            let below_top = anchor.below_top.max(self.at.line / 2 - row.element.offset_height());
            Some((row.index, below_top, row.element.offset_top()))
        });
        let at = &mut self.at;
        at.window_height = rows.container.offset_height();
        let mut scroll_top = at.scroll_top;
        at.window_top = ideal_top;
        if let Some((_, below_top, within)) = held {
            // Moving the scrollbar interrupts smooth scrolling, so some drift is left alone.
            let top = scroll_top + below_top - within;
            let tolerance = (ideal_top / 2).min(MAX_STEP.max(at.content_height / 50));
            if (top - ideal_top).abs() <= tolerance {
                at.window_top = top;
            }
            scroll_top += at.window_top - top;
        }
        at.content_height = at.window_top + at.window_height + space(slots.count - window.end);
        // The view must not slip sideways when the widest row leaves the window.
        if !self.wrap && rows.container.offset_width() > at.content_width.max(at.width) {
            at.content_width = rows.container.offset_width();
            dom::set_pixels(&self.content, "min-width", at.content_width);
        }
        dom::set_pixels(&rows.container, "top", at.window_top);
        dom::set_pixels(&self.content, "height", at.content_height);
        let wanted = if held.is_some() { scroll_top } else { at.content_height };
        if scroller.scroll_top() != wanted {
            scroller.set_scroll_top(wanted);
        }
        (at.scroll_top, at.height, at.width) =
            (scroller.scroll_top(), scroller.client_height(), scroller.client_width());
        self.held = held.map(|(index, _, within)| (index, at.window_top + within - at.scroll_top));
    }

    /// Scrolls to something inside a row that is wider or higher than the view.
    pub fn bring_into_view(&mut self, element: &HtmlElement) {
        let Some(scroller) = &self.scroller else { return };
        let (left, at) = (element.offset_left(), self.at);
        if left < scroller.scroll_left()
            || left + element.offset_width() > scroller.scroll_left() + at.width
        {
            scroller.set_scroll_left(left - at.width / 3);
        }
        let below_top = at.window_top + element.offset_top() - at.scroll_top;
        if below_top > at.height - at.line {
            scroller.set_scroll_top(at.scroll_top + below_top - at.height / 2);
        }
    }
}
