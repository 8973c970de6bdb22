//! Masking for text that arrives in parts.

use serde::{Deserialize, Serialize};

use super::Secrets;
use super::escapes::{Escapes, Part};
use super::window::Window;

/// A stream is worked on in steps of this size, counted from its start and not from a write's.
const STEP_BYTES: usize = 32 * 1024;
/// The most that is held back at the end of a step. The rules wait for far less text than this, so
/// only a flood of escape sequences gets here.
const MAX_HELD_BYTES: usize = 96 * 1024;

/// After a loss, a line is withheld to its end. Past this length, the end of a word will do.
const LONGEST_LINE_BYTES: usize = 64 * 1024;

/// Masks one stream. Wherever the stream is cut, the parts that come out join to the same text.
///
/// It holds back only an ending that may turn out to be a secret, and 128 KiB at most. Escape
/// sequences hide no secret from it, and all of them come out again, in order.
///
/// Its serialised state lets another process [go on](Self::knowing). That holds unmasked text.
#[derive(Serialize, Deserialize)]
pub struct Masker {
    #[serde(skip)]
    secrets: Secrets,
    escapes: Escapes,
    /// The text that a reader sees.
    screen: Window,
    /// The content of the current string sequence, which is masked as a text of its own.
    content: Window,
    masked_content: String,
    left_in_step: usize,
    #[serde(skip)]
    shown: String,
    /// How much has been withheld since a loss, while that goes on.
    withheld: Option<usize>,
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
            withheld: None,
        }
    }

    /// The same masker, with the secrets that its serialised state leaves out.
    pub fn knowing(self, secrets: Secrets) -> Self {
        Self { secrets, ..self }
    }

    /// Says that a part of the stream is lost here. What was held back may begin a secret, and the
    /// rest of the line may end one, so neither is shown. The next lines may be those of a key.
    pub fn interrupt(&mut self) {
        let (screen, withheld) = (Window::inside_key(), Some(0));
        *self = Self { screen, withheld, ..Self::new(self.secrets.clone()) };
    }

    fn withhold<'a>(&mut self, text: &'a str) -> &'a str {
        let Some(withheld) = self.withheld else { return text };
        let is_end = |(at, byte): (usize, u8)| {
            matches!(byte, b'\n' | b'\r') || byte == b' ' && withheld + at >= LONGEST_LINE_BYTES
        };
        let end = text.bytes().enumerate().position(is_end);
        self.withheld = end.is_none().then_some(withheld + text.len());
        &text[end.map_or(text.len(), |end| end + 1)..]
    }

    /// Takes the next part and returns the text that is now safe to show.
    pub fn push(&mut self, text: &str) -> &str {
        let mut text = self.withhold(text);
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
        (self.escapes, self.left_in_step, self.withheld) = (Escapes::default(), STEP_BYTES, None);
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

#[cfg(test)]
mod tests {
    use super::*;

    const LINE: &str = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj";

    fn secrets() -> Secrets {
        Secrets::new(["correct horse battery"])
    }

    fn stream() -> String {
        let key = format!(
            "-----BEGIN PRIVATE KEY-----\n{LINE}\n{LINE}\nMzEfYy==\n-----END PRIVATE KEY-----"
        );
        format!(
            "\x1b[1ma\x1b[m correct horse battery\nghp_{}\n{key}\nerror: the end\n",
            "a1B2".repeat(9)
        )
    }

    #[test]
    fn no_part_of_a_secret_shows_on_either_side_of_a_loss() {
        let stream = stream();
        let last_line = stream.find("\nerror").unwrap();
        for (from, to) in
            (0..last_line).flat_map(|from| (from..last_line).map(move |to| (from, to)))
        {
            let mut masker = Masker::new(secrets());
            let mut shown = masker.push(&stream[..from]).to_owned();
            masker.interrupt();
            shown += masker.push_last(&stream[to..]);
            for part in ["corr", "hors", "tery", "a1B2", "MIIE", "kqhk", "8cKj", "MzEf"] {
                assert!(!shown.contains(part), "{from}..{to}: {shown}");
            }
            assert!(shown.ends_with("error: the end\n"), "{from}..{to}: {shown}");
        }
    }

    #[test]
    fn another_masker_goes_on_from_any_point() {
        let stream = stream();
        for at in 0..stream.len() {
            let mut first = Masker::new(secrets());
            let shown = first.push(&stream[..at]).to_owned();
            let second: Masker = serde_json::from_value(serde_json::json!(first)).unwrap();
            let shown = shown + second.knowing(secrets()).push_last(&stream[at..]);
            assert_eq!(shown, secrets().mask(&stream));
        }
    }
}
