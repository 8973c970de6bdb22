//! The shape that each service asks for. In all of them an alert's words stay words: they mention
//! nobody and are no markup.

use serde_json::{Value, json};

use super::Message;
use super::message::inert;
use crate::conversation::one_line;
use crate::limits::clip;

/// The most text in a message, in bytes, which leaves room for the link within each service's limit.
const DISCORD_BYTES: usize = 1_500;
const OTHERS_BYTES: usize = 3_000;
const TITLE_CHARS: usize = 200;

/// Who reads what is posted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Service {
    /// A program, or a chat that shows `text`.
    Json,
    /// An incoming webhook.
    Slack,
    /// A channel's webhook.
    Discord,
    /// A topic.
    Ntfy,
    /// A workflow's webhook.
    Teams,
    /// A bot's `sendMessage`.
    Telegram {
        /// The id of the chat.
        chat: String,
    },
}

/// What to post.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Request {
    /// Each value is one line, and may be of any script.
    pub headers: Vec<(&'static str, String)>,
    /// In UTF-8.
    pub body: String,
}

impl Service {
    /// The name of the service at this address, for [`named`](Self::named).
    pub fn name_at(host: &str, path: &str) -> &'static str {
        let host = format!(".{}", host.to_ascii_lowercase());
        let is_under = |domains: &[&str]| domains.iter().any(|domain| host.ends_with(domain));
        match () {
            _ if is_under(&[".hooks.slack.com", ".hooks.slack-gov.com"]) => "slack",
            // Below a webhook, Discord has an address that takes Slack's shape.
            _ if is_under(&[".discord.com", ".discordapp.com"]) => {
                if path.ends_with("/slack") {
                    "slack"
                } else {
                    "discord"
                }
            }
            _ if host.starts_with(".ntfy.") => "ntfy",
            _ if is_under(&[
                ".webhook.office.com",
                ".logic.azure.com",
                ".api.powerplatform.com",
            ]) =>
            {
                "teams"
            }
            _ if path.starts_with("/bot")
                && path.to_ascii_lowercase().ends_with("/sendmessage") =>
            {
                "telegram"
            }
            _ => "json",
        }
    }

    /// The service of this name. `chat` is the `chat_id` in its address.
    pub fn named(name: &str, chat: Option<String>) -> Result<Self, String> {
        match name.to_ascii_lowercase().as_str() {
            "json" => Ok(Self::Json),
            "slack" => Ok(Self::Slack),
            "discord" => Ok(Self::Discord),
            "ntfy" => Ok(Self::Ntfy),
            "teams" => Ok(Self::Teams),
            "telegram" => chat.map(|chat| Self::Telegram { chat }).ok_or_else(|| {
                "Telegram needs the chat, as in https://api.telegram.org/botTOKEN/sendMessage?chat_id=123".into()
            }),
            _ => Err(format!("“{name}” is none of slack, discord, ntfy, teams, telegram and json")),
        }
    }

    /// The message, as this service wants it.
    pub fn request(&self, message: &Message) -> Request {
        let (text, link) = (inert(&message.lines().join("\n")), &message.link);
        let body = match self {
            Self::Json => message.json(),
            Self::Slack => {
                let text = format!("{}\n{link}", clip(&text, OTHERS_BYTES));
                let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
                json!({ "text": text, "mrkdwn": false, "unfurl_links": false, "unfurl_media": false })
            }
            Self::Discord => {
                const SUPPRESS_EMBEDS: u32 = 1 << 2;
                let content = format!("{}\n{link}", clip(&without_markdown(&text), DISCORD_BYTES));
                json!({ "content": content, "allowed_mentions": { "parse": [] }, "flags": SUPPRESS_EMBEDS })
            }
            Self::Ntfy => return ntfy(message),
            Self::Teams => adaptive_card(message),
            Self::Telegram { chat } => json!({
                "chat_id": chat,
                "text": format!("{}\n{link}", clip(&text, OTHERS_BYTES)),
                "link_preview_options": { "is_disabled": true },
            }),
        };
        Request {
            headers: vec![("content-type", "application/json".into())],
            body: format!("{body}\n"),
        }
    }
}

fn without_markdown(text: &str) -> String {
    let mut plain = String::new();
    for char in text.chars() {
        let starts_line =
            plain.trim_end_matches(' ').chars().next_back().is_none_or(|last| last == '\n');
        if "\\*_~`|[]<".contains(char) || starts_line && "#>-".contains(char) {
            plain.push('\\');
        }
        plain.push(char);
    }
    plain
}

fn ntfy(Message { title, reason, rest, link, is_calm, .. }: &Message) -> Request {
    let headers = vec![
        ("content-type", "text/plain; charset=utf-8".into()),
        ("title", one_line(title, TITLE_CHARS)),
        ("click", link.clone()),
        ("priority", if *is_calm { "default" } else { "high" }.into()),
    ];
    Request {
        headers,
        body: clip(&[std::slice::from_ref(reason), rest].concat().join("\n"), OTHERS_BYTES),
    }
}

/// A `TextBlock` would be read as Markdown, and a `TextRun` is not.
fn adaptive_card(message: &Message) -> Value {
    let block = |(place, line): (usize, &String)| {
        let weight = if place == 0 { "Bolder" } else { "Default" };
        let run = json!({ "type": "TextRun", "text": clip(line, OTHERS_BYTES), "weight": weight });
        json!({ "type": "RichTextBlock", "inlines": [run] })
    };
    let card = json!({
        "$schema": "http://adaptivecards.io/schemas/adaptive-card.json",
        "type": "AdaptiveCard",
        "version": "1.2",
        "body": Value::from_iter(message.lines().iter().enumerate().map(block)),
        "actions": [{ "type": "Action.OpenUrl", "title": "Open in Porthole", "url": message.link }],
    });
    let attachment = json!({ "contentType": "application/vnd.microsoft.card.adaptive", "contentUrl": null, "content": card });
    json!({ "type": "message", "attachments": [attachment] })
}
