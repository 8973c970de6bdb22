//! The journal: its stream, and the older events and tasks that are asked for.

use std::rc::Rc;

use gloo_net::http::Method;
use porthole_core::events::{Event, EventsView, Page, PageOf};
use porthole_core::feed::Change;

use crate::listeners::Topic;
use crate::socket::Nudge;
use crate::{Client, Listening};

impl Client {
    /// Follows the journal from now on. A client that never calls this receives no events.
    pub fn follow_events(&self) {
        self.0.feed.borrow_mut().follow_events();
        self.0.nudge(Nudge::Flush);
    }

    /// Reads the rooms, tasks and live events. `read` must not follow, observe or release.
    pub fn events<T>(&self, read: impl FnOnce(&EventsView) -> T) -> T {
        read(self.0.feed.borrow().events())
    }

    /// Calls `listener` whenever [`events`](Self::events) changes.
    pub fn on_events(&self, listener: impl Fn() + 'static) -> Listening {
        self.0.listeners.add(Topic::Feed(Change::Events), Rc::new(listener))
    }

    /// The page that answers a [`Backlog::next_query`](porthole_core::events::Backlog::next_query).
    pub async fn backlog_page(
        &self,
        query: Vec<(&'static str, String)>,
    ) -> Result<PageOf<Event>, String> {
        self.request(Method::GET, "events", query).await
    }

    /// The same without the events' typed fields.
    pub async fn events_page(&self, query: Vec<(&'static str, String)>) -> Result<Page, String> {
        self.request(Method::GET, "events", query).await
    }

    /// Adds the newest `limit` tasks of a room to [`events`](Self::events).
    pub async fn load_room(&self, room: &str, limit: usize) -> Result<(), String> {
        self.load_tasks(vec![("room", room.to_owned()), ("limit", limit.to_string())]).await
    }

    /// Adds the tasks of one message to [`events`](Self::events).
    pub async fn load_message(&self, event: &str) -> Result<(), String> {
        self.load_tasks(vec![("event", event.to_owned())]).await
    }

    async fn load_tasks(&self, query: Vec<(&'static str, String)>) -> Result<(), String> {
        let tasks = self.request(Method::GET, "events/tasks", query).await?;
        self.0.feed.borrow_mut().take_tasks(tasks);
        self.0.listeners.notify(Topic::Feed(Change::Events));
        Ok(())
    }
}
