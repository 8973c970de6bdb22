//! Secrets known by value: which variables hold one, and how it may look once printed.

/// Shorter values, such as `1` or `false`, would mask ordinary text.
const MIN_VALUE_BYTES: usize = 6;

/// A secret's name is one of these, or ends in `_` and one of these.
const SECRET_NAMES: &[&str] = &[
    "ACCESS_KEY",
    "API_KEY",
    "APIKEY",
    "PASSPHRASE",
    "PASSWD",
    "PASSWORD",
    "PGPASSWORD",
    "PRIVATE_KEY",
    "SECRET",
    "SECRET_KEY",
    "TOKEN",
];

pub(super) fn names_a_secret(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    SECRET_NAMES
        .iter()
        .filter_map(|ending| name.strip_suffix(ending))
        .any(|stem| stem.is_empty() || stem.ends_with('_'))
}

/// The value without the spaces around it. One of several lines is also hidden line by line, and
/// with the line ends that a terminal gives it.
pub(super) fn printed_forms(value: &str) -> Vec<String> {
    let value = value.trim();
    if value.len() < MIN_VALUE_BYTES {
        return Vec::new();
    }
    let lines = value.lines().map(str::trim).filter(|line| line.len() >= MIN_VALUE_BYTES);
    lines.map(str::to_owned).chain([value.to_owned(), value.replace('\n', "\r\n")]).collect()
}

/// The first place, at or after `from`, where `text` ends in a beginning of `value`.
pub(super) fn unfinished(value: &[u8], text: &[u8], from: usize) -> Option<usize> {
    let from = from.max((text.len() + 1).saturating_sub(value.len()));
    (from..text.len()).find(|&at| text[at] == value[0] && value.starts_with(&text[at..]))
}
