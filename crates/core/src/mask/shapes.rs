//! Secrets known by shape: a public prefix, which stays, and a body, which is hidden.

use super::Finding;

/// The longest body. It bounds both what a stream holds back and the work for one prefix.
const MAX_BODY_BYTES: usize = 16 * 1024;
/// No prefix is longer.
pub(super) const MAX_PREFIX_BYTES: usize = 16;
/// How far before a prefix [`starts_word`] looks.
pub(super) const LOOK_BEHIND_BYTES: usize = 32;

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
    PrivateKey,
}

type Alphabet = fn(&u8) -> bool;

const ALPHANUMERIC: Alphabet = u8::is_ascii_alphanumeric;
const UPPER: Alphabet = |b| b.is_ascii_uppercase() || b.is_ascii_digit();
const WORD: Alphabet = |b| b.is_ascii_alphanumeric() || *b == b'_';
const URL_SAFE: Alphabet = |b| WORD(b) || *b == b'-';
const DOTTED: Alphabet = |b| URL_SAFE(b) || *b == b'.';
const BASE64: Alphabet = |b| b.is_ascii_alphanumeric() || b"+/=".contains(b);
const CREDENTIAL: Alphabet = |b| DOTTED(b) || BASE64(b) || *b == b'~';

const fn token(prefix: &'static str, least: usize, alphabet: Alphabet) -> Shape {
    Shape { prefix, common: false, body: Body::Run(least, alphabet) }
}

const fn word(prefix: &'static str, least: usize, alphabet: Alphabet) -> Shape {
    Shape { prefix, common: true, body: Body::Run(least, alphabet) }
}

pub(super) const SHAPES: &[Shape] = &[
    // GitHub, GitLab
    token("ghp_", 20, WORD),
    token("gho_", 20, WORD),
    token("ghu_", 20, WORD),
    word("ghs_", 20, WORD),
    token("ghr_", 20, WORD),
    token("github_pat_", 20, WORD),
    token("glpat-", 20, DOTTED),
    // Anthropic, OpenAI, Hugging Face
    word("sk-ant-", 16, URL_SAFE),
    word("sk-proj-", 16, URL_SAFE),
    word("sk-svcacct-", 16, URL_SAFE),
    word("sk-", 20, ALPHANUMERIC),
    word("hf_", 30, ALPHANUMERIC),
    // AWS, Google
    word("AKIA", 16, UPPER),
    word("ASIA", 16, UPPER),
    word("AIza", 30, URL_SAFE),
    word("ya29.", 20, DOTTED),
    // Slack, Stripe
    token("xoxb-", 10, URL_SAFE),
    token("xoxp-", 10, URL_SAFE),
    token("xapp-1-", 10, URL_SAFE),
    word("sk_live_", 16, ALPHANUMERIC),
    word("sk_test_", 16, ALPHANUMERIC),
    word("rk_live_", 16, ALPHANUMERIC),
    // npm, PyPI
    word("npm_", 36, ALPHANUMERIC),
    token("pypi-AgE", 32, URL_SAFE),
    // Any service's
    word("Bearer ", 20, CREDENTIAL),
    Shape { prefix: "eyJ", common: true, body: Body::WebToken },
    Shape { prefix: "-----BEGIN ", common: false, body: Body::PrivateKey },
];

/// For each byte, the shapes whose prefix starts with it, as bits. Ordinary words such as `task-`
/// hold a prefix, so the look at one must be cheap.
const BY_FIRST_BYTE: [u64; 256] = {
    let (mut table, mut index) = ([0; 256], 0);
    while index < SHAPES.len() {
        table[SHAPES[index].prefix.as_bytes()[0] as usize] |= 1 << index;
        index += 1;
    }
    table
};

/// The tokens at `anchor`, or as much of each as `text` holds.
pub(super) fn find_at(text: &[u8], anchor: usize) -> impl Iterator<Item = Finding> {
    let mut candidates = BY_FIRST_BYTE[usize::from(text[anchor])];
    let at_word = starts_word(&text[..anchor]);
    let shapes = std::iter::from_fn(move || {
        let shape = SHAPES.get(candidates.trailing_zeros() as usize)?;
        candidates &= candidates - 1;
        Some(shape)
    });
    shapes.filter(move |it| at_word || !it.common).filter_map(move |it| it.find_at(text, anchor))
}

impl Shape {
    fn find_at(&self, text: &[u8], anchor: usize) -> Option<Finding> {
        let body = text[anchor..].strip_prefix(self.prefix.as_bytes())?;
        let mut reader =
            Reader { text: &body[..body.len().min(MAX_BODY_BYTES)], ..Reader::default() };
        match self.body {
            Body::Run(least, alphabet) => reader.secret_run(least, alphabet),
            Body::WebToken => reader.web_token(),
            Body::PrivateKey => reader.private_key(),
        };
        let start = anchor + self.prefix.len();
        let open = reader.ran_out && body.len() < MAX_BODY_BYTES;
        let hidden = start + reader.start..start + reader.end;
        (open || !hidden.is_empty()).then_some(Finding { anchor, hidden, open })
    }
}

/// Whether a word may start after `before`. A colour code or an escaped character is no letter.
fn starts_word(before: &[u8]) -> bool {
    match &before[before.len().saturating_sub(LOOK_BEHIND_BYTES)..] {
        [.., b'\\', b'n' | b'r' | b't'] | [.., b'%', b'2' | b'3', _] => true,
        [rest @ .., last] if last.is_ascii_alphanumeric() => {
            let parameters = rest.iter().rev().take_while(|b| matches!(b, b'0'..=b';' | b'?'));
            last.is_ascii_alphabetic()
                && rest[..rest.len() - parameters.count()].ends_with(b"\x1b[")
        }
        _ => true,
    }
}

/// Walks over a body. Each step gives `None` where the shape stops fitting.
#[derive(Default)]
struct Reader<'a> {
    text: &'a [u8],
    at: usize,
    /// The secret found so far is `start..end`.
    start: usize,
    end: usize,
    /// Whether a step met the end of the text, so that more could change the answer.
    ran_out: bool,
}

impl<'a> Reader<'a> {
    fn run(&mut self, alphabet: Alphabet) -> &'a [u8] {
        let rest = &self.text[self.at..];
        let length = rest.iter().take_while(|byte| alphabet(byte)).count();
        self.at += length;
        self.ran_out |= length == rest.len();
        &rest[..length]
    }

    fn literal(&mut self, expected: &str) -> Option<()> {
        let rest = &self.text[self.at..];
        self.ran_out |= rest.len() < expected.len() && expected.as_bytes().starts_with(rest);
        rest.starts_with(expected.as_bytes()).then(|| self.at += expected.len())
    }

    fn secret_run(&mut self, least: usize, alphabet: Alphabet) -> Option<()> {
        (self.run(alphabet).len() >= least).then(|| self.end = self.at)
    }

    /// A JSON Web Token: header, claims and signature, of which the first two are JSON objects.
    fn web_token(&mut self) -> Option<()> {
        self.run(URL_SAFE);
        self.literal(".eyJ")?;
        self.secret_run(1, URL_SAFE)?;
        self.literal(".")?;
        self.secret_run(1, URL_SAFE)
    }

    /// The base64 lines of a PEM block. Its first and last lines stay.
    fn private_key(&mut self) -> Option<()> {
        const FULL_LINE_BYTES: usize = 40;
        let title = self.run(|b| b.is_ascii_uppercase() || *b == b' ');
        let is_private = title.ends_with(b"PRIVATE KEY") || title.ends_with(b"PRIVATE KEY BLOCK");
        let fits = is_private && self.literal("-----").is_some();
        if fits {
            self.line_break();
        }
        (self.start, self.end) = (self.at, self.at);
        fits.then_some(())?;
        self.secret_run(FULL_LINE_BYTES, BASE64)?;
        loop {
            self.line_break();
            let line_start = self.at;
            self.secret_run(1, BASE64)?;
            (self.at - line_start >= FULL_LINE_BYTES).then_some(())?;
        }
    }

    /// Line ends and indentation, real or escaped as in JSON.
    fn line_break(&mut self) {
        self.run(u8::is_ascii_whitespace);
        while self.literal("\\n").or_else(|| self.literal("\\r")).is_some() {}
    }
}
