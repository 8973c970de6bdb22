//! Finds the password in `scheme://user:password@host`.

use std::ops::Range;

use super::literals;
use super::reader::Reader;

/// What follows a scheme. Some JSON escapes the slashes.
pub(super) const ANCHORS: [&str; 2] = ["://", r":\/\/"];

const MAX_USER_BYTES: usize = 256;
/// Some registries take a signed token of a few thousand bytes as the password.
const MAX_PASSWORD_BYTES: usize = 4096;
const MAX_PORT_DIGITS: usize = 5;

pub(super) fn read(reader: &mut Reader) -> Option<Range<usize>> {
    ANCHORS.iter().any(|anchor| reader.take(anchor)).then_some(())?;
    let user = reader.take_while(MAX_USER_BYTES, |it| fits(it) && !b":/?#[]'\\(),".contains(&it));
    reader.take(":").then_some(())?;
    let start = reader.suspect_here();

    // People do not encode their passwords, so one may hold a slash or an `@`. But after what can
    // be a host and its port, a slash begins the path.
    let digits = reader.take_while(MAX_PORT_DIGITS, |byte| byte.is_ascii_digit()).len();
    let is_port = digits > 0 && !reader.peek().is_some_and(|byte| byte.is_ascii_alphanumeric());
    let mut after_host = is_port || user.contains(&b'@');
    let mut end = None;
    while let Some(byte) = reader.peek().filter(|&byte| fits(byte)) {
        let leaves_host = after_host && matches!(byte, b'/' | b'?' | b',' | b'\\');
        let is_next_url = byte == b':' && reader.is_at(&ANCHORS);
        if leaves_host || is_next_url || reader.at - start > MAX_PASSWORD_BYTES {
            break;
        }
        if byte == b'@' {
            (end, after_host) = (Some(reader.at), true);
        }
        reader.at += 1;
    }
    if reader.ran_out {
        let after_port = &reader.since(start)[digits..];
        reader.harmless = is_port && after_port.iter().all(|byte| b".:;!')]".contains(byte));
    }
    // The mask shows as soon as there is an `@`. A later one lengthens it.
    let first_at = reader.since(start).iter().position(|&byte| byte == b'@')?;
    let password = &reader.since(start)[..first_at];
    let is_example = ["password", "passwd", "pass", "pwd"].map(str::as_bytes);
    let is_example = is_example.iter().any(|word| password.eq_ignore_ascii_case(word));
    if is_example || literals::is_placeholder(password) {
        reader.harmless = true;
        return None;
    }
    let end = end?;
    // What follows is most likely the host.
    reader.harmless = reader.ran_out && literals::is_host(&reader.seen.text[end + 1..reader.at]);
    Some(start..end)
}

fn fits(byte: u8) -> bool {
    byte > b' ' && !matches!(byte, b'"' | b'<' | b'>' | b'`' | 0x7f)
}
