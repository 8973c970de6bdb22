//! What only names a secret, or looks a little like one, comes through unchanged and at once.

use porthole_core::mask::{Masker, Secrets};

use super::cases::assert_masks;
use crate::support::test;

pub const ORDINARY: &str = r#"let password = read_password();
    password: String,
    password: Option<String>,
    password: &'a str,
    secret: [u8; 32],
    token: Utf8Token,
    pub api_key: Base64Bytes,
    password: string;
    secret: &Aligned64<[u8; SIZE]>,
    dot2_token: node.dot2_token,
let private_key = provider
type ColonToken = ColonToken$1;
REL_ARM_TOKEN = 0x0005,
def login(user, password: str, token=None):
token = os.environ["X"]
self.password = password
password = getpass.getpass("Password: ") + "x"
connect(user=user, password=password, token=token2)
const secret = await loadSecret(name);
const accessToken = response.data.access_token;
if (password == other || token === "keyword") {
print("password=" + password + "&a=b")
PASSWORD=$DB_PASSWORD
PASSWORD="${DB_PASSWORD:-}" TOKEN=$(cat token) API_KEY= run
PASSWORD=settings.PASSWORD,
TOKEN_VARIABLE = "GITHUB_TOKEN"; PASSWORD = "password"
GITHUB_TOKEN: ${{ secrets.GITHUB_TOKEN }}
"password": "Enter your password",
"password": null, "token": "<token>", "secret": "********"
max_tokens=4096 token_count=123456 PWD=/home/bob BYPASS=abc12345
  --password=PASSWORD   the password, or --token <TOKEN>
error: invalid password: please retry
password: required
Unexpected token: identifier
--- PASS: TestLogin2Users (0.00s)
test auth::token::parses_v2 ... ok
src/token:12:fn main1() {
arn:aws:secretsmanager:eu-west-1:123456789012:secret:shop-AbC123
Authorization: Bearer $TOKEN, Authorization: Bearer YOUR_TOKEN
Authorization: required
http://localhost:8080/@scope/name ssh://git@example.com:22/a@b http://[::1]:80/
postgres://user:password@host postgres://$USER:$PASSWORD@host mysql://%s:%s@host
if line == "-----BEGIN PRIVATE KEY-----" {
/home/Bob/projects/shop/services/payments/Gateway
commit 4568cad0772d76cb2e4d74766e0f668c20574568
Cache restored from key: Linux-cargo-4568cad0772d76cb2e4d74766e0f668c
Done
"#;

#[test]
fn source_code_and_logs_that_name_a_secret_are_unchanged() {
    assert_masks(&Secrets::default(), ORDINARY.lines().chain([ORDINARY]));
}

#[cfg(not(target_arch = "wasm32"))]
#[test]
fn the_corpus_and_the_lock_files_are_unchanged() {
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let corpus = std::fs::read_dir(root.join("tests/fixtures/corpus")).unwrap();
    let locks = ["Cargo.lock", "package-lock.json"].map(|name| root.join(name));
    let secrets = Secrets::new([super::known::VALUE]);
    for path in corpus.map(|entry| entry.unwrap().path()).chain(locks) {
        let text = String::from_utf8_lossy(&std::fs::read(&path).unwrap()).into_owned();
        assert!(secrets.mask(&text) == text, "{}", path.display());
    }
}

#[test]
fn a_prompt_appears_with_the_write_that_brings_it() {
    let prompts = [
        "Password: ",
        "Password:",
        "\x1b[1mEnter token:\x1b[0m ",
        "Password: ********",
        "API key: [none] ",
        "Continue? [y/N] ",
        "[sudo] password for bob: ",
        "Password for 'https://bob@example.com': ",
        "Enter passphrase for key '/home/bob/.ssh/id': ",
        "Checking the password",
        "-----BEGIN PRIVATE KEY-----\nOverwrite? ",
        "-----BEGIN PRIVATE KEY-----\nPassword:",
    ];
    for prompt in prompts {
        assert_eq!(Masker::new(Secrets::new(["hunter2"])).push(prompt), prompt);
    }
}

#[test]
fn a_pause_shows_what_reads_as_ordinary_text_and_no_more() {
    let paused = |text: &str| {
        let mut masker = Masker::new(Secrets::default());
        masker.push(text).to_owned() + masker.release()
    };
    for text in
        ["Waiting for http://localhost:8080...", "Refreshing token: done", "Password: invalid"]
    {
        assert_eq!(paused(text), text);
    }
    assert_eq!(paused("redis://app:madeUp@db.example"), "redis://app:[masked]@db.example");
    assert_eq!(paused("redis://app:madeUp"), "redis://app:");
    assert_eq!(paused("DB_PASSWORD=made"), "DB_PASSWORD=");
}
