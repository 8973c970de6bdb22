//! A conversation's sentences with numbers or names in them, and its marks.

use leptos::prelude::*;
use porthole_core::turn::{Seat, State, Usage};

use crate::boxed::{boxed, text};
use crate::icons::{Icon, icon};
use crate::lang::{Lang, use_lang};

pub fn state_word(state: State, lang: Lang) -> &'static str {
    match state {
        State::Running => lang.pick("Running", "运行中"),
        State::Waiting => lang.pick("Waiting for you", "等你处理"),
        State::Completed => lang.pick("Completed", "已完成"),
        State::Failed => lang.pick("Failed", "失败"),
        State::Denied => lang.pick("Denied", "已拒绝"),
        _ => lang.pick("Interrupted", "已中断"),
    }
}

/// A state as a shape, a colour and a name.
pub fn mark(state: Memo<State>) -> AnyView {
    let lang = use_lang();
    let shape = move || match state.get() {
        State::Running => Icon::DOT,
        State::Waiting => Icon::PAUSE,
        State::Completed => Icon::CHECK,
        State::Failed => Icon::CLOSE,
        State::Denied => Icon::BARRED,
        _ => Icon::STOP,
    };
    let name = text(move || state_word(state.get(), lang.get()));
    view! { <span class="mark" data-state=boxed(move || state.get().as_str()) role="img" aria-label=name>{icon(Signal::derive(shape))}</span> }.into_any()
}

/// The lines that a change adds and removes.
pub fn counts(added: u64, removed: u64) -> AnyView {
    let count = |class, sign, count| {
        (count > 0).then(|| view! { <span class=class>{format!(" {sign}{count}")}</span> })
    };
    view! { <span class="counts">{count("added", '+', added)}{count("removed", '−', removed)}</span> }.into_any()
}

fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn steps(count: u64, lang: Lang) -> String {
    lang.pick(counted(count, "step"), format!("{count} 步"))
}

pub fn earlier_turns(count: usize, lang: Lang) -> String {
    lang.pick(format!("Show earlier turns ({count})"), format!("显示更早的对话（{count}）"))
}

pub fn earlier_steps(count: usize, lang: Lang) -> String {
    lang.pick(format!("Show earlier steps ({count})"), format!("显示更早的步骤（{count}）"))
}

pub fn later_steps(count: usize, lang: Lang) -> String {
    lang.pick(format!("Show later steps ({count})"), format!("显示之后的步骤（{count}）"))
}

pub fn more_lines(count: usize, lang: Lang) -> String {
    lang.pick(
        format!("Show the other {}", counted(count as u64, "line")),
        format!("显示其余 {count} 行"),
    )
}

pub fn looked(files: u64, searches: u64, lang: Lang) -> String {
    let times = if searches == 1 { "once".to_owned() } else { format!("{searches} times") };
    match (files, searches) {
        (_, 0) => {
            lang.pick(format!("Read {}", counted(files, "file")), format!("阅读了 {files} 个文件"))
        }
        (0, _) => lang.pick(format!("Searched {times}"), format!("搜索了 {searches} 次")),
        _ => lang.pick(
            format!("Read {}, searched {times}", counted(files, "file")),
            format!("阅读了 {files} 个文件，搜索了 {searches} 次"),
        ),
    }
}

pub fn where_to_answer(Seat { agent, host, pane }: &Seat, lang: Lang) -> String {
    let agent = agent.as_deref().unwrap_or(lang.pick("the agent", "智能体"));
    let part = |part: &Option<String>, words: &dyn Fn(&str) -> String| {
        part.as_deref().map(words).unwrap_or_default()
    };
    match lang {
        Lang::En => format!(
            "Answer in {agent}{}{}.",
            part(host, &|host| format!(" on {host}")),
            part(pane, &|pane| format!(", in tmux pane {pane}"))
        ),
        Lang::Zh => format!(
            "请到{} {agent} 中作答{}。",
            part(host, &|host| format!(" {host} 上的")),
            part(pane, &|pane| format!("（tmux 窗格 {pane}）"))
        ),
    }
}

fn rounded(tokens: u64) -> String {
    let (unit, letter) = if tokens < 1_000_000 { (1_000, 'k') } else { (1_000_000, 'M') };
    match tokens / unit {
        0 => tokens.to_string(),
        whole @ ..10 => format!("{whole}.{}{letter}", tokens % unit / (unit / 10)),
        whole => format!("{whole}{letter}"),
    }
}

pub fn usage(usage: Usage, lang: Lang) -> String {
    let (read, written) = (rounded(usage.input_tokens), rounded(usage.output_tokens));
    let mut parts = vec![
        lang.pick(format!("{read} tokens read"), format!("读入 {read} 个词元")),
        lang.pick(format!("{written} written"), format!("写出 {written}")),
    ];
    let context = usage.context_tokens.map(rounded);
    parts.extend(context.map(|it| lang.pick(format!("{it} in context"), format!("上下文 {it}"))));
    parts.extend(usage.cost_usd.map(|cost| format!("${cost:.*}", if cost < 0.1 { 4 } else { 2 })));
    parts.join(" · ")
}
