//! Masking for text that arrives in parts.

use super::Secrets;
use super::escapes::{Escapes, Part};
use super::window::Window;

/// A stream is worked on in steps of this size, counted from its start and not from a write's.
const STEP_BYTES: usize = 32 * 1024;
/// The most that is held back at the end of a step. The rules wait for far less text than this, so
/// only a flood of escape sequences gets here.
const MAX_HELD_BYTES: usize = 96 * 1024;

/// Masks one stream. Wherever the stream is cut, the parts that come out join to the same text.
///
/// It holds back only an ending that may turn out to be a secret, and 128 KiB at most. Escape
/// sequences hide no secret from it, and all of them come out again, in order.
pub struct Masker {
    secrets: Secrets,
    escapes: Escapes,
    /// The text that a reader sees.
    screen: Window,
    /// The content of the current string sequence, which is masked as a text of its own.
    content: Window,
    masked_content: String,
    left_in_step: usize,
    shown: String,
}

impl Masker {
    /// A masker at the start of a stream.
    pub fn new(secrets: Secrets) -> Self {
        Self {
            secrets,
            escapes: Escapes::default(),
            screen: Window::default(),
            content: Window::default(),
            masked_content: String::new(),
            left_in_step: STEP_BYTES,
            shown: String::new(),
        }
    }

    /// Takes the next part and returns the text that is now safe to show.
    pub fn push(&mut self, mut text: &str) -> &str {
        self.shown.clear();
        while !text.is_empty() {
            let (step, rest) = text.split_at(text.ceil_char_boundary(self.left_in_step));
            self.take(step);
            self.screen.give(&self.secrets, false, &mut self.shown);
            self.left_in_step = self.left_in_step.saturating_sub(step.len());
            if self.left_in_step == 0 {
                self.left_in_step = STEP_BYTES;
                if self.screen.held_bytes() > MAX_HELD_BYTES {
                    self.screen.give_all(&mut self.shown);
                }
            }
            text = rest;
        }
        &self.shown
    }

    /// Takes the last part, which may be empty, and returns all the text not yet shown.
    pub fn push_last(&mut self, text: &str) -> &str {
        self.push(text);
        self.take_content("", true);
        self.screen.give(&self.secrets, true, &mut self.shown);
        (self.escapes, self.left_in_step) = (Escapes::default(), STEP_BYTES);
        &self.shown
    }

    /// For a stream that has paused: returns the text held back if it is three bytes or fewer, as
    /// when a prompt happens to end in a secret's first letter, or if it reads as ordinary text, as
    /// a URL's port does. Should the rest of a secret follow, the rest is masked.
    pub fn release(&mut self) -> &str {
        self.shown.clear();
        self.screen.release(&mut self.shown);
        &self.shown
    }

    fn take(&mut self, text: &str) {
        let (mut at, mut copied) = (0, 0);
        while at < text.len() {
            let rest = &text.as_bytes()[at..];
            let (part, length) = self.escapes.next(rest);
            match part {
                Part::Text => self.screen.note_text(&rest[..length]),
                Part::Sequence | Part::Move => self.screen.note_escape(length, part == Part::Move),
                Part::Content | Part::LastContent => {
                    self.screen.append(&text[copied..at]);
                    copied = at + length;
                    self.take_content(&text[at..copied], part == Part::LastContent);
                }
            }
            at += length;
        }
        self.screen.append(&text[copied..]);
    }

    fn take_content(&mut self, text: &str, last: bool) {
        self.content.note_text(text.as_bytes());
        self.content.append(text);
        self.masked_content.clear();
        self.content.give(&self.secrets, last, &mut self.masked_content);
        self.screen.note_escape(self.masked_content.len(), false);
        self.screen.append(&self.masked_content);
    }
}
