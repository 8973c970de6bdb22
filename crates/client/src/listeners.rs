//! Who wants to hear of what.

use std::cell::RefCell;
use std::rc::{Rc, Weak};

use porthole_core::feed::Change;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Topic {
    Connection,
    Feed(Change),
}

/// Keeps a listener registered until it is dropped.
#[must_use = "dropping it stops the listener"]
pub struct Listening {
    _listener: Rc<dyn Fn()>,
}

type Registration = (Topic, Weak<dyn Fn()>);

#[derive(Default)]
pub struct Listeners(RefCell<Vec<Registration>>);

impl Listeners {
    pub fn add(&self, topic: Topic, listener: Rc<dyn Fn()>) -> Listening {
        let mut all = self.0.borrow_mut();
        all.retain(|(_, listener)| listener.strong_count() > 0);
        all.push((topic, Rc::downgrade(&listener)));
        Listening { _listener: listener }
    }

    /// A listener may add or drop listeners, itself included.
    pub fn notify(&self, topic: Topic) {
        let hearing: Vec<_> = self
            .0
            .borrow()
            .iter()
            .filter(|(own, _)| *own == topic)
            .map(|(_, it)| it.clone())
            .collect();
        hearing.iter().filter_map(Weak::upgrade).for_each(|listener| listener());
    }
}
