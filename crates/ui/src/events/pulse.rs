//! The dots that say "at work", for only as long as there is a sign of it.

use leptos::prelude::*;
use porthole_core::SessionState;
use porthole_core::board::{last_sign, last_work, millis};
use porthole_core::events::SILENT_AFTER;

use crate::boxed::{boxed, maybe};
use crate::clock::{duration, now};
use crate::lang::use_lang;
use crate::live::Live;

/// Why open work is not moving.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lull {
    /// Nobody has picked it up yet.
    Queued,
    /// Its agent waits for a person.
    Waiting,
    /// Its room has had neither a row nor output for this many milliseconds.
    Silent(u64),
}

pub fn lull(live: Live, room: Option<&str>, newest_row: f64) -> Option<Lull> {
    if live.events(|it| Some(it.room(room?)?.agent.as_ref()?.state)) == Some(SessionState::Waiting)
    {
        return Some(Lull::Waiting);
    }
    let output = live.roster(|roster| {
        let rows = room.map_or(&[][..], |_| roster.group(room));
        last_sign(rows).max(last_work(rows.iter().filter_map(|row| roster.glance(row)), now()))
    });
    let silence = now().saturating_sub(millis(newest_row).max(output));
    (silence >= millis(SILENT_AFTER)).then_some(Lull::Silent(silence))
}

pub fn dots(lull: Memo<Option<Lull>>) -> impl IntoView {
    view! {
        <span class="events-dots" class:still=boxed(move || lull.get().is_some()) aria-hidden="true">
            <i></i><i></i><i></i>
        </span>
    }
}

pub fn note(lull: Memo<Option<Lull>>) -> impl IntoView {
    let lang = use_lang();
    maybe(move || {
        let text = match lull.get()? {
            Lull::Queued => return None,
            Lull::Waiting => lang.get().pick("needs you", "等你处理").to_owned(),
            Lull::Silent(ms) => {
                let time = duration(ms, lang.get());
                lang.get().pick(format!("silent {time}"), format!("已静默 {time}"))
            }
        };
        Some(view! { <span class="events-silence">{text}</span> })
    })
}
