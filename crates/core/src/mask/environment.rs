//! Which environment variables hold a secret, whole or inside their value.

use percent_encoding::percent_decode_str;

use super::literals;
use super::names::{self, Strength};
use super::patterns::Patterns;
use super::search::{Findings, Seen};

/// Under a doubtful name, a shorter number is a setting.
const MIN_NUMBER_DIGITS: usize = 12;

pub(super) fn is_secret(name: &str, value: &str) -> bool {
    let value = value.trim().as_bytes();
    // A name counts in any letter case, and `apiKey` has two words only in its own.
    let strengths = [name, &name.to_ascii_uppercase()].map(|it| names::strength(it.as_bytes()));
    if strengths.contains(&Some(Strength::Sure)) {
        return !names::is_among(value, "disabled enabled");
    }
    let is_number = value.len() < MIN_NUMBER_DIGITS && value.iter().all(u8::is_ascii_digit);
    strengths.iter().any(Option::is_some)
        && !(is_number || literals::is_keyword(value) || literals::is_path(value))
}

/// The secrets in a URL or a connection string, which a job may also print alone.
pub(super) fn secrets_inside(value: &str) -> Vec<String> {
    let mut findings = Findings::default();
    if value.contains("://") || value.contains('=') {
        let seen = Seen { text: value.as_bytes(), moves: &[], last: true };
        Patterns::default().search(seen, &mut findings);
    }
    let found = findings.hidden.into_iter().filter_map(|range| {
        let (before, secret) = (value.get(..range.start)?, value.get(range)?);
        // In `postgres://postgres:postgres@db`, hiding the word everywhere would hide no secret.
        let mut parts = before.rsplit([':', '/']).take(5);
        (!parts.any(|part| part == secret)).then_some(secret)
    });
    found.flat_map(|it| [it.into(), percent_decode_str(it).decode_utf8_lossy().into()]).collect()
}
