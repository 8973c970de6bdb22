//! Which rooms' events someone may read or write.

use std::collections::BTreeSet;

/// The rooms within a token's reach.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fence {
    /// Every room, and the events that have none.
    Workspace,
    /// These rooms only.
    Rooms(BTreeSet<String>),
}

impl Fence {
    /// Whether an event of `room` is inside. Resolve the room through the event's task first.
    pub fn admits(&self, room: Option<&str>) -> bool {
        match self {
            Self::Workspace => true,
            Self::Rooms(rooms) => room.is_some_and(|room| rooms.contains(room)),
        }
    }

    /// Whether [private](super::Event::is_private) events are inside.
    pub fn admits_private(&self) -> bool {
        *self == Self::Workspace
    }

    /// Narrows the fence to the room that a request asks for, if it asks for one.
    /// A foreign room then looks like an empty one, and private events are outside.
    pub fn narrowed(self, room: Option<&str>) -> Self {
        let Some(room) = room else { return self };
        Self::Rooms(self.admits(Some(room)).then(|| room.to_owned()).into_iter().collect())
    }
}
