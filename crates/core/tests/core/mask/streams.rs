//! Properties of masking a stream: escapes and write boundaries may fall anywhere.

use fastrand::Rng;
use porthole_core::mask::{MASK, Masker, Secrets};

use super::cases::{body, case, keys, named, tokens};
use super::known::{PRINTED, VALUE, wrapped};
use super::ordinary::ORDINARY;
use crate::support::test;

const ESCAPES: [&str; 10] = [
    "\x1b[m",
    "\x1b[01;31m\x1b[K",
    "\x1b[38:2::1:2:3m",
    "\x1b[?25l",
    "\x1b[0 q",
    "\x1b(B",
    "\x1b7",
    "\x1b]8;;https://example.com/é\x1b\\",
    "\x1b]0;title\x07",
    "\x1bP1$r\x1b\\",
];

fn marked() -> Vec<String> {
    let others = PRINTED.into_iter().chain(ORDINARY.lines()).map(str::to_owned);
    [tokens(), named(), keys(), others.collect()].concat()
}

/// Masks `text` in writes of at most `most` bytes, or of one character.
fn in_writes(secrets: &Secrets, mut text: &str, most: usize, random: &mut Rng) -> String {
    let (mut masker, mut shown) = (Masker::new(secrets.clone()), String::new());
    while !text.is_empty() {
        let (write, rest) = text.split_at(text.ceil_char_boundary(random.usize(1..=most)));
        shown += masker.push(write);
        text = rest;
    }
    shown + masker.push_last("")
}

#[test]
fn escapes_and_write_boundaries_anywhere_in_a_secret_change_nothing() {
    let (secrets, mut random) = (Secrets::new([VALUE]), Rng::with_seed(2));
    for marked in marked() {
        for rarity in [1, 3, 10, 40] {
            // Escapes inside a secret come out after its mask, and the others where they were.
            let (mut text, mut expected) = (String::new(), String::new());
            let (mut inside, mut begins) = (false, false);
            for c in marked.chars().chain(['\n']) {
                if matches!(c, '«' | '»') {
                    (inside, begins) = (c == '«', c == '«');
                    continue;
                }
                if random.usize(..rarity) == 0 {
                    let escape = ESCAPES[random.usize(..ESCAPES.len())];
                    text += escape;
                    expected += escape;
                }
                text.push(c);
                if std::mem::take(&mut begins) {
                    expected += MASK;
                } else if !inside {
                    expected.push(c);
                }
            }
            for most in [1, 7, 100, text.len()] {
                assert_eq!(in_writes(&secrets, &text, most, &mut random), expected, "{marked}");
            }
        }
    }
}

#[test]
fn any_text_is_masked_alike_however_it_is_cut() {
    let (secrets, mut random) = (Secrets::new([VALUE, "%abcdef"]), Rng::with_seed(3));
    let mut texts: Vec<String> = marked().iter().map(|marked| case(marked).0 + "\n").collect();
    texts.extend((30..60).map(|before| wrapped(VALUE, before, 64, "| ")));
    texts.extend(ESCAPES.into_iter().chain(["\x1b[H", "4%abcdef", "é漢🙂"]).map(str::to_owned));
    texts.extend(["é".repeat(200), " ".repeat(70)]);
    for round in 0..60 {
        let mut text = String::new();
        for _ in 0..400 {
            let part = &texts[random.usize(..texts.len())];
            let mut cut = || part.ceil_char_boundary(random.usize(..=part.len()));
            text += [&part[..cut()], &part[cut()..], part][random.usize(..3)];
        }
        let whole = secrets.mask(&text);
        for most in [1, 20, 3000] {
            let shown = in_writes(&secrets, &text, most, &mut random);
            let same = whole.bytes().zip(shown.bytes()).take_while(|(a, b)| a == b).count();
            let near = |it: &str| -> String {
                it[it.floor_char_boundary(same.saturating_sub(150))..].chars().take(250).collect()
            };
            assert!(shown == whole, "round {round}:\n{:?}\n{:?}", near(&whole), near(&shown));
        }
        // Pauses may show a little more, and must cut no character in two.
        let mut masker = Masker::new(secrets.clone());
        for c in text.chars().take(5000) {
            masker.push(c.encode_utf8(&mut [0; 4]));
            masker.release();
        }
    }
}

#[test]
fn no_flood_is_held_back_beyond_the_limit() {
    let secrets = Secrets::new(["hunter2"]);
    let floods = [
        ("hunt", "\x1b[0m"),
        ("hunt\x1b]0;", "title "),
        ("hunt\x1b[", "1;"),
        ("", "eyJ-"),
        ("", "://a:"),
        ("a://b:", "c"),
        ("password=\"", "a b"),
        ("-----BEGIN PRIVATE KEY-----", "a"),
    ];
    for (start, repeated) in floods {
        let (mut masker, part) = (Masker::new(secrets.clone()), repeated.repeat(1000));
        let (mut written, mut shown) = (start.to_owned(), masker.push(start).to_owned());
        while written.len() < 400_000 {
            written += &part;
            shown += masker.push(&part);
            assert!(written.len() - shown.len() <= 128 * 1024, "{start:?} {repeated:?}");
        }
        assert!(shown + masker.push_last("") == written, "{start:?} {repeated:?}");
    }
}

#[test]
fn a_masker_begins_anew_after_its_last_part() {
    let mut masker = Masker::new(Secrets::default());
    assert_eq!(masker.push_last("TOKEN=\x1b["), "TOKEN=\x1b[");
    assert_eq!(masker.push_last(&format!("ghp_{}", body(36))), "ghp_[masked]");
}
