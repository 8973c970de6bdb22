//! Packs the page into the binary: from `PORTHOLE_ASSETS`, or else built here and now.

use std::env;
use std::path::{Path, PathBuf};

fn main() {
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR"));
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    println!("cargo::rerun-if-env-changed=PORTHOLE_ASSETS");
    let watch = |path: &Path| println!("cargo::rerun-if-changed={}", path.display());

    let site = match env::var_os("PORTHOLE_ASSETS") {
        Some(folder) => {
            let site = root.join(folder);
            watch(&site);
            Ok(site)
        }
        None => {
            porthole_site::SOURCES.iter().for_each(|source| watch(&root.join(source)));
            let site = out.join("site");
            porthole_site::build(&root, &out.join("target"), &site).map(|()| site)
        }
    };
    let release = env::var("PROFILE").is_ok_and(|profile| profile == "release");
    if let Err(error) = site.and_then(|site| porthole_site::pack(&site, &out, release)) {
        println!("cargo::error=cannot build the page: {error:#}");
    }
}
