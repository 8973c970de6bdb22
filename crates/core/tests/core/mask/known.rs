//! Known values: which variables give one, and the forms in which it is found.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use porthole_core::mask::{MASK, Secrets};

use super::cases::{PREFIXES, assert_masks, body, prefixed};
use crate::support::test;

pub const VALUE: &str = "made Up'x\"y/é<$!~42";

/// [`VALUE`], as each tool prints it.
pub const PRINTED: [&str; 15] = [
    "«made Up'x\"y/é<$!~42»",
    r#"bash -x: '«made Up'\''x"y/é<$!~42»'"#,
    r#"dash: '«made Up'"'"'x"y/é<$!~42»'"#,
    r#"printf %q: «made\ Up\'x\"y/é\<\$\!~42»"#,
    r#"in the C locale: $'«made Up\'x"y/\303\251<$!~42»'"#,
    r#"declare -x A="«made Up'x\"y/é<\$!~42»""#,
    r#"jq: "«made Up'x\"y/é<$!~42»""#,
    r#"Python: "«made Up'x\"y/\u00e9<$!~42»""#,
    r#"PHP: "«made Up'x\"y\/\u00e9<$!~42»""#,
    r#"Go: "«made Up'x\"y/é\u003c$!~42»""#,
    r#"twice: \"«made Up'x\\\"y/é<$!~42»\""#,
    "@uri: «made%20Up%27x%22y%2F%C3%A9%3C%24%21~42»",
    "encodeURIComponent: «made%20Up'x%22y%2F%C3%A9%3C%24!~42»",
    "quote: «made%20Up%27x%22y/%C3%A9%3C%24%21~42»",
    "form: «made+Up%27x%22y%2f%c3%a9%3c%24%21%7e42»",
];

#[test]
fn a_value_is_masked_as_shells_json_and_urls_write_it() {
    assert_masks(&Secrets::new([VALUE]), PRINTED);
}

#[test]
fn a_value_is_masked_in_base64_at_every_alignment() {
    let secrets = Secrets::new([VALUE]);
    assert_eq!(secrets.mask(&STANDARD.encode(VALUE)), MASK);
    assert_eq!(secrets.mask(&STANDARD.encode(format!("{VALUE}\n"))), MASK);
    for before in 0..6 {
        for engine in [STANDARD, URL_SAFE_NO_PAD] {
            let text = engine.encode(format!("{}{VALUE} and more", "u".repeat(before)));
            let (start, end) = ((before * 8).div_ceil(6), (before + VALUE.len()) * 8 / 6);
            let shown = secrets.mask(&text);
            let (head, tail) = shown.split_once(MASK).expect(&shown);
            assert!(head == &text[..start] && text[end..].ends_with(tail), "{shown}");
        }
    }
}

/// `value` after `before` other bytes, in base64 wrapped at `width`.
pub fn wrapped(value: &str, before: usize, width: usize, prefix: &str) -> String {
    let text = STANDARD.encode(format!("{}{value}{}", "\0".repeat(before), "\0".repeat(60)));
    let lines = text.as_bytes().chunks(width).map(|line| str::from_utf8(line).unwrap());
    prefixed(prefix, &lines.collect::<Vec<_>>(), "\r\n")
}

#[test]
fn a_value_is_masked_in_wrapped_base64() {
    let mut random = fastrand::Rng::with_seed(1);
    let long: String = (0..700).map(|_| random.alphanumeric()).collect();
    for value in ["hunter22", VALUE, &long] {
        let secrets = Secrets::new([value]);
        for (before, width) in (0..60).flat_map(|before| [(before, 64), (before, 76)]) {
            for prefix in ["", "| ", "+"] {
                let shown = secrets.mask(&wrapped(value, before, width, prefix)).replace(MASK, "");
                // Zeros are `A`s. Two characters are shared with them, and three may end a line.
                let left = shown.matches(|c: char| c.is_alphanumeric() && c != 'A').count();
                assert!(left <= 5, "{shown}");
            }
        }
    }
}

#[test]
fn a_value_of_several_lines_is_masked_after_any_prefix() {
    let secrets = Secrets::new(["first line\n  second line\n"]);
    let lines = ["«first line»", "  «second line»", "third line"];
    assert_masks(&secrets, PREFIXES.map(|prefix| prefixed(prefix, &lines, "\r\n")));
    assert_masks(&secrets, [r#""«first line\n  second line»\n""#]);
}

#[test]
fn a_long_value_is_one_mask() {
    let value: String = (0..3000).map(|n| format!("{n}é")).collect();
    assert_masks(&Secrets::new([&value]), [format!("a «{value}» b")]);
}

#[test]
fn variables_are_secret_by_their_names() {
    let is_masked = |name: &str, value: &str| {
        Secrets::from_environment([(name, value)], &[]).mask(value) == MASK
    };
    let secret = "SECRET_KEY_BASE OPENAI_KEY MYSQL_PWD DB_PASS PGPASSWORD SSHPASS GITHUB_PAT TOKEN \
        API_KEY_2 DB_PASSWORD_PROD npm_config__authToken stripe_key REDISCLI_AUTH CACHE_TOKEN \
        SLACK_WEBHOOK_URL SMTP_CREDENTIALS";
    for name in secret.split(' ') {
        assert!(is_masked(name, "made-up"), "{name}");
    }
    let other = "PWD OLDPWD SSH_AUTH_SOCK SSH_KEY_PATH API_KEY_FILE KEYBOARD BYPASS COMPASS MONKEY \
        PATH XAUTHORITY GIT_AUTHOR_NAME GIT_ASKPASS TOKENIZERS_PARALLELISM MAX_TOKENS PUBLIC_KEY \
        CACHE_KEY GPG_KEY PASSWORD_STORE_DIR SECRET_NAME TOKEN_URL";
    for name in other.split(' ') {
        assert!(!is_masked(name, "made-up"), "{name}");
    }
    assert!(is_masked("DB_PASS", "123456") && is_masked("AWS_KEY", &format!("/{}", body(39))));
    for value in ["true", "disabled", "100000", "/home/bob/.ssh/id", "~/key.json"] {
        assert!(!is_masked("SSH_KEY", value) && !is_masked("APP_CREDENTIALS", value), "{value}");
    }
}

#[test]
fn a_password_inside_a_variable_is_masked_alone_too() {
    let variables = [
        ("DATABASE_URL", "postgres://app:made%2FUp42@db.example/shop"),
        ("CONNECTION", "Server=db;Password=otherOne7;"),
        ("LOCAL_URL", "postgres://postgres:postgres@db/shop"),
    ];
    let secrets = Secrets::from_environment(variables, &[]);
    assert_masks(&secrets, ["«made/Up42» «made%2FUp42» «otherOne7» postgres db.example"]);
}
