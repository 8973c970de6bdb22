//! Porthole's own words in an event, in the reader's language. What they are about is the agent's,
//! and stays as it is.

use porthole_core::events::{Event, Fact, Topic};

use crate::lang::Lang;

fn in_chinese(Fact { topic, subject, .. }: Fact) -> Option<String> {
    let words = match topic {
        Topic::Prompt => "开始处理",
        Topic::Wake => "被唤醒",
        Topic::Reading => "正在阅读",
        Topic::NeedsPermission => "等待授权",
        Topic::AskedPermission => "已请求授权，现在可能已在运行",
        Topic::Compacting => "正在压缩对话",
        Topic::Compacted => "对话已压缩",
        Topic::Resumed => "会话已恢复",
        Topic::NeedsInput => "等待输入",
        Topic::NeedsAnswer => "等待回答",
        Topic::NeedsAttention => "等你处理",
        Topic::Approved => "已批准",
        Topic::Answered => "已回答",
        Topic::CarryingOn => "继续工作",
        Topic::Denied => "已拒绝",
        Topic::Failed => "失败",
        Topic::NotRun => "未运行",
        Topic::Done => "已完成",
        Topic::Interrupted => "已中断",
        Topic::Continued => "随下一条提示继续",
        Topic::Error => "因错误而停止",
        Topic::Ended => "会话已结束",
        Topic::Gone => return Some(format!("{subject} 在工作途中退出")),
        _ => return None,
    };
    Some(if subject.is_empty() { words.to_owned() } else { format!("{words}：{subject}") })
}

/// The English `line` whose meaning is `fact`, in this language.
pub fn translated(line: &str, fact: Option<Fact>, lang: Lang) -> String {
    fact.filter(|_| lang == Lang::Zh).and_then(in_chinese).unwrap_or_else(|| line.to_owned())
}

/// The same for a line that the first release stored, which has no fact.
pub fn phrase(line: &str, lang: Lang) -> String {
    translated(line, Fact::of_first_release(line), lang)
}

/// An event's text.
pub fn line_of(event: &Event, lang: Lang) -> String {
    translated(&event.line, event.meaning(), lang)
}
