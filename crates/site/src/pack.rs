//! Turns a built page into Rust source for the binary to include.

use std::fmt::Write;
use std::io::Read;
use std::num::NonZero;
use std::path::Path;

use anyhow::{Result, ensure};
use flate2::Compression;
use flate2::read::GzEncoder;

use crate::files::{read_all, write_if_changed};

/// Further rounds gain next to nothing.
const ROUNDS: NonZero<u64> = NonZero::new(3).unwrap();

/// Writes `assets.rs` into `out`: a slice of `Asset`, with every file of `site`, plain and gzipped.
/// For a `release` it spends some seconds more, and the gzip is a twentieth smaller.
pub fn pack(site: &Path, out: &Path, release: bool) -> Result<()> {
    ensure!(site.join("index.html").is_file(), "{} has no index.html", site.display());
    let mut source = String::from("&[\n");
    for (number, (path, content)) in read_all(site)?.iter().enumerate() {
        let gzip = out.join(format!("{number}.gz"));
        write_if_changed(&gzip, &compress(content, release)?)?;
        let file = site.join(path);
        writeln!(
            source,
            "Asset {{ path: {path:?}, plain: include_bytes!({file:?}), gzip: include_bytes!({gzip:?}) }},"
        )?;
    }
    write_if_changed(&out.join("assets.rs"), (source + "]").as_bytes())
}

fn compress(content: &[u8], thoroughly: bool) -> Result<Vec<u8>> {
    let mut compressed = Vec::new();
    if thoroughly {
        let options = zopfli::Options { iteration_count: ROUNDS, ..Default::default() };
        zopfli::compress(options, zopfli::Format::Gzip, content, &mut compressed)?;
    } else {
        GzEncoder::new(content, Compression::fast()).read_to_end(&mut compressed)?;
    }
    Ok(compressed)
}
