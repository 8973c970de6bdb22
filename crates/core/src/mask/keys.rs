//! Finds the base64 lines of private keys, in PEM and in PGP's armour.
//!
//! After a BEGIN line it hides words of base64 and nothing else. So headers, each line's prefix and
//! other programs' lines in between all stay, and a BEGIN line with no key after it costs nothing.

use std::sync::LazyLock;

use memchr::memmem::Finder;
use serde::{Deserialize, Serialize};

use super::literals::{is_path, is_plain_word};
use super::reader::Reader;
use super::search::{Findings, Seen, Wait};

const TITLE_END: &str = "PRIVATE KEY";
static TITLES: LazyLock<Finder> = LazyLock::new(|| Finder::new(TITLE_END));

/// A word of base64 this long is a line of the key. Only its last line is shorter.
const FULL_LINE_BYTES: usize = 40;
/// Tools wrap a key at 60 columns or more.
const USUAL_LINE_BYTES: usize = 60;
/// A longer word is taken in parts of this size, which is a whole number of base64 groups.
const MAX_WORD_BYTES: usize = 256;
/// Lines with no more than this much spacing between them become one mask.
const MAX_GAP_BYTES: usize = 64;
/// A key is given up after this many lines, or this many bytes, with none of it.
const MAX_OTHER_LINES: usize = 32;
const MAX_OTHER_BYTES: usize = 8 * 1024;

/// The search's place in one stream.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Keys {
    resume: usize,
    key: Option<Key>,
}

#[derive(Default, Serialize, Deserialize)]
struct Key {
    /// Whether a diff adds the key, so that a line's first `+` is not base64.
    added: bool,
    begun: bool,
    /// What has passed since the key's last line.
    other_lines: usize,
    other_bytes: usize,
    /// Whether that is all spacing.
    only_spacing: bool,
}

impl Keys {
    pub fn inside() -> Self {
        Self { resume: 0, key: Some(Key { begun: true, ..Key::default() }) }
    }

    pub fn search(&mut self, seen: Seen, findings: &mut Findings) {
        loop {
            let goes_on = match self.key {
                None => self.find_title(seen),
                Some(_) => self.step(seen, findings),
            };
            if !goes_on {
                return;
            }
        }
    }

    fn find_title(&mut self, seen: Seen) -> bool {
        let Some(at) = TITLES.find(&seen.text[self.resume..]).map(|it| self.resume + it) else {
            self.resume = self.resume.max(seen.text.len().saturating_sub(TITLE_END.len()));
            return false;
        };
        let before = seen.before(at);
        let is_title = |byte: &&u8| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b' ');
        let (before, title) =
            before.split_at(before.len() - before.iter().rev().take_while(is_title).count());
        if before.ends_with(b"----") && title.trim_ascii_start().starts_with(b"BEGIN ") {
            let added = before.iter().rev().find(|&&byte| byte != b'-') == Some(&b'+');
            self.key = Some(Key { added, ..Key::default() });
        }
        self.resume = at + TITLE_END.len();
        true
    }

    /// Passes one word or one other character. Returns false if that needs more text.
    fn step(&mut self, seen: Seen, findings: &mut Findings) -> bool {
        let Some(key) = &mut self.key else { return false };
        let (start, mut reader) = (self.resume, Reader::new(seen, self.resume));
        let joins = key.only_spacing && key.other_bytes <= MAX_GAP_BYTES;
        let from = if joins { start - key.other_bytes } else { start };
        let continues = joins && key.other_bytes == 0;
        let is_marker = key.added && !continues && seen.before(start).last() != Some(&b'+');
        let piece = match reader.peek() {
            None => Piece::Other,
            Some(b'+') if is_marker => reader.skip(1, Piece::Other),
            Some(_) => key.read(&mut reader, continues),
        };
        let word = &seen.text[start..reader.at];
        if reader.ran_out || word.is_empty() {
            if !seen.last {
                findings
                    .waits
                    .push(Wait { from, harmless: word.is_empty() || is_plain_word(word) });
            }
            return false;
        }
        self.resume = reader.at;
        if piece == Piece::Secret {
            // Reaching into the line before makes one mask of the two.
            findings.hidden.push(from - usize::from(joins)..reader.at);
            *key = Key { added: key.added, begun: true, only_spacing: true, ..Key::default() };
            return true;
        }
        key.only_spacing &= matches!(piece, Piece::Space | Piece::LineEnd);
        key.other_lines += usize::from(piece == Piece::LineEnd);
        key.other_bytes += word.len();
        if piece == Piece::Boundary
            || key.other_lines > MAX_OTHER_LINES
            || key.other_bytes > MAX_OTHER_BYTES
        {
            self.key = None;
        }
        true
    }

    pub fn resume(&self) -> usize {
        self.resume
    }

    pub fn forget(&mut self, bytes: usize) {
        self.resume -= bytes;
    }
}

#[derive(PartialEq)]
enum Piece {
    Secret,
    Space,
    LineEnd,
    /// The END line, or another block's BEGIN line.
    Boundary,
    Other,
}

impl Key {
    fn read(&self, reader: &mut Reader, continues: bool) -> Piece {
        let start = reader.at;
        let is_checksum = reader.take("=");
        while reader.at - start < MAX_WORD_BYTES && base64_character(reader) {}
        // A prefix may end in `msg=`.
        if !continues && is_plain_word(reader.since(start)) && reader.take("=") {
            let is_last = self.begun && reader.at - start == 4 && reader.is_at(&["\r", "\n"]);
            return if is_last { Piece::Secret } else { Piece::Other };
        }
        reader.take_while(2, |byte| byte == b'=');
        let word = reader.since(start);
        if word.is_empty() {
            return spacing(reader);
        }
        let after_dashes = reader.seen.before(start).trim_ascii_end().ends_with(b"----");
        let is_secret = match word {
            b"BEGIN" | b"END" if after_dashes => return Piece::Boundary,
            _ if continues => true,
            _ if word.len() >= FULL_LINE_BYTES => is_full_line(word, reader),
            _ => self.begun && self.is_last_line(word, is_checksum, reader),
        };
        if is_secret { Piece::Secret } else { Piece::Other }
    }

    /// Whether a short word is the end of the key, or PGP's checksum, and not a word of a log.
    fn is_last_line(&self, word: &[u8], is_checksum: bool, reader: &mut Reader) -> bool {
        if !word.iter().any(u8::is_ascii_alphanumeric) {
            return false;
        }
        let is_whole = word.len().is_multiple_of(4) || is_checksum || word.len() > 12;
        let is_ordinary = is_plain_word(word) || word.iter().all(u8::is_ascii_digit);
        if is_whole && !is_ordinary {
            let is_on_one_line = self.other_lines == 0 && reader.is_at(&[" --"]);
            return word.ends_with(b"=") || is_on_one_line || ends_line(reader);
        }
        self.other_lines <= 1 && reader.is_at(&["\r", "\n", r"\n"]) && is_before_end_line(reader)
    }
}

fn base64_character(reader: &mut Reader) -> bool {
    reader.take_if(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/'))
        || reader.take(r"\/")
}

/// Line ends and indentation, real or escaped as in JSON, once or more.
fn spacing(reader: &mut Reader) -> Piece {
    let backslashes = reader.take_while(4, |byte| byte == b'\\').len();
    match (backslashes, reader.peek()) {
        (0, Some(b'\n')) | (1.., Some(b'n')) => reader.skip(1, Piece::LineEnd),
        (0, Some(b' ' | b'\t' | b'\r')) | (1.., Some(b'r' | b't')) => reader.skip(1, Piece::Space),
        // UTF-8 gives a character's length in its first byte.
        (0, Some(byte)) => reader.skip(byte.leading_ones().max(1) as usize, Piece::Other),
        _ => Piece::Other,
    }
}

/// A line may also end in an escape, a quote, the `$` of `cat -A`, or the END line itself.
fn ends_line(reader: &mut Reader) -> bool {
    reader.peek().is_none() || reader.is_at(&["\r", "\n", "\\", "\"", "'", "$", "--"])
}

/// A hash has no capitals, and a path or a name is seldom as long as a usual line.
fn is_full_line(word: &[u8], reader: &mut Reader) -> bool {
    word.iter().any(u8::is_ascii_uppercase)
        && (word.len() >= USUAL_LINE_BYTES || (!is_path(word) && ends_line(reader)))
}

/// Whether the END line is next, after whatever prefix.
fn is_before_end_line(reader: &mut Reader) -> bool {
    let mut ahead = Reader::new(reader.seen, reader.at);
    let (mut line_ends, mut found) = (0, false);
    while line_ends < 2 && !found && ahead.at - reader.at < MAX_WORD_BYTES && ahead.peek().is_some()
    {
        found = ahead.take("-----END");
        line_ends += usize::from(!found && spacing(&mut ahead) == Piece::LineEnd);
    }
    reader.ran_out |= ahead.ran_out;
    found
}
