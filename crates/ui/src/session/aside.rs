//! Beside a turn: its plan, the files that it changed, its time and its tokens.

use leptos::prelude::*;
use porthole_core::turn::{Change, PlanItem, Stage, Time};

use super::turn::Open;
use super::wording::{self, counts};
use crate::boxed::{maybe, memo};
use crate::clock::{duration, now};
use crate::icons::{Icon, icon};
use crate::lang::{Lang, use_lang};

pub fn aside(Open { outline, .. }: Open) -> AnyView {
    let lang = use_lang();
    let items = memo(move |_| outline.read().turn().plan.clone());
    let files = memo(move |_| outline.read().turn().changes());
    let usage = memo(move |_| outline.read().turn().usage);
    let spent = memo(move |_| {
        outline.with(|it| it.turn().time_at(it.turn().finished_at.unwrap_or_else(now)))
    });
    view! {
        <div class="turn-aside" part="aside">
            {maybe(move || plan(items.get(), lang.get()))}
            {maybe(move || changes(files.get(), lang.get()))}
            {maybe(move || time(spent.get()?, lang.get()))}
            {maybe(move || usage.get().map(|usage| view! { <p class="turn-usage">{wording::usage(usage, lang.get())}</p> }))}
        </div>
    }
    .into_any()
}

fn group(title: String, content: AnyView) -> AnyView {
    view! { <div class="turn-group"><h3>{title}</h3>{content}</div> }.into_any()
}

fn plan(items: Vec<PlanItem>, lang: Lang) -> Option<AnyView> {
    let (done, all) =
        (items.iter().filter(|item| item.status == Stage::Completed).count(), items.len());
    let item = |PlanItem { text, status }| {
        let (state, shape, name) = match status {
            Stage::Pending => ("pending", Icon::RING, lang.pick("To do", "待办")),
            Stage::Running => ("running", Icon::DOT, lang.pick("Under way", "进行中")),
            Stage::Completed => ("completed", Icon::CHECK, lang.pick("Done", "已完成")),
        };
        view! {
            <li data-state=state>
                <span class="mark" data-state=state role="img" aria-label=name>{icon(shape)}</span>
                <span dir="auto">{text}</span>
            </li>
        }
    };
    let list = view! { <ol class="turn-plan" role="list">{items.into_iter().map(item).collect::<Vec<_>>()}</ol> };
    (all > 0).then(|| {
        group(
            lang.pick(format!("Plan · {done} of {all}"), format!("计划 · {done}/{all}")),
            list.into_any(),
        )
    })
}

fn changes(files: Vec<Change>, lang: Lang) -> Option<AnyView> {
    let file = |file: Change| view! { <li><code>{file.path}</code>{counts(file.added, file.removed)}</li> };
    let files: Vec<_> = files.into_iter().map(file).collect();
    (!files.is_empty()).then(|| {
        group(
            lang.pick("Changed", "已修改").into(),
            view! { <ul class="turn-files" role="list">{files}</ul> }.into_any(),
        )
    })
}

fn time(Time { model_ms, tools_ms, waiting_ms }: Time, lang: Lang) -> Option<AnyView> {
    let shares = [
        ("model", lang.pick("Model", "模型"), model_ms),
        ("tools", lang.pick("Tools", "工具"), tools_ms),
        ("waiting", lang.pick("You", "等你"), waiting_ms),
    ];
    let total = Some(model_ms.saturating_add(tools_ms).saturating_add(waiting_ms))
        .filter(|total| *total >= 1000)?;
    let shares = || shares.into_iter().filter(|(_, _, ms)| *ms >= 500);
    let bar: Vec<_> = shares()
        .map(|(class, _, ms)| view! { <i class=class style:flex-grow=ms.to_string()></i> })
        .collect();
    let key: Vec<_> = shares().map(|(class, name, ms)| view! { <span class=class>{format!("{name} {} ", duration(ms.saturating_add(500), lang))}</span> }).collect();
    let content = view! { <div class="turn-bar" aria-hidden="true">{bar}</div> <p class="turn-shares">{key}</p> };
    Some(group(
        format!("{} · {}", lang.pick("Time", "用时"), duration(total, lang)),
        content.into_any(),
    ))
}
