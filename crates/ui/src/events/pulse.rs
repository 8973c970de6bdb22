//! The dots that say "at work", for only as long as there is a sign of it.

use leptos::prelude::*;
use porthole_core::Row;
use porthole_core::events::SILENT_AFTER;

use super::millis;
use crate::clock::{duration, now};
use crate::lang::use_lang;
use crate::live::Live;

/// For how many milliseconds a room has had neither a row nor output, once that is long.
pub fn silence(live: Live, room: Option<&str>, newest_row: f64) -> Option<u64> {
    let sign_of_life = |row: &Row| row.finished_at.or(row.last_output_at).unwrap_or(row.started_at);
    let output = room.and_then(|_| live.roster(|it| it.group(room).iter().map(sign_of_life).max()));
    let silence = now().saturating_sub(millis(newest_row).max(output.unwrap_or(0)));
    (silence >= millis(SILENT_AFTER)).then_some(silence)
}

pub fn dots(silence: Memo<Option<u64>>) -> impl IntoView {
    view! {
        <span class="events-dots" class:still=move || silence.get().is_some() aria-hidden="true">
            <i></i><i></i><i></i>
        </span>
    }
}

pub fn silence_note(silence: Memo<Option<u64>>) -> impl IntoView {
    let lang = use_lang();
    move || {
        let time = duration(silence.get()?, lang.get());
        let text = lang.get().pick(format!("silent {time}"), format!("已静默 {time}"));
        Some(view! { <span class="events-silence">{text}</span> })
    }
}
