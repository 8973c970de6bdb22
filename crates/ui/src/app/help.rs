//! The list of keys.

use leptos::prelude::*;

use super::Page;
use super::dialog::Dialog;
use crate::icons::{Icon, icon};
use crate::lang::{use_lang, words};

/// The keys, and what they do in English and in Chinese.
type Shortcut = (&'static [&'static str], &'static str, &'static str);

const EVERYWHERE: [Shortcut; 7] = [
    (&["j", "k"], "Next, previous", "下一项、上一项"),
    (&["Enter"], "Open", "打开"),
    (&["Esc"], "Close, or go back", "关闭或返回"),
    (&["x"], "Dismiss a failure", "忽略失败"),
    (&["Ctrl+K"], "Search everything", "搜索全部内容"),
    (&["g"], "Go to a session or a job", "前往会话或任务"),
    (&["?"], "This list", "本列表"),
];
const IN_OUTPUT: [Shortcut; 6] = [
    (&["/"], "Search", "搜索"),
    (&["n", "N"], "Next, previous match", "下一处、上一处匹配"),
    (&["e", "E"], "Next, previous error", "下一处、上一处错误"),
    (&["Home", "End"], "The top, the live end", "顶部、最新输出"),
    (&["w"], "Wrap lines", "自动换行"),
    (&["l"], "Link to the line", "链接到当前行"),
];

pub fn shortcuts(page: Page) -> AnyView {
    let lang = use_lang();
    let row = |(keys, en, zh): Shortcut| {
        view! { <div><dt>{keys.iter().map(|key| view! { <kbd>{*key}</kbd> }).collect_view()}</dt><dd>{words(en, zh)}</dd></div> }
    };
    view! {
        <div class="help">
            <div class="help-head">
                <h2>{move || Dialog::Help.name(lang.get())}</h2>
                <button class="tool" aria-label=words("Close", "关闭") on:click=move |_| page.dialog.set(None)>{icon(Icon::CLOSE)}</button>
            </div>
            <section><h3>{words("Everywhere", "任何位置")}</h3><dl>{EVERYWHERE.map(row)}</dl></section>
            <section><h3>{words("In a job's output", "在任务输出中")}</h3><dl>{IN_OUTPUT.map(row)}</dl></section>
        </div>
    }
    .into_any()
}
