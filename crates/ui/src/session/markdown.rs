//! An agent's Markdown as nodes. None of it is ever parsed as HTML, and none of it loads anything.

use leptos::html;
use leptos::prelude::*;
use pulldown_cmark::{Alignment, Event, Options, Parser, Tag, TagEnd};
use wasm_bindgen::JsValue;
use web_sys::Element;

/// What is nested deeper keeps its text, and loses its form.
const MAX_DEPTH: usize = 48;

/// Paragraphs, lists, tables and code.
pub fn prose(markdown: String) -> AnyView {
    let root = NodeRef::<html::Div>::new();
    root.on_load(move |root| drop(Builder::new(&root, false).build(&markdown)));
    view! { <div class="prose" dir="auto" node_ref=root></div> }.into_any()
}

/// One line, for a button: it has code and emphasis, but no blocks and no links.
pub fn line(markdown: String) -> AnyView {
    let root = NodeRef::<html::Span>::new();
    root.on_load(move |root| drop(Builder::new(&root, true).build(&markdown)));
    view! { <span class="prose-line" node_ref=root></span> }.into_any()
}

struct Builder {
    /// Where the next node goes.
    parent: Element,
    /// Where to go back to at the end of each open tag.
    outer: Vec<Element>,
    is_line: bool,
    columns: Vec<Alignment>,
    is_in_head: bool,
    links: usize,
}

impl Builder {
    fn new(root: &Element, is_line: bool) -> Self {
        Self {
            parent: root.clone(),
            outer: Vec::new(),
            is_line,
            columns: Vec::new(),
            is_in_head: false,
            links: 0,
        }
    }

    fn build(mut self, markdown: &str) -> Result<(), JsValue> {
        let options =
            Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
        for event in Parser::new_ext(markdown, options) {
            match event {
                Event::Start(tag) => {
                    let inner = if self.outer.len() < MAX_DEPTH {
                        self.open(&tag)?
                    } else {
                        self.parent.clone()
                    };
                    self.links += usize::from(matches!(tag, Tag::Link { .. } | Tag::Image { .. }));
                    self.outer.push(std::mem::replace(&mut self.parent, inner));
                }
                Event::End(tag) => {
                    self.links -= usize::from(matches!(tag, TagEnd::Link | TagEnd::Image));
                    self.is_in_head &= tag != TagEnd::TableHead;
                    self.parent = self.outer.pop().unwrap_or(self.parent);
                }
                Event::Code(code) => add(&self.parent, "code", &[])?.append_with_str_1(&code)?,
                Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                    self.parent.append_with_str_1(&text)?
                }
                Event::TaskListMarker(is_done) => {
                    self.parent.append_with_str_1(if is_done { "☑ " } else { "☐ " })?
                }
                _ if self.is_line => self.parent.append_with_str_1(" ")?,
                Event::SoftBreak | Event::HardBreak => drop(add(&self.parent, "br", &[])?),
                Event::Rule => drop(add(&self.parent, "hr", &[])?),
                _ => {}
            }
        }
        Ok(())
    }

    /// Makes a tag's element, and gives the one that takes its content.
    fn open(&mut self, tag: &Tag) -> Result<Element, JsValue> {
        let (parent, scrolls) = (&self.parent, [("tabindex", "0")]);
        let plain = |name| add(parent, name, &[]);
        match tag {
            Tag::Emphasis => plain("em"),
            Tag::Strong => plain("strong"),
            Tag::Strikethrough => plain("del"),
            _ if self.is_line => Ok(parent.clone()),
            Tag::Paragraph => plain("p"),
            // Each turn is a section of its own, whichever level an answer starts at.
            Tag::Heading { level, .. } => add(parent, "h3", &[("class", &level.to_string())]),
            Tag::BlockQuote(_) => plain("blockquote"),
            Tag::CodeBlock(_) | Tag::HtmlBlock => add(&add(parent, "pre", &scrolls)?, "code", &[]),
            Tag::List(Some(start)) => add(parent, "ol", &[("start", &start.to_string())]),
            Tag::List(None) => plain("ul"),
            Tag::Item => plain("li"),
            Tag::Table(columns) => {
                self.columns.clone_from(columns);
                add(&add(parent, "div", &[("class", "prose-table"), scrolls[0]])?, "table", &[])
            }
            Tag::TableHead => {
                self.is_in_head = true;
                let row = add(&plain("thead")?, "tr", &[])?;
                plain("tbody").and(Ok(row))
            }
            Tag::TableRow => add(parent.last_element_child().as_ref().unwrap_or(parent), "tr", &[]),
            Tag::TableCell => {
                let side = match self.columns.get(parent.child_element_count() as usize) {
                    Some(Alignment::Center) => "center",
                    Some(Alignment::Right) => "right",
                    _ => "left",
                };
                add(parent, if self.is_in_head { "th" } else { "td" }, &[("class", side)])
            }
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }
                if is_web(dest_url) && self.links == 0 =>
            {
                add(
                    parent,
                    "a",
                    &[
                        ("href", dest_url),
                        ("title", dest_url),
                        ("target", "_blank"),
                        ("rel", "noopener noreferrer"),
                    ],
                )
            }
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                add(parent, "span", &[("title", dest_url)])
            }
            _ => plain("span"),
        }
    }
}

fn add(parent: &Element, name: &str, attributes: &[(&str, &str)]) -> Result<Element, JsValue> {
    let element = document().create_element(name)?;
    attributes.iter().try_for_each(|(name, value)| element.set_attribute(name, value))?;
    parent.append_child(&element).and(Ok(element))
}

fn is_web(url: &str) -> bool {
    url.split_once("://").is_some_and(|(scheme, _)| {
        ["http", "https"].iter().any(|web| scheme.eq_ignore_ascii_case(web))
    })
}
