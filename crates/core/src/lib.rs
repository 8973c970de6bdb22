//! Porthole's rules, shared by producers, the server and the browser.
//!
//! Nothing here does I/O, reads a clock or spawns: time is an argument.
//!
//! Every hop works the same way. A stage owns a [`Ring`]; the next stage reads it through a
//! [`Cursor`] and merges the frames into a ring of its own. What a reader holds is the
//! producer's text, in order, each byte once, with every missing range marked.

mod activity;
mod additions;
pub mod alerts;
mod backoff;
pub mod board;
mod caps;
mod chunk;
pub mod conversation;
mod cursor;
mod deletion;
mod error;
pub mod events;
mod fault;
pub mod feed;
pub mod frames;
pub mod glance;
mod hash;
pub mod inbox;
pub mod invariants;
pub mod invite;
pub mod limits;
pub mod mask;
mod place;
pub mod presence;
mod registry;
mod ring;
pub mod search;
mod shipment;
pub mod signal;
mod sorted_map;
mod times;
pub mod turn;
mod write;

pub use activity::{Correlation, Ending, OpenSpec, Row, Session, SessionState, Status, is_key};
pub use additions::{Additions, Annotated, continuation_key, derived_key};
pub use backoff::Backoff;
pub use caps::Caps;
pub use chunk::{Channel, Chunk, Size, check_offset, pieces};
pub use cursor::{Cursor, Pace, Progress, Source, Step, TimedFuture, Window, WindowFuture};
pub use deletion::Deletion;
pub use error::RegistryError;
pub use hash::stable_hash;
pub use place::Place;
pub use registry::{
    Activity, Caller, ChangedListener, Config, Handle, Host, ListenerResult, MemoryRegistry,
    NoRegistry, Opener, OutputListener, Owner, Registry, RingReader, Scope, Subscription,
};
pub use ring::{Piece, Read, Ring};
pub use shipment::{Delivery, Load, Shipment, Waiting};
#[allow(deprecated)]
pub use sorted_map::SortedMap;
pub use times::{Dates, TimeMark, Timed, Times};
pub use write::Write;
