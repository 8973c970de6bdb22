//! The first release's forms of the journal's methods. They leave an event's typed fields out, and so
//! must not be used to pass events on: those hold its audience.

use porthole_core::events::{BareEvent, Event, EventsFrame, Fence, Filter, Page, TaskState};
use serde_json::Value;

use crate::error::Result;
use crate::layout::Journal;
use crate::lock::Patience;
use crate::posting::PostedOf;
use crate::reader::{Bookmark, Reader};

/// The answer to a request that posts events, without their typed fields.
pub type Posted = PostedOf<BareEvent>;

fn converted<T, U: From<T>>(items: Vec<T>) -> Vec<U> {
    items.into_iter().map(U::from).collect()
}

fn untyped(PostedOf { rows, skipped }: PostedOf<Event>) -> Posted {
    Posted { rows: converted(rows), skipped }
}

impl Journal {
    /// As [`write`](Self::write).
    pub fn append(&self, rows: Vec<BareEvent>, patience: Patience) -> Result<Vec<BareEvent>> {
        self.write(converted(rows), patience).map(converted)
    }

    /// Whether an agent's session has ever been narrated here.
    pub fn has_agents(&self) -> bool {
        self.agents_folder().exists()
    }
}

impl Reader {
    /// As [`narrations`](Self::narrations).
    pub fn frames(&self, cursor: &mut Option<Bookmark>, fence: &Fence) -> Result<Vec<EventsFrame>> {
        self.narrations(cursor, fence).map(converted)
    }

    /// As [`task_states`](Self::task_states).
    pub fn tasks(&self, fence: &Fence, event: Option<&str>) -> Result<Vec<TaskState>> {
        Ok(self.task_states(fence, event)?.into_iter().map(|state| state.item).collect())
    }

    /// As [`events_page`](Self::events_page).
    pub fn page(&self, filter: &Filter, fence: &Fence, before: Option<&str>) -> Result<Page> {
        let page = self.events_page(filter, fence, before)?;
        Ok(Page { rows: converted(page.rows), earlier: page.earlier })
    }

    /// As [`post_events`](Self::post_events).
    pub fn post(&self, body: Value, fence: &Fence, now: f64) -> Result<Posted> {
        self.post_events(body, fence, now).map(untyped)
    }

    /// As [`vet_events`](Self::vet_events).
    pub fn vet(&self, body: Value, fence: &Fence, now: f64) -> Result<Posted> {
        self.vet_events(body, fence, now).map(untyped)
    }

    /// As [`replicate_events`](Self::replicate_events).
    pub fn replicate(&self, rows: Vec<BareEvent>) -> Result<()> {
        self.replicate_events(converted(rows))
    }
}
