//! The facade: output in, lines out.

use crate::history::{History, Position, Retention};
use crate::parser::Parser;
use crate::screen::{Screen, Size};

/// Shows output as a terminal would, and keeps what scrolls off.
pub struct Terminal {
    parser: Parser,
    screen: Screen,
}

/// All that a terminal needs to go on from a point in the output: parser, pen, screen and line
/// number. It holds no history.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Checkpoint {
    pending: Vec<u8>,
    screen: Screen,
    position: Position,
}

impl Default for Terminal {
    fn default() -> Self {
        Self::new(Size::default(), Retention::default())
    }
}

impl Terminal {
    /// A blank terminal.
    pub fn new(size: Size, retention: Retention) -> Self {
        let mut screen = Screen::new(size);
        screen.history.retention = retention;
        Self { parser: Parser::default(), screen }
    }

    /// Takes the next output. It may be cut anywhere, even inside an escape sequence.
    // A caller that is optimised for size must not take the parser with it.
    #[inline(never)]
    pub fn write(&mut self, text: &str) {
        self.screen.history.retract();
        self.parser.write(text, &mut self.screen);
    }

    /// Marks lost output, of this many bytes if known. Parser, pen and screen start clean after it.
    pub fn gap(&mut self, bytes: Option<u64>) {
        self.screen.history.retract();
        self.screen.gap(bytes);
        self.parser = Parser::default();
    }

    /// Changes the screen's size for the output that follows.
    pub fn resize(&mut self, size: Size) {
        self.screen.history.retract();
        self.screen.resize(size);
    }

    /// The history, with what the screen shows now as its last lines.
    pub fn lines(&mut self) -> &History {
        self.screen.show();
        &self.screen.history
    }

    /// The lines that have left the screen.
    pub(crate) fn settled(&mut self) -> &mut History {
        self.screen.history.retract();
        &mut self.screen.history
    }

    /// Lets the gap that ends the output into [`settled`](Self::settled).
    pub(crate) fn settle_gap(&mut self) {
        self.screen.history.retract();
        self.screen.settle_gap();
    }

    /// Saves the state at this point of the output.
    pub fn checkpoint(&mut self) -> Checkpoint {
        let history = std::mem::take(&mut self.screen.history);
        let (screen, position) = (self.screen.clone(), history.position());
        self.screen.history = history;
        Checkpoint { pending: self.parser.pending().to_vec(), screen, position }
    }

    /// Goes on from a checkpoint. `None` if it was damaged on its way here.
    pub fn restore(checkpoint: Checkpoint, retention: Retention) -> Option<Self> {
        let Checkpoint { pending, mut screen, position } = checkpoint;
        screen.history = History::starting_at(position);
        screen.history.retention = retention;
        (screen.is_sound() && position.is_sound())
            .then(|| Self { parser: Parser::resume(pending), screen })
    }

    /// Loads backwards: takes the history of a terminal that read the output up to the checkpoint
    /// where this one's history starts. False, with nothing changed, if the two do not meet.
    #[must_use]
    pub fn prepend(&mut self, earlier: Self) -> bool {
        self.screen.history.prepend(earlier.screen.history)
    }
}
