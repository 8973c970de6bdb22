//! The facade: output in, lines out.

use crate::parser::Parser;
use crate::screen::{Screen, Size};
use crate::scrollback::{Position, Retention, Scrollback};

/// Shows output as a terminal would, and keeps what scrolls off.
pub struct Terminal {
    parser: Parser,
    screen: Screen,
}

/// All that a terminal needs to go on from a point in the output: parser, pen, screen and line
/// number. It holds no scrollback.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Checkpoint {
    #[cfg_attr(feature = "serde", serde(default))]
    rules: u32,
    pending: Vec<u8>,
    screen: Screen,
    position: Position,
}

impl Checkpoint {
    /// Rises whenever the same output comes to give other lines. The first release stored none.
    pub const RULES: u32 = 2;

    /// Whether it was made under today's rules. Any other does not meet the lines before it.
    pub fn is_current(&self) -> bool {
        self.rules == Self::RULES
    }
}

impl Default for Terminal {
    fn default() -> Self {
        Self::new(Size::UNKNOWN, Retention::default())
    }
}

impl Terminal {
    /// A blank terminal.
    pub fn new(size: Size, retention: Retention) -> Self {
        let mut screen = Screen::new(size);
        screen.scrollback.retention = retention;
        Self { parser: Parser::default(), screen }
    }

    /// Takes the next output. It may be cut anywhere, even inside an escape sequence.
    // A caller that is optimised for size must not take the parser with it.
    #[inline(never)]
    pub fn write(&mut self, text: &str) {
        self.screen.scrollback.retract();
        self.parser.write(text, &mut self.screen);
    }

    /// Marks lost output, of this many bytes if known. Parser, pen and screen start clean after it.
    pub fn gap(&mut self, bytes: Option<u64>) {
        self.screen.scrollback.retract();
        self.screen.gap(bytes);
        self.parser = Parser::default();
    }

    /// Changes the screen's size for the output that follows.
    pub fn resize(&mut self, size: Size) {
        self.screen.scrollback.retract();
        self.screen.resize(size);
    }

    /// Says when the output that follows was written, in milliseconds since the epoch.
    pub fn set_time(&mut self, at: u64) {
        self.screen.set_time(at);
    }

    pub(crate) fn screen(&self) -> &Screen {
        &self.screen
    }

    /// The scrollback, with what the screen shows now as its last lines.
    pub fn lines(&mut self) -> &Scrollback {
        self.screen.show();
        &self.screen.scrollback
    }

    /// The lines that have left the screen.
    pub(crate) fn settled(&mut self) -> &mut Scrollback {
        self.screen.scrollback.retract();
        &mut self.screen.scrollback
    }

    /// Lets the gap that ends the output into [`settled`](Self::settled).
    pub(crate) fn settle_gap(&mut self) {
        self.screen.scrollback.retract();
        self.screen.settle_gap();
    }

    /// Saves the state at this point of the output.
    pub fn checkpoint(&mut self) -> Checkpoint {
        let scrollback = std::mem::take(&mut self.screen.scrollback);
        let (screen, position) = (self.screen.clone(), scrollback.position());
        self.screen.scrollback = scrollback;
        Checkpoint {
            rules: Checkpoint::RULES,
            pending: self.parser.pending().to_vec(),
            screen,
            position,
        }
    }

    /// Goes on from a checkpoint. `None` if it was damaged on its way here.
    pub fn restore(checkpoint: Checkpoint, retention: Retention) -> Option<Self> {
        let Checkpoint { pending, mut screen, position, .. } = checkpoint;
        screen.scrollback = Scrollback::starting_at(position);
        screen.scrollback.retention = retention;
        (screen.is_sound() && position.is_sound())
            .then(|| Self { parser: Parser::resume(pending), screen })
    }

    /// Loads backwards: takes the scrollback of a terminal that read the output up to the checkpoint
    /// where this one's scrollback starts. False, with nothing changed, if the two do not meet.
    #[must_use]
    pub fn prepend(&mut self, earlier: Self) -> bool {
        self.screen.scrollback.prepend(earlier.screen.scrollback)
    }
}
