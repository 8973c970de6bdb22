//! The text of the hook's events.

use porthole_core::events::first_chars;
use porthole_core::mask::Secrets;

use super::file::TaskFile;

const PICKUP_CHARS: usize = 20;
const STEP_CHARS: usize = 100;
const THOUGHT_CHARS: usize = 240;

/// The line of a `processing` event.
pub fn pickup(agent: &str, file: &TaskFile) -> String {
    let who = file.sender.as_deref().or(file.task.from.as_deref()).unwrap_or("unknown");
    let text = file.task.text.as_deref().unwrap_or_default();
    let start = first_chars(text, PICKUP_CHARS);
    let more = if start.len() < text.len() { "…" } else { "" };
    format!("{agent} is working on a task from {who}: {start}{more}")
}

/// The line of a `working` event: the first sentence of a call's description.
pub fn step(description: &str) -> Option<&str> {
    let text = first_chars(description.trim(), STEP_CHARS);
    let mut ends = text.match_indices(['.', ';']).map(|(at, _)| at + 1);
    let end = ends.find(|end| text[*end..].starts_with(char::is_whitespace)).unwrap_or(text.len());
    Some(text[..end].trim()).filter(|line| !line.is_empty())
}

/// The line of a `thinking` event: the first line of something said, unless that is code.
pub fn thought(text: &str, secrets: &Secrets) -> Option<String> {
    let text = secrets.mask(text);
    let line = text.trim().lines().next().filter(|line| !line.starts_with("```"))?;
    Some(first_chars(line, THOUGHT_CHARS).to_owned())
}

/// What became of a task's message, as the start of its result says.
#[derive(Debug, PartialEq, Eq)]
pub enum Reply {
    Sent,
    Unsent,
    /// It was answered together with the task of this id.
    Consolidated(String),
}

impl Reply {
    pub fn of(body: &str) -> Self {
        let body = without_banner(body.trim_start());
        if body.starts_with("[no-send]") || body.starts_with("[REPLIED]") {
            return Self::Unsent;
        }
        let marker =
            body.strip_prefix('[').and_then(|rest| rest.split_once(']')?.0.split_once(':'));
        match marker {
            Some((name, other)) if name.eq_ignore_ascii_case("deduped") => {
                let other = other.trim();
                Self::Consolidated(format!("task-{}", other.strip_prefix("task-").unwrap_or(other)))
            }
            _ => Self::Sent,
        }
    }

    /// The line of the `done` event.
    pub fn line(&self) -> &'static str {
        match self {
            Self::Sent => "replied",
            Self::Unsent => "closed, no message sent from here",
            Self::Consolidated(_) => "consolidated",
        }
    }
}

/// A pool of agents signs each result with a first line such as `**[core: 2]**`.
fn without_banner(body: &str) -> &str {
    let (first, rest) = body.split_once('\n').unwrap_or((body, ""));
    let is_banner = first.starts_with("**[core:") && first.trim_end().ends_with("]**");
    if is_banner { rest.trim_start() } else { body }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_step_is_one_sentence() {
        assert_eq!(step(" Really? Yes! Use e.g. this"), Some("Really? Yes! Use e.g."));
        assert_eq!(step("One;\ntwo"), Some("One;"));
        assert_eq!(step(&"好".repeat(101)), Some("好".repeat(100).as_str()));
        assert_eq!(step(" \n"), None);
    }

    #[test]
    fn markers_count_only_at_the_start() {
        let other = Reply::Consolidated("task-9".into());
        assert_eq!(Reply::of("\n [DEDUPED:9 ] see there"), other);
        assert_eq!(Reply::of("**[core: 2]**\r\n\r\n[deduped: task-9]"), other);
        assert_eq!(Reply::of("[REPLIED]"), Reply::Unsent);
        for body in ["[replied]", "[No-Send]", "Use [no-send]", "See [deduped: 9]", "[a: b]", ""] {
            assert_eq!(Reply::of(body), Reply::Sent, "{body}");
        }
    }
}
