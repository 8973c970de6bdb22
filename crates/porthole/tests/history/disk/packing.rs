//! What has settled is compressed, and has its text beside it for search.

use std::fs;
use std::path::PathBuf;

use serde_json::json;

use super::{folder, stop};
use crate::support::{TestServer, tree, wait_for};
use crate::{gaps, lines, settled, start};

fn pages(server: &TestServer) -> Vec<PathBuf> {
    tree(&folder(server))
        .into_iter()
        .filter(|it| it.extension().is_some_and(|it| it == "text"))
        .collect()
}

fn wait_until_packed(server: &TestServer, text_bytes: usize) {
    wait_for("compression", || {
        (server.metric("history_bytes") < text_bytes as u64 / 2).then_some(())
    });
}

#[test]
fn it_takes_under_half_the_room_and_reads_the_same() {
    let (mut server, text) = (start(&[]), lines(200_000));
    let key = settled(&server, json!({}), &text);
    wait_until_packed(&server, text.len());
    let length = |file: &PathBuf| fs::read(file).map_or(0, |it| it.len());
    let on_disk: usize = tree(&folder(&server).join("output")).iter().map(length).sum();
    assert!(on_disk as u64 <= server.metric("history_bytes"), "the text is inside the caps");
    server.restart();
    assert_eq!(gaps(&server, &key, &text), []);
}

#[test]
fn text_that_is_damaged_or_missing_is_made_again() {
    let (mut server, text) = (start(&[]), lines(200_000));
    settled(&server, json!({}), &text);
    wait_until_packed(&server, text.len());
    stop(&mut server);
    let before = pages(&server);
    let whole = Vec::from_iter(before.iter().map(|page| fs::read(page).unwrap()));
    fs::write(&before[0], &whole[0][..whole[0].len() / 2]).unwrap();
    fs::remove_file(&before[1]).unwrap();
    server.restart();
    let found = server.search(&["0000 好"]);
    assert!(found.iter().map(|it| it["line"].as_u64().unwrap()).eq((1..=20).map(|n| n * 10_000)));
    let is_whole =
        |(page, bytes): (&PathBuf, &Vec<u8>)| fs::read(page).is_ok_and(|it| it == *bytes);
    wait_for("the text", || before.iter().zip(&whole).all(is_whole).then_some(()));
}

#[test]
fn kills_during_compression_lose_nothing() {
    let (mut server, text) = (start(&[]), lines(600_000));
    let key = settled(&server, json!({}), &text);
    stop(&mut server);
    for made in 1..=3 {
        server.restart();
        wait_for("another page", || (pages(&server).len() >= made).then_some(()));
    }
    server.restart();
    wait_until_packed(&server, text.len());
    assert_eq!(gaps(&server, &key, &text), []);
    assert_eq!(server.search(&["00000 好"]).len(), 6);
}
