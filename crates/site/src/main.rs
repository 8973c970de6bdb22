//! Builds the page into `target/site`, once, for every profile of the binary to share.

use std::path::Path;

fn main() -> anyhow::Result<()> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize()?;
    porthole_site::build(&root, &root.join("target"), &root.join("target/site"))
}
