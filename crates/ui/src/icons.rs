//! Line icons on a 16-pixel grid.

use leptos::prelude::*;

use crate::boxed::text;

/// An icon's outline, as SVG path data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Icon(pub &'static str);

#[allow(missing_docs)]
impl Icon {
    pub const BARRED: Self = Self("M13.5 8a5.5 5.5 0 1 0-11 0 5.5 5.5 0 0 0 11 0M4.1 11.9l7.8-7.8");
    pub const BELL: Self = Self("M2.5 11.5h11L12 9.5V6.5a4 4 0 0 0-8 0v3zM6.5 14h3");
    pub const BELL_OFF: Self = Self("M2.5 11.5h11L12 9.5V6.5a4 4 0 0 0-8 0v3zM6.5 14h3M2 2l12 12");
    pub const BOTTOM: Self = Self("M8 2.5v8M4.5 7 8 10.5 11.5 7M3.5 13.5h9");
    pub const CASE: Self =
        Self("M1.5 12.5 4.8 3.5 8 12.5M2.7 9.5h4.2M14.5 7.5v5M14.5 10a2.3 2.5 0 1 0 0 .1");
    pub const CHECK: Self = Self("M3 8.5 6.5 12 13 4.5");
    pub const CLOCK: Self = Self("M14 8A6 6 0 1 0 2 8a6 6 0 0 0 12 0M8 4.5V8l2.5 1.5");
    pub const CLOSE: Self = Self("M4 4l8 8M12 4l-8 8");
    pub const COPY: Self = Self("M6 6h7.5v7.5H6zM10 3.5v-1H2.5V10h1");
    pub const DOT: Self = Self("M11.5 8a3.5 3.5 0 1 0-7 0 3.5 3.5 0 0 0 7 0");
    pub const DOWN: Self = Self("M4 6l4 4 4-4");
    pub const DOWNLOAD: Self = Self("M8 2.5V10M5 7l3 3 3-3M2.5 10.5v3h11v-3");
    pub const FOLD: Self = Self("M5 2l3 3 3-3M5 14l3-3 3 3M2.5 8h11");
    pub const LINK: Self =
        Self("M6.5 9.5l3-3M7.5 4.5l1-1a2.8 2.8 0 0 1 4 4l-1 1M8.5 11.5l-1 1a2.8 2.8 0 0 1-4-4l1-1");
    pub const MAXIMISE: Self = Self("M9.5 2.5h4v4M6.5 13.5h-4v-4M13.5 2.5l-4 4M2.5 13.5l4-4");
    pub const PAUSE: Self = Self("M5.5 3.5v9M10.5 3.5v9");
    pub const RAW: Self =
        Self("M3 2.5 1 4.8 3 7M13 2.5l2 2.3L13 7M8 2.5V10M5.5 7.5 8 10l2.5-2.5M2.5 10.5v3h11v-3");
    pub const REGEX: Self = Self("M10.5 2.5v7M7.5 4.3l6 3.4M13.5 4.3l-6 3.4M3 11.5h1.5V13H3z");
    pub const RESTORE: Self = Self("M13.5 6.5h-4v-4M2.5 9.5h4v4M13.5 2.5l-4 4M2.5 13.5l4-4");
    pub const RING: Self = Self("M12 8a4 4 0 1 0-8 0 4 4 0 0 0 8 0");
    pub const SEARCH: Self = Self("M11.5 7a4.5 4.5 0 1 0-9 0 4.5 4.5 0 0 0 9 0M10.3 10.3l3.2 3.2");
    pub const STOP: Self = Self("M4 4h8v8H4z");
    pub const STOPWATCH: Self = Self("M13 9A5 5 0 1 0 3 9a5 5 0 0 0 10 0M8 6.5V9M6.5 1.5h3");
    pub const TOP: Self = Self("M8 13.5v-8M4.5 9 8 5.5 11.5 9M3.5 2.5h9");
    pub const UP: Self = Self("M4 10l4-4 4 4");
    pub const WRAP: Self =
        Self("M2.5 3.5h11M2.5 8h9a2.2 2.2 0 0 1 0 4.5H8M9.5 10.8 7.8 12.5l1.7 1.7M2.5 12.5H5");
}

/// Draws an icon in the text's colour, hidden from screen readers.
pub fn icon(icon: impl Into<Signal<Icon>>) -> impl IntoView {
    let icon = icon.into();
    view! {
        <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
            <path d=text(move || icon.get().0)></path>
        </svg>
    }
}
