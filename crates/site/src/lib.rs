//! Builds the page that the `porthole` binary embeds.
//!
//! `www/index.html` is the one list of the page's parts. Trunk reads its `data-trunk` links during
//! development; this crate reads the same links for a release, with no tool but Cargo.

mod pack;
mod wasm;

use std::fs;
use std::hash::{DefaultHasher, Hasher};
use std::path::Path;

use anyhow::{Context, Result};
pub use pack::pack;
pub use wasm::build_harness;

/// What the page is made from, relative to the repository.
pub const SOURCES: &[&str] =
    &["Cargo.lock", "www", "crates/client", "crates/core", "crates/term", "crates/ui"];

/// Builds the page of the repository at `root` into `site`, with `target` as Cargo's folder.
/// Files that would not change are left alone, so that the binary is not linked again.
pub fn build(root: &Path, target: &Path, site: &Path) -> Result<()> {
    let www = root.join("www");
    let template = String::from_utf8(read(&www.join("index.html"))?)?;
    let mut styles = Vec::new();
    for href in links(&template, "css") {
        styles.extend(read(&www.join(href))?);
    }
    for href in links(&template, "copy-file") {
        write_if_changed(&site.join(href), &read(&www.join(href))?)?;
    }
    let stylesheet = format!("{}.css", fingerprint(&styles));
    let assets = site.join("assets");
    write_if_changed(&assets.join(&stylesheet), &styles)?;
    let app = wasm::build(root, target, &assets)?;

    let head = format!(
        "<link rel=\"stylesheet\" href=\"assets/{stylesheet}\">\n\
         <link rel=\"preload\" as=\"fetch\" crossorigin href=\"assets/{app}/app_bg.wasm\">\n\
         <link rel=\"modulepreload\" href=\"assets/{app}/app.js\">\n\
         <script type=\"module\" src=\"assets/{app}/start.js\"></script>\n</head>"
    );
    let plain: String =
        template.split_inclusive('\n').filter(|it| !it.contains("data-trunk")).collect();
    write_if_changed(&site.join("index.html"), plain.replace("</head>", &head).as_bytes())?;

    for entry in fs::read_dir(&assets)? {
        let path = entry?.path();
        if !path.ends_with(&stylesheet) && !path.ends_with(&app) {
            if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }?;
        }
    }
    Ok(())
}

/// The `href` of each `<link data-trunk rel=…>` of one sort. Each has a line to itself.
fn links<'a>(template: &'a str, rel: &str) -> Vec<&'a str> {
    let start = format!("<link data-trunk rel=\"{rel}\" href=\"");
    template
        .lines()
        .filter_map(|line| line.trim().strip_prefix(&start)?.split('"').next())
        .collect()
}

fn fingerprint(content: &[u8]) -> String {
    let mut hasher = DefaultHasher::new();
    hasher.write(content);
    format!("{:016x}", hasher.finish())
}

fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

fn write_if_changed(path: &Path, content: &[u8]) -> Result<()> {
    if fs::read(path).is_ok_and(|old| old == content) {
        return Ok(());
    }
    let written =
        path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, content));
    written.with_context(|| format!("cannot write {}", path.display()))
}
