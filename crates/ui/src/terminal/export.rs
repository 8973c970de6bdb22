//! Output as plain text, for the clipboard and for a file.

use std::time::Duration;

use js_sys::{Array, Promise};
use leptos::prelude::{set_timeout, window};
use porthole_term::{Kind, Scrollback, UNKNOWN_ENDING_NOTICE, gap_notice};
use wasm_bindgen::prelude::*;
use web_sys::{Blob, BlobPropertyBag, Url};

use super::selection::Point;
use super::{Facts, dom};

const MAX_FILE_NAME_CHARS: usize = 60;

#[wasm_bindgen]
extern "C" {
    type Navigator;
    #[wasm_bindgen(method, getter)]
    fn clipboard(this: &Navigator) -> Option<Clipboard>;

    type Clipboard;
    #[wasm_bindgen(method, js_name = writeText)]
    fn write_text(this: &Clipboard, text: &str) -> Promise;
}

/// `None` on a page that is not secure, which has no such clipboard.
pub fn write_clipboard(text: impl FnOnce() -> String) -> Option<Promise> {
    let navigator = js_sys::Reflect::get(&window(), &"navigator".into()).ok()?;
    Some(navigator.unchecked_into::<Navigator>().clipboard()?.write_text(&text()))
}

pub fn whole_text(history: &Scrollback) -> String {
    text_between(history, Point { index: 0, byte: 0 }, Point { index: u64::MAX, byte: 0 })
}

/// A whole log's text, with the mark that it ends in if its ending is unknown.
pub fn with_ending(text: String, facts: &Facts) -> String {
    let line_end = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
    if facts.is_lost() { format!("{text}{line_end}{UNKNOWN_ENDING_NOTICE}\n") } else { text }
}

/// The text from one point to a later one, with every loss between them marked.
pub fn text_between(history: &Scrollback, from: Point, to: Point) -> String {
    let mut text = String::new();
    if history.is_cut() && from.index < history.range().start {
        text.push_str("[porthole: earlier output is not in this copy]\n");
    }
    for line in history.iter(from.index..to.index.saturating_add(1)) {
        let is_last = line.index == to.index;
        let cut = |byte| line.text.floor_char_boundary(byte);
        let start = if line.index == from.index { cut(from.byte) } else { 0 };
        let end = if is_last { cut(to.byte) } else { line.text.len() };
        match line.kind {
            Kind::Gap(bytes) if !is_last || to.byte > 0 => text.push_str(&gap_notice(bytes)),
            _ => text.push_str(&line.text[start..end.max(start)]),
        }
        if line.ends && !is_last {
            text.push('\n');
        }
    }
    text
}

/// Saves `text` under a name made from the label.
pub fn save(label: &str, text: &str) -> Result<(), JsValue> {
    let options = BlobPropertyBag::new();
    options.set_type("text/plain;charset=utf-8");
    let blob = Blob::new_with_str_sequence_and_options(&Array::of1(&text.into()), &options)?;
    let url = Url::create_object_url_with_blob(&blob)?;
    let words = label.split(|c: char| c.is_ascii() && !c.is_ascii_alphanumeric());
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    let name: String = words.join("-").chars().take(MAX_FILE_NAME_CHARS).collect();
    let link = dom::create("a", "");
    dom::set(&link, "href", &url);
    dom::set(&link, "download", &format!("{}.log", if name.is_empty() { "output" } else { &name }));
    link.click();
    set_timeout(move || drop(Url::revoke_object_url(&url)), Duration::from_secs(60));
    Ok(())
}
