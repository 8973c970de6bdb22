//! An agent's texts, as signals carry them.

use porthole_core::conversation::{TITLE_CHARS, one_line};
use porthole_core::events::first_chars;
use porthole_core::mask::Secrets;
use porthole_core::turn::Matter;

use crate::turns::keeping;

/// How much of a text is looked at. It is masked before it is cut, so no secret shows by half.
pub const SOURCE_CHARS: usize = 32 * 1024;

pub fn masked(text: &str, secrets: &Secrets) -> String {
    secrets.mask(first_chars(text.trim(), SOURCE_CHARS))
}

/// The text as one short line with no secret in it.
pub fn tidy(text: &str, secrets: &Secrets) -> String {
    one_line(&masked(text, secrets), TITLE_CHARS)
}

/// The first line of a message that is not code.
pub fn first_prose(message: &str) -> Option<&str> {
    let mut in_code = false;
    message.lines().map(str::trim).find_map(|line| {
        let is_fence = line.starts_with("```");
        in_code ^= is_fence;
        let line = line.strip_prefix("##").map_or(line, |it| it.trim_start_matches(['#', ' ']));
        (!in_code && !is_fence && !line.is_empty()).then_some(line)
    })
}

/// A whole prompt or answer.
pub fn of_words(text: &str, secrets: &Secrets) -> Matter {
    Matter { text: Some(keeping::whole(text, secrets)), ..Matter::default() }
}
