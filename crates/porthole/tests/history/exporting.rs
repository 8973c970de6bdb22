//! `porthole export`, of runs.

use std::process::Command;

use serde_json::json;

use crate::{lines, settled, start};

const TEXT: &str = "\x1b[31m<script>alert(1)</script>\x1b[m\n10%\r99%\n";

#[test]
fn text_is_what_a_terminal_shows() {
    let server = start(&[]);
    settled(&server, json!({}), &(lines(20_000) + TEXT));
    let shown = lines(20_000) + "<script>alert(1)</script>\n99%\n";
    assert!(server.stdout_of(&["export", "last", "--format", "TEXT"]) == shown);
}

#[test]
fn a_page_keeps_text_as_text() {
    let server = start(&[]);
    settled(&server, json!({ "label": "</title><img src=x>" }), TEXT);
    let page = server.stdout_of(&["export", "bash-1"]);
    assert!(page.contains("&lt;script&gt;alert(1)") && page.contains("99%"), "{page}");
    assert!(!["<script", "<img", "10%\r"].iter().any(|it| page.contains(it)), "{page}");
}

#[test]
fn asciinema_plays_a_cast() {
    let server = start(&[]);
    settled(&server, json!({}), TEXT);
    let file = server.workspace.path().join("run.cast");
    std::fs::write(&file, server.stdout_of(&["export", "last", "--format", "cast"])).unwrap();
    let mut player = Command::new("asciinema");
    player.args(["play", "--speed", "100"]).arg(file).env("HOME", server.workspace.path());
    let played = player.env("LC_ALL", "C.UTF-8").output().expect("asciinema must be on PATH");
    assert!(played.status.success(), "{played:?}");
    assert!(
        String::from_utf8_lossy(&played.stdout).contains(&TEXT.replace('\n', "\r\n")),
        "{played:?}"
    );
}

#[test]
fn nothing_to_export_is_an_error() {
    let server = start(&[]);
    for arguments in [&["export", "bash-1"][..], &["export", "--session", "nobody"]] {
        let (code, out, err) = server.outcome_of(arguments);
        assert!(code == 1 && out.is_empty() && !err.is_empty(), "{err}");
    }
}
