//! Packs the page into the binary: from `PORTHOLE_ASSETS`, or else built here and now.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::Result;

fn main() {
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR"));
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    println!("cargo::rerun-if-env-changed=PORTHOLE_ASSETS");

    let site = match env::var_os("PORTHOLE_ASSETS") {
        Some(folder) => {
            let site = root.join(folder);
            watch(&site);
            Ok(site)
        }
        None => build_page(&root, &out),
    };
    let release = env::var("PROFILE").is_ok_and(|profile| profile == "release");
    if let Err(error) = site.and_then(|site| porthole_assets::pack(&site, &out, release)) {
        println!("cargo::error=cannot build the page: {error:#}");
    }
}

fn watch(path: &Path) {
    println!("cargo::rerun-if-changed={}", path.display());
}

#[cfg(feature = "build-page")]
fn build_page(root: &Path, out: &Path) -> Result<PathBuf> {
    porthole_site::SOURCES.iter().for_each(|source| watch(&root.join(source)));
    let site = out.join("site");
    porthole_site::build(root, &out.join("target"), &site).map(|()| site)
}

#[cfg(not(feature = "build-page"))]
fn build_page(_root: &Path, _out: &Path) -> Result<PathBuf> {
    anyhow::bail!("set PORTHOLE_ASSETS to a built one, or turn on the feature build-page")
}
