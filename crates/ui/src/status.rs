//! How an activity's status looks and reads.

use leptos::prelude::*;
use porthole_client::OUT_OF_REACH;
use porthole_core::glance::LATE_OUTPUT;
use porthole_core::presence::{OWNER_DISPOSED, PRODUCER_LOST, is_lost};
use porthole_core::{SessionState, Status};

use crate::boxed::text;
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

/// The same, given its detail too: a producer that was lost may not have been killed.
pub fn outcome_word(status: Status, detail: Option<&str>, lang: Lang) -> &'static str {
    match is_lost(status, detail) {
        true => lang.pick("Ending unknown", "结局未知"),
        false => status_word(status, lang),
    }
}

/// A detail or a cause in this language, if its words are Porthole's own.
pub fn in_language(text: &str, lang: Lang) -> String {
    const CHINESE: [(&str, &str); 7] = [
        ("exit code: ", "退出码："),
        ("signal: ", "信号："),
        (PRODUCER_LOST, "生产者已失联"),
        (OWNER_DISPOSED, "会话已删除"),
        (OUT_OF_REACH, "无法连接服务器"),
        (LATE_OUTPUT, "输出将在结束时给出"),
        ("ended; no exit code was reported", "已结束，未报告退出码"),
    ];
    let translate = |(en, zh): (&str, &str)| Some(format!("{zh}{}", text.strip_prefix(en)?));
    let chinese = CHINESE.into_iter().filter(|_| lang == Lang::Zh).find_map(translate);
    chinese.unwrap_or_else(|| text.to_owned())
}

/// A session's state in a word.
pub fn state_word(state: SessionState, lang: Lang) -> &'static str {
    match state {
        SessionState::Waiting => lang.pick("Waiting", "等待中"),
        SessionState::Failed => lang.pick("Failed", "失败"),
        SessionState::Silent => lang.pick("Silent", "无动静"),
        SessionState::Working => lang.pick("Working", "工作中"),
        SessionState::Ended => lang.pick("Ended", "已结束"),
        _ => lang.pick("Idle", "空闲"),
    }
}

/// A coloured dot, hidden from screen readers: put the status word beside it.
#[component]
pub fn StatusDot(
    /// Decides the colour.
    #[prop(into)]
    status: Signal<Status>,
) -> impl IntoView {
    view! { <span class="status-dot" data-status=text(move || status.get().as_str()) aria-hidden="true"></span> }
}

/// Words for a screen reader alone, as a part of the name of the button that they are in.
pub(crate) fn spoken(words: crate::boxed::Boxed<String>) -> impl IntoView {
    view! { <span class="term-unseen" role="img" aria-label=words></span> }
}
