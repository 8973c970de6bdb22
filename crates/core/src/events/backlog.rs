//! A list of events that reaches back page by page, and keeps up with the stream.

use std::borrow::Borrow;
use std::collections::{HashSet, VecDeque};
use std::sync::Arc;

use super::bare::{BareEvent, Kind};
use super::event::Event;
use super::view::{EventsView, Mark};
use super::wire::PageOf;

/// Streamed events that a list takes before it starts again from the newest page.
const STREAMED_EVENTS: usize = 10_000;

/// Which events a list holds. The server applies it to pages, and the viewer to streamed events.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Filter {
    /// Only events of this room.
    pub room: Option<String>,
    /// Only events of this task.
    pub task: Option<String>,
    /// Only events of this kind.
    pub kind: Option<Kind>,
    /// Words that must all occur, in any letter case, in the event's text, message or sender.
    pub search: String,
    /// Only events from this time on, which spares the server the older archives.
    pub since: Option<f64>,
}

impl Filter {
    /// Whether an event, with its room resolved, belongs in the list.
    pub fn matches(&self, event: &BareEvent) -> bool {
        (self.room.is_none() || self.room == event.room)
            && self.task.as_deref().is_none_or(|id| event.task_id() == Some(id))
            && self.kind.is_none_or(|kind| kind == event.kind)
            && self.since.is_none_or(|since| event.ts >= since)
            && self.finds(event)
    }

    fn finds(&self, event: &BareEvent) -> bool {
        if self.search.is_empty() {
            return true;
        }
        let about = event.task.iter().flat_map(|task| [&task.text, &task.from]).flatten();
        let texts: Vec<_> = about.chain([&event.line]).map(|text| text.to_lowercase()).collect();
        let search = self.search.to_lowercase();
        search.split_whitespace().all(|word| texts.iter().any(|text| text.contains(word)))
    }
}

/// The newest events that match a filter, with no holes, each once.
#[derive(Debug)]
pub struct Backlog<T = Event> {
    filter: Filter,
    /// Oldest first.
    events: VecDeque<Arc<T>>,
    ids: HashSet<String>,
    mark: Mark,
    streamed: usize,
    has_first_page: bool,
    earlier: Option<String>,
}

impl<T: Borrow<BareEvent> + From<Event>> Backlog<T> {
    /// An empty list. Ask for its first page after this, so that no event falls in between.
    pub fn new(filter: Filter, view: &EventsView) -> Self {
        Self {
            filter,
            events: VecDeque::new(),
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
    pub fn add_page(&mut self, page: PageOf<T>) {
        for event in page.rows.into_iter().rev() {
            if self.ids.insert(event.borrow().row_id.clone()) {
                self.events.push_front(Arc::new(event));
            }
        }
        (self.has_first_page, self.earlier) = (true, page.earlier);
    }

    /// Takes the events that have been streamed since. If it returns `false` the list could only go
    /// on with a hole, or is too long: make a new one.
    #[must_use]
    pub fn catch_up(&mut self, view: &EventsView) -> bool {
        let Some(events) = view.events_since(self.mark) else { return false };
        // Streamed events go after the first page, which may hold some of them.
        if self.has_first_page {
            for event in events.filter(|event| self.filter.matches(event)) {
                if self.ids.insert(event.row_id.clone()) {
                    self.events.push_back(Arc::new(Event::clone(event).into()));
                    self.streamed += 1;
                }
            }
            self.mark = view.mark();
        }
        self.streamed <= STREAMED_EVENTS
    }

    /// The events, oldest first; `None` before the first page.
    pub fn rows(&self) -> Option<&VecDeque<Arc<T>>> {
        self.has_first_page.then_some(&self.events)
    }
}
