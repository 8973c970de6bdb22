//! Sentences with numbers in them.

use crate::lang::Lang;

/// A number with its thousands marked.
pub fn grouped(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

fn plural(count: u64) -> &'static str {
    if count == 1 { "" } else { "s" }
}

pub fn gap(bytes: Option<u64>, lang: Lang) -> String {
    match (bytes, lang) {
        (Some(bytes), Lang::En) => {
            format!("{} byte{} of output lost", grouped(bytes), plural(bytes))
        }
        (Some(bytes), Lang::Zh) => format!("此处丢失 {} 字节输出", grouped(bytes)),
        (None, _) => lang.pick("Some output lost", "此处丢失部分输出").to_owned(),
    }
}

pub fn dropped(lines: u64, lang: Lang) -> String {
    match (lines, lang) {
        (0, _) => lang.pick("Earlier output no longer kept", "更早的输出已不再保留").to_owned(),
        (_, Lang::En) => format!("{} earlier line{} no longer kept", grouped(lines), plural(lines)),
        (_, Lang::Zh) => format!("更早的 {} 行已不再保留", grouped(lines)),
    }
}

pub fn loading_earlier(lang: Lang) -> String {
    lang.pick("Loading earlier output…", "正在加载更早的输出…").to_owned()
}

pub fn new_lines(lines: u64, lang: Lang) -> String {
    match (lines, lang) {
        (0, _) => lang.pick("Back to the end", "回到末尾").to_owned(),
        (_, Lang::En) => format!("{} new line{}", grouped(lines), plural(lines)),
        (_, Lang::Zh) => format!("新增 {} 行", grouped(lines)),
    }
}

pub fn matches(current: Option<u64>, total: u64, lang: Lang) -> String {
    match (current, total, lang) {
        (_, 0, _) => lang.pick("No matches", "无匹配").to_owned(),
        (Some(at), _, _) => {
            format!("{}{}{}", grouped(at), lang.pick(" of ", " / "), grouped(total))
        }
        (None, 1, Lang::En) => "1 match".to_owned(),
        (None, _, _) => format!("{}{}", grouped(total), lang.pick(" matches", " 处匹配")),
    }
}

pub fn errors(current: Option<usize>, total: usize, lang: Lang) -> String {
    match current {
        Some(at) => {
            lang.pick(format!("Error {at} of {total}"), format!("第 {at} 处错误，共 {total} 处"))
        }
        None => {
            lang.pick(format!("{total} error{}", plural(total as u64)), format!("{total} 处错误"))
        }
    }
}
