//! Each chat service's shape, with output that tries to mention people and to be markup.

use porthole_core::alerts::Service;
use serde_json::json;

use crate::receiver::{Post, Receiver};
use crate::support::{TestServer, porthole};

const CAUSE: &str = "error: @everyone <!channel> <@U1> *a* [b](c) & `d`";

/// What a target gets for one failed job in a session called 夜间, and the link to that job.
fn post_to(target: &str) -> (Post, String) {
    let receiver = Receiver::answering(&[]);
    let server = TestServer::start(&[
        "--notify",
        &target.replace("HOST", &receiver.host),
        "--notify-detail",
    ]);
    let key = server.open(json!({ "sessionId": "夜间", "label": "make" }))["key"]
        .as_str()
        .unwrap()
        .to_owned();
    server.append(&key, &format!("{CAUSE}\n"));
    server.ok(
        "POST",
        &format!("/api/activities/{key}/end"),
        json!({"status": "failed", "detail": "exit code: 2"}),
    );
    (receiver.next(), format!("{}/?session=%E5%A4%9C%E9%97%B4&open={key}", server.url))
}

#[test]
fn slack_gets_escaped_text_that_is_not_mrkdwn() {
    let (post, link) = post_to("slack+http://HOST/services/T/B/x");
    let quoted = "“error: @\u{200b}everyone &lt;!channel&gt; &lt;@\u{200b}U1&gt; *a* [b]\u{200b}(c) &amp; `d`”";
    let text = format!("夜间: make: exit code: 2\n{quoted}\n{}", link.replace('&', "&amp;"));
    assert_eq!(
        post.json(),
        json!({"text": text, "mrkdwn": false, "unfurl_links": false, "unfurl_media": false})
    );
}

#[test]
fn discord_gets_content_and_may_mention_nobody() {
    let (post, link) = post_to("discord+http://HOST/api/webhooks/1/x");
    let quoted =
        r"“error: @~everyone \<!channel> \<@~U1> \*a\* \[b\]~(c) & \`d\`”".replace('~', "\u{200b}");
    let content = format!("夜间: make: exit code: 2\n{quoted}\n{link}");
    assert_eq!(
        post.json(),
        json!({"content": content, "allowed_mentions": {"parse": []}, "flags": 4})
    );
}

#[test]
fn ntfy_gets_plain_text_with_the_title_and_the_link_in_headers() {
    let (Post { line, headers, body, .. }, link) = post_to("ntfy+http://HOST/builds");
    assert_eq!((&*line, body), ("POST /builds HTTP/1.1", format!("make: exit code: 2\n“{CAUSE}”")));
    assert_eq!([&headers["title"], &headers["click"]], ["=?UTF-8?B?5aSc6Ze0?=", &link]);
    assert_eq!(
        [&headers["content-type"], &headers["priority"]],
        ["text/plain; charset=utf-8", "high"]
    );
}

#[test]
fn teams_gets_an_adaptive_card_of_text_runs() {
    let (post, link) = post_to("teams+http://HOST/workflows/1");
    let message = post.json();
    let (attachment, card) = (&message["attachments"][0], &message["attachments"][0]["content"]);
    assert_eq!(
        [&message["type"], &attachment["contentType"], &card["type"]],
        ["message", "application/vnd.microsoft.card.adaptive", "AdaptiveCard"]
    );
    let run = json!({"type": "TextRun", "text": format!("“{CAUSE}”"), "weight": "Default"});
    assert_eq!(card["body"][1], json!({"type": "RichTextBlock", "inlines": [run]}));
    assert_eq!(card["actions"][0]["url"], link);
}

#[test]
fn telegram_gets_its_chat_and_text_with_no_parse_mode() {
    let (post, link) = post_to("http://HOST/bot1:x/sendMessage?chat_id=-100");
    let quoted = "“error: @\u{200b}everyone <!channel> <@\u{200b}U1> *a* [b]\u{200b}(c) & `d`”";
    let text = format!("夜间: make: exit code: 2\n{quoted}\n{link}");
    assert_eq!(
        post.json(),
        json!({"chat_id": "-100", "text": text, "link_preview_options": {"is_disabled": true}})
    );
}

#[test]
fn a_service_is_known_by_its_address_and_a_wrong_target_is_refused_with_the_reason() {
    for (host, path, name) in [
        ("hooks.slack.com", "/services/T/B/x", "slack"),
        ("Discord.com", "/api/webhooks/1/x", "discord"),
        ("ptb.discord.com", "/api/webhooks/1/x/slack", "slack"),
        ("ntfy.sh", "/builds", "ntfy"),
        ("a.b.environment.api.powerplatform.com", "/powerautomate", "teams"),
        ("prod-1.westus.logic.azure.com", "/workflows/1", "teams"),
        ("api.telegram.org", "/bot1:x/sendMessage", "telegram"),
        ("notdiscord.com", "/api/webhooks/1/x", "json"),
    ] {
        assert_eq!(Service::name_at(host, path), name, "{host}");
    }
    let workspace = tempfile::tempdir().unwrap();
    for (target, why) in
        [("irc+http://127.0.0.1/", "is none of slack"), ("telegram+http://127.0.0.1/", "chat_id=")]
    {
        let output =
            porthole(workspace.path()).args(["serve", "--notify", target]).output().unwrap();
        assert!(String::from_utf8_lossy(&output.stderr).contains(why), "{target}");
    }
}
