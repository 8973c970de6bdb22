//! What is looked for, and the lines of a text that have it. It takes time in proportion to the text.

use std::ops::Range;

use grep_matcher::Matcher;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use memchr::{memchr, memchr_iter, memrchr};
use porthole_core::search::{MAX_PATTERN_BYTES, Match, Part};
use porthole_term::Page;

/// The most memory that a compiled pattern takes.
const MAX_COMPILED_BYTES: usize = 10 << 20;
/// A longer line is given only in part, with so much before the match.
const MAX_LINE_BYTES: usize = 4 << 10;
const LEAD_BYTES: usize = 256;
const ELLIPSIS: &str = "…";

/// A piece of text, or a regular expression. It matches within one line.
pub struct Pattern(RegexMatcher);

impl Pattern {
    /// The pattern, or why `text` is none.
    pub fn new(text: &str, is_regex: bool, matches_case: bool) -> Result<Self, String> {
        if text.is_empty() {
            return Err("there is nothing to search for".into());
        } else if text.len() > MAX_PATTERN_BYTES {
            return Err(format!(
                "the pattern is longer than the limit of {MAX_PATTERN_BYTES} bytes"
            ));
        } else if text.contains('\n') {
            return Err(
                "a search matches within one line, so the pattern cannot have a line break".into(),
            );
        }
        let mut builder = RegexMatcherBuilder::new();
        builder.fixed_strings(!is_regex).case_insensitive(!matches_case).multi_line(true);
        builder.line_terminator(Some(b'\n')).size_limit(MAX_COMPILED_BYTES);
        builder.build(text).map(Self).map_err(|error| {
            // The lines before the last draw the pattern as the library has wrapped it.
            let cause = error.to_string();
            format!(
                "the pattern cannot be used: {}",
                cause.lines().last().unwrap_or_default().trim_start_matches("error: ")
            )
        })
    }

    /// The lines of a page that match, with their numbers.
    pub fn in_page<'a>(&'a self, page: &'a Page) -> impl Iterator<Item = Match> + 'a {
        let (mut number, mut counted) = (page.first, 0);
        self.lines(&page.text).map(move |(line, found)| {
            number += memchr_iter(b'\n', &page.text[counted..line.start]).count() as u64;
            counted = line.start;
            Match { line: Some(number), ..excerpt(&page.text, line, found) }
        })
    }

    /// The lines of any other text that match.
    pub fn in_text<'a>(&'a self, text: &'a str, part: Part) -> impl Iterator<Item = Match> + 'a {
        self.lines(text.as_bytes())
            .map(move |(line, found)| Match { part, ..excerpt(text.as_bytes(), line, found) })
    }

    /// Where each such line lies, and the first match in it.
    fn lines<'a>(
        &'a self,
        text: &'a [u8],
    ) -> impl Iterator<Item = (Range<usize>, Range<usize>)> + 'a {
        let (text, mut from) =
            (text.strip_suffix(b"\n").unwrap_or(text), usize::from(text.is_empty()));
        std::iter::from_fn(move || {
            let found = (from <= text.len()).then(|| self.0.find_at(text, from).ok())???;
            let start = memrchr(b'\n', &text[..found.start()]).map_or(0, |at| at + 1);
            let end = memchr(b'\n', &text[found.end()..]).map_or(text.len(), |at| found.end() + at);
            from = end + 1;
            Some((start..end, found.start()..found.end()))
        })
    }
}

fn excerpt(text: &[u8], line: Range<usize>, found: Range<usize>) -> Match {
    let whole = String::from_utf8_lossy(&text[line.clone()]);
    let [start, end] =
        [found.start, found.end].map(|at| whole.floor_char_boundary(at - line.start));
    let from = if whole.len() > MAX_LINE_BYTES {
        whole.floor_char_boundary(start.saturating_sub(LEAD_BYTES))
    } else {
        0
    };
    let to = whole.floor_char_boundary(from + MAX_LINE_BYTES);
    let [before, after] =
        [from > 0, to < whole.len()].map(|is_cut| if is_cut { ELLIPSIS } else { "" });
    let [start, end] = [start, end.min(to)].map(|at| at - from + before.len());
    Match { text: [before, &whole[from..to], after].concat(), start, end, ..Match::default() }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(pattern: &str, is_regex: bool, text: &str) -> Vec<(u64, String)> {
        let (pattern, page) =
            (Pattern::new(pattern, is_regex, false).unwrap(), Page { first: 7, text: text.into() });
        pattern.in_page(&page).map(|it| (it.line.unwrap(), it.pieces().join("|"))).collect()
    }

    #[test]
    fn a_plain_search_takes_every_character_as_text() {
        let text = "a.c 'x' %_* \"\nabc\nÄPFEL 连接被重置\n";
        assert_eq!(found("a.c", false, text), [(7, "|a.c| 'x' %_* \"".into())]);
        assert_eq!(found("%_* \"", false, text).len(), 1);
        assert_eq!(found("äpfel 连", false, text), [(9, "|ÄPFEL 连|接被重置".into())]);
    }

    #[test]
    fn an_expression_stays_within_its_line() {
        assert_eq!(found(r"a\s+b|a[^x]b", true, "a\nb\n"), []);
        assert_eq!(found("^$", true, "a\n\nb\n"), [(8, "||".into())]);
        assert_eq!(found("^b|c$", true, "ab\nb\nac\n").len(), 2);
        assert_eq!(found(r"(\w+\s*)+error", true, &"word ".repeat(50_000)), []);
    }

    #[test]
    fn a_long_line_is_cut_around_its_match() {
        let line = format!("{0}needle{0}", "长".repeat(9_000));
        let [(_, text)] = &found("needle", false, &line)[..] else { panic!() };
        assert!(
            text.len() < 5_000
                && text.starts_with("…长")
                && text.ends_with("长…")
                && text.contains("长|needle|长")
        );
    }

    #[test]
    fn a_bad_pattern_is_refused_with_the_reason() {
        let huge = "x".repeat(2_000);
        let cases = [
            ("(a", "unclosed group"),
            (r"(a)\1", "backreferences"),
            ("(?=a)", "look-around"),
            (r"\w{999}{999}", "size limit"),
            (&huge, "1024 bytes"),
            ("", "nothing"),
            ("a\nb", "line break"),
        ];
        for (pattern, reason) in cases {
            let refusal = Pattern::new(pattern, true, true).err().unwrap();
            assert!(refusal.contains(reason), "{refusal}");
        }
    }
}
