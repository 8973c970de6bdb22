//! Finds a value that is printed beside a secret's name.

use std::ops::Range;

use super::literals::{self, has_digit, is_plain_word, is_random};
use super::names::{self, STEMS, Strength};
use super::reader::{Alphabet, Reader, Runs};
use super::shapes::full_stops;
use super::verdict::{Assignment, MIN_VALUE_BYTES, Tie};

/// How far a name may reach on either side of its stem.
const MAX_NAME_BYTES: usize = 48;
/// Columns are often lined up with spaces.
const MAX_SPACE_BYTES: usize = 48;
/// A value is judged by this much of it.
const MAX_JUDGED_BYTES: usize = 256;
/// What may stand before the credentials in an `Authorization` header.
const SCHEMES: [&str; 8] =
    ["basic ", "bearer ", "token ", "apikey ", "api-key ", "bot ", "negotiate ", "ntlm "];

const DECLARATIONS: [&str; 4] = ["let ", "mut ", "const ", "var "];

/// The value that belongs to the name whose stem `reader` stands at.
pub(super) fn read(reader: &mut Reader, runs: &mut Runs) -> Option<Range<usize>> {
    let (name, before) = read_name(reader)?;
    let tie = read_tie(reader, name, before)?;
    let strength = names::strength(name)?;
    let is_declared = DECLARATIONS.iter().any(|it| before.ends_with(it.as_bytes()));
    let assignment = Assignment { name, strength, tie, is_declared };
    (!reader.ran_out).then_some(())?;
    let quote = read_quote(reader);
    // What a scheme's name begins with may also begin a value, so it waits.
    let start = reader.suspect_here();
    if SCHEMES.iter().any(|scheme| reader.take_any_case(scheme)) {
        return read_credentials(reader, runs);
    }
    let is_code = reader.is_at(&["**", "${", "$(", "{{", "-----BEGIN", "[masked"])
        || (quote.is_none() && tie != Tie::Shell && reader.is_at(&["(", "[", "{", "<", "-", "|"]));
    if is_code {
        return None;
    }
    match quote {
        Some(quote) => pass_quoted(reader, quote),
        None => pass_bare(reader, tie),
    }
    let value = reader.since(start);
    if value.len() >= MAX_JUDGED_BYTES {
        let is_encoded = |byte: &u8| byte.is_ascii_graphic() && !b"()[]{}".contains(byte);
        (!reader.ran_out && value.iter().all(is_encoded)).then_some(())?;
        runs.take(reader, Alphabet::Unbroken);
        return Some(start..reader.at);
    }
    let found = match quote {
        Some(quote) => {
            let is_closed = reader.is_at(&[quote]);
            (is_closed || is_random(value)) && assignment.is_quoted_secret(value)
        }
        .then_some(value),
        None => assignment.bare_secret(value, reader),
    };
    if reader.ran_out {
        let is_doubtful = assignment.strength < Strength::Sure || tie == Tie::Space;
        reader.harmless = !value.iter().any(u8::is_ascii_alphanumeric)
            || literals::is_keyword(value)
            || (is_doubtful && is_plain_word(&value[..value.len() - full_stops(value)]));
        return None;
    }
    found.map(|value| start..start + value.len())
}

/// The whole name around a stem, and the text before it.
fn read_name<'a>(reader: &mut Reader<'a>) -> Option<(&'a [u8], &'a [u8])> {
    let fits = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.');
    let (stem, before) = (reader.at, reader.seen.before(reader.at));
    STEMS.iter().any(|stem| reader.take_any_case(stem)).then_some(())?;
    reader.take_while(MAX_NAME_BYTES, fits);
    reader.peek().filter(|byte| b"=:\"'\\> \t".contains(byte))?;
    let mut length = before.iter().rev().take(MAX_NAME_BYTES).take_while(|&&it| fits(it)).count();
    // In JSON, a name may follow an escaped line end.
    if matches!(before[(before.len() - length).saturating_sub(1)..], [b'\\', b'n' | b't', ..]) {
        length -= 1;
    }
    Some((reader.since(stem - length), &before[..before.len() - length]))
}

fn read_tie(reader: &mut Reader, name: &[u8], before: &[u8]) -> Option<Tie> {
    let spaces = |reader: &mut Reader| {
        !reader.take_while(MAX_SPACE_BYTES, |byte| matches!(byte, b' ' | b'\t')).is_empty()
    };
    if before.ends_with(b"<") {
        return reader.take(">").then_some(Tie::Element);
    }
    let is_flag = name.starts_with(b"-");
    let is_quoted = ["\"", "'", "\\\""].iter().any(|quote| reader.take(quote));
    if is_quoted {
        reader.take("]");
    }
    let space_before = spaces(reader);
    let sign = ["==", "::", "=>", ":=", "=", ":"].into_iter().find(|sign| reader.take(sign));
    let is_spaced = spaces(reader) || space_before;
    Some(match sign {
        Some("==" | "::") => return None,
        None if !space_before || is_quoted => return None,
        None if name.starts_with(b"--") => Tie::Flag,
        None if name.contains(&b'_') => Tie::Space,
        None => return None,
        Some(":") if is_spaced || is_quoted => Tie::Colon,
        // A part of a path, a URL or an ARN.
        Some(":") if before.ends_with(b"/") || before.ends_with(b":") => return None,
        Some(":") => Tie::Tight,
        // `NAME= other` sets nothing.
        Some("=") if is_spaced && !space_before => return None,
        _ if is_spaced => Tie::Equals,
        Some("=") if matches!(before, [.., b'?' | b'&' | b';']) => Tie::Parameter,
        Some("=") if is_flag || names::is_upper_case(name) => Tie::Shell,
        _ => Tie::Tight,
    })
}

/// Passes an opening quote, and returns the one that will close it.
fn read_quote(reader: &mut Reader) -> Option<&'static str> {
    // These may also begin a value, which must not be shown before that is known.
    reader.suspect_here();
    let quotes = [("\"", "\""), ("'", "'"), ("\\\"", "\\\""), ("$'", "'"), ("b'", "'")];
    quotes.into_iter().find(|(open, _)| reader.take(open)).map(|(_, close)| close)
}

fn read_credentials(reader: &mut Reader, runs: &mut Runs) -> Option<Range<usize>> {
    let start = reader.suspect_here();
    let run = runs.take(reader, Alphabet::Credential);
    let value = &run[..run.len() - full_stops(run)];
    if run.len() < MAX_JUDGED_BYTES {
        let is_name = !has_digit(value) && !is_random(value) && names::mentions_a_secret(value);
        let is_prose = is_plain_word(value) && value.len() < 16;
        let is_other = is_name || is_prose || literals::is_placeholder(value);
        (!reader.ran_out && !is_other && value.len() >= MIN_VALUE_BYTES).then_some(())?;
    }
    Some(start..start + value.len())
}

fn pass_quoted(reader: &mut Reader, quote: &str) {
    let limit = reader.at + MAX_JUDGED_BYTES;
    while reader.at < limit {
        // A quote inside the value, as shells and JSON write it.
        let inner: &[&str] = match quote {
            "'" => &[r"'\''", r#"'"'"'"#, r"\\", r"\'"],
            "\"" => &[r"\\", r#"\""#],
            _ => &[r"\\\\", r#"\\\""#],
        };
        if !inner.iter().any(|it| reader.take(it))
            && (reader.is_at(&[quote]) || !reader.take_if(|byte| byte >= b' '))
        {
            return;
        }
    }
}

fn pass_bare(reader: &mut Reader, tie: Tie) {
    let limit = reader.at + MAX_JUDGED_BYTES;
    while reader.at < limit
        && let Some(byte) = reader.peek()
    {
        let ends = match byte {
            ..=b' ' | b'`' => true,
            b'&' | b';' | b',' => matches!(tie, Tie::Parameter | Tie::Tight),
            b'<' | b'>' => matches!(tie, Tie::Parameter | Tie::Element),
            b'"' | b'\'' => {
                tie != Tie::Shell
                    || !reader.peek_ahead(1).is_some_and(|it| it.is_ascii_alphanumeric())
            }
            b'\\' => match reader.peek_ahead(1) {
                Some(b' ') if tie == Tie::Shell => reader.skip(1, false),
                next => matches!(next, None | Some(b'n' | b'r' | b'"' | ..=b' ')),
            },
            _ => false,
        };
        if ends {
            return;
        }
        reader.at += 1;
    }
}
