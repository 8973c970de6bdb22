//! An agent's session as a conversation: its turns, oldest first, following the end.
//!
//! It needs a [`Live`] in context, and `tokens.css`, `terminal.css`, `events.css`, `session.css` and
//! `prose.css`.

mod aside;
mod body;
mod diff;
mod following;
pub(crate) mod markdown;
mod source;
mod step;
mod steps;
mod turn;
pub(crate) mod wording;

use leptos::ev::MouseEvent;
use leptos::prelude::*;
pub use source::Turns;

use crate::boxed::{effect, maybe, memo, text};
use crate::events::use_journal;
use crate::icons::{Icon, icon};
use crate::lang::{use_lang, words};
use crate::live::Live;
use crate::status::in_language;
use following::Following;

/// How many turns are listed at first, and how many more at each request.
const PAGE: usize = 20;

/// A turn, or a step in it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Spot {
    /// The turn's id.
    pub turn: String,
    /// The step's id.
    pub step: Option<String>,
}

/// How a page gives addresses to turns and steps.
#[derive(Clone, Copy)]
pub struct Addresses {
    /// The address of a place.
    pub href: Callback<Spot, String>,
    /// Takes a click on a link to one.
    pub follow: Callback<(Spot, MouseEvent)>,
}

/// What the parts of one conversation share.
#[derive(Clone, Copy)]
struct Shared {
    live: Live,
    turns: Turns,
    place: Signal<Option<Spot>>,
    addresses: Option<Addresses>,
    following: Following,
}

impl Shared {
    /// What the reader has chosen for a turn or a step.
    fn choice(self, sort: &str, id: &str) -> RwSignal<Option<bool>> {
        let session = self.turns.session.get_untracked().unwrap_or_default();
        crate::memory::choice(format!("{sort} {session} {id}"))
    }

    /// `content` as a link to `place`, where places have addresses.
    fn link(self, place: Spot, class: &'static str, content: AnyView) -> Option<AnyView> {
        let Addresses { href, follow } = self.addresses?;
        let href = href.run(place.clone());
        let follow = move |click| follow.run((place.clone(), click));
        Some(view! { <a class=class href=href on:click=follow>{content}</a> }.into_any())
    }
}

/// The conversation. It scrolls within the height that it is given.
#[component]
pub fn SessionView(
    /// The session's turns.
    turns: Turns,
    /// The turn or step to open at, in place of the end.
    #[prop(optional, into)]
    place: Signal<Option<Spot>>,
    /// Gives each turn and step a link.
    #[prop(optional, into)]
    addresses: Option<Addresses>,
) -> impl IntoView {
    let (live, lang, following) = (use_journal(), use_lang(), Following::new());
    let shared = Shared { live, turns, place, addresses, following };

    // The first that is listed stays so, however many turns follow it.
    let from = RwSignal::new(None::<u64>);
    let hidden = memo(move |_| {
        let heads = turns.heads.read();
        let heads = heads.as_deref().unwrap_or_default();
        let wanted = place
            .read()
            .as_ref()
            .and_then(|place| heads.iter().position(|head| head.id == place.turn));
        let listed = match from.get() {
            Some(from) => heads.partition_point(|head| head.started_at < from),
            None => heads.len().saturating_sub(PAGE),
        };
        listed.min(wanted.unwrap_or(usize::MAX))
    });
    let list_from = move |index: usize| {
        let start = turns
            .heads
            .read_untracked()
            .as_ref()
            .and_then(|heads| Some(heads.get(index)?.started_at));
        if start != from.get_untracked() {
            from.set(start);
        }
    };
    effect(move || {
        turns.heads.track();
        list_from(hidden.get());
    });
    let shown =
        move || turns.heads.read().iter().flatten().skip(hidden.get()).cloned().collect::<Vec<_>>();
    let has_more = memo(move |_| hidden.get() > 0);
    let more = move || {
        let show = move |_| {
            following.stop();
            list_from(hidden.get_untracked().saturating_sub(PAGE));
        };
        let label = text(move || wording::earlier_turns(hidden.get(), lang.get()));
        view! { <button class="conversation-more" on:click=show>{label}</button> }
    };
    let remark = move || {
        let (heads, lang) = (turns.heads.read(), lang.get());
        let is_missing = |place: &Spot| {
            heads.as_ref().is_some_and(|it| it.iter().all(|head| head.id != place.turn))
        };
        match turns.error.get() {
            Some(cause) => Some(format!(
                "{}{}",
                lang.pick("The turns could not be loaded: ", "无法加载对话："),
                in_language(&cause, lang)
            )),
            None if place.read().as_ref().is_some_and(is_missing) => Some(
                lang.pick(
                    "The turn in this link is no longer kept.",
                    "链接所指的这一轮已不再保留。",
                )
                .into(),
            ),
            None => heads
                .as_ref()?
                .is_empty()
                .then(|| lang.pick("This session has no turns yet.", "此会话还没有对话。").into()),
        }
    };
    let remark = memo(move |_| remark());
    let to_end = move || {
        view! {
            <button class="conversation-end" on:click=move |_| following.resume()>
                {icon(Icon::BOTTOM)} {words("Back to the end", "回到末尾")}
            </button>
        }
    };
    view! {
        <section class="conversation" part="conversation" aria-label=words("Conversation", "对话")>
            {maybe(move || remark.get().map(|it| view! { <p class="conversation-remark" role="status">{it}</p> }))}
            <div class="conversation-scroller" tabindex="0" node_ref=following.scroller on:scroll=move |_| following.scrolled()>
                <div class="conversation-turns" node_ref=following.content>
                    {maybe(move || has_more.get().then(more))}
                    <For each=shown key=|head| head.id.clone() children=move |head| turn::turn(shared, head) />
                </div>
            </div>
            {maybe(move || following.is_away().then(to_end))}
        </section>
    }
    .into_any()
}
