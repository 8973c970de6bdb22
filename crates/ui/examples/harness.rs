//! A TerminalBlock with no server, driven from JavaScript: for tests, screenshots and benchmarks.

use std::any::Any;

use leptos::prelude::*;
use porthole_core::Status;
use porthole_term::Retention;
use porthole_ui::lang::Lang;
use porthole_ui::terminal::{Facts, Log, TerminalBlock};
use wasm_bindgen::prelude::*;

/// A log and the blocks that show it.
#[wasm_bindgen]
pub struct Harness {
    log: Log,
    facts: ArcRwSignal<Facts>,
    line: ArcRwSignal<Option<u64>>,
    mounted: Vec<Box<dyn Any>>,
}

#[wasm_bindgen]
impl Harness {
    /// A running activity that keeps `scrollback` lines, or the default.
    #[wasm_bindgen(constructor)]
    pub fn new(label: String, scrollback: Option<u32>) -> Self {
        let default = Retention::default();
        let lines = scrollback.map_or(default.lines, u64::from);
        let facts = Facts { label, started_at: js_sys::Date::now() as u64, ..Facts::default() };
        Self {
            log: Log::with_retention(Retention { lines, ..default }),
            facts: ArcRwSignal::new(facts),
            line: ArcRwSignal::new(None),
            mounted: Vec::new(),
        }
    }

    /// Adds a block.
    pub fn mount(&mut self, parent: web_sys::HtmlElement, max_lines: u32, lang: &str) {
        let (log, facts, line) = (self.log.clone(), self.facts.clone(), self.line.clone());
        let lang = Lang::from_tag(lang);
        self.mounted.push(Box::new(leptos::mount::mount_to(parent, move || {
            provide_context(Signal::stored(lang));
            view! { <TerminalBlock log facts line max_lines line_href=|line| format!("#L{line}") /> }
        })));
    }

    /// Removes every block.
    pub fn unmount(&mut self) {
        self.mounted.clear();
    }

    /// Takes whole UTF-8 characters, as a socket's frame holds them.
    pub fn write(&self, bytes: &[u8]) -> Result<(), JsError> {
        self.log.write(simdutf8::basic::from_utf8(bytes)?);
        Ok(())
    }

    /// Marks lost bytes.
    pub fn gap(&self, bytes: Option<u32>) {
        self.log.gap(bytes.map(u64::from));
    }

    /// Sets the producer's size.
    pub fn resize(&self, cols: u16, rows: u16) {
        self.log.resize(cols, rows);
    }

    /// Settles the activity with an exit code.
    pub fn exit(&self, code: u8) {
        self.facts.update(|facts| {
            facts.status = if code == 0 { Status::Completed } else { Status::Failed };
            facts.detail = Some(format!("exit code: {code}"));
            facts.finished_at = Some(js_sys::Date::now() as u64);
        });
    }

    /// Reports that the producer is gone and the stream broken.
    pub fn lose(&self, error: String) {
        self.facts.update(|facts| (facts.disconnected, facts.error) = (true, Some(error)));
    }

    /// Reveals a line.
    pub fn reveal(&self, line: u32) {
        self.line.set(Some(line.into()));
    }

    /// Whether all that was written has been parsed.
    #[wasm_bindgen(js_name = isCaughtUp)]
    pub fn is_caught_up(&self) -> bool {
        self.log.is_caught_up()
    }

    /// How many bytes are still to be parsed.
    pub fn backlog(&self) -> usize {
        self.log.backlog()
    }

    /// The text held.
    pub fn text(&self) -> String {
        self.log.text()
    }
}
