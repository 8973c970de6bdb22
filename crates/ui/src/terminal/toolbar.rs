//! The block's buttons.

use leptos::prelude::*;
use porthole_core::Status;

use super::viewport::Viewport;
use super::{Panel, export};
use crate::boxed::{boxed, effect, maybe, memo, text};
use crate::icons::{Icon, icon};
use crate::lang::use_lang;

/// A name in English and in Chinese.
pub type Name = (&'static str, &'static str);

/// In context, it gives a running block a switch that asks for word of its end.
#[derive(Clone, Copy)]
pub struct Bell {
    /// Whether the reader has asked.
    pub on: Signal<bool>,
    /// Whether the browser has said no.
    pub refused: Signal<bool>,
    /// Asks, or takes that back.
    pub toggle: Callback<()>,
}

/// In context, it gives a block a button that downloads the log with its escape sequences.
#[derive(Clone, Copy)]
pub struct RawDownload(pub Callback<()>);

/// A button with an icon. With `pressed`, it is a switch.
pub fn tool(
    look: Signal<(Icon, Name)>,
    pressed: Option<Signal<bool>>,
    action: Box<dyn Fn()>,
) -> AnyView {
    let lang = use_lang();
    let name = move || look.with(|(_, (en, zh))| lang.get().pick(*en, *zh));
    view! {
        <button
            type="button"
            class="term-tool"
            aria-label=text(name)
            title=text(name)
            aria-pressed=boxed(move || pressed.map(|pressed| if pressed.get() { "true" } else { "false" }))
            on:click=move |_| action()
        >
            {icon(Signal::derive(move || look.get().0))}
        </button>
    }
    .into_any()
}

pub fn button(icon: Icon, name: Name, action: impl Fn() + 'static) -> AnyView {
    tool(Signal::stored((icon, name)), None, Box::new(action))
}

pub fn switch(icon: Icon, name: Name, on: RwSignal<bool>) -> AnyView {
    tool(
        Signal::stored((icon, name)),
        Some(on.into()),
        Box::new(move || on.set(!on.get_untracked())),
    )
}

pub fn toolbar(
    panel: Panel,
    on_download: Option<Callback<()>>,
    on_close: Option<Callback<()>>,
) -> impl IntoView {
    let Panel { viewport, maximised, searching, .. } = panel;
    let has_groups = memo(move |_| viewport.report.with(|report| report.has_groups));
    let folded = RwSignal::new(false);
    effect(move || {
        let folded = folded.get();
        viewport.update(|viewport| viewport.fold_all(folded));
    });
    let search =
        move || if searching.get_untracked() { panel.close_search() } else { panel.open_search() };
    let download = move || match (on_download, viewport.update(|viewport| viewport.log())) {
        (Some(on_download), _) => on_download.run(()),
        (None, Some(log)) => {
            let facts = panel.facts.read_untracked();
            drop(export::save(&facts.label, &export::with_ending(log.text(), &facts)));
        }
        (None, None) => {}
    };
    let size = Signal::derive(move || match maximised.get() {
        true => (Icon::RESTORE, ("Restore size", "还原")),
        false => (Icon::MAXIMISE, ("Maximise", "最大化")),
    });

    let mut tools = vec![
        tool(
            Signal::stored((Icon::SEARCH, ("Search", "搜索"))),
            Some(searching.into()),
            Box::new(search),
        ),
        switch(Icon::WRAP, ("Wrap lines", "自动换行"), panel.wrap),
        button(Icon::TOP, ("Jump to top", "跳到顶部"), move || {
            _ = viewport.update(Viewport::go_to_top)
        }),
        button(Icon::BOTTOM, ("Jump to bottom", "跳到底部"), move || {
            _ = viewport.update(Viewport::follow)
        }),
        super::copy::button(panel),
        button(Icon::DOWNLOAD, ("Download", "下载"), download),
    ];
    tools.extend(use_context().map(|RawDownload(download)| {
        button(
            Icon::RAW,
            ("Save raw, with escape codes", "保存原始输出（含转义序列）"),
            move || download.run(()),
        )
    }));
    tools.push(tool(size, None, Box::new(move || maximised.set(!maximised.get_untracked()))));
    tools.extend(
        on_close.map(|close| button(Icon::CLOSE, ("Close", "关闭"), move || close.run(()))),
    );
    let bell = use_context::<Bell>();
    let running = memo(move |_| panel.facts.with(|facts| facts.status == Status::Running));
    view! {
        <div class="term-tools" part="toolbar">
            {maybe(move || bell.filter(|_| running.get()).map(bell_switch))}
            {maybe(move || has_groups.get().then(|| switch(Icon::FOLD, ("Fold groups", "折叠分组"), folded)))}
            {super::times::switch(panel)}
            {tools}
        </div>
    }
}

fn bell_switch(Bell { on, refused, toggle }: Bell) -> AnyView {
    let look = Signal::derive(move || match refused.get() {
        false => (Icon::BELL, ("Notify me when it ends", "结束时通知我")),
        true => (Icon::BELL_OFF, ("The browser blocks notifications", "浏览器已屏蔽通知")),
    });
    tool(look, Some(on), Box::new(move || toggle.run(())))
}
