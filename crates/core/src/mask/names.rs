//! Which names say that their value is a secret, for variables and for printed text alike.

/// How strongly a name speaks of a secret.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Strength {
    /// As `OPENAI_KEY`: many such names hold no secret.
    Possible,
    /// As `token`, which a parser has too.
    Likely,
    /// As `password` or `api_key`.
    Sure,
}

/// A printed name is looked at only if it holds one of these.
pub(super) const STEMS: [&str; 8] =
    ["pass", "pwd", "secret", "token", "key", "auth", "cred", "sig"];

/// A last word that ends in one of these is a secret's, as in `PGPASSWORD`.
const SURE_ENDINGS: &str = "password passwd passphrase secret apikey accesskey secretkey \
    privatekey authtoken accesstoken apitoken sshpass dbpass requirepass";
/// Before `key` or `token`, these leave no doubt.
const SECRET_KINDS: &str = "access account admin api auth bearer bot deploy encryption license \
    master private refresh secret security session signing subscription";
/// Before `key`, `token` or `pass`, these say that it is none of that kind.
const OTHER_KINDS: &str = "bos cache compose continuation eos first foreign gpg group hot \
    idempotency index issue last lookup max min multi must next object pad page partition prefix \
    primary project pub public publishable registry routing row s3 second should single site socket sort \
    unique unk websocket";
/// After a secret's name, these say which one it is, or how it is written.
const VARIANTS: &str = "b64 base base64 current dev development hex live local new old previous \
    prod production qa ro rw stage staging test value";

/// Whether `word` is in a `list` of words in lower case with spaces between them.
pub(super) fn is_among(word: &[u8], list: &str) -> bool {
    list.as_bytes().split(|&byte| byte == b' ').any(|it| it.eq_ignore_ascii_case(word))
}

/// The words of `snake_case`, `kebab-case`, `dotted.names` and `camelCase`, the last one first.
fn words_backwards(name: &[u8]) -> impl Iterator<Item = &[u8]> {
    let is_one_word = |a: &u8, b: &u8| a.is_ascii_uppercase() || !b.is_ascii_uppercase();
    let has_lower = name.iter().any(u8::is_ascii_lowercase);
    let parts = name.rsplit(|byte| !byte.is_ascii_alphanumeric());
    parts.flat_map(move |part| part.chunk_by(move |a, b| !has_lower || is_one_word(a, b)).rev())
}

fn without_number(word: &[u8]) -> &[u8] {
    &word[..word.len() - word.iter().rev().take_while(|byte| byte.is_ascii_digit()).count()]
}

fn ends_in(word: &[u8], ending: &str) -> bool {
    let start = word.len().saturating_sub(ending.len());
    word[start..].eq_ignore_ascii_case(ending.as_bytes())
}

/// Whether `name` is written as environment variables are.
pub(super) fn is_upper_case(name: &[u8]) -> bool {
    !name.iter().any(u8::is_ascii_lowercase)
}

/// `None` if `name` is not a secret's. The last word decides, so `TOKEN_FILE` is none.
pub(super) fn strength(name: &[u8]) -> Option<Strength> {
    let is_variant = |word: &&[u8]| without_number(word).is_empty() || is_among(word, VARIANTS);
    let mut words = words_backwards(name).skip_while(is_variant);
    let (last, kind) = (without_number(words.next()?), words.next());
    let is_kind = |list| kind.is_some_and(|kind| is_among(kind, list));
    let is_variable = is_upper_case(name);
    let strength = if SURE_ENDINGS.split(' ').any(|ending| ends_in(last, ending))
        || (is_among(last, "key token") && is_kind(SECRET_KINDS))
        || (is_among(last, "token") && is_variable && !is_kind("bos eos max min pad unk"))
    {
        Strength::Sure
    } else if is_kind(OTHER_KINDS) {
        return None;
    } else if is_among(last, "pass pwd pw") {
        // Alone, these are a shell's folder and a test's result.
        match (is_variable, kind) {
            (true, None) => return None,
            (true, Some(_)) => Strength::Sure,
            (false, _) => Strength::Likely,
        }
    } else if ends_in(last, "token") {
        Strength::Likely
    } else if is_among(last, "auth authorization credential credentials creds webhook")
        || (is_among(last, "key") && kind.is_some())
        || (is_among(last, "keys pat") && kind.is_some() && is_variable)
        || (is_among(last, "sig") && kind.is_none())
        || (is_among(last, "secrets passwords") && is_variable)
        || (is_among(last, "url") && is_kind("webhook"))
        || (is_among(last, "signature") && is_kind("amz goog"))
    {
        Strength::Possible
    } else {
        return None;
    };
    Some(strength)
}

/// Whether a word of `text` is one that secrets are named with, as in `new_password`.
pub(super) fn mentions_a_secret(text: &[u8]) -> bool {
    let list = "password passwd passphrase pass pwd pw secret token key apikey auth credentials";
    words_backwards(text).any(|word| is_among(without_number(word), list))
}
