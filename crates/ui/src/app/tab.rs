//! What the tab's title and icon tell a reader who is looking elsewhere.

use leptos::prelude::*;
use porthole_core::inbox::Shelf;
use porthole_core::{Row, Status};

use super::Page;
use super::route::View;
use crate::boxed::{effect, memo};
use crate::lang::use_lang;
use crate::status::status_word;

/// The count is of all that needs the reader. The rest is of this view, whose `rows` are in the
/// roster's order.
pub fn show_state(Page { inbox, route, .. }: Page, title: Memo<String>, rows: Memo<Vec<Row>>) {
    let lang = use_lang();
    let needs = memo(move |_| inbox.overview.read().count(Shelf::NeedsYou));
    let state = memo(move |_| {
        let (rows, route) = (rows.read(), route.get());
        let shown =
            || rows.iter().filter(|row| route.open.is_empty() || route.open.contains(&row.key));
        let has_failed = match route.view() {
            View::Now | View::Past => inbox.overview.read().has_failure,
            _ => shown()
                .find(|row| row.status != Status::Running)
                .is_some_and(|it| it.status == Status::Failed),
        };
        (shown().filter(|row| row.status == Status::Running).count(), has_failed)
    });
    effect(move || {
        let ((running, failed), lang) = (state.get(), lang.get());
        let parts = [
            failed.then(|| format!("✗ {}", status_word(Status::Failed, lang))),
            (running > 0).then(|| format!("● {running} {}", lang.pick("running", "项运行中"))),
            Some(title.get()),
            Some("Porthole".to_owned()),
        ];
        let count = Some(needs.get()).filter(|count| *count > 0).map(|count| format!("({count}) "));
        let rest = parts.into_iter().flatten().collect::<Vec<_>>().join(" · ");
        document().set_title(&(count.unwrap_or_default() + &rest));
    });
    effect(move || {
        let icon = match state.get() {
            (_, true) => "icon-failed.svg",
            (1.., _) => "icon-running.svg",
            _ => "icon.svg",
        };
        if let Ok(Some(link)) = document().query_selector("link[rel=icon]") {
            _ = link.set_attribute("href", icon);
        }
    });
}
