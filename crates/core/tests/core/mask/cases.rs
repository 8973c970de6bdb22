//! What is masked with no value known. Secrets are built from parts, so that no scanner reports them.

use porthole_core::mask::{MASK, Secrets};

use crate::support::test;

/// What tools put before each line. `N` stands for its number.
pub const PREFIXES: [&str; 10] = [
    "web-1  | ",
    "2026-01-02T03:04:0N.123Z ",
    "     N\t",
    "certs/key.pem:N:",
    "key.pem-N-",
    "+",
    "-",
    "> ",
    "#5 0.N ",
    "time=\"N\" level=INFO msg=",
];

pub fn prefixed(prefix: &str, lines: &[&str], end: &str) -> String {
    let line = |(n, line)| format!("{}{line}{end}", prefix.replacen('N', &format!("{n}"), 1));
    lines.iter().enumerate().map(line).collect()
}

pub fn body(length: usize) -> String {
    "Ma1dE2uP3x".chars().cycle().take(length).collect()
}

/// A text, and its masked form. `marked` has each secret between `«` and `»`.
pub fn case(marked: &str) -> (String, String) {
    let parts = marked.split(['«', '»']);
    let masked = parts.clone().enumerate().map(|(n, part)| if n % 2 == 0 { part } else { MASK });
    (parts.collect(), masked.collect())
}

pub fn tokens() -> Vec<String> {
    let (b20, b40, b70) = (body(20), body(40), body(70));
    let prefixes = "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- gloas- gldt- glrt- glrtr- glcbt- \
        glptt- glft- glimt- glagent- glsoat- glffct- glwt- sk- sk-ant- sk-proj- sk-svcacct- \
        sk-admin- sk-or-v1- gsk_ xai- pplx- hf_ AIza ya29. GOCSPX- dop_v1_ xoxb- xoxe- xoxp- \
        xoxe.xoxp- xapp-1- sk_live_ sk_test_ rk_live_ rk_test_ whsec_ npm_ pypi-AgE dckr_pat_";
    let simple = prefixes.split(' ').map(|prefix| format!("use {prefix}«{b70}»."));
    let others = [
        format!("ghs_«123456_eyJ{b20}.eyJ{b70}-{b70}.{b40}_-x». Next"),
        format!("glrt-«t1_{b40}.01.0a1b2c3d4» glcbt-«64_{b20}»"),
        format!("https://hooks.slack.com/services/«T0000/B0000/{b20}» answered"),
        format!("https://discord.com/api/webhooks/«123456789012345678/{b70}»"),
        format!("sent bearer «{b40}», then"),
    ];
    simple.chain(others).collect()
}

pub fn named() -> Vec<String> {
    let cases = [
        "DB_PASSWORD=«madeUp42»",
        "DB_PASSWORD=«swordfish»\r",
        "MYSQL_PWD=«p@ss;w&rd'x(1» mysql",
        "SECRET_KEY_BASE=«RANDOM»",
        "OPENAI_KEY=«RANDOM»",
        "export X_TOKEN=\"«made up 42»\"",
        r"+ DB_PASS='«made'\''Up»'",
        "aws_secret_access_key = «RANDOM/+x»",
        "aws configure set aws_secret_access_key «RANDOM»",
        "password = «swordfish»",
        "spring.datasource.password=«swordfish»",
        "//registry.example/:_authToken=«RANDOM»",
        r#"{"user":"bob","password":"«made\"Up»","SecretAccessKey": "«RANDOM»"}"#,
        r#"{"body":"{\"client_secret\":\"«madeUp42»\"}"}"#,
        r#"{"auth": "«RANDOM==»"}"#,
        r#""a\nTOKEN=«madeUp42»\nb""#,
        "{'api_key': '«madeUp42»'}",
        "  password: «madeUp42» # a comment",
        "  password: «swordfish»",
        "  POSTGRES_PASSWORD: «my-secret-pw»",
        "login --password=«swordfish» --token «madeUp42» -v",
        "GET /a?token=«madeUp42»&b=1&access_token=«abcdefgh» HTTP/1.1",
        "https://bucket.example/a?X-Amz-Signature=«RANDOM»&b=1",
        "host=db password=«swordfish» user=bob",
        "Server=db;Password=«made!Up»;Pwd=«madeUp42»;",
        "<password>«swordfish»</password>",
        "> Authorization: Basic «Ym9iOnB3»\r",
        "-H 'authorization: token «madeUp42»' -H \"X-Api-Key: «madeUp42»\"",
        "{\"AUTHORIZATION\": \"bearer «madeUp42»\"}",
        "PRIVATE-TOKEN: «madeUp42»",
        "AWS_SESSION_TOKEN=«LONG» x",
        "{\"refresh_token\":\"«LONG»\"}",
        "postgres://app:«madeUp42»@db.example/shop?a=b@c",
        "redis://:«pw»@db:6379, amqp://u:«p/ss@w»@mq",
        "smtp://me@example.com:«1234»@mail.example",
        "https://aws:«LONG»@registry.example/simple",
        r#""mysql:\/\/app:«made%2FUp»@db\/shop""#,
    ];
    cases.map(|it| it.replace("RANDOM", &body(40)).replace("LONG", &body(900))).into()
}

pub fn keys() -> Vec<String> {
    let edge = |word: &str, title: &str| format!("-----{word} {title} KEY-----");
    let (begin, end) = (edge("BEGIN", "RSA PRIVATE"), edge("END", "RSA PRIVATE"));
    let line = format!("{}+/{}", body(31), body(31));
    let hidden = format!("«{line}»");
    let headers =
        ["Proc-Type: 4,ENCRYPTED", "DEK-Info: AES-128-CBC,00112233445566778899AABBCCDDEEFF"];
    let pem = [&begin, headers[0], headers[1], "", &hidden, &hidden, "«Ma1dE2uP»", &end, &line];
    let pgp_begin = edge("BEGIN", "PGP PRIVATE").replace("KEY", "KEY BLOCK");
    let pgp = [&pgp_begin, "Comment: Bob", "", &hidden, "«Ma1dEw==»", "«=Ma1d»", "-----END PGP"];
    let mut cases = vec![
        format!(
            "{begin}\r\n{}\r\n{}\r\n\r\n«{line}\r\n{line}\r\nAB==»\r\n{end}",
            headers[0], headers[1]
        ),
        format!("key: |\n    {begin}\n    «{line}\n    {line}\n    Ma1d»\n    {end}"),
        format!(
            r#"{{"private_key": "{begin}\n«{line}\n{}\nAB==»\n{end}\n"}}"#,
            line.replace('/', r"\/")
        ),
        format!("{begin} «{line} {line} Ma1d» {end}"),
        format!("> {begin}\n> {hidden}\n> «made»\n> {end}"),
        format!("{begin}\n{hidden}\ndone\nand the key was cut short\n"),
        format!("{begin}«{}»{end}", body(1030)),
        format!("a | {begin}\nb | ready\na | {hidden}\nb | done\na | {hidden}\na | {end}"),
    ];
    for prefix in PREFIXES {
        cases.extend([prefixed(prefix, &pem, "\n"), prefixed(prefix, &pgp, "\r\n")]);
    }
    cases
}

pub fn assert_masks(secrets: &Secrets, cases: impl IntoIterator<Item: AsRef<str>>) {
    let mut wrong = Vec::new();
    for (text, masked) in cases.into_iter().map(|it| case(it.as_ref())) {
        for end in ["", "\n"] {
            let shown = secrets.mask(&format!("{text}{end}"));
            if shown != format!("{masked}{end}") {
                wrong.push(format!("{text:?} became\n{shown:?}"));
                break;
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn tokens_are_known_by_their_shapes() {
    assert_masks(&Secrets::default(), tokens());
}

#[test]
fn values_beside_a_name_and_passwords_in_urls_are_masked() {
    assert_masks(&Secrets::default(), named());
}

#[test]
fn private_keys_are_masked_through_headers_and_prefixes() {
    assert_masks(&Secrets::default(), keys());
}

#[test]
fn escapes_hide_no_secret_and_all_come_out() {
    let token = body(36);
    let cases = [
        format!("GH=\x1b[01;31m\x1b[Kghp_\x1b[m\x1b[K«{token}»"),
        "\x1b[34m\"password\"\x1b[0m: \x1b[32m\"«madeUp42»\"\x1b[0m".into(),
        format!("\x1b]8;;https://u:«madeUp42»@host/?token=«{token}»\x1b\\link\x1b]8;;\x1b\\"),
        format!("\x1b]0;ghp_«{token}»\x07title"),
        format!("word\x1b[2;1Hsk-«{token}» ta\x1b[1msk-{token}"),
    ];
    assert_masks(&Secrets::default(), cases);
    let shown = Secrets::new(["hunter2"]).mask("a \x1b[1mhu\x1b(Bnt\x1b[0mer2 b");
    assert_eq!(shown, "a \x1b[1m[masked]\x1b(B\x1b[0m b");
}
