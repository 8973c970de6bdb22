//! Tells a value from what only stands for one: a variable, a placeholder, a type or a call.

use super::names::{is_among, mentions_a_secret};

/// Words of programs and of their messages that follow a secret's name.
const KEYWORDS: &str = "accepted always anonymous bearer boolean buffer bytes callable changed \
    correct default denied disabled empty enabled error expired failed false filtered hidden \
    ignored incorrect inherit integer invalid masked mismatch missing never none null number \
    object omitted optional present prompt provided redacted rejected removed required sensitive \
    skipped string success symbol true undefined unknown unset updated valid value verified";

pub(super) fn is_keyword(value: &[u8]) -> bool {
    is_among(value, KEYWORDS)
}

/// Letters in lower case, of which the first may be a capital.
pub(super) fn is_plain_word(value: &[u8]) -> bool {
    matches!(value, [first, rest @ ..]
        if first.is_ascii_alphabetic() && rest.iter().all(u8::is_ascii_lowercase))
}

pub(super) fn is_identifier(value: &[u8]) -> bool {
    value.first().is_some_and(|byte| !byte.is_ascii_digit())
        && value.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

pub(super) fn has_digit(value: &[u8]) -> bool {
    value.iter().any(u8::is_ascii_digit)
}

/// Whether `value` is a constant of a program, as `0x1f` is.
pub(super) fn is_small_hex(value: &[u8]) -> bool {
    value.len() <= 10 && value.starts_with(b"0x") && value[2..].iter().all(u8::is_ascii_hexdigit)
}

/// Whether `value` could be a host's name and its port, with a sentence's punctuation.
pub(super) fn is_host(value: &[u8]) -> bool {
    value.iter().all(|b| b.is_ascii_lowercase() || b.is_ascii_digit() || b".-_:')]".contains(b))
}

/// Whether `value` is long, and changes between letters and digits or between cases as no name
/// does.
pub(super) fn is_random(value: &[u8]) -> bool {
    let is_encoded = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/=_-.%~".contains(byte);
    let count = |is_change: fn(u8, u8) -> bool| {
        value.windows(2).filter(|pair| is_change(pair[0], pair[1])).count()
    };
    value.len() >= 16
        && value.iter().all(is_encoded)
        && (count(|a, b| a.is_ascii_digit() && b.is_ascii_alphabetic()) >= 3
            || count(|a, b| a.is_ascii_lowercase() && b.is_ascii_uppercase()) * 5 > value.len())
}

/// Whether `value` is a file's path. Base64 may begin with a slash too, but not with a word.
pub(super) fn is_path(value: &[u8]) -> bool {
    match value {
        [b'~' | b'.', b'/', ..] | [b'.', b'.', b'/', ..] | [_, b':', b'\\', ..] => true,
        [b'/', rest @ ..] => {
            let folder = rest.split(|&byte| byte == b'/').next().unwrap_or_default();
            folder.len() > 2 && is_plain_word(folder)
        }
        _ => false,
    }
}

/// Whether `value` is filled in later, as `$NAME`, `{name}` and `%s` are, or is already hidden.
pub(super) fn is_placeholder(value: &[u8]) -> bool {
    let is_name = |name: &[u8]| {
        let one_case = !name.iter().any(u8::is_ascii_lowercase) || !has_digit(name);
        is_identifier(name) && one_case
    };
    match value {
        [b'\\', rest @ ..] if rest.starts_with(b"$") => is_placeholder(rest),
        [b'$' | b'#', b'{', ..] | [b'$' | b'%', b'(', ..] | [b'{', b'{', ..] => true,
        [b'{', .., b'}'] | [b'<', .., b'>'] | [b'[', .., b']'] | [b'(', .., b')'] => true,
        [b'%', b's' | b'v' | b'q' | b'r'] | [b'%', b's', b'\\', ..] | [b'$', b'0'..=b'9'] => true,
        [b'%', name @ .., b'%'] => is_name(name),
        [b'$', rest @ ..] => {
            rest.split(|byte| b"$:/.\\-[".contains(byte)).next().is_some_and(is_name)
        }
        _ => {
            let is_filler = |byte: &u8| byte.is_ascii_punctuation() || b"xX ".contains(byte);
            let is_example = value.get(..5).is_some_and(|it| is_among(it, "your_ your-"));
            value.iter().all(is_filler) || value.starts_with("••".as_bytes()) || is_example
        }
    }
}

/// Whether `value`, which has no quotes around it, is an expression: a call, an index, a generic
/// type, a reference or a field.
pub(super) fn is_expression(value: &[u8]) -> bool {
    let operators = value.iter().take_while(|byte| b"&*!@:".contains(byte)).count();
    let value = &value[operators..];
    let length = value.iter().take_while(|b| b.is_ascii_alphanumeric() || **b == b'_').count();
    let (name, rest) = value.split_at(length);
    if !is_identifier(name) {
        return operators > 0 && matches!(rest, [b'[' | b'(' | b'\'', ..]) && name.is_empty();
    }
    let is_closed = |close: &[u8]| rest.iter().any(|byte| close.contains(byte));
    match rest {
        [] | [b'?' | b'!'] => (operators > 0 || !rest.is_empty()) && !has_digit(name),
        [b'(' | b'[' | b'<' | b'{', inside @ ..] | [b'!', b'(' | b'[', inside @ ..] => {
            let is_nested = matches!(inside, [] | [b'(' | b'[' | b'&', ..]);
            !has_digit(value)
                || name.contains(&b'_')
                || is_nested
                || is_closed(b",")
                || is_call(rest)
        }
        // A bundler numbers the names that clash.
        [b'$', b'0'..=b'9', more @ ..] => {
            matches!(more, [] | [b'$' | b'.', ..]) && !has_digit(name)
        }
        [b':', b':', ..] | [b'-', b'>', ..] | [b'?' | b'!', b'.', ..] => true,
        [b'.', field @ ..] => {
            let is_field = !has_digit(value) || field.contains(&b'_') || mentions_a_secret(field);
            let is_in_tuple = field.len() == 1;
            (is_field || is_in_tuple || is_closed(b"([")) && !is_random(value)
        }
        _ => false,
    }
}

fn is_call(rest: &[u8]) -> bool {
    matches!(rest.last(), Some(b')' | b']' | b'>' | b'}' | b'?' | b'(' | b'['))
        || rest.windows(2).any(|pair| matches!(pair, [b')' | b']', b'.']))
}
