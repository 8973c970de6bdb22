//! Text with terminal escapes to styled lines.
//!
//! A [`Terminal`] keeps the last screenful editable and everything above it in a compact
//! [`Scrollback`]. A [`Renderer`] streams the same lines out as text, spans or HTML. Any input is
//! acceptable, and nothing here does I/O of its own or reads a clock.
//!
//! ```
//! let mut terminal = porthole_term::Terminal::default();
//! terminal.write("building 10%\r\x1b[K\x1b[32mdone\x1b[m\n");
//! assert_eq!(terminal.lines().get(0).unwrap().text, "done");
//! ```

mod cells;
#[cfg(feature = "glances")]
pub mod glance;
mod joiner;
mod links;
mod pager;
mod palette;
mod parser;
mod playback;
mod render;
mod scan;
mod screen;
mod scrollback;
mod sgr;
mod stretch;
mod style;
mod terminal;

pub use links::is_web_link;
pub use pager::{Page, Pager};
pub use playback::{Playback, Player};
pub use render::{Format, Renderer, UNKNOWN_ENDING_NOTICE, gap_notice};
pub use scan::char_width;
pub use screen::Size;
pub use scrollback::{
    Chunk, Group, Kind, Line, Retention, Scrollback as History, Scrollback, Span,
};
pub use stretch::Stretch;
pub use style::{Attribute, Color, Style};
pub use terminal::{Checkpoint, Terminal};
