//! Builds the page into `target/site`, once, for every profile of the binary to share; or the
//! npm package; or the harness that tests and benchmarks drive.

use std::path::Path;

fn main() -> anyhow::Result<()> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize()?;
    let target = root.join("target");
    match std::env::args().nth(1).as_deref() {
        None => porthole_site::build(&root, &target, &target.join("site")),
        Some("demo") => porthole_site::build_for_demo(&root, &target),
        Some("package") => porthole_site::build_package(&root, &target),
        Some("harness") => porthole_site::build_harness(&root, &target, false),
        Some("optimised-harness") => porthole_site::build_harness(&root, &target, true),
        Some(other) => {
            anyhow::bail!("cannot build {other}: try demo, package, harness or optimised-harness")
        }
    }
}
