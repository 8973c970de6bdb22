//! Splits the input: runs of text go straight to the screen, and escape sequences through `vte`.

use crate::scan::ascii_run;
use crate::screen::Screen;
use crate::sgr::Memo;

const ESC: u8 = 0x1b;
const BEL: u8 = 0x07;
const CAN: u8 = 0x18;
/// `vte` is given this much at a time, which is enough for most sequences.
const STEP_BYTES: usize = 24;
/// How much of a string sequence is kept; the rest is skipped up to its terminator.
const MAX_STRING_BYTES: usize = 4096;
/// How much of an unfinished sequence a checkpoint keeps.
const MAX_PENDING_BYTES: usize = 2 * MAX_STRING_BYTES;

#[derive(Default)]
pub(crate) struct Parser {
    vte: Box<vte::Parser<MAX_STRING_BYTES>>,
    /// The sequence that the last write left unfinished, which is all of `vte`'s state.
    pending: Vec<u8>,
    styles: Memo,
}

impl Parser {
    pub fn resume(pending: Vec<u8>) -> Self {
        let mut parser = Self { pending, ..Self::default() };
        parser.vte.advance(&mut Ignore, &parser.pending);
        parser
    }

    pub fn pending(&self) -> &[u8] {
        &self.pending
    }

    pub fn write(&mut self, text: &str, screen: &mut Screen) {
        let bytes = text.as_bytes();
        let mut at = 0;
        while let Some(&byte) = bytes.get(at) {
            if byte == ESC
                && self.pending.is_empty()
                && let Some(len) = self.styles.apply(&bytes[at..], screen.style_mut())
            {
                at += len;
            } else if !self.pending.is_empty() && self.is_ended_by(byte) {
                self.vte.advance(&mut Ignore, &[CAN]);
                self.pending.clear();
            } else if byte == ESC || !self.pending.is_empty() {
                // Up to the next control character, which may end it.
                let step = &bytes[at..text.ceil_char_boundary(at + STEP_BYTES)];
                let length =
                    step[1..].iter().position(|&byte| byte < b' ').map_or(step.len(), |it| it + 1);
                at += self.sequence(&step[..length], screen);
                // A device string can end at a byte inside a character.
                while !text.is_char_boundary(at) {
                    at += 1;
                }
            } else if byte < b' ' || byte == 0x7f {
                screen.execute(byte);
                at += 1;
            } else if byte < 0x80 {
                let end = at + ascii_run(&bytes[at..]);
                screen.print_ascii(&text[at..end]);
                at = end;
            } else {
                at += screen.print_unicode(&text[at..]);
            }
        }
    }

    /// No sequence goes past the end of its line, so that a torn one cannot hide the lines after it.
    /// And BEL ends any string, since Buildkite ends its timestamps so.
    fn is_ended_by(&self, byte: u8) -> bool {
        byte == b'\n'
            || byte == BEL && matches!(self.pending[..], [_, b'P' | b'X' | b'^' | b'_', ..])
    }

    /// Runs `vte` to the end of one sequence, and returns how many bytes it took.
    #[inline]
    fn sequence(&mut self, bytes: &[u8], screen: &mut Screen) -> usize {
        let mut dispatch = Dispatch { screen, done: false };
        let taken = self.vte.advance_until_terminated(&mut dispatch, bytes);
        if !dispatch.done {
            self.remember(bytes);
            return taken;
        }
        self.pending.clear();
        // After a malformed sequence `vte` reads the text that follows, and the next escape too.
        if bytes[taken - 1] == ESC {
            self.pending.push(ESC);
        }
        taken
    }

    #[cold]
    fn remember(&mut self, mut bytes: &[u8]) {
        if let Some(start) = bytes.iter().rposition(|&byte| byte == ESC) {
            self.pending.clear();
            self.pending.push(ESC);
            bytes = &bytes[start..];
        }
        // Control characters inside a sequence have had their effect, and leave no state.
        let room = MAX_PENDING_BYTES.saturating_sub(self.pending.len());
        self.pending.extend(bytes.iter().filter(|&&byte| byte >= b' ').take(room));
    }
}

struct Ignore;

impl vte::Perform for Ignore {}

struct Dispatch<'a> {
    screen: &'a mut Screen,
    /// Whether `vte` is known to have left the sequence.
    done: bool,
}

impl vte::Perform for Dispatch<'_> {
    fn print(&mut self, c: char) {
        self.screen.print_char(c);
        self.done = true;
    }

    #[inline(never)]
    fn execute(&mut self, byte: u8) {
        self.screen.execute(byte);
        // CAN and SUB cancel a sequence.
        self.done |= matches!(byte, 0x18 | 0x1a);
    }

    fn osc_dispatch(&mut self, params: &[&[u8]], bell_terminated: bool) {
        self.screen.osc(params);
        self.done = bell_terminated;
    }

    #[inline]
    fn csi_dispatch(&mut self, params: &vte::Params, marks: &[u8], overflowed: bool, action: char) {
        if !overflowed {
            self.screen.csi(params, marks, action);
        }
        self.done = true;
    }

    fn esc_dispatch(&mut self, intermediates: &[u8], _overflowed: bool, byte: u8) {
        self.screen.escape(intermediates, byte);
        self.done = true;
    }

    #[inline]
    fn terminated(&self) -> bool {
        self.done
    }
}
