//! One clock for every elapsed time on the page, and how such times read.

use std::cell::RefCell;
use std::time::Duration;

use leptos::prelude::*;

use crate::lang::Lang;
use crate::live::Live;

/// Rows are refreshed about once a second, so a shorter silence may be none.
pub(crate) const SILENCE_SHOWN_MS: u64 = 3_000;
/// A silence this long is worth a look.
pub(crate) const SILENCE_LONG_MS: u64 = 60_000;

thread_local! {
    /// The next tick, while one is due. Each is new, so that it remembers no view that is gone.
    static TICK: RefCell<Option<ArcTrigger>> = const { RefCell::new(None) };
}

/// Milliseconds since the epoch by the clock of the server in context, which rows' times are by.
pub fn server_time() -> f64 {
    js_sys::Date::now() + use_context::<Live>().map_or(0.0, Live::clock_offset)
}

/// Milliseconds since the epoch. A view or effect that calls this runs again in a second; when none
/// calls it any more, the clock stops.
pub fn now() -> u64 {
    let now = server_time() as u64;
    let arm = || {
        let tick = || TICK.take().iter().for_each(Notify::notify);
        set_timeout(tick, Duration::from_millis(1000 - now % 1000));
        ArcTrigger::new()
    };
    TICK.with_borrow_mut(|tick| tick.get_or_insert_with(arm).track());
    now
}

/// A duration in its two largest units, such as `42s` or `3m 07s`.
pub fn duration(ms: u64, lang: Lang) -> String {
    let [d, h, m, s] = lang.pick(["d", "h", "m", "s"], ["天", "小时", "分", "秒"]);
    let space = lang.pick(" ", "");
    match ms / 1000 {
        secs @ ..60 => format!("{secs}{s}"),
        secs @ ..3600 => format!("{}{m}{space}{:02}{s}", secs / 60, secs % 60),
        secs @ ..86400 => format!("{}{h}{space}{:02}{m}", secs / 3600, secs / 60 % 60),
        secs => format!("{}{d}{space}{}{h}", secs / 86400, secs / 3600 % 24),
    }
}

/// How long something has run: ticking until it finishes, and then exact if it was short.
pub fn elapsed(started_at: u64, finished_at: Option<u64>, lang: Lang) -> String {
    let ms = finished_at.unwrap_or_else(now).saturating_sub(started_at);
    match (finished_at, ms) {
        (Some(_), ..1000) => format!("{ms}{}", lang.pick("ms", "毫秒")),
        (Some(_), ..10_000) => format!("{}.{}{}", ms / 1000, ms % 1000 / 100, lang.pick("s", "秒")),
        _ => duration(ms, lang),
    }
}

/// A duration in its largest unit alone, such as `4m`.
pub fn roughly(ms: u64, lang: Lang) -> String {
    let [d, h, m, s] = lang.pick(["d", "h", "m", "s"], ["天", "小时", "分钟", "秒"]);
    match ms / 1000 {
        secs @ ..60 => format!("{secs}{s}"),
        secs @ ..3600 => format!("{}{m}", secs / 60),
        secs @ ..86400 => format!("{}{h}", secs / 3600),
        secs => format!("{}{d}", secs / 86400),
    }
}

/// Whether a moment is of today on the reader's calendar.
pub fn is_today(at: u64) -> bool {
    js_sys::Date::new(&(at as f64).into()).to_date_string()
        == js_sys::Date::new_0().to_date_string()
}

/// A moment on the reader's clock, such as `Mar 7, 09:41`.
pub fn moment(at: u64, lang: Lang) -> String {
    const MONTHS: [&str; 12] =
        ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];
    let date = js_sys::Date::new(&(at as f64).into());
    let (month, day) = (date.get_month() as usize, date.get_date());
    let time = format!("{:02}:{:02}", date.get_hours(), date.get_minutes());
    lang.pick(format!("{} {day}, {time}", MONTHS[month]), format!("{}月{day}日 {time}", month + 1))
}

/// The time since the last output, once that is worth a word. `since` gives when the silence began,
/// or `None` for work that is not running.
pub fn silence(
    class: &'static str,
    since: impl Fn() -> Option<u64> + Send + Sync + 'static,
) -> impl IntoView {
    crate::glance::liveness(class, since, Signal::default())
}
