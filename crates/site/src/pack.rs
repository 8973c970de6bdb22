//! Turns a built page into Rust source for the binary to include.

use std::fmt::Write;
use std::io::Read;
use std::path::Path;

use anyhow::{Result, ensure};
use flate2::Compression;
use flate2::read::GzEncoder;

use crate::files::{read_all, write_if_changed};

/// Writes `assets.rs` into `out`: a slice of `Asset`, with every file of `site`, plain and gzipped.
pub fn pack(site: &Path, out: &Path) -> Result<()> {
    ensure!(site.join("index.html").is_file(), "{} has no index.html", site.display());
    let mut source = String::from("&[\n");
    for (number, (path, content)) in read_all(site)?.iter().enumerate() {
        let mut compressed = Vec::new();
        GzEncoder::new(&content[..], Compression::best()).read_to_end(&mut compressed)?;
        let gzip = out.join(format!("{number}.gz"));
        write_if_changed(&gzip, &compressed)?;
        let file = site.join(path);
        writeln!(
            source,
            "Asset {{ path: {path:?}, plain: include_bytes!({file:?}), gzip: include_bytes!({gzip:?}) }},"
        )?;
    }
    write_if_changed(&out.join("assets.rs"), (source + "]").as_bytes())
}
