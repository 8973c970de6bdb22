//! The ways in which a known value gets printed: as it is, quoted, or encoded.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD, URL_SAFE, URL_SAFE_NO_PAD};
use percent_encoding::{NON_ALPHANUMERIC, percent_encode};

use super::values::Texts;

/// Shorter values, such as `1` or `false`, would mask ordinary text.
pub(super) const MIN_VALUE_BYTES: usize = 6;
/// A longer form is looked for in pieces, which bounds the wait and the work at one place.
const MAX_FORM_BYTES: usize = 256;
/// Pieces overlap, so that their masks join.
const OVERLAP_BYTES: usize = 8;

/// The punctuation that each common percent-encoder leaves as it is.
const UNENCODED: [&str; 9] = [
    "-_.~",                 // RFC 3986: curl, jq 1.7, Go's QueryEscape
    "-_.~/",                // Python's quote
    "-_.~!*'()",            // encodeURIComponent, jq 1.6
    "-_.~!*'();/?:@&=+$,#", // encodeURI
    "-_.*",                 // HTML forms, Java
    "-_.",                  // PHP's urlencode
    "-_.~$&+=:@",           // Go's PathEscape
    "-_.~$&+,;=",           // a URL's password, in Go
    "-_.~!$%&'()*+,",       // a URL's password, by the WHATWG
];

/// The characters that each kind of quoting puts a backslash before.
const BACKSLASHED: [&str; 7] = [
    " !\"$&'()*,;<>?[\\]^`{|}",  // bash's printf %q
    " !\"#$&'()*,;<>?[\\]^`{|}", // the same, for a value that begins with #
    " \"#$&'()*;<>?[\\]^`{|}~",  // zsh's printf %q
    " !\"#$&'()*;<>?[\\]^`{|}~", // the same, where ! recalls history
    " \"#$&'()*;<>?[\\]^`{|}",   // the same, where ~ is special only at the start
    "\"$\\`",                    // a shell's double quotes, as in export -p
    "'\\",                       // $'…', and Python's repr
];

/// Every form of every known value.
pub(super) struct Forms {
    pub all: Texts,
    /// The forms that a tool may wrap over several lines.
    pub base64: Texts,
}

impl Forms {
    /// `None` if no value is long enough to be looked for.
    pub fn of(values: &[String]) -> Option<Self> {
        let (mut all, mut base64) = (Vec::new(), Vec::new());
        for value in values.iter().map(|it| it.trim()).filter(|it| it.len() >= MIN_VALUE_BYTES) {
            // A tool may put anything before each line, so each is also a value by itself.
            let lines = value.lines().map(str::trim).filter(|line| *line != value);
            for text in lines.filter(|line| line.len() >= MIN_VALUE_BYTES).chain([value]) {
                all.extend(in_shells(text));
            }
            all.push(value.replace('\n', "\r\n"));
            all.extend(in_json(value));
            all.extend(in_urls(value));
            base64.extend(in_base64(value));
        }
        all.extend_from_slice(&base64);
        (!all.is_empty()).then(|| Self { all: pieces(all), base64: pieces(base64) })
    }
}

fn pieces(mut forms: Vec<String>) -> Texts {
    forms.sort_unstable();
    forms.dedup();
    let mut pieces = Vec::new();
    for form in &forms {
        let mut start = 0;
        while form.len() - start > MAX_FORM_BYTES {
            let end = form.floor_char_boundary(start + MAX_FORM_BYTES);
            pieces.push(&form[start..end]);
            start = form.floor_char_boundary(end - OVERLAP_BYTES);
        }
        // The last piece is a whole one too, since a short one might be ordinary text.
        pieces.push(&form[form.ceil_char_boundary(form.len().saturating_sub(MAX_FORM_BYTES))..]);
    }
    Texts::new(pieces.into_iter().map(str::trim))
}

/// `text`, with each character for which `escape` has another spelling spelt that way.
fn respell(text: &str, escape: impl Fn(char) -> Option<String>) -> String {
    let mut respelt = String::with_capacity(text.len());
    for c in text.chars() {
        match escape(c) {
            Some(escaped) => respelt.push_str(&escaped),
            None => respelt.push(c),
        }
    }
    respelt
}

fn in_shells(value: &str) -> Vec<String> {
    let mut forms = vec![value.to_owned()];
    // Inside single quotes: bash and zsh, dash and Python's shlex, PowerShell and SQL. They differ
    // in how they write a quote at either end, which is therefore left out.
    for quote in [r"'\''", r#"'"'"'"#, "''"] {
        forms.push(value.trim_matches('\'').replace('\'', quote));
    }
    for special in BACKSLASHED {
        forms.push(respell(value, |c| special.contains(c).then(|| format!("\\{c}"))));
    }
    // Inside $'…'. Where the locale is not UTF-8, all that is not ASCII is in octal too.
    for ascii_only in [false, true] {
        forms.push(respell(value, |c| match c {
            '\'' | '\\' | '\n' | '\r' | '\t' => Some(c.escape_default().to_string()),
            '\x1b' => Some(r"\E".into()),
            _ if c.is_control() || (ascii_only && !c.is_ascii()) => {
                Some(c.to_string().bytes().map(|byte| format!("\\{byte:03o}")).collect())
            }
            _ => None,
        }));
    }
    forms
}

fn in_json(value: &str) -> Vec<String> {
    let string = |text: &str| {
        let quoted = serde_json::Value::from(text).to_string();
        quoted[1..quoted.len() - 1].to_owned()
    };
    let plain = string(value);
    // A log line in JSON often holds a body in JSON.
    let mut forms = vec![string(&plain)];
    // JSON lets a writer escape more. Python escapes all but ASCII, Go escapes HTML's marks, Gson
    // and .NET a few others, and PHP the slash.
    for marks in ["", "<>&", "<>&='", "<>&'+`"] {
        for (ascii_only, upper) in [(false, false), (true, false), (true, true)] {
            let unit = |unit: &u16| match upper {
                true => format!("\\u{unit:04X}"),
                false => format!("\\u{unit:04x}"),
            };
            let form = respell(&plain, |c| {
                let is_escaped = marks.contains(c) || (ascii_only && !c.is_ascii());
                is_escaped.then(|| c.encode_utf16(&mut [0; 2]).iter().map(unit).collect())
            });
            forms.extend([form.replace('/', r"\/"), form]);
        }
    }
    forms
}

fn in_urls(value: &str) -> Vec<String> {
    let mut forms = Vec::new();
    for unencoded in UNENCODED {
        for lower in [false, true] {
            let form = respell(value, |c| {
                (!c.is_ascii_alphanumeric() && !unencoded.contains(c)).then(|| {
                    let encoded =
                        percent_encode(c.to_string().as_bytes(), NON_ALPHANUMERIC).to_string();
                    if lower { encoded.to_ascii_lowercase() } else { encoded }
                })
            });
            forms.extend([form.replace("%20", "+"), form]);
        }
    }
    forms
}

/// Base64 writes three bytes as four characters, so a value has three spellings, by how many bytes
/// come before it. A character that also depends on a neighbouring byte is left out.
fn in_base64(value: &str) -> Vec<String> {
    let mut forms = Vec::new();
    for before in 0..3_usize {
        let bytes = [&[0; 2][..before], value.as_bytes()].concat();
        let echoed = [&bytes[..], b"\n"].concat();
        let (start, end) = ((before * 8).div_ceil(6), bytes.len() * 8 / 6);
        for (padded, bare) in [(&STANDARD, &STANDARD_NO_PAD), (&URL_SAFE, &URL_SAFE_NO_PAD)] {
            let whole = bare.encode(&bytes);
            forms.push(whole[start..end].to_owned());
            // Where nothing follows the value but a line end, the last characters are known too.
            let endings = [whole, padded.encode(&bytes), padded.encode(&echoed)];
            forms.extend(endings.map(|form| form[start..].to_owned()));
        }
    }
    forms
}
