//! The rows that exist in the page. A row is filled again only when what it shows has changed, and
//! where it can be, in the elements that it had.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use leptos::prelude::{Callable, Callback};
use porthole_term::{Attribute, Style};
use wasm_bindgen::JsCast;
use web_sys::{HtmlElement, Node};

use super::decorate::Piece;
use super::dom;
use super::times::Times;

const MAX_TEMPLATES: usize = 2048;

/// All that a row shows.
#[derive(Hash)]
pub enum Content<'a> {
    Notice(String),
    Line {
        /// None for the later pieces of a long line.
        number: Option<u64>,
        pieces: Vec<Piece<'a>>,
        /// Set for the heading of a group.
        folded: Option<bool>,
        marked: bool,
        /// Set for an error: whether it is the current one.
        error: Option<bool>,
        times: Times,
    },
}

impl Content<'_> {
    /// Rows of the same shape differ only in their text and in the values of their gutter. A row
    /// with anything more has none.
    fn shape(&self) -> Option<(bool, bool)> {
        match self {
            Self::Line {
                number,
                folded: None,
                marked: false,
                error: None,
                times: Times { label, pause: None, took: None },
                ..
            } => Some((number.is_some(), label.is_some())),
            _ => None,
        }
    }
}

pub struct DrawnLine {
    pub index: u64,
    pub element: HtmlElement,
    /// Its children are text, or elements that each hold one text.
    pub text: HtmlElement,
    /// Outside the window, and kept only because a selection ends in it.
    pub parked: bool,
    fingerprint: u64,
    shape: Option<(bool, bool)>,
}

pub struct Rows {
    pub container: HtmlElement,
    /// In order, as in the page.
    pub drawn: Vec<DrawnLine>,
    line_href: Option<Callback<u64, String>>,
    /// Cloning an element is cheaper than parsing its style again.
    templates: HashMap<(Style, bool), Node>,
    blank: Option<Node>,
}

impl Rows {
    pub fn new(line_href: Option<Callback<u64, String>>) -> Self {
        let container = dom::create("div", "term-rows");
        Self { container, drawn: Vec::new(), line_href, templates: HashMap::new(), blank: None }
    }

    pub fn get(&self, index: u64) -> Option<&DrawnLine> {
        self.drawn.iter().find(|row| row.index == index)
    }

    pub fn in_window(&self) -> impl DoubleEndedIterator<Item = &DrawnLine> {
        self.drawn.iter().filter(|row| !row.parked)
    }

    /// The row that holds a node.
    pub fn holding(&self, node: &Node) -> Option<&DrawnLine> {
        self.drawn.iter().find(|row| row.element.contains(Some(node)))
    }

    /// Leaves exactly the `wanted` rows, given in order as index and whether parked. Returns the
    /// indices of those that it built.
    pub fn show<'a>(
        &mut self,
        wanted: &[(u64, bool)],
        mut content: impl FnMut(u64) -> Content<'a>,
    ) -> Vec<u64> {
        let is_wanted =
            |row: &DrawnLine| wanted.binary_search_by_key(&row.index, |wanted| wanted.0).is_ok();
        let (old, mut spare): (Vec<_>, Vec<_>) =
            std::mem::take(&mut self.drawn).into_iter().partition(is_wanted);
        // When all of them change, as in a flood, each is already where the new one belongs.
        if !old.is_empty() {
            spare.drain(..).for_each(|row| row.element.remove());
        }
        let (mut old, mut spare, mut built) =
            (old.into_iter().peekable(), spare.into_iter(), Vec::new());
        for &(index, parked) in wanted {
            let content = content(index);
            let mut hasher = DefaultHasher::new();
            content.hash(&mut hasher);
            let fingerprint = hasher.finish();
            let mut row = match old.next_if(|row| row.index == index) {
                Some(row) if row.fingerprint == fingerprint => row,
                stale => {
                    built.push(index);
                    let (stale, shape) = (stale.or_else(|| spare.next()), content.shape());
                    match stale {
                        Some(row) if shape.is_some() && row.shape == shape => {
                            self.fill(&row.element, &row.text, &content);
                            DrawnLine { index, fingerprint, ..row }
                        }
                        stale => {
                            let (element, text) = self.build(&content);
                            let next = stale.as_ref().or(old.peek());
                            _ = self
                                .container
                                .insert_before(&element, next.map(|next| &**next.element));
                            stale.inspect(|row| row.element.remove());
                            DrawnLine { index, element, text, parked: false, fingerprint, shape }
                        }
                    }
                }
            };
            if std::mem::replace(&mut row.parked, parked) != parked {
                dom::toggle(&row.element, "term-parked", parked);
            }
            self.drawn.push(row);
        }
        spare.for_each(|row| row.element.remove());
        built
    }

    fn build(&mut self, content: &Content) -> (HtmlElement, HtmlElement) {
        let (folded, marked, error, times) = match content {
            Content::Line { folded, marked, error, times, .. } => (folded, *marked, error, times),
            Content::Notice(notice) => {
                let row = dom::create("div", "term-notice");
                dom::set(&row, "role", "note");
                row.set_text_content(Some(notice));
                return (row.clone(), row);
            }
        };
        let row: HtmlElement = copy(self.blank.get_or_insert_with(blank_row)).unchecked_into();
        let mut text = row.last_child().map_or_else(|| row.clone(), JsCast::unchecked_into);
        if let Some(folded) = *folded {
            let heading = dom::create("button", "term-text term-group");
            dom::set(&heading, "type", "button");
            dom::set(&heading, "aria-expanded", if folded { "false" } else { "true" });
            _ = row.replace_child(&heading, &text);
            text = heading;
        }
        if marked {
            dom::toggle(&row, "term-marked", true);
        }
        error.iter().for_each(|is_current| {
            dom::set(&row, "data-error", if *is_current { "current" } else { "" })
        });
        self.fill(&row, &text, content);
        times.took.iter().for_each(|took| dom::set(&text, "data-took", took));
        if let Some(pause) = &times.pause {
            let note = dom::create("div", "term-pause");
            dom::set(&note, "role", "note");
            note.set_text_content(Some(pause));
            _ = row.prepend_with_node_1(&note);
        }
        (row, text)
    }

    /// Gives a row its gutter and its text, in place of any that it had.
    fn fill(&mut self, row: &HtmlElement, text: &HtmlElement, content: &Content) {
        let (Content::Line { number, pieces, times, .. }, Some(gutter)) =
            (content, row.first_element_child())
        else {
            return;
        };
        if let Some(number) = *number {
            dom::set(&gutter, "data-line", &number.to_string());
            if let Some(href) = self.line_href.and_then(|href| href.try_run(number)) {
                dom::set(&gutter, "href", &href);
            }
        }
        times.label.iter().for_each(|label| dom::set(&gutter, "data-time", label));
        // Text that stays a text keeps its box, and needs no style worked out.
        let kept = text
            .first_child()
            .filter(|it| it.node_type() == Node::TEXT_NODE && it.next_sibling().is_none());
        if let (Some(kept), [piece]) = (kept, &pieces[..])
            && piece.is_bare()
        {
            return kept.set_node_value(Some(piece.text));
        }
        text.set_text_content(None);
        for piece in pieces {
            // A heading with no title shows its marker.
            let hidden = piece.marker && pieces.iter().any(|piece| !piece.marker);
            _ = match self.element_for(piece, hidden) {
                Some(element) => {
                    element.set_text_content(Some(piece.text));
                    text.append_with_node_1(&element)
                }
                None => text.append_with_str_1(piece.text),
            };
        }
    }

    /// `None` if bare text will do.
    fn element_for(&mut self, piece: &Piece, hidden: bool) -> Option<Node> {
        let graphic = Style::is_graphic(piece.text);
        let styled = |tag, class| {
            let element = dom::create(tag, class);
            element.style().set_css_text(&piece.style.css(graphic));
            if piece.style.bg().is_some() || piece.style.has(Attribute::Inverse) {
                dom::toggle(&element, "term-filled", true);
            }
            element
        };
        let class = match piece.matched {
            _ if hidden => "term-marker",
            Some(true) => "term-match term-current",
            Some(false) => "term-match",
            None => "",
        };
        if class.is_empty() && piece.link.is_none() && !piece.wide {
            if piece.style.is_plain() {
                return None;
            }
            if self.templates.len() == MAX_TEMPLATES {
                self.templates.clear();
            }
            let template = self.templates.entry((piece.style, graphic));
            return Some(copy(template.or_insert_with(|| styled("span", "").into())));
        }
        let element = styled(if piece.link.is_some() { "a" } else { "span" }, class);
        dom::toggle(&element, "term-wide", piece.wide);
        if let Some(url) = piece.link {
            // The title shows where a link really goes, whatever its text says.
            for (name, value) in [
                ("href", url),
                ("title", url),
                ("target", "_blank"),
                ("rel", "noopener noreferrer"),
            ] {
                dom::set(&element, name, value);
            }
        }
        Some(element.into())
    }
}

fn copy(template: &Node) -> Node {
    template.clone_node_with_deep(true).unwrap_or_else(|_| template.clone())
}

/// The number is generated content, so that it is never selected, copied or read out.
fn blank_row() -> Node {
    let (row, gutter) = (dom::create("div", "term-row"), dom::create("a", "term-number"));
    dom::set(&gutter, "aria-hidden", "true");
    dom::set(&gutter, "tabindex", "-1");
    _ = row.append_with_node_2(&gutter, &dom::create("div", "term-text"));
    row.into()
}
