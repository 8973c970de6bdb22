//! Secrets known by shape: a public prefix, which stays, and a body, which is hidden.
//!
//! Each least length is under the issuer's own, since issuers lengthen their tokens and logs cut
//! them short.

use std::ops::Range;

use super::reader::Alphabet::{self, *};
use super::reader::{Reader, Runs};

pub(super) struct Shape {
    pub prefix: &'static str,
    /// Whether the prefix also occurs inside ordinary words, as `sk-` does in `task-`.
    common: bool,
    body: Body,
}

enum Body {
    /// At least this many bytes of one alphabet.
    Run(usize, Alphabet),
    WebToken,
}

const fn token(prefix: &'static str, least: usize, alphabet: Alphabet) -> Shape {
    Shape { prefix, common: false, body: Body::Run(least, alphabet) }
}

const fn word(prefix: &'static str, least: usize, alphabet: Alphabet) -> Shape {
    Shape { prefix, common: true, body: Body::Run(least, alphabet) }
}

pub(super) const SHAPES: &[Shape] = &[
    // GitHub. An installation's token is `ghs_<app id>_<JWT>`.
    token("ghp_", 20, Word),
    token("gho_", 20, Word),
    token("ghu_", 20, Dotted),
    word("ghs_", 20, Dotted),
    token("ghr_", 20, Word),
    token("github_pat_", 20, Word),
    // GitLab. A routable token ends in a dot and a checksum.
    token("glpat-", 20, Dotted),
    token("gloas-", 20, Dotted),
    token("gldt-", 20, Dotted),
    token("glrt-", 20, Dotted),
    token("glrtr-", 20, Dotted),
    token("glcbt-", 20, Dotted),
    token("glptt-", 20, Dotted),
    token("glft-", 20, Dotted),
    token("glimt-", 20, Dotted),
    token("glagent-", 20, Dotted),
    token("glsoat-", 20, Dotted),
    token("glffct-", 20, Dotted),
    token("glwt-", 20, Dotted),
    token("GR1348941", 20, UrlSafe),
    // Anthropic, OpenAI, OpenRouter, Groq, xAI, Perplexity, Hugging Face
    word("sk-ant-", 16, UrlSafe),
    word("sk-proj-", 16, UrlSafe),
    word("sk-svcacct-", 16, UrlSafe),
    word("sk-admin-", 16, UrlSafe),
    word("sk-or-v1-", 32, Alphanumeric),
    word("sk-", 20, Alphanumeric),
    word("gsk_", 40, Alphanumeric),
    word("xai-", 60, Word),
    word("pplx-", 40, Alphanumeric),
    word("hf_", 30, Alphanumeric),
    // AWS and its Bedrock, Google, DigitalOcean
    word("AKIA", 16, Upper),
    word("ASIA", 16, Upper),
    word("ABSK", 100, Base64),
    token("bedrock-api-key-", 40, Base64),
    word("AIza", 30, UrlSafe),
    word("ya29.", 20, Dotted),
    token("GOCSPX-", 20, UrlSafe),
    word("doo_v1_", 40, Alphanumeric),
    word("dop_v1_", 40, Alphanumeric),
    word("dor_v1_", 40, Alphanumeric),
    // Slack, Discord
    token("xoxa-", 10, UrlSafe),
    token("xoxb-", 10, UrlSafe),
    token("xoxc-", 10, UrlSafe),
    token("xoxe-", 10, UrlSafe),
    token("xoxp-", 10, UrlSafe),
    token("xoxr-", 10, UrlSafe),
    token("xoxs-", 10, UrlSafe),
    token("xapp-1-", 10, UrlSafe),
    token("hooks.slack.com/services/", 20, Path),
    token("hooks.slack.com/triggers/", 20, Path),
    token("hooks.slack.com/workflows/", 20, Path),
    token("/api/webhooks/", 60, Path),
    // Stripe, SendGrid
    word("sk_live_", 16, Alphanumeric),
    word("sk_test_", 16, Alphanumeric),
    word("rk_live_", 16, Alphanumeric),
    word("rk_test_", 16, Alphanumeric),
    word("whsec_", 20, Base64),
    word("SG.", 60, Dotted),
    // npm, PyPI and its test index, Docker Hub
    word("npm_", 36, Alphanumeric),
    token("pypi-AgE", 32, UrlSafe),
    token("dckr_pat_", 20, UrlSafe),
    // Any service's
    word("Bearer ", 20, Credential),
    word("bearer ", 20, Credential),
    word("BEARER ", 20, Credential),
    Shape { prefix: "eyJ", common: true, body: Body::WebToken },
];

/// For each byte, the shapes whose prefix starts with it, as bits. Ordinary words such as `task-`
/// hold a prefix, so the look at one must be cheap.
static BY_FIRST_BYTE: [u128; 256] = {
    let (mut table, mut index) = ([0; 256], 0);
    while index < SHAPES.len() {
        table[SHAPES[index].prefix.as_bytes()[0] as usize] |= 1 << index;
        index += 1;
    }
    table
};

pub(super) fn beginning_with(byte: u8) -> impl Iterator<Item = &'static Shape> {
    let mut shapes = BY_FIRST_BYTE[usize::from(byte)];
    std::iter::from_fn(move || {
        let shape = SHAPES.get(shapes.trailing_zeros() as usize)?;
        shapes &= shapes - 1;
        Some(shape)
    })
}

impl Shape {
    /// The body of the token where `reader` stands, or as much of it as has come.
    pub fn read(&self, reader: &mut Reader, runs: &mut Runs) -> Option<Range<usize>> {
        ((!self.common || starts_word(reader)) && reader.take(self.prefix)).then_some(())?;
        let start = reader.suspect_here();
        match self.body {
            Body::Run(least, alphabet) => {
                let run = runs.take(reader, alphabet);
                (run.len() >= least).then(|| start..reader.at - full_stops(run))
            }
            Body::WebToken => web_token(reader, runs).map(|end| start..end),
        }
    }
}

/// How many dots at the end of a `run` belong to the sentence around it.
pub(super) fn full_stops(run: &[u8]) -> usize {
    run.iter().rev().take(3).take_while(|&&byte| byte == b'.').count()
}

/// The end of a JSON Web Token: header, claims and signature. The first two are JSON objects.
fn web_token(reader: &mut Reader, runs: &mut Runs) -> Option<usize> {
    runs.take(reader, UrlSafe);
    (reader.take(".eyJ") && !runs.take(reader, Claims).is_empty()).then_some(())?;
    let claims_end = reader.at;
    let is_signed = reader.take(".") && !runs.take(reader, Signature).is_empty();
    Some(if is_signed { reader.at } else { claims_end })
}

/// Whether a word may start where `reader` stands. An escaped character is no letter, and neither
/// is the end of a colour code that is spelt out, as in JSON.
fn starts_word(reader: &Reader) -> bool {
    match reader.seen.before(reader.at) {
        [.., b'\\', b'n' | b'r' | b't'] | [.., b'%', b'0' | b'2' | b'3', _] => true,
        [.., b'[' | b';', b'0'..=b'9', b'm'] => true,
        [.., b'[' | b';', b'0'..=b'9', b'0'..=b'9', b'm'] => true,
        [.., last] if last.is_ascii_alphanumeric() => {
            reader.seen.moves.binary_search(&reader.at).is_ok()
        }
        _ => true,
    }
}
