//! The page's one modal dialog. The browser traps the focus in it, and returns it afterwards.

use leptos::html;
use leptos::prelude::*;

use super::{Page, deleting, help, jump, search};
use crate::boxed::{boxed, effect, maybe};
use crate::lang::{Lang, use_lang};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialog {
    /// To any session or job.
    Jump,
    /// Chooses a job to open beside those that are.
    Beside,
    Help,
    Search,
    /// Asks before the run or the session that fills the window is deleted.
    Delete,
}

impl Dialog {
    pub fn name(self, lang: Lang) -> &'static str {
        match self {
            Self::Jump => lang.pick("Go to a session or a job", "前往会话或任务"),
            Self::Beside => lang.pick("Open a job beside this one", "在旁边打开一项任务"),
            Self::Help => lang.pick("Keyboard shortcuts", "键盘快捷键"),
            Self::Search => lang.pick("Search everything", "搜索全部内容"),
            Self::Delete => lang.pick("Delete for good", "永久删除"),
        }
    }
}

pub fn dialog(page: Page) -> AnyView {
    let (lang, root) = (use_lang(), NodeRef::<html::Dialog>::new());
    effect(move || match (root.get(), page.dialog.get()) {
        (Some(root), Some(_)) => _ = root.show_modal(),
        (Some(root), None) => root.close(),
        _ => {}
    });
    let content = move |dialog| match dialog {
        Dialog::Help => help::shortcuts(page),
        Dialog::Search => search::dialog(page),
        Dialog::Delete => deleting::question(page),
        _ => jump::chooser(page, dialog),
    };
    // Only the backdrop is the dialog itself: its content covers the rest.
    let on_click = move |click: leptos::ev::MouseEvent| {
        if click.target() == click.current_target() {
            page.dialog.set(None);
        }
    };
    // The event comes late, when it may be open again.
    let on_close = move |_| {
        if root.get_untracked().is_some_and(|root| !root.open()) {
            page.dialog.set(None);
        }
    };
    view! {
        <dialog
            class="dialog"
            node_ref=root
            aria-label=boxed(move || page.dialog.get().map(|it| it.name(lang.get())))
            on:click=on_click
            on:close=on_close
        >
            {maybe(move || page.dialog.get().map(|it| untrack(|| content(it))))}
        </dialog>
    }
    .into_any()
}
