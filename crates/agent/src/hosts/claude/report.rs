//! What the host reports of a shell command's output, for a command that no follower has seen.

use std::path::PathBuf;

use super::payload::Payload;

/// The host keeps this many characters of an error, from its start and its end,
const ERROR_CHARS: usize = 10_000;
/// and has by then kept only this many of the output, from its start.
const OUTPUT_CHARS: usize = 30_000;
const CUT_OPENS: &str = "\n\n... [";
const CUT_CLOSES: &str = " characters truncated] ...\n\n";

/// A command's output, as far as the host has kept it.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Report {
    /// A file with all of it, which grows while a command runs in the background.
    pub file: Option<PathBuf>,
    /// Its text, for when there is no such file. Between two parts, some is missing.
    pub parts: Vec<String>,
}

impl Report {
    /// `None` unless this event is a command's result, and tells of its output.
    pub(super) fn of(payload: &Payload) -> Option<Self> {
        let response = &payload.tool_response;
        match payload.hook_event_name.as_str() {
            "PostToolUse" if response.background_task_id.is_some() => {
                let file = Some(response.background_output_path.clone()?);
                Some(Self { file, parts: vec![String::new(); 2] })
            }
            "PostToolUse" => {
                let text = ended(&response.stdout) + &ended(&response.stderr);
                let file = response.persisted_output_path.clone();
                let parts = if file.is_some() { cut_short(&response.stdout) } else { vec![text] };
                Some(Self { file, parts })
            }
            "PostToolUseFailure" => {
                let after_code = payload.error.strip_prefix("Exit code ")?.split_once('\n');
                Some(Self { file: None, parts: parts_of_error(after_code.unwrap_or_default().1) })
            }
            _ => None,
        }
    }
}

/// The host trims the last line's end.
fn ended(text: &str) -> String {
    if text.is_empty() || text.ends_with('\n') { text.to_owned() } else { format!("{text}\n") }
}

/// A line that is cut goes whole, since half a secret would not be recognised.
fn cut_short(text: &str) -> Vec<String> {
    vec![text[..text.rfind('\n').map_or(0, |end| end + 1)].to_owned(), String::new()]
}

fn parts_of_error(text: &str) -> Vec<String> {
    let cut = text.split_once(CUT_CLOSES).and_then(|(before, tail)| {
        let (head, count) = before.rsplit_once(CUT_OPENS)?;
        Some((head, count.parse::<usize>().ok()?, tail))
    });
    let Some((head, count, tail)) = cut.filter(|_| text.len() >= ERROR_CHARS) else {
        return vec![ended(text)];
    };
    let tail = tail.split_once('\n').unwrap_or_default().1;
    let is_end_missing = count.saturating_add(ERROR_CHARS) >= OUTPUT_CHARS;
    let mut parts = cut_short(head);
    parts.splice(1.., if is_end_missing { cut_short(tail) } else { vec![ended(tail)] });
    parts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_the_host_has_cut_from_an_error_is_marked() {
        let (head, tail) = ("first\n".repeat(900), "last\n".repeat(1000));
        let cut = |count| format!("{head}fir{CUT_OPENS}{count}{CUT_CLOSES}st\n{tail}la");
        assert_eq!(parts_of_error(&cut(8904)), [&head, &format!("{tail}la\n")].map(String::as_str));
        assert_eq!(parts_of_error(&cut(20_012)), [&head, &tail, ""]);
        let quoted = format!("a{CUT_OPENS}5{CUT_CLOSES}b\n");
        assert_eq!(parts_of_error(&quoted), [quoted.as_str()]);
    }
}
