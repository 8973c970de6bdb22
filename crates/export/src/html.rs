//! One page. Its policy forbids scripts and requests, whatever the text in it says.

use std::fmt;
use std::io::{self, Write};

use porthole_core::signal::Class;
use porthole_core::turn::{Matter, Side, Stage, State, Step, Turn, diff_lines};
use porthole_core::{Annotated, Row};
use porthole_term::{Format, is_web_link};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use pulldown_cmark_escape::{FmtWriter, escape_html};

use crate::{
    Document, INCOMPLETE, Item, NOT_KEPT, Outputs, date, facts_of_run, facts_of_step, last_word,
    outline, render, seconds,
};

const STYLE: &str =
    concat!(include_str!("../../../www/styles/tokens.css"), include_str!("page.css"));

/// Text that stays text.
struct Text<'a>(&'a str);

impl fmt::Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        escape_html(FmtWriter(f), self.0)
    }
}

pub fn write(
    document: &Document,
    outputs: &mut impl Outputs,
    out: &mut impl Write,
) -> io::Result<()> {
    let title = Text(&document.title);
    writeln!(
        out,
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n<meta name=\"viewport\" content=\"width=device-width\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n\
         <title>{title}</title>\n<style>\n{STYLE}</style>\n<main>"
    )?;
    document.is_session.then(|| writeln!(out, "<h1>{title}</h1>")).transpose()?;
    for item in &document.items {
        match item {
            Item::Run(row) => {
                run(row, if document.is_session { "h2" } else { "h1" }, outputs, out)?
            }
            Item::Turn(it) => turn(it, outputs, out)?,
        }
    }
    writeln!(out, "</main>\n<footer>Exported from Porthole</footer>\n</html>")
}

fn run(
    Annotated { value: row, additions }: &Annotated<Row>,
    heading: &str,
    outputs: &mut impl Outputs,
    out: &mut impl Write,
) -> io::Result<()> {
    let facts = Vec::from_iter(
        facts_of_run(row).into_iter().chain(additions.place.as_ref().map(|it| it.title())),
    );
    let (status, label) = (row.status.as_str(), Text(&row.label));
    writeln!(
        out,
        "<section class=\"run\" data-status=\"{status}\"><header><{heading}>{label}</{heading}><small>{}</small></header>",
        Text(&facts.join(" · "))
    )?;
    if let Some(cause) = additions.glance.as_ref().and_then(|it| it.cause.as_ref()) {
        writeln!(
            out,
            "<p class=\"cause\">First error, line {}: <samp>{}</samp></p>",
            cause.line,
            Text(&cause.text)
        )?;
    }
    output(&row.key, outputs, out)?;
    last_word(row).map(|word| remark(word, out)).transpose()?;
    writeln!(out, "</section>")
}

fn output(key: &str, outputs: &mut impl Outputs, out: &mut impl Write) -> io::Result<()> {
    write!(out, "<div class=\"output\">")?;
    (!render(key, Format::Html, outputs, out)?).then(|| remark(NOT_KEPT, out)).transpose()?;
    writeln!(out, "</div>")
}

fn remark(words: &str, out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "<p class=\"remark\">{}</p>", Text(words))
}

fn turn(turn: &Turn, outputs: &mut impl Outputs, out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "<article>")?;
    (!turn.prompt.is_empty())
        .then(|| writeln!(out, "<p class=\"prompt\" dir=\"auto\">{}</p>", Text(&turn.prompt)))
        .transpose()?;
    for (depth, it) in outline(turn) {
        writeln!(out, "<div style=\"margin-left:{}px\">", depth * 20)?;
        match it.class {
            Class::Say => prose(it.matter.text.as_deref().unwrap_or_default(), out)?,
            _ => step(it, outputs, out)?,
        }
        writeln!(out, "</div>")?;
    }
    for item in &turn.plan {
        writeln!(
            out,
            "<p class=\"plan\">{} {}</p>",
            if item.status == Stage::Completed { '☑' } else { '☐' },
            Text(&item.text)
        )?;
    }
    turn.incomplete.then(|| remark(INCOMPLETE, out)).transpose()?;
    turn.answer.as_ref().map(|answer| prose(answer, out)).transpose()?;
    let length = turn.finished_at.map(|at| seconds(at.saturating_sub(turn.started_at)));
    let facts = [
        turn.seat.agent.clone(),
        Some(turn.status.as_str().to_owned()),
        length,
        Some(date(turn.started_at)),
    ];
    writeln!(
        out,
        "<small>{}</small></article>",
        Text(&Vec::from_iter(facts.into_iter().flatten()).join(" · "))
    )
}

fn step(step: &Step, outputs: &mut impl Outputs, out: &mut impl Write) -> io::Result<()> {
    let Matter { text, command, diff, input, error, options, .. } = &step.matter;
    let open = if step.status != State::Completed || diff.is_some() { " open" } else { "" };
    let (status, title) = (step.status.as_str(), Text(&step.title));
    writeln!(
        out,
        "<details data-status=\"{status}\"{open}><summary><span>{title}</span><small>{}</small></summary>",
        Text(&facts_of_step(step).join(" · "))
    )?;
    text.as_ref().map(|text| prose(text, out)).transpose()?;
    let [input, options] = [
        input.as_ref().map(|it| format!("{it:#}")),
        Some(options.join("\n")).filter(|it| !it.is_empty()),
    ];
    for (class, part) in
        [("command", command), ("input", &input), ("input", &options), ("error", error)]
    {
        part.as_ref()
            .map(|part| writeln!(out, "<pre class=\"{class}\">\n{}</pre>", Text(part)))
            .transpose()?;
    }
    if let Some(diff) = diff {
        write!(out, "<pre class=\"diff\">")?;
        for line in diff_lines(diff) {
            let (tag, sign) = match line.side {
                Side::Added => ("ins", '+'),
                Side::Removed => ("del", '-'),
                _ => ("span", ' '),
            };
            write!(out, "<{tag}>{sign} {}</{tag}>", Text(line.text))?;
        }
        writeln!(out, "</pre>")?;
    }
    step.activity.as_ref().map(|key| output(key, outputs, out)).transpose()?;
    writeln!(out, "</details>")
}

/// Markdown, with its HTML as text, its images as their words, and only links to the web.
fn prose(markdown: &str, out: &mut impl Write) -> io::Result<()> {
    let mut links = Vec::new();
    let harmless = |event| match event {
        Event::Html(text) | Event::InlineHtml(text) => Some(Event::Text(text)),
        Event::Start(Tag::Image { .. }) | Event::End(TagEnd::Image) => None,
        Event::Start(Tag::Link { ref dest_url, .. }) => {
            links.push(is_web_link(dest_url));
            is_web_link(dest_url).then_some(event)
        }
        Event::End(TagEnd::Link) => links.pop()?.then_some(event),
        _ => Some(event),
    };
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    write!(out, "<div class=\"prose\" dir=\"auto\">")?;
    pulldown_cmark::html::write_html_io(
        &mut *out,
        Parser::new_ext(markdown, options).filter_map(harmless),
    )?;
    writeln!(out, "</div>")
}
