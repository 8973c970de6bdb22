//! The TerminalBlock: one activity's output, to watch and to read.
//!
//! Leptos draws the panel. The lines are drawn by hand, in `viewport`, because only the visible ones
//! exist and they change on every frame.

mod copy;
mod decorate;
mod dom;
mod earlier_matches;
mod errors;
mod export;
mod header;
mod log;
mod matcher;
mod on_screen;
mod output;
mod rows;
mod search;
mod search_bar;
mod selection;
mod slots;
mod times;
mod toolbar;
mod viewport;
mod wording;

use leptos::ev::{FocusEvent, KeyboardEvent};
use leptos::html;
use leptos::prelude::*;
use porthole_core::Status;
use porthole_core::glance::Glance;
use wasm_bindgen::JsCast;

pub(crate) use earlier_matches::LongLog;
pub use log::{Log, Reach};
pub use toolbar::{Bell, RawDownload};
use viewport::Handle;

use crate::boxed::{effect, maybe, memo, text};
use crate::lang::words;

/// The height of a block that is given none, in lines.
const DEFAULT_MAX_LINES: u32 = 24;

/// What a block says about its activity. Times are milliseconds since the epoch.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Facts {
    /// The command, or whatever names the work.
    pub label: String,
    /// Where it stands.
    pub status: Status,
    /// Such as `exit code: 3` or `signal: SIGTERM`.
    pub detail: Option<String>,
    /// When it started; zero if that is not known.
    pub started_at: u64,
    /// When it settled.
    pub finished_at: Option<u64>,
    /// When it last wrote anything.
    pub last_output_at: Option<u64>,
    /// Whether its producer is out of touch.
    pub disconnected: bool,
    /// Why its output cannot be shown.
    pub error: Option<String>,
}

impl Facts {
    fn is_lost(&self) -> bool {
        porthole_core::presence::is_lost(self.status, self.detail.as_deref())
    }
}

/// In context, it tells a block more of its activity than [`Facts`] do.
#[derive(Clone, Copy, Default)]
pub struct Insight {
    /// Its glance.
    pub glance: Signal<Glance>,
    /// The title of its place.
    pub place: Signal<Option<String>>,
    /// Its log is short enough to load, unasked, as far back as its first error.
    pub opens_at_cause: Signal<bool>,
    /// It has output that has yet to arrive.
    pub awaits_output: Signal<bool>,
}

/// What the parts of one block share.
#[derive(Clone, Copy)]
struct Panel {
    facts: Signal<Facts>,
    insight: Insight,
    viewport: Handle,
    searching: RwSignal<bool>,
    search_input: NodeRef<html::Input>,
    wrap: RwSignal<bool>,
    maximised: RwSignal<bool>,
    /// A sentence for screen readers.
    announcement: RwSignal<&'static str>,
}

impl Panel {
    fn open_search(self) {
        self.searching.set(true);
        if let Some(input) = self.search_input.get_untracked() {
            _ = input.focus();
            input.select();
        }
    }

    fn close_search(self) {
        self.searching.set(false);
        self.viewport.focus();
    }

    fn on_key(self, event: KeyboardEvent) {
        let command = (event.ctrl_key() || event.meta_key()) && !event.alt_key();
        match event.key().as_str() {
            "f" if command => self.open_search(),
            "Escape" if event.is_composing() => return,
            "Escape" if self.searching.get_untracked() => self.close_search(),
            "Escape" if self.maximised.get_untracked() => self.maximised.set(false),
            _ => return,
        }
        event.prevent_default();
        event.stop_propagation();
    }
}

/// A panel with an activity's status and all of its output. It needs `tokens.css` and `terminal.css`.
#[component]
pub fn TerminalBlock(
    /// The output.
    log: Log,
    /// The rest of what is known about the activity.
    #[prop(into)]
    facts: Signal<Facts>,
    /// Adds a close button.
    #[prop(optional, into)]
    on_close: Option<Callback<()>>,
    /// Downloads the whole log. Without it, the block saves the text that it holds.
    #[prop(optional, into)]
    on_download: Option<Callback<()>>,
    /// The number of a line to reveal and mark, as soon as it has arrived.
    #[prop(optional, into)]
    line: Signal<Option<u64>>,
    /// The address of a line, which makes its number a link.
    #[prop(optional, into)]
    line_href: Option<Callback<u64, String>>,
    /// Takes a plain click on a line's number, in place of following its link.
    #[prop(optional, into)]
    on_line: Option<Callback<u64>>,
    /// Hears when the block comes on to the screen (true), and when it leaves.
    #[prop(optional, into)]
    on_screen: Option<Callback<bool>>,
    /// The most lines that show at once; 24 by default.
    #[prop(optional, into)]
    max_lines: MaybeProp<u32>,
) -> impl IntoView {
    let viewport = Handle::new(log, line_href);
    let panel = Panel {
        facts,
        insight: use_context().unwrap_or_default(),
        viewport,
        searching: RwSignal::new(false),
        search_input: NodeRef::new(),
        wrap: RwSignal::new(true),
        maximised: RwSignal::new(false),
        announcement: RwSignal::new(""),
    };
    let root = NodeRef::<html::Section>::new();
    if let Some(on_screen) = on_screen {
        root.on_load(move |root| on_screen::watch(&root, on_screen));
    }

    effect(move || {
        let line = line.get();
        viewport.update(|viewport| viewport.go_to_line(line));
    });
    effect(move || {
        let (lines, wrap) = (max_lines.get().unwrap_or(DEFAULT_MAX_LINES), panel.wrap.get());
        viewport.update(|viewport| viewport.set_shape(lines, wrap));
    });
    // A popover is in the top layer, so no ancestor of the block can clip or cover it.
    effect(move || {
        let (Some(root), maximised) = (root.get(), panel.maximised.get()) else { return };
        if maximised {
            dom::set(&root, "popover", "manual");
            _ = root.show_popover();
        } else {
            _ = root.remove_attribute("popover");
        }
    });
    // Focus must not move to something that the maximised panel hides.
    let on_focus_out = move |event: FocusEvent| {
        let to = event.related_target().and_then(|target| target.dyn_into::<web_sys::Node>().ok());
        if to.is_some()
            && panel.maximised.try_get_untracked() == Some(true)
            && root.get_untracked().is_some_and(|root| !root.contains(to.as_ref()))
        {
            panel.maximised.set(false);
        }
    };
    let error = memo(move |_| facts.with(|facts| facts.error.clone()));
    let is_lost = memo(move |_| facts.with(Facts::is_lost));
    let unknown = words(
        "Ending unknown: the producer was lost, so more output may be missing.",
        "结局未知：生产者已失联，之后的输出可能缺失。",
    );
    let unnamed = words("Activity", "活动");
    let name = move || {
        facts.with(
            |facts| if facts.label.is_empty() { unnamed().to_owned() } else { facts.label.clone() },
        )
    };

    view! {
        <section
            class="term"
            part="terminal"
            role="group"
            aria-label=text(name)
            data-status=text(move || facts.with(|facts| facts.status.as_str()))
            node_ref=root
            on:keydown=move |event| panel.on_key(event)
            on:focusout=on_focus_out
        >
            <div class="term-head" part="header">
                {header::header(panel)} {toolbar::toolbar(panel, on_download, on_close)}
            </div>
            {maybe(move || panel.searching.get().then(|| search_bar::search_bar(panel)))}
            {maybe(move || error.get().map(|error| view! { <p class="term-error" role="alert">{error}</p> }))}
            {errors::bar(panel, line)}
            {output::output(panel, on_line)}
            {maybe(move || is_lost.get().then(|| view! { <p class="term-unknown">{unknown}</p> }))}
            <span class="term-unseen" aria-live="polite">{text(move || panel.announcement.get())}</span>
        </section>
    }
    .into_any()
}
