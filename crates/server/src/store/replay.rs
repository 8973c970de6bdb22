//! Output run through a terminal that keeps no lines, for the sake of its checkpoints.

use porthole_core::frames::to_json;
use porthole_core::{Piece, Window};
use porthole_term::{Retention, Size, Terminal};

use super::{Caps, Checkpoint};

const NO_LINES: Retention = Retention { lines: 0, bytes: 0 };

/// A terminal part of the way through an activity's output.
pub struct Replay {
    terminal: Terminal,
    offset: u64,
    size: Option<Size>,
}

impl Replay {
    /// One that goes on from `checkpoint`; from the start if there is none that can be read.
    pub fn after(checkpoint: Option<Checkpoint>) -> Self {
        let restored = checkpoint.and_then(|Checkpoint { at, state }| {
            Some((Terminal::restore(serde_json::from_str(&state).ok()?, NO_LINES)?, at))
        });
        let (terminal, offset) =
            restored.unwrap_or_else(|| (Terminal::new(Size::default(), NO_LINES), 0));
        Self { terminal, offset, size: None }
    }

    /// The offset of the next byte that it wants.
    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// Takes a window that was read from [`offset`](Self::offset).
    pub fn feed(&mut self, window: &Window) {
        window.walk(self.offset, |piece| match piece {
            Piece::Gap(bytes) => self.terminal.gap(bytes),
            Piece::Text { text, size, .. } => {
                let size = size.map(|size| Size { cols: size.cols, rows: size.rows });
                if let Some(size) = size.filter(|size| self.size.replace(*size) != Some(*size)) {
                    self.terminal.resize(size);
                }
                self.terminal.write(text);
            }
        });
        self.offset = self.offset.max(window.next);
    }

    /// The state here, unless it would take more than half the room of the output that it spares.
    pub fn checkpoint(&mut self, caps: Caps) -> Option<Checkpoint> {
        let state = to_json(&self.terminal.checkpoint());
        (state.len() as u64 <= caps.stretch_bytes() / 2)
            .then_some(Checkpoint { at: self.offset, state })
    }
}
