//! The button that copies all of a log, after loading what the view has not needed.

use std::time::Duration;

use leptos::prelude::*;
use wasm_bindgen::JsCast;
use wasm_bindgen_futures::JsFuture;

use super::toolbar::{Name, tool};
use super::viewport::Viewport;
use super::{Panel, export};
use crate::boxed::effect;
use crate::icons::Icon;
use crate::lang::use_lang;

const CONFIRMATION: Duration = Duration::from_millis(1500);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Resting,
    Loading,
    Copied,
    /// The log is longer than a page can hold, or its start is no longer kept.
    CopiedItsEnd,
    Refused,
}

impl Stage {
    fn look(self) -> (Icon, Name) {
        match self {
            Self::Resting => (Icon::COPY, ("Copy output", "复制输出")),
            Self::Loading => (Icon::CLOCK, ("Loading all of the output…", "正在加载全部输出…")),
            Self::Copied => (Icon::CHECK, ("Copied", "已复制")),
            Self::CopiedItsEnd => {
                (Icon::CHECK, ("Copied, without its start", "已复制，但不含开头"))
            }
            Self::Refused => (Icon::CLOSE, ("The browser refused to copy", "浏览器拒绝了复制")),
        }
    }
}

pub fn button(Panel { viewport, announcement, facts, .. }: Panel) -> AnyView {
    let (lang, stage) = (use_lang(), RwSignal::new(Stage::Resting));
    let confirm = move |outcome: Stage| {
        if stage.try_set(outcome).is_none() {
            let (_, (en, zh)) = outcome.look();
            announcement.set(lang.get_untracked().pick(en, zh));
            set_timeout(
                move || _ = (stage.try_set(Stage::Resting), announcement.try_set("")),
                CONFIRMATION,
            );
        }
    };
    let copy = move || {
        let Some(log) = viewport.update(|viewport| viewport.log()) else { return };
        let copied =
            if log.read(|history| history.is_cut()) { Stage::CopiedItsEnd } else { Stage::Copied };
        let outcome = move |has_worked| confirm(if has_worked { copied } else { Stage::Refused });
        if let Some(written) =
            export::write_clipboard(|| export::with_ending(log.text(), &facts.read_untracked()))
        {
            return leptos::task::spawn_local(async move {
                outcome(JsFuture::from(written).await.is_ok())
            });
        }
        // Over plain HTTP, as on a phone in the same network, only a selection can be copied.
        viewport.update(Viewport::select_all);
        viewport.paint();
        outcome(
            document().unchecked_into::<web_sys::HtmlDocument>().exec_command("copy") == Ok(true),
        );
    };
    effect(move || {
        let is_loading = stage.get() == Stage::Loading;
        let has_earlier = is_loading && viewport.report.read().has_earlier;
        viewport.update(|viewport| viewport.wants_all = has_earlier);
        if is_loading && !has_earlier {
            stage.set(Stage::Resting);
            untrack(copy);
        }
    });
    // At once if it can be, since some browsers let a page copy only during the click.
    let press = move || {
        if viewport.report.read_untracked().has_earlier {
            stage.set(Stage::Loading)
        } else {
            copy()
        }
    };
    tool(Signal::derive(move || stage.get().look()), None, Box::new(press))
}
