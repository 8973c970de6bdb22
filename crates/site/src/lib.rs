//! Builds the page that the `porthole` binary embeds, and the npm package.
//!
//! `www/index.html` is the one list of the page's parts. Trunk reads its `data-trunk` links; this
//! crate reads the same links for the binary, with no tool but Cargo.

mod embed;
mod wasm;

use std::path::Path;

use anyhow::Result;
use porthole_assets::files::{self, Files, fingerprint, read, under};
pub use porthole_assets::pack;
use wasm::{Profile, Wasm};

/// What the page is made from, relative to the repository.
pub const SOURCES: &[&str] =
    &["Cargo.lock", "www", "crates/client", "crates/core", "crates/term", "crates/ui"];

/// The app, the elements, `connect` and the Node producer. In one call they share their compiled
/// dependencies, and are linked side by side.
const ENTRY_POINTS: &str = "-p porthole-ui -p porthole-client -p porthole-node --lib --bins";
const START: &str = "import start from \"./app.js\";\nstart();\n";

/// Builds all that the server of the repository at `root` serves into `site`, with `target` as
/// Cargo's folder.
pub fn build(root: &Path, target: &Path, site: &Path) -> Result<()> {
    let wasm = Wasm::compile(root, target, ENTRY_POINTS, Profile::Optimised)?;
    let mut files = page(&root.join("www"), &wasm)?;
    files.extend(embed::served(embed::browser_files(root, &wasm)?));
    files::replace(site, &files)
}

/// Builds the app alone into `demo-site` under `target`, as quickly as can be: it is not optimised.
pub fn build_for_demo(root: &Path, target: &Path) -> Result<()> {
    let wasm = Wasm::compile(root, target, "--package porthole-ui --bin app", Profile::Quick)?;
    files::replace(&target.join("demo-site"), &page(&root.join("www"), &wasm)?)
}

/// Builds the npm package into `npm` under `target`.
pub fn build_package(root: &Path, target: &Path) -> Result<()> {
    let wasm = Wasm::compile(root, target, ENTRY_POINTS, Profile::Optimised)?;
    files::replace(&target.join("npm"), &embed::package(root, &wasm)?)
}

/// Builds a TerminalBlock with no server into `harness` under `target`. For benchmarks it is
/// `optimised` as the page is; tests do without, which spares them a minute.
pub fn build_harness(root: &Path, target: &Path, optimised: bool) -> Result<()> {
    let profile = if optimised { Profile::Optimised } else { Profile::Checked };
    let wasm = Wasm::compile(root, target, "--package porthole-ui --example harness", profile)?;
    files::replace(&target.join("harness"), &wasm.bound("examples/harness")?)
}

fn page(www: &Path, wasm: &Wasm) -> Result<Files> {
    let template = String::from_utf8(read(&www.join("index.html"))?)?;
    let mut styles = Vec::new();
    for href in links(&template, "css") {
        styles.extend(read(&www.join(href))?);
    }
    let mut scripts = wasm.bound("app")?;
    scripts.insert("start.js".into(), START.into());
    let stylesheet = format!("assets/{}.css", fingerprint(&styles));
    let app = format!("assets/{}", fingerprint(&scripts));
    let head = format!(
        "<meta name=\"porthole-server\" content=\".\">\n\
         <link rel=\"stylesheet\" href=\"{stylesheet}\">\n\
         <link rel=\"preload\" as=\"fetch\" crossorigin href=\"{app}/app_bg.wasm\">\n\
         <link rel=\"modulepreload\" href=\"{app}/app.js\">\n\
         <script type=\"module\" src=\"{app}/start.js\"></script>\n</head>"
    );
    let plain: String =
        template.split_inclusive('\n').filter(|it| !it.contains("data-trunk")).collect();

    let mut files = under(&app, scripts);
    files.insert(stylesheet, styles);
    files.insert("index.html".into(), plain.replace("</head>", &head).into());
    for href in links(&template, "copy-file") {
        files.insert(href.into(), read(&www.join(href))?);
    }
    Ok(files)
}

/// The `href` of each `<link data-trunk rel=…>` of one sort. Each has a line to itself.
fn links<'a>(template: &'a str, rel: &str) -> Vec<&'a str> {
    let start = format!("<link data-trunk rel=\"{rel}\" href=\"");
    template
        .lines()
        .filter_map(|line| line.trim().strip_prefix(&start)?.split('"').next())
        .collect()
}
