//! Cuts a line into the pieces that are drawn differently.

use std::ops::Range;

use porthole_term::{Kind, Line, Style, is_web_link};

/// Of each kind of decoration, a line gets this many, so that no line is slow to draw.
const MAX_DECORATIONS: usize = 60;

#[derive(Clone, Copy, Debug, Hash, PartialEq, Eq)]
pub struct Piece<'a> {
    pub text: &'a str,
    pub style: Style,
    /// Always an `http` or `https` address.
    pub link: Option<&'a str>,
    /// Set in a match: whether it is the current one.
    pub matched: Option<bool>,
    /// Ideographs, which a font draws one em wide and a terminal two cells.
    pub wide: bool,
    /// The `::group::` before a title.
    pub marker: bool,
}

impl Piece<'_> {
    /// Whether it is drawn as text and no more.
    pub fn is_bare(&self) -> bool {
        self.style.is_plain()
            && self.link.is_none()
            && self.matched.is_none()
            && !self.wide
            && !self.marker
    }
}

pub fn pieces<'a>(line: &Line<'a>, mut marks: Vec<(Range<usize>, bool)>) -> Vec<Piece<'a>> {
    let mut seen = 0;
    marks.retain(|(_, current)| {
        seen += 1;
        *current || seen <= MAX_DECORATIONS
    });
    let (title, urls) = match line.kind {
        Kind::GroupStart { title } => (title, Vec::new()),
        _ => (0, addresses(line)),
    };
    let wide = ideographs(line.text);
    let ranges = || marks.iter().map(|mark| &mark.0).chain(&urls).chain(&wide);
    let (mut pieces, mut at) = (Vec::new(), 0);
    for span in line.spans() {
        let span_end = at + span.text.len();
        while at < span_end {
            let edges = ranges().flat_map(|range| [range.start, range.end]).chain([title]);
            let end = edges.filter(|&edge| edge > at).fold(span_end, usize::min);
            let address = || Some(&line.text[urls.iter().find(|url| url.contains(&at))?.clone()]);
            pieces.push(Piece {
                text: &line.text[at..end],
                style: span.style,
                link: span.link.filter(|url| title == 0 && is_web_link(url)).or_else(address),
                matched: marks.iter().find(|mark| mark.0.contains(&at)).map(|mark| mark.1),
                wide: wide.iter().any(|range| range.contains(&at)),
                marker: at < title,
            });
            at = end;
        }
    }
    pieces
}

/// The web addresses written out in a line.
fn addresses(line: &Line) -> Vec<Range<usize>> {
    let (text, mut found, mut from) = (line.text, Vec::new(), 0);
    while found.len() < MAX_DECORATIONS
        && let Some(start) = text[from..].find("http").map(|at| from + at)
    {
        let rest = &text[start..];
        if !is_web_link(rest) {
            from = start + 1;
            continue;
        }
        let ends_address = |c| matches!(c, ' ' | '<' | '>' | '"' | '\'' | '`' | '\u{a0}' | '\u{2000}'..='\u{303f}' | '\u{ff00}'..='\u{ff65}');
        let whole = rest.find(ends_address).map_or(rest, |end| &rest[..end]);
        from = start + whole.len();
        let url = without_closing_punctuation(whole);
        if is_web_link(url) && (line.ends || from < text.len()) {
            found.push(start..start + url.len());
        }
    }
    found
}

/// The sentence's own full stop or closing bracket is no part of an address.
fn without_closing_punctuation(mut url: &str) -> &str {
    let count = |wanted| url.bytes().filter(|&byte| byte == wanted).count();
    let mut unopened = [(b'(', b')'), (b'[', b']'), (b'{', b'}')]
        .map(|(open, close)| (close, count(close).saturating_sub(count(open))));
    while let Some(&last) = url.as_bytes().last() {
        match unopened.iter_mut().find(|(close, left)| *close == last && *left > 0) {
            Some((_, left)) => *left -= 1,
            None if b".,;:!?".contains(&last) => {}
            None => break,
        }
        url = &url[..url.len() - 1];
    }
    url
}

fn ideographs(text: &str) -> Vec<Range<usize>> {
    let mut runs: Vec<Range<usize>> = Vec::new();
    let is_ideograph = |c| matches!(c, '\u{3000}'..='\u{3029}' | '\u{3041}'..='\u{3096}' | '\u{309b}'..='\u{9fff}' | '\u{ac00}'..='\u{d7a3}' | '\u{ff01}'..='\u{ff60}');
    for (at, c) in text.char_indices().filter(|&(_, c)| is_ideograph(c)) {
        match runs.last_mut().filter(|run| run.end == at) {
            Some(run) => run.end += c.len_utf8(),
            None => runs.push(at..at + c.len_utf8()),
        }
    }
    runs.truncate(MAX_DECORATIONS);
    runs
}
