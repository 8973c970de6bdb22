//! The browser's selection, as places in the history.
//!
//! The rows where a selection starts and ends stay in the page wherever the reader scrolls, so the
//! browser keeps it, and copying takes the text between them from the history.

use js_sys::{Array, Object, Reflect};
use leptos::prelude::window;
use porthole_term::Scrollback;
use wasm_bindgen::prelude::*;
use web_sys::Node;

use super::matcher::Utf16Offsets;
use super::rows::{DrawnLine, Rows};

#[wasm_bindgen]
extern "C" {
    type ComposedSelection;
    #[wasm_bindgen(method, catch, js_name = getComposedRanges)]
    fn composed_ranges(this: &ComposedSelection, options: &Object) -> Result<Array, JsValue>;
    #[wasm_bindgen(method, getter)]
    fn direction(this: &ComposedSelection) -> Option<String>;
}

/// A place in the text of an entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Point {
    pub index: u64,
    pub byte: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Selected {
    /// Where the reader started.
    pub anchor: Point,
    pub focus: Point,
}

/// The selection, if it starts or ends in the rows.
pub fn read(rows: &Rows, history: &Scrollback) -> Option<Selected> {
    let ends = ends(&rows.container)?;
    if !ends.iter().any(|(node, _)| rows.container.contains(Some(node))) {
        return None;
    }
    let [anchor, focus] = ends.map(|(node, offset)| point(rows, history, &node, offset));
    Some(Selected { anchor: anchor?, focus: focus? })
}

/// The anchor and the focus. Only composed ranges see into a shadow root in every browser.
fn ends(within: &Node) -> Option<[(Node, u32); 2]> {
    let selection = window().get_selection().ok()??;
    let anchor = selection.anchor_node()?;
    let root = within.get_root_node();
    if root.node_type() == Node::DOCUMENT_FRAGMENT_NODE {
        let (composed, options) = (selection.unchecked_ref::<ComposedSelection>(), Object::new());
        _ = Reflect::set(&options, &"shadowRoots".into(), &Array::of1(&root));
        if let Ok(ranges) = composed.composed_ranges(&options) {
            let field = |name: &str| Reflect::get(&ranges.get(0), &name.into()).ok();
            let end = |node, offset| {
                Some((field(node)?.dyn_into().ok()?, field(offset)?.as_f64()? as u32))
            };
            let (start, end) =
                (end("startContainer", "startOffset")?, end("endContainer", "endOffset")?);
            let backward = composed.direction().is_some_and(|direction| direction == "backward");
            return Some(if backward { [end, start] } else { [start, end] });
        }
    }
    Some([(anchor, selection.anchor_offset()), (selection.focus_node()?, selection.focus_offset())])
}

fn point(rows: &Rows, history: &Scrollback, node: &Node, offset: u32) -> Option<Point> {
    let start = |row: &DrawnLine| Point { index: row.index, byte: 0 };
    let end = |row: &DrawnLine| Point { index: row.index, byte: usize::MAX };
    let Some(row) = rows.holding(node) else {
        let position = rows.container.compare_document_position(node);
        return match rows.drawn.get(offset as usize) {
            Some(row) if position == 0 => Some(start(row)),
            _ if position & Node::DOCUMENT_POSITION_PRECEDING != 0 => {
                rows.in_window().next().map(start)
            }
            _ => rows.in_window().next_back().map(end),
        };
    };
    if !row.text.contains(Some(node)) {
        return Some(if offset > 1 { end(row) } else { start(row) });
    }
    let mut units = 0;
    for (at, (child, len)) in children(&row.text).enumerate() {
        if child.contains(Some(node)) {
            units += if node.node_type() == Node::TEXT_NODE { offset } else { offset.min(1) * len };
            break;
        } else if *node == **row.text && at as u32 == offset {
            break;
        }
        units += len;
    }
    Some(match history.get(row.index).filter(|line| !line.text.is_empty()) {
        Some(line) => {
            Point { index: row.index, byte: Utf16Offsets::new(line.text).byte(units as usize) }
        }
        None if units > 0 => end(row),
        None => start(row),
    })
}

/// Selects; the rows of both ends must be in the page.
pub fn write(rows: &Rows, history: &Scrollback, selected: Selected) -> Option<()> {
    let [anchor, focus] = [selected.anchor, selected.focus].map(|at| place(rows, history, at));
    let ((anchor, anchor_offset), (focus, focus_offset)) = (anchor?, focus?);
    let selection = window().get_selection().ok()??;
    selection.set_base_and_extent(&anchor, anchor_offset, &focus, focus_offset).ok()
}

fn place(rows: &Rows, history: &Scrollback, at: Point) -> Option<(Node, u32)> {
    let row = rows.get(at.index)?;
    let text = history.get(at.index).map_or("", |line| line.text);
    if at.byte > text.len() || text.is_empty() {
        let offset = if at.byte == 0 { 0 } else { row.text.child_nodes().length() };
        return Some((row.text.clone().into(), offset));
    }
    let mut units = text[..text.floor_char_boundary(at.byte)].encode_utf16().count() as u32;
    let (child, _) = children(&row.text).find(|(_, len)| {
        units <= *len || {
            units -= len;
            false
        }
    })?;
    Some((child.first_child().unwrap_or(child), units))
}

/// Each child, with the length of its text as JavaScript counts.
fn children(parent: &Node) -> impl Iterator<Item = (Node, u32)> {
    std::iter::successors(parent.first_child(), Node::next_sibling).map(|child| {
        let len = child.text_content().map_or(0, |text| text.encode_utf16().count());
        (child, len as u32)
    })
}
