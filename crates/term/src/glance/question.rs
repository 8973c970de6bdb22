//! Whether a screen asks something of whoever sits before it.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::patterns::{any_of, compiled};

/// A menu's choices may stand this far below its question.
const MENU_LINES: usize = 12;

/// The prompt of a shell or an interpreter, where waiting is all that is meant to happen.
static PROMPT: LazyLock<Regex> = LazyLock::new(|| compiled(r"([$#%>]|❯|»|λ)$|^(➜|In \[\d+\]:)"));
static QUESTION: LazyLock<Regex> = LazyLock::new(|| {
    any_of([
        r"(\?|？)\s*([\[(].*[\])])?[\s:>]*$",
        r"(?i)\by(es)?/n(o)?\b[^\])]*[\])]?[\s:?>]*$",
        r"(?i)\b(press|hit) (enter|return|any key|\S+ to )",
        r"(?i)^\s*(please )?(enter|type|choose|select)\b",
    ])
});
/// With the cursor left after it, a label asks too.
static LABEL: LazyLock<Regex> = LazyLock::new(|| compiled(r"[^\s:].*(:|：|\]|\))$|\?"));

/// `lines` are the screen's. `is_mid_line` says that the cursor stands after text.
pub fn is_asked(lines: &[&str], is_mid_line: bool) -> bool {
    let Some(last) = lines.last().map(|line| line.trim_end().as_bytes()) else { return false };
    let has_menu = lines.iter().rev().take(MENU_LINES).any(|line| line.starts_with("? "));
    QUESTION.is_match(last)
        || !(is_mid_line && PROMPT.is_match(last))
            && (has_menu || is_mid_line && LABEL.is_match(last))
}
