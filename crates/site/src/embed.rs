//! The module for host pages: `www/package/`, with the wasm and the styles that it imports.

use std::path::Path;

use anyhow::Result;

use crate::wasm::Wasm;
use porthole_assets::files::{Files, fingerprint, read, read_all, under};

const STYLES: [&str; 7] =
    ["tokens", "terminal", "roster", "events", "session", "prose", "elements"];

/// What a browser loads, laid out as in the npm package.
pub fn browser_files(root: &Path, wasm: &Wasm) -> Result<Files> {
    let mut files = read_all(&root.join("www/package"))?;
    files.retain(|path, _| path.ends_with(".js") && !path.starts_with("node"));
    let mut css = String::new();
    for name in STYLES {
        css += str::from_utf8(&read(&root.join(format!("www/styles/{name}.css")))?)?;
    }
    let styles = format!("export default String.raw`{}`;\n", themeable(&css));
    files.insert("wasm/styles.js".into(), styles.into());
    files.extend(under("wasm", wasm.bound("elements")?));
    files.extend(under("wasm", wasm.bound("connect")?));
    Ok(files)
}

/// The same files as a server offers them: in a folder named by their content, which a browser may
/// keep for ever, behind two small entry points that it checks each time.
pub fn served(files: Files) -> Files {
    let folder = format!("assets/{}", fingerprint(&files));
    // Named up front, so that they load side by side and not one import after another.
    let parts = files.keys().filter(|it| it.starts_with("browser/") || it.ends_with("styles.js"));
    let parts: String = parts.map(|path| format!("import \"./{folder}/{path}\";\n")).collect();
    let entry = |name: &str| format!("export * from \"./{folder}/{name}\";\n");
    let mut served = under(&folder, files);
    served.insert("porthole.js".into(), (parts + &entry("porthole.js")).into());
    served.insert("connect.js".into(), entry("connect.js").into());
    served
}

/// The whole npm package.
pub fn package(root: &Path, wasm: &Wasm) -> Result<Files> {
    let mut files = read_all(&root.join("www/package"))?;
    // These describe the built modules to the checker, and are no part of the package's own types.
    files.retain(|path, _| !path.starts_with("wasm/"));
    files.extend(browser_files(root, wasm)?);
    files.extend(under("wasm", wasm.bound("producer")?));
    Ok(files)
}

/// A default that is set on a shadow host would hide the value that the host page hands down. So
/// each `--porthole-x` is read into a private `--_x`, with the default as its fallback.
fn themeable(css: &str) -> String {
    let mut parts = css.split("/*");
    let mut bare = parts.next().unwrap_or_default().to_owned();
    bare.extend(parts.filter_map(|part| Some(part.split_once("*/")?.1)));
    let bare = bare.replace("var(--porthole-", "var(--_");
    let lines = bare.lines().map(str::trim).filter(|line| !line.is_empty()).map(|line| {
        let token =
            line.strip_prefix("--porthole-").and_then(|it| it.strip_suffix(';')?.split_once(':'));
        match token {
            Some((name, default)) => format!("--_{name}: var(--porthole-{name},{default});\n"),
            None => format!("{line}\n"),
        }
    });
    lines.collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_default_becomes_the_fallback_of_the_hosts_own_value() {
        let css =
            "/* `a` */\n:host {\n  --porthole-text: red;\n}\np { color: var(--porthole-text); }";
        assert_eq!(
            super::themeable(css),
            ":host {\n--_text: var(--porthole-text, red);\n}\np { color: var(--_text); }\n"
        );
    }
}
