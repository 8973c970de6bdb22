//! Output run through a terminal that keeps no lines, for the sake of its checkpoints.

use porthole_core::frames::to_json;
use porthole_core::{Timed, Window};
use porthole_term::{Playback, Retention, Size, Terminal};

use crate::Caps;

const NO_LINES: Retention = Retention { lines: 0, bytes: 0 };

/// A terminal's state at an offset, from which a viewer can start.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Checkpoint {
    /// The offset.
    pub at: u64,
    /// A [`porthole_term::Checkpoint`], as JSON.
    pub state: String,
}

impl Checkpoint {
    /// The number of today's terminal rules.
    pub const RULES: u32 = porthole_term::Checkpoint::RULES;

    /// Whether it can be read, and was made under today's rules. Any other is to be made again.
    pub fn is_current(&self) -> bool {
        self.decoded().is_some()
    }

    /// The terminal's state, if it [is current](Self::is_current).
    pub fn decoded(&self) -> Option<porthole_term::Checkpoint> {
        serde_json::from_str(&self.state).ok().filter(porthole_term::Checkpoint::is_current)
    }
}

/// A terminal part of the way through an activity's output.
pub struct Replay {
    terminal: Terminal,
    playback: Playback,
}

impl Replay {
    /// One that goes on from `checkpoint`; from the start if there is none that is current.
    pub fn after(checkpoint: Option<Checkpoint>) -> Self {
        let restored =
            checkpoint.and_then(|it| Some((Terminal::restore(it.decoded()?, NO_LINES)?, it.at)));
        let (terminal, offset) =
            restored.unwrap_or_else(|| (Terminal::new(Size::UNKNOWN, NO_LINES), 0));
        Self { terminal, playback: Playback::at(offset) }
    }

    /// The offset of the next byte that it wants.
    pub fn offset(&self) -> u64 {
        self.playback.offset()
    }

    /// Takes a window that was read from [`offset`](Self::offset).
    pub fn feed(&mut self, window: &Window) {
        let Ok(()) = self.playback.play_window(window, &mut self.terminal);
    }

    /// The same with its times, which the lines on a checkpoint's screen then have.
    pub fn feed_timed(&mut self, window: &Timed<Window>) {
        let Ok(()) = self.playback.play_timed(window, &mut self.terminal);
    }

    /// The state here, unless it would take more than half the room of the output that it spares.
    pub fn checkpoint(&mut self, caps: Caps) -> Option<Checkpoint> {
        let state = to_json(&self.terminal.checkpoint());
        (state.len() as u64 <= caps.stretch_bytes() / 2)
            .then_some(Checkpoint { at: self.offset(), state })
    }
}
