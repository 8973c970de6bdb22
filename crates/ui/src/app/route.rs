//! What an address names: `?session=S&turn=T&step=P&open=KEY&open=KEY&line=KEY:N`, `?view=past`
//! with its filters, and `events=open` beside any of them.

use porthole_core::Status;
use web_sys::UrlSearchParams;

use crate::session::Spot;

/// No address opens more panels than this; opening another closes the oldest.
const MAX_PANELS: usize = 32;
pub const STATUSES: [Status; 4] =
    [Status::Running, Status::Completed, Status::Failed, Status::Killed];

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Route {
    pub session: Option<String>,
    /// The open panels, by key, newest first. An id will do until the roster turns it into a key.
    pub open: Vec<String>,
    /// A marked line, and the panel that it is in.
    pub line: Option<(String, u64)>,
    /// A turn or a step of the session.
    pub place: Option<Spot>,
    pub past: Option<Filters>,
    /// The dock is open.
    pub events: bool,
}

/// Which past runs are listed. An empty text lets all through.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Filters {
    pub label: String,
    pub status: Option<Status>,
    /// A place's title.
    pub place: String,
    /// `2026-03-07`, on the reader's calendar.
    pub day: String,
}

/// What fills the window.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum View {
    Now,
    Past,
    Session(String),
    Jobs,
}

impl View {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Now => "now",
            Self::Past => "past",
            Self::Session(_) => "session",
            Self::Jobs => "jobs",
        }
    }
}

pub fn status_named(word: &str) -> Option<Status> {
    STATUSES.into_iter().find(|status| status.as_str() == word)
}

impl Route {
    pub fn of_session(id: &str) -> Self {
        Self { session: Some(id.to_owned()), ..Self::default() }
    }

    pub fn of_job(key: String, session: Option<String>) -> Self {
        Self { session, open: vec![key], ..Self::default() }
    }

    pub fn of_past(session: Option<String>) -> Self {
        Self { session, past: Some(Filters::default()), ..Self::default() }
    }

    pub fn view(&self) -> View {
        match self {
            _ if !self.open.is_empty() => View::Jobs,
            Self { past: Some(_), .. } => View::Past,
            Self { session: Some(id), .. } => View::Session(id.clone()),
            _ => View::Now,
        }
    }

    pub fn parse(query: &str) -> Option<Self> {
        let params = UrlSearchParams::new_with_str(query).ok()?;
        let text = |name| params.get(name).unwrap_or_default();
        let line = params.get("line").and_then(|line| {
            let (key, number) = line.rsplit_once(':')?;
            Some((key.to_owned(), number.parse().ok()?))
        });
        let mut route = Self {
            session: params.get("session"),
            open: Vec::new(),
            line,
            place: params.get("turn").map(|turn| Spot { turn, step: params.get("step") }),
            past: (text("view") == "past").then(|| Filters {
                label: text("label"),
                status: status_named(&text("status")),
                place: text("place"),
                day: text("day"),
            }),
            events: params.has("events"),
        };
        params
            .get_all("open")
            .iter()
            .rev()
            .filter_map(|it| it.as_string())
            .for_each(|it| route.show(it));
        Some(route)
    }

    pub fn href(&self) -> String {
        let line = self.line.as_ref().map(|(key, number)| format!("{key}:{number}"));
        let filters = self.past.iter().flat_map(|Filters { label, status, place, day }| {
            let status = status.map_or("", Status::as_str);
            [("view", "past"), ("label", label), ("status", status), ("place", place), ("day", day)]
        });
        let params = (self.session.iter().map(|id| ("session", id)))
            .chain(self.place.iter().map(|place| ("turn", &place.turn)))
            .chain(self.place.iter().flat_map(|place| &place.step).map(|step| ("step", step)))
            .chain(self.open.iter().map(|key| ("open", key)))
            .chain(line.iter().map(|line| ("line", line)))
            .map(|(name, value)| (name, value.as_str()))
            .chain(filters.filter(|(_, value)| !value.is_empty()))
            .chain(self.events.then_some(("events", "open")));
        let pairs =
            params.map(|(name, value)| format!("{name}={}", js_sys::encode_uri_component(value)));
        let query = pairs.collect::<Vec<_>>().join("&");
        if query.is_empty() { "./".to_owned() } else { format!("?{query}") }
    }

    /// Opens a panel before the others.
    pub fn show(&mut self, key: String) {
        self.open.retain(|open| *open != key);
        self.open.insert(0, key);
        self.open.truncate(MAX_PANELS);
    }

    pub fn hide(&mut self, key: &str) {
        self.open.retain(|open| open != key);
        self.line.take_if(|(marked, _)| marked == key);
    }
}
