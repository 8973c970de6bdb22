//! How an activity's status looks and reads.

use leptos::prelude::*;
use porthole_core::Status;

use crate::lang::Lang;

/// The status in a word.
pub fn status_word(status: Status, lang: Lang) -> &'static str {
    match status {
        Status::Running => lang.pick("Running", "运行中"),
        Status::Completed => lang.pick("Completed", "已完成"),
        Status::Failed => lang.pick("Failed", "失败"),
        Status::Killed => lang.pick("Killed", "已终止"),
    }
}

/// A coloured dot, hidden from screen readers: put the status word beside it.
#[component]
pub fn StatusDot(
    /// Decides the colour.
    #[prop(into)]
    status: Signal<Status>,
) -> impl IntoView {
    view! { <span class="status-dot" data-status=move || status.get().as_str() aria-hidden="true"></span> }
}
