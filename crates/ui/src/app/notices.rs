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
                {link_field()}
            </div>
        </main>
    }
}

/// A page on a phone's home screen has no address bar, and on iOS a storage of its own.
fn link_field() -> impl IntoView {
    let (field, is_wrong) = (NodeRef::<leptos::html::Input>::new(), RwSignal::new(false));
    let enter = move |event: leptos::ev::SubmitEvent| {
        event.prevent_default();
        let link = field.get_untracked().map(|field| field.value()).unwrap_or_default();
        let fragment =
            link.trim().split_once('#').map(|(_, it)| it).filter(|it| it.contains("token="));
        is_wrong.set(fragment.is_none());
        fragment.map(|fragment| location().set_hash(fragment));
    };
    let name = words("Or paste the link here", "或在此粘贴链接");
    let wrong = words(
        "That link has no token. Copy all of it, with the part after “#”.",
        "该链接不含令牌。请完整复制，包括“#”之后的部分。",
    );
    view! {
        <form class="filters" on:submit=enter>
            <input type="text" autocomplete="off" autocapitalize="off" spellcheck="false" aria-label=name placeholder=name node_ref=field />
            <button>{words("Open", "打开")}</button>
        </form>
        {move || is_wrong.get().then(|| view! { <p role="alert">{wrong}</p> })}
    }
}

const WATCH_A_COMMAND: (&str, &str) = (
    "Put Porthole in front of any command. It runs as it always does, and its output shows here, live.",
    "在任意命令前加上 Porthole。命令照常运行，输出会实时显示在这里。",
);

fn blank(content: impl IntoView) -> impl IntoView {
    view! {
        <div class="blank">
            <img src="icon.svg" alt="" width="56" height="56" />
            <h2>{words("Nothing is running yet", "还没有任何活动")}</h2>
            {content}
        </div>
    }
}

/// For a page with nothing on it.
pub fn first_steps() -> impl IntoView {
    let agent = words(
        "Install the hooks once. What Claude Code, Codex, Gemini CLI or OpenCode says, changes and wants then shows here.",
        "只需安装一次钩子。之后 Claude Code、Codex、Gemini CLI 或 OpenCode 说了什么、改了什么、想要什么，都会实时显示在这里。",
    );
    blank(view! {
        <div class="first-steps">
            <section>
                <h3>{words("Watch a command", "查看命令")}</h3>
                <p>{words(WATCH_A_COMMAND.0, WATCH_A_COMMAND.1)}</p>
                <code>"porthole run -- cargo build"</code>
            </section>
            <section>
                <h3>{words("Watch an agent", "查看智能体")}</h3>
                <p>{agent}</p>
                <code>"porthole setup"</code>
            </section>
        </div>
    })
}

/// For a session with nothing in it.
pub fn empty(session: &str) -> impl IntoView + use<> {
    let command = format!("porthole run --session {} -- cargo build", shell_word(session));
    blank(view! { <p>{words(WATCH_A_COMMAND.0, WATCH_A_COMMAND.1)}</p><code>{command}</code> })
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
