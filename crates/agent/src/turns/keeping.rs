//! What a turn may keep of a text: masked, cut to a limit, and nothing of a file of secrets.

use std::path::Path;
use std::time::Duration;

use porthole_core::mask::Secrets;
use porthole_core::turn::{MAX_INPUT_BYTES, MAX_ITEMS, MAX_TEXT_BYTES, Matter, cut};
use serde_json::Value;
use similar::TextDiff;

/// This much past a limit is masked too, so that no secret shows by half.
const MARGIN_BYTES: usize = 32 << 10;
const MAX_NAME_BYTES: usize = 4096;
/// The agent waits for the hook, so after this a longer diff will do.
const DIFF_TIME: Duration = Duration::from_millis(20);

const SECRET_NAMES: [&str; 18] = [
    ".env",
    ".envrc",
    ".netrc",
    "_netrc",
    ".npmrc",
    ".pypirc",
    ".pgpass",
    ".htpasswd",
    ".git-credentials",
    ".dev.vars",
    "credentials",
    "kubeconfig",
    "id_rsa",
    "id_dsa",
    "id_ecdsa",
    "id_ed25519",
    "secret",
    "secrets",
];
const SECRET_EXTENSIONS: [&str; 12] = [
    "env", "pem", "key", "p12", "pfx", "p8", "ppk", "jks", "keystore", "tfvars", "tfstate", "kdbx",
];
/// After one of [`SECRET_NAMES`], these make it a program about secrets, and no file of them.
const CODE_EXTENSIONS: [&str; 14] =
    ["rs", "js", "jsx", "ts", "tsx", "go", "java", "kt", "c", "h", "cpp", "cs", "rb", "md"];
const SECRET_FOLDERS: [&str; 5] = [".ssh", ".gnupg", ".aws", ".kube", ".docker"];

pub fn holds_secrets(path: &str) -> bool {
    let path = path.to_lowercase();
    let (path, among) = (Path::new(&path), |names: &[&str], name: &std::ffi::OsStr| {
        names.iter().any(|it| name == *it)
    });
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_named = SECRET_NAMES.iter().any(|secret| {
        name.strip_prefix(secret)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '_', '-']))
    });
    let extension = path.extension().unwrap_or_default();
    is_named && !among(&CODE_EXTENSIONS, extension)
        || among(&SECRET_EXTENSIONS, extension)
        || path.iter().any(|folder| among(&SECRET_FOLDERS, folder))
}

pub fn kept(text: &str, limit: usize, secrets: &Secrets) -> String {
    let seen = &text[..text.floor_char_boundary(limit + MARGIN_BYTES)];
    let masked = secrets.mask(seen);
    // Masks can be shorter than what they hide, and the end of what was seen must never show.
    let room =
        if seen.len() < text.len() { masked.len().saturating_sub(MARGIN_BYTES / 2) } else { limit };
    cut(&masked, limit.min(room), text.len() - seen.len())
}

/// A prompt, narration or an answer.
pub fn whole(text: &str, secrets: &Secrets) -> String {
    kept(text.trim(), MAX_TEXT_BYTES, secrets)
}

/// `matter`, as it may be kept.
pub fn matter(raw: Matter, secrets: &Secrets) -> Matter {
    let keep = |text: Option<String>, limit| {
        text.filter(|it| !it.trim().is_empty()).map(|it| kept(&it, limit, secrets))
    };
    let is_secret = raw.path.as_deref().is_some_and(holds_secrets);
    let (added, removed) = raw.diff.as_deref().map(counts).unzip();
    // An error about such a file may quote it.
    let error = raw
        .error
        .map(|it| if is_secret { it.lines().next().unwrap_or_default().to_owned() } else { it });
    Matter {
        text: raw.text.map(|text| whole(&text, secrets)),
        command: keep(raw.command, MAX_TEXT_BYTES),
        exit_code: raw.exit_code,
        late_output: raw.late_output,
        path: keep(raw.path, MAX_NAME_BYTES),
        diff: keep(raw.diff.filter(|_| !is_secret), MAX_TEXT_BYTES),
        added: raw.added.or(added),
        removed: raw.removed.or(removed),
        input: raw.input.filter(|_| !is_secret).map(|it| input(it, secrets)),
        error: keep(error, MAX_INPUT_BYTES),
        options: raw
            .options
            .iter()
            .take(MAX_ITEMS)
            .map(|it| kept(it, MAX_NAME_BYTES, secrets))
            .collect(),
    }
}

/// It is masked as text, so that a value is known by the name beside it. Cut, it stays text.
fn input(raw: Value, secrets: &Secrets) -> Value {
    match raw {
        Value::String(text) => kept(&text, MAX_INPUT_BYTES, secrets).into(),
        other => {
            let text = kept(&format!("{other:#}"), MAX_INPUT_BYTES, secrets);
            serde_json::from_str(&text).unwrap_or(text.into())
        }
    }
}

/// How many lines a unified diff adds and removes.
fn counts(diff: &str) -> (u64, u64) {
    let has_hunks = diff.starts_with("@@") || diff.contains("\n@@");
    let lines = diff.lines().skip_while(|line| has_hunks && !line.starts_with("@@"));
    let count = |sign| lines.clone().filter(|line| line.starts_with(sign)).count() as u64;
    (count('+'), count('-'))
}

/// The diff that makes `new` of `old`, which are parts of a file, so its hunks have no line numbers.
pub fn diff_of_parts(old: &str, new: &str) -> String {
    let diff = TextDiff::configure().timeout(DIFF_TIME).diff_lines(old, new);
    let line = |change: similar::Change<&str>| {
        format!("{}{}\n", change.tag(), change.value().trim_end_matches(['\r', '\n']))
    };
    let hunk = |ops: &Vec<similar::DiffOp>| {
        format!(
            "@@\n{}",
            ops.iter().flat_map(|op| diff.iter_changes(op)).map(line).collect::<String>()
        )
    };
    diff.grouped_ops(3).iter().map(hunk).collect()
}

/// The diff that makes a new file.
pub fn diff_of_new_file(content: &str) -> String {
    let head = format!("@@ -0,0 +1,{} @@\n", content.lines().count());
    content.lines().fold(head, |diff, line| diff + "+" + line + "\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_of_secrets_are_told_from_programs_about_them() {
        for path in [
            ".env",
            "app/.ENV.local",
            "prod.env",
            "tls/site.key",
            "/h/.ssh/config",
            "id_ed25519",
            "secrets.yaml",
            "credentials.json",
        ] {
            assert!(holds_secrets(path), "{path}");
        }
        for path in [
            "src/secrets.rs",
            "environment.ts",
            "keyboard.js",
            "docs/credentials.md",
            "secretary.txt",
        ] {
            assert!(!holds_secrets(path), "{path}");
        }
    }

    #[test]
    fn a_secret_across_the_limit_does_not_show_by_half() {
        let secrets = Secrets::new(["correct horse battery"]);
        for before in 80..100 {
            let text = format!("{}correct horse battery{}", "-".repeat(before), "-".repeat(50_000));
            let kept = kept(&text, 100, &secrets);
            assert!(!kept.contains("corr") && kept.ends_with("more bytes not kept]"), "{kept}");
        }
    }
}
