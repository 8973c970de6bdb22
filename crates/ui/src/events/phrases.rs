//! The words that Porthole's own hook puts into rows, in the reader's language. The journal has
//! them in English; what follows them is the agent's, and stays as it is.

use porthole_core::events::Row;

use crate::lang::Lang;

const OPENINGS: [(&str, &str); 11] = [
    ("Working on: ", "开始处理："),
    ("Woken by: ", "被唤醒："),
    ("Waiting for permission: ", "等待授权："),
    ("Waiting for an answer: ", "等待回答："),
    ("Waiting for you: ", "等你处理："),
    ("Approved: ", "已批准："),
    ("Answered: ", "已回答："),
    ("Denied: ", "已拒绝："),
    ("Failed: ", "失败："),
    ("Not run: ", "未运行："),
    ("Stopped by an error: ", "因错误而停止："),
];

const LINES: [(&str, &str); 9] = [
    ("Reading", "正在阅读"),
    ("Carrying on", "继续工作"),
    ("Approved", "已批准"),
    ("Answered", "已回答"),
    ("done", "已完成"),
    (Row::INTERRUPTED, "已中断"),
    ("continued with the next prompt", "随下一条提示继续"),
    ("Session ended", "会话已结束"),
    ("Claude Code exited in the middle of its work", "Claude Code 在工作途中退出"),
];

/// A line of a session's, such as its reason on the board.
pub fn phrase(line: &str, lang: Lang) -> String {
    let whole = || LINES.iter().find(|(en, _)| *en == line).map(|(_, zh)| (*zh).to_owned());
    let opened =
        || OPENINGS.iter().find_map(|(en, zh)| Some(format!("{zh}{}", line.strip_prefix(en)?)));
    let translated = (lang == Lang::Zh).then(|| whole().or_else(opened));
    translated.flatten().unwrap_or_else(|| line.to_owned())
}

/// A row's text. Only the rows of an agent's session have Porthole's words in them.
pub fn line_of(row: &Row, lang: Lang) -> String {
    phrase(&row.line, if row.agent.is_some() && row.call.is_none() { lang } else { Lang::En })
}
