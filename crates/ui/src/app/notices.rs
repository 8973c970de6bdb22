//! What the page says when it has nothing else to show, or something is wrong.

use leptos::prelude::*;
use porthole_client::Connection;

use crate::lang::{use_lang, words};
use crate::live::Live;

pub fn brand() -> impl IntoView {
    view! { <p class="brand"><img src="icon.svg" alt="" width="24" height="24" />"Porthole"</p> }
}

/// The whole page, for a reader with no token or one that was refused.
pub fn locked(reason: Option<String>) -> impl IntoView {
    let title = match reason {
        Some(_) => words("This link no longer works", "此链接已失效"),
        None => words("Open Porthole from its link", "请通过链接打开 Porthole"),
    };
    let advice = words(
        "The link carries the token that lets you in. To get it, run this where the server runs:",
        "链接中带有访问令牌。请在服务器所在的机器上运行以下命令获取：",
    );
    view! {
        <main class="locked">
            <div class="blank">
                {brand()}
                <h1>{title}</h1>
                {reason.map(|reason| view! { <p role="alert" lang="en">{reason}</p> })}
                <p>{advice}</p>
                <code>"porthole open"</code>
            </div>
        </main>
    }
}

pub fn empty(session: Option<String>) -> impl IntoView {
    let flag = session.map(|id| format!("--session {} ", shell_word(&id))).unwrap_or_default();
    let advice = words(
        "Put Porthole in front of any command. It runs as it always does, and its output shows here, live.",
        "在任意命令前加上 Porthole。命令照常运行，输出会实时显示在这里。",
    );
    view! {
        <div class="blank">
            <img src="icon.svg" alt="" width="56" height="56" />
            <h2>{words("Nothing is running yet", "还没有任何活动")}</h2>
            <p>{advice}</p>
            <code>{format!("porthole run {flag}-- cargo build")}</code>
        </div>
    }
}

/// The id comes from the address, which anyone may have written, and the reader will paste it.
fn shell_word(text: &str) -> String {
    let plain = text.chars().all(|it| it.is_ascii_alphanumeric() || "-_.:/".contains(it));
    if plain && !text.is_empty() {
        text.to_owned()
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}

pub fn hint() -> impl IntoView {
    let text = words(
        "Choose an activity to watch its output. Several can be open.",
        "选择一项活动即可查看输出，可同时打开多项。",
    );
    view! { <p class="hint">{text}</p> }
}

/// In place of a panel that the address names and the server does not know.
pub fn missing(on_close: Callback<()>) -> impl IntoView {
    let text = words(
        "This activity is not on the server. If it is still running, it will appear here when it reconnects.",
        "服务器上没有这项活动。如果它仍在运行，重新连接后会显示在这里。",
    );
    view! {
        <p class="notice missing">
            {text}
            <button on:click=move |_| on_close.run(())>{words("Close", "关闭")}</button>
        </p>
    }
}

pub fn connection_badge() -> impl IntoView {
    let (live, lang) = (expect_context::<Live>(), use_lang());
    let text = move || match live.connection() {
        Connection::Open => lang.get().pick("Live", "已连接"),
        Connection::Connecting => lang.get().pick("Connecting", "正在连接"),
        _ => lang.get().pick("Offline", "已离线"),
    };
    let is_open = move || live.connection() == Connection::Open;
    view! { <span class="connection" class:open=is_open role="status">{text}</span> }
}

/// Says that the server cannot keep what it is sent, for as long as that is so.
pub fn trouble_notice() -> impl IntoView {
    let live = expect_context::<Live>();
    let trouble = Memo::new(move |_| live.roster(|it| it.trouble().cloned()));
    let history = words(
        "History has a fault. Live output goes on, but earlier output may have gaps. ",
        "历史记录出现故障。实时输出不受影响，但较早的输出可能有缺失。",
    );
    let cluster = words(
        "The servers cannot reach each other, so this page may be behind. Jobs run on. ",
        "服务器之间无法通信，页面内容可能已过时。任务不受影响。",
    );
    let notice = move |fault: porthole_core::frames::Fault| {
        let text = if fault.code == "cluster_unavailable" { cluster } else { history };
        view! { <p class="notice" role="alert"><span>{text}<span lang="en">"("{fault.message}")"</span></span></p> }
    };
    move || trouble.get().map(notice)
}

pub fn connection_notice() -> impl IntoView {
    let (live, lang) = (expect_context::<Live>(), use_lang());
    let roster_error = Memo::new(move |_| live.roster(|it| it.error().map(ToString::to_string)));
    move || {
        let lang = lang.get();
        let (text, can_retry) = match (live.connection(), roster_error.get()) {
            (Connection::Lost, _) => {
                let text = lang.pick(
                    "The server is out of reach, so this page may be behind. Jobs run on. Reconnecting…",
                    "无法连接服务器，页面内容可能已过时。任务不受影响。正在重新连接…",
                );
                (text.to_owned(), true)
            }
            (Connection::Refused(cause), _) | (_, Some(cause)) => {
                let en =
                    format!("Updates have stopped: {cause}. Run “porthole open” for a new link.");
                (
                    lang.pick(
                        en,
                        format!("更新已停止：{cause}。请运行“porthole open”获取新链接。"),
                    ),
                    false,
                )
            }
            _ => return None,
        };
        let retry = view! { <button on:click=move |_| live.client().reconnect()>{lang.pick("Try now", "立即重试")}</button> };
        Some(view! { <p class="notice" role="alert">{text} {can_retry.then_some(retry)}</p> })
    }
}
