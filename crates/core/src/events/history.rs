//! A list of rows that reaches back page by page, and keeps up with the stream.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;

use super::view::Mark;
use super::{EventsView, Kind, Page, Row};

/// Streamed rows that a list takes before it starts again from the newest page.
const STREAMED_ROWS: usize = 10_000;

/// Which rows a list holds. The server applies it to pages, and the viewer to streamed rows.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Filter {
    /// Only rows of this room.
    pub room: Option<String>,
    /// Only rows of this task.
    pub task: Option<String>,
    /// Only rows of this kind.
    pub kind: Option<Kind>,
    /// Words that must all occur, in any letter case, in the row's text, message or sender.
    pub search: String,
    /// Only rows from this time on, which spares the server the older archives.
    pub since: Option<f64>,
}

impl Filter {
    /// Whether a row, with its room resolved, belongs in the list.
    pub fn matches(&self, row: &Row) -> bool {
        (self.room.is_none() || self.room == row.room)
            && self.task.as_deref().is_none_or(|id| row.task_id() == Some(id))
            && self.kind.is_none_or(|kind| kind == row.kind)
            && self.since.is_none_or(|since| row.ts >= since)
            && self.finds(row)
    }

    fn finds(&self, row: &Row) -> bool {
        if self.search.is_empty() {
            return true;
        }
        let about = row.task.iter().flat_map(|task| [&task.text, &task.from]).flatten();
        let texts: Vec<_> = about.chain([&row.line]).map(|text| text.to_lowercase()).collect();
        let search = self.search.to_lowercase();
        search.split_whitespace().all(|word| texts.iter().any(|text| text.contains(word)))
    }
}

/// The newest rows that match a filter, with no holes, each once.
#[derive(Debug)]
pub struct History {
    filter: Filter,
    /// Oldest first.
    rows: VecDeque<Arc<Row>>,
    ids: HashSet<String>,
    mark: Mark,
    streamed: usize,
    has_first_page: bool,
    earlier: Option<String>,
}

impl History {
    /// An empty list. Ask for its first page after this, so that no row falls in between.
    pub fn new(filter: Filter, view: &EventsView) -> Self {
        Self {
            filter,
            rows: VecDeque::new(),
            ids: HashSet::new(),
            mark: view.mark(),
            streamed: 0,
            has_first_page: false,
            earlier: None,
        }
    }

    /// The query of `GET /api/events` for the next page; `None` once the list is whole.
    pub fn next_query(&self) -> Option<Vec<(&'static str, String)>> {
        let Filter { room, task, kind, search, since } = self.filter.clone();
        let pairs = [
            ("room", room),
            ("task", task),
            ("kind", kind.map(|kind| kind.name().to_owned())),
            ("search", Some(search).filter(|search| !search.is_empty())),
            ("since", since.map(|since| (since as u64).to_string())),
            ("before", self.earlier.clone()),
        ];
        let query = pairs.into_iter().filter_map(|(name, value)| Some((name, value?)));
        (!self.is_whole()).then(|| query.collect())
    }

    /// Whether the list reaches the start of history.
    pub fn is_whole(&self) -> bool {
        self.has_first_page && self.earlier.is_none()
    }

    /// Puts the answer to [`Self::next_query`] in front.
    pub fn add_page(&mut self, page: Page) {
        for row in page.rows.into_iter().rev() {
            if self.ids.insert(row.row_id.clone()) {
                self.rows.push_front(Arc::new(row));
            }
        }
        (self.has_first_page, self.earlier) = (true, page.earlier);
    }

    /// Takes the rows that have been streamed since. If it returns `false` the list could only go
    /// on with a hole, or is too long: make a new one.
    #[must_use]
    pub fn catch_up(&mut self, view: &EventsView) -> bool {
        let Some(rows) = view.rows_since(self.mark) else { return false };
        // Streamed rows go after the first page, which may hold some of them.
        if self.has_first_page {
            for row in rows.filter(|row| self.filter.matches(row)) {
                if self.ids.insert(row.row_id.clone()) {
                    self.rows.push_back(row.clone());
                    self.streamed += 1;
                }
            }
            self.mark = view.mark();
        }
        self.streamed <= STREAMED_ROWS
    }

    /// The rows, oldest first; `None` before the first page.
    pub fn rows(&self) -> Option<&VecDeque<Arc<Row>>> {
        self.has_first_page.then_some(&self.rows)
    }
}
