//! Turns a built page into Rust source for the binary to include.

use std::fmt::Write;
use std::io::Read;
use std::num::NonZero;
use std::path::Path;

use anyhow::{Result, ensure};
use brotli::enc::BrotliEncoderParams;
use flate2::Compression;
use flate2::read::GzEncoder;

use crate::files::{read_all, write_if_changed};

/// Further rounds gain next to nothing.
const ROUNDS: NonZero<u64> = NonZero::new(3).unwrap();

/// Writes two slices into `out`: `assets.rs` has an `Asset` for every file of `site`, plain and
/// gzipped, and `brotli.rs` has each path with its Brotli. For a `release` it spends some seconds
/// more, and both are smaller.
pub fn pack(site: &Path, out: &Path, release: bool) -> Result<()> {
    ensure!(site.join("index.html").is_file(), "{} has no index.html", site.display());
    let (mut assets, mut brotlis) = (String::from("&[\n"), String::from("&[\n"));
    for (number, (path, content)) in read_all(site)?.iter().enumerate() {
        let [gz, br] = ["gz", "br"].map(|ending| out.join(format!("{number}.{ending}")));
        write_if_changed(&gz, &gzip(content, release)?)?;
        write_if_changed(&br, &brotli(content, release)?)?;
        let file = site.join(path);
        writeln!(
            assets,
            "Asset {{ path: {path:?}, plain: include_bytes!({file:?}), gzip: include_bytes!({gz:?}) }},"
        )?;
        writeln!(brotlis, "({path:?}, include_bytes!({br:?})),")?;
    }
    write_if_changed(&out.join("assets.rs"), (assets + "]").as_bytes())?;
    write_if_changed(&out.join("brotli.rs"), (brotlis + "]").as_bytes())
}

fn gzip(content: &[u8], thoroughly: bool) -> Result<Vec<u8>> {
    let mut compressed = Vec::new();
    if thoroughly {
        let options = zopfli::Options { iteration_count: ROUNDS, ..Default::default() };
        zopfli::compress(options, zopfli::Format::Gzip, content, &mut compressed)?;
    } else {
        GzEncoder::new(content, Compression::fast()).read_to_end(&mut compressed)?;
    }
    Ok(compressed)
}

fn brotli(mut content: &[u8], thoroughly: bool) -> Result<Vec<u8>> {
    let settings =
        BrotliEncoderParams { quality: if thoroughly { 11 } else { 0 }, ..Default::default() };
    let mut compressed = Vec::new();
    brotli::BrotliCompress(&mut content, &mut compressed, &settings)?;
    Ok(compressed)
}
