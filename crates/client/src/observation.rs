//! What a caller holds while it observes an activity.

use std::rc::{Rc, Weak};

use porthole_core::feed::{Change, Claim, View, ViewId};

use crate::Shared;
use crate::listeners::{Listening, Topic};
use crate::socket::Nudge;

/// One share in an activity's stream.
pub struct Observation {
    shared: Rc<Shared>,
    /// Taken only by `drop`.
    claim: Option<Claim>,
    _listening: Listening,
}

/// Holds a stream up, until it is dropped.
pub struct Pause(Weak<Shared>, ViewId);

impl Observation {
    pub(crate) fn new(shared: Rc<Shared>, claim: Claim, listener: Rc<dyn Fn()>) -> Self {
        shared.nudge(Nudge::Flush);
        let _listening = shared.listeners.add(Topic::Feed(Change::View(claim.view())), listener);
        Self { shared, claim: Some(claim), _listening }
    }

    /// Reads what has arrived. `read` must not observe or release.
    pub fn view<T>(&self, read: impl FnOnce(&View) -> T) -> Option<T> {
        self.shared.feed.borrow().view(self.claim.as_ref()?.view()).map(read)
    }

    /// Has the server send no more than it may have on the way. Keep it for a second at most.
    pub fn pause(&self) -> Option<Pause> {
        let view = self.claim.as_ref()?.view();
        self.shared.feed.borrow_mut().pause(view);
        Some(Pause(Rc::downgrade(&self.shared), view))
    }

    /// Starts the stream again, from its offset, if it has failed.
    pub fn retry(&self) {
        if let Some(claim) = &self.claim {
            self.shared.feed.borrow_mut().retry(claim.view());
            self.shared.nudge(Nudge::Flush);
        }
    }
}

impl Drop for Observation {
    fn drop(&mut self) {
        if let Some(claim) = self.claim.take() {
            self.shared.feed.borrow_mut().release(claim);
            self.shared.nudge(Nudge::Flush);
        }
    }
}

impl Drop for Pause {
    fn drop(&mut self) {
        if let Some(shared) = self.0.upgrade() {
            shared.feed.borrow_mut().resume(self.1);
            shared.nudge(Nudge::Flush);
        }
    }
}
