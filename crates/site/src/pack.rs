//! Turns a built page into Rust source for the binary to include.

use std::fmt::Write;
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use flate2::Compression;
use flate2::read::GzEncoder;

use crate::{read, write_if_changed};

/// Writes `assets.rs` into `out`: a slice of `Asset`, with every file of `site`, plain and gzipped.
pub fn pack(site: &Path, out: &Path) -> Result<()> {
    ensure!(site.join("index.html").is_file(), "{} has no index.html", site.display());
    let mut source = String::from("&[\n");
    for (number, file) in files(site)?.iter().enumerate() {
        let mut compressed = Vec::new();
        GzEncoder::new(&*read(file)?, Compression::best()).read_to_end(&mut compressed)?;
        let gzip = out.join(format!("{number}.gz"));
        write_if_changed(&gzip, &compressed)?;
        let path = file.strip_prefix(site)?;
        writeln!(
            source,
            "Asset {{ path: {path:?}, plain: include_bytes!({file:?}), gzip: include_bytes!({gzip:?}) }},"
        )?;
    }
    write_if_changed(&out.join("assets.rs"), (source + "]").as_bytes())
}

fn files(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        found.extend(if path.is_dir() { files(&path)? } else { vec![path] });
    }
    found.sort();
    Ok(found)
}
