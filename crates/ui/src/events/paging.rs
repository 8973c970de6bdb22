//! What the stream does not carry, fetched as it is needed.

use leptos::prelude::*;
use leptos::task::spawn_local;
use porthole_client::{Client, Connection};
use porthole_core::events::{Backlog, Filter};

use crate::boxed::{effect, maybe, memo, text};
use crate::lang::{use_lang, words};
use crate::live::Live;
use crate::status::in_language;

/// Runs `request` once the stream has its baseline, and again after each new one, after a lost
/// connection, or when a signal that it reads changes. Gives the reason while it has failed.
pub fn ask<F>(live: Live, request: impl Fn(Client) -> F + 'static) -> ReadSignal<Option<String>>
where
    F: Future<Output = Result<(), String>> + 'static,
{
    let (failure, set_failure) = signal(None);
    let baselines = memo(move |_| live.events(|events| events.baselines()));
    effect(move || {
        if baselines.get() > 0 && live.connection() == Connection::Open {
            let answer = request(live.client());
            spawn_local(async move { drop(set_failure.try_set(answer.await.err())) });
        }
    });
    failure
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Progress {
    Resting,
    Loading,
    Failed(String),
}

/// The newest rows that match a filter, and the way to older ones.
#[derive(Clone, Copy)]
pub struct Pages {
    live: Live,
    /// `None` while there is no filter.
    pub history: RwSignal<Option<Backlog>>,
    progress: RwSignal<Progress>,
    /// Counts fresh starts, so that the answer to an earlier filter is dropped.
    round: StoredValue<u64>,
}

impl Pages {
    pub fn new(live: Live, filter: Memo<Option<Filter>>) -> Self {
        let progress = RwSignal::new(Progress::Resting);
        let pages =
            Self { live, history: RwSignal::new(None), progress, round: StoredValue::new(0) };
        let mut last = None;
        effect(move || {
            let filter = filter.get();
            if filter.is_none() || last != filter || !pages.catch_up() {
                pages.start(filter.clone());
            }
            last = filter;
        });
        effect(move || {
            let is_open = live.connection() == Connection::Open;
            if is_open && matches!(progress.get_untracked(), Progress::Failed(_)) {
                pages.load_earlier();
            }
        });
        pages
    }

    fn start(self, filter: Option<Filter>) {
        *self.round.write_value() += 1;
        let fresh = |filter| self.live.events(|view| Backlog::new(filter, view));
        self.history.set(filter.map(fresh));
        self.progress.set(Progress::Resting);
        self.load_earlier();
    }

    fn catch_up(self) -> bool {
        let mut history = self.history.write();
        history.as_mut().is_some_and(|history| self.live.events(|view| history.catch_up(view)))
    }

    /// Fetches pages until one has a row: a search may pass over many that have none.
    pub fn load_earlier(self) {
        let query = self.history.read_untracked().as_ref().and_then(Backlog::next_query);
        let Some(query) = query.filter(|_| self.progress.get_untracked() != Progress::Loading)
        else {
            return;
        };
        self.progress.set(Progress::Loading);
        let (client, round) = (self.live.client(), self.round.get_value());
        spawn_local(async move {
            let answer = client.backlog_page(query).await;
            if self.round.try_get_value() != Some(round) {
                return;
            }
            let page = match answer {
                Ok(page) => page,
                Err(cause) => return self.progress.set(Progress::Failed(cause)),
            };
            let was_empty = page.rows.is_empty();
            if let Some(history) = &mut *self.history.write() {
                history.add_page(page);
                // If it has fallen behind, the next frame starts it again.
                let _ = client.events(|view| history.catch_up(view));
            }
            self.progress.set(Progress::Resting);
            if was_empty {
                self.load_earlier();
            }
        });
    }

    pub fn is_whole(self) -> bool {
        self.history.read().as_ref().is_some_and(Backlog::is_whole)
    }

    /// What stands at the list's old end. The button stays while it loads, and so keeps the focus.
    pub fn more(self) -> AnyView {
        let lang = use_lang();
        let has_more = memo(move |_| self.history.read().is_some() && !self.is_whole());
        let label = move || match *self.progress.read() {
            Progress::Loading => lang.get().pick("Loading…", "正在加载…"),
            Progress::Resting => lang.get().pick("Show earlier", "显示更早的记录"),
            Progress::Failed(_) => lang.get().pick("Try again", "重试"),
        };
        let failure = move || match self.progress.get() {
            Progress::Failed(cause) => Some(failure(cause)),
            _ => None,
        };
        let button = move || {
            view! { <button class="events-more" on:click=move |_| self.load_earlier()>{text(label)}</button> }
        };
        view! { {maybe(failure)} {maybe(move || has_more.get().then(button))} }.into_any()
    }
}

/// Says that a request has failed, and why.
pub fn failure(cause: String) -> AnyView {
    let lead = words("The events could not be loaded: ", "无法加载事件：");
    let lang = use_lang();
    view! { <p class="events-note failed" role="alert">{lead} {text(move || in_language(&cause, lang.get()))}</p> }.into_any()
}
