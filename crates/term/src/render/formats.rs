//! The output formats. A run stays open while spans of its style arrive, so none is held in memory.

use std::io::{self, Write};

use super::Format;
use crate::links::is_web_link;
use crate::scrollback::Span;
use crate::style::{Attribute, Color, Style};

const HTML_HEAD: &str = "<!doctype html>\n<meta charset=\"utf-8\">\n<title>Output</title>\n\
    <style>:root{color-scheme:light dark;color:light-dark(#17202e,#e3e9f2);\
    background:light-dark(#fbfcfe,#0d121a)}a{color:inherit}</style>\n";

pub(super) struct Encoder<W> {
    pub format: Format,
    pub out: W,
    /// HTML is written without the page around it.
    pub is_fragment: bool,
    started: bool,
    /// The style and link of the run being written, unless it is plain.
    run: Option<(Style, Option<String>)>,
    runs_in_line: usize,
    chars_in_line: usize,
}

impl<W: Write> Encoder<W> {
    pub fn new(format: Format, out: W) -> Self {
        Self {
            format,
            out,
            is_fragment: false,
            started: false,
            run: None,
            runs_in_line: 0,
            chars_in_line: 0,
        }
    }

    fn put(&mut self, text: &str, spans: &str, html: &str) -> io::Result<()> {
        self.out.write_all(match self.format {
            Format::Text => text.as_bytes(),
            Format::Spans => spans.as_bytes(),
            Format::Html => html.as_bytes(),
        })
    }

    fn html_start(&self) -> String {
        format!("{}<pre>\n", if self.is_fragment { "" } else { HTML_HEAD })
    }

    fn start(&mut self) -> io::Result<()> {
        if std::mem::replace(&mut self.started, true) {
            Ok(())
        } else {
            self.put("", "[\n[", &self.html_start())
        }
    }

    pub fn span(&mut self, span: Span) -> io::Result<()> {
        self.start()?;
        if self.format == Format::Text || span.text.is_empty() {
            return self.out.write_all(span.text.as_bytes());
        }
        let styled = !span.style.is_plain() || span.link.is_some();
        let current = self.run.as_ref().map(|(style, link)| (*style, link.as_deref()));
        if current != styled.then_some((span.style, span.link)) {
            self.close_run()?;
            if styled {
                self.open_run(span)?;
            }
        }
        self.chars_in_line += span.text.chars().count();
        if styled || self.format == Format::Html { self.escaped(span.text) } else { Ok(()) }
    }

    pub fn newline(&mut self) -> io::Result<()> {
        self.start()?;
        self.close_run()?;
        (self.runs_in_line, self.chars_in_line) = (0, 0);
        self.put("\n", "],\n[", "\n")
    }

    /// Ends a line of plain text now, if one is open, as `finish` would.
    pub fn end_line(&mut self) -> io::Result<bool> {
        let was_open = std::mem::take(&mut self.started);
        self.out.write_all(if was_open { b"\n" } else { b"" }).and(Ok(was_open))
    }

    pub fn finish(mut self) -> io::Result<W> {
        if self.started {
            self.close_run()?;
            self.put("\n", "]\n]\n", "\n</pre>\n")?;
        } else {
            self.put("", "[]\n", &(self.html_start() + "</pre>\n"))?;
        }
        self.out.flush()?;
        Ok(self.out)
    }

    fn open_run(&mut self, span: Span) -> io::Result<()> {
        if self.format == Format::Spans {
            let comma = if self.runs_in_line > 0 { "," } else { "" };
            write!(self.out, "{comma}{{\"start\":{},\"text\":\"", self.chars_in_line)?;
        } else {
            if let Some(url) = span.link.filter(|url| is_web_link(url)) {
                self.out.write_all(b"<a rel=\"noopener noreferrer\" href=\"")?;
                self.escaped(url)?;
                self.out.write_all(b"\">")?;
            }
            write!(self.out, "<span style=\"{}\">", span.style.css(false))?;
        }
        self.runs_in_line += 1;
        self.run = Some((span.style, span.link.map(str::to_owned)));
        Ok(())
    }

    fn close_run(&mut self) -> io::Result<()> {
        let Some((style, link)) = self.run.take() else { return Ok(()) };
        if self.format == Format::Html {
            let anchor = if link.is_some_and(|url| is_web_link(&url)) { "</a>" } else { "" };
            return write!(self.out, "</span>{anchor}");
        }
        let (fg, bg) = (json_color(style.fg()), json_color(style.bg()));
        write!(self.out, "\",\"fg\":{fg},\"bg\":{bg},\"attributes\":[")?;
        for (index, (_, name)) in Attribute::NAMED.iter().filter(|a| style.has(a.0)).enumerate() {
            write!(self.out, "{}\"{name}\"", if index > 0 { "," } else { "" })?;
        }
        let Some(url) = link else { return self.out.write_all(b"]}") };
        self.out.write_all(b"],\"link\":\"")?;
        self.escaped(&url)?;
        self.out.write_all(b"\"}")
    }

    /// Neither text nor links hold C0 controls, so JSON needs only two escapes.
    fn escaped(&mut self, text: &str) -> io::Result<()> {
        let mut from = 0;
        for (at, byte) in text.bytes().enumerate() {
            let escape = match (self.format, byte) {
                (Format::Spans, b'"') => "\\\"",
                (Format::Spans, b'\\') => "\\\\",
                (Format::Html, b'"') => "&quot;",
                (Format::Html, b'&') => "&amp;",
                (Format::Html, b'<') => "&lt;",
                (Format::Html, b'>') => "&gt;",
                _ => continue,
            };
            write!(self.out, "{}{escape}", &text[from..at])?;
            from = at + 1;
        }
        self.out.write_all(&text.as_bytes()[from..])
    }
}

fn json_color(color: Option<Color>) -> String {
    match color {
        None => "null".to_owned(),
        Some(Color::Indexed(index)) => index.to_string(),
        Some(Color::Rgb(r, g, b)) => format!("\"#{r:02x}{g:02x}{b:02x}\""),
    }
}
