//! The lines at which a server has found errors.

use porthole_core::glance::Cause;
use porthole_term::Scrollback;

use super::{Jump, Viewport};

/// This much of a line tells that it is the one that was quoted.
const COMPARED_CHARS: usize = 40;

#[derive(Default)]
pub struct Errors {
    /// Their lines' numbers, in order.
    numbers: Vec<u64>,
    /// The first one's text, until its line has been seen.
    unchecked: Option<String>,
    current: Option<usize>,
}

/// What the rest of the panel shows about them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Standing {
    /// Which is the current one, from 1.
    pub current: Option<usize>,
    pub total: usize,
    /// The numbers of the first and the last line that the scrollbar spans, if there is an error.
    pub lines: Option<(u64, u64)>,
}

impl Errors {
    /// Whether this line is an error's, and if so whether the current one's.
    pub fn at(&self, number: u64) -> Option<bool> {
        self.numbers.binary_search(&number).ok().map(|place| Some(place) == self.current)
    }

    pub fn standing(&self, history: &Scrollback, last_line: u64) -> Standing {
        let lines = Some((history.lines_before() + 1, last_line))
            .filter(|it| !self.numbers.is_empty() && it.0 <= it.1);
        Standing { current: self.current.map(|place| place + 1), total: self.numbers.len(), lines }
    }
}

impl Viewport {
    pub fn set_errors(&mut self, errors: Option<(Cause, Vec<u64>)>, goes_there: bool) {
        self.errors = errors.map_or_else(Errors::default, |(Cause { line, text }, later)| Errors {
            numbers: [vec![line], later].concat(),
            unchecked: Some(text),
            current: None,
        });
        // Not under the eyes of a reader who has gone elsewhere.
        if goes_there && self.scroll.is_following() && self.search.is_none() {
            self.next_error(true);
        }
    }

    pub fn next_error(&mut self, forwards: bool) {
        let Errors { numbers, current, .. } = &mut self.errors;
        let Some(last) = numbers.len().checked_sub(1) else { return };
        let place =
            current.map_or(0, |place| (place + if forwards { 1 } else { last }) % numbers.len());
        (*current, self.jump) = (Some(place), Some(Jump::Line(numbers[place])));
    }

    /// A page that has not had all the output counts its lines otherwise, and must not point at the wrong ones.
    pub(super) fn check_errors(&mut self, history: &Scrollback, last_line: u64) {
        let Some(&number) =
            self.errors.numbers.first().filter(|it| **it <= last_line && self.is_settled)
        else {
            return;
        };
        let line = history.index_of(number).and_then(|index| history.get(index));
        let Some(quoted) = self.errors.unchecked.take_if(|_| line.is_some() || !self.has_earlier)
        else {
            return;
        };
        let squeezed = |text: &str| text.split_whitespace().collect::<String>();
        let start: String = squeezed(&quoted).chars().take(COMPARED_CHARS).collect();
        if !line.is_some_and(|line| squeezed(line.text).contains(&start)) {
            self.forget_errors();
        }
    }

    fn forget_errors(&mut self) {
        if std::mem::take(&mut self.errors).current.is_some() {
            self.follow();
        }
    }
}
