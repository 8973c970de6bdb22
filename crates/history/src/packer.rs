//! Compresses what has settled, and stores its text for search.
//!
//! Each file is replaced whole, and the row is told last. So after a kill it is simply done again.

use std::fs;
use std::path::Path;
use std::sync::Weak;
use std::sync::atomic::Ordering::Relaxed;

use porthole_segments::{SEGMENT, Saved, TEXT, pack_text, unless_missing};
use porthole_store::Caps;

use crate::archive::Archive;
use crate::disk::{Disk, give_way};
use crate::error::Result;
use crate::text;

/// Less output than this is played through a terminal as quickly as another file is read.
const LEAST_TEXT_BYTES: u64 = 16 << 10;
/// Less than this would free no block of the disk.
const LEAST_PACKED_BYTES: u64 = 4 << 10;

pub fn run(archive: Weak<Archive>) {
    give_way();
    while let Some(archive) = archive.upgrade() {
        let next = archive.disk.unpacked.lock().pop_front();
        // A failure, as on a full disk, loses nothing. The next start tries again.
        let _ = next.as_ref().map(|key| pack(&archive.disk, key));
        drop(archive);
        if next.is_none() {
            std::thread::park();
        }
    }
}

fn pack(disk: &Disk, key: &str) -> Result<()> {
    let Some(saved) = disk.rows.lock().find(key)? else { return Ok(()) };
    let folder = disk.folder(key);
    // Neither makes the folder again, so both fail once the activity has been deleted.
    let put = |file: &Path, bytes: &[u8], must_last| {
        let _files = disk.settled_files.lock();
        folder.replace(file, bytes, must_last)
    };
    let mut plain_bytes = 0;
    for start in
        folder.starts(SEGMENT)?.into_iter().filter(|_| saved.row.output_total >= LEAST_PACKED_BYTES)
    {
        let packed = folder.pack(start, disk.caps.frame_bytes())?;
        plain_bytes += packed.plain_bytes;
        packed.file.map(|file| put(&folder.file(start, SEGMENT), &file, true)).transpose()?;
    }
    let pages = store_text(disk, &saved, plain_bytes, |file, bytes| put(file, bytes, false))?;
    let _files = disk.settled_files.lock();
    for place in folder.starts(TEXT)?.into_iter().filter(|place| *place >= pages.unwrap_or(0)) {
        unless_missing(fs::remove_file(folder.file(place, TEXT)))?;
    }
    let (bytes, rows) = (Caps::ROW_BYTES + folder.bytes()?, disk.rows.lock());
    if let Some(before) = rows.bytes(key)? {
        rows.set_packed(key, bytes, pages)?;
        disk.condition.stored.fetch_add(bytes.wrapping_sub(before), Relaxed);
    }
    Ok(())
}

/// Gives the number of pages. Text is kept only in the room that compression has freed, so that it
/// never pushes any output out.
fn store_text(
    disk: &Disk,
    Saved { row, additions, .. }: &Saved,
    plain_bytes: u64,
    put: impl Fn(&Path, &[u8]) -> std::io::Result<()>,
) -> Result<Option<u64>> {
    if row.output_total < LEAST_TEXT_BYTES || additions.turn.is_some() {
        return Ok(None);
    }
    let (folder, mut pages) = (disk.folder(&row.key), 0);
    let length = |start| fs::metadata(folder.file(start, SEGMENT)).map_or(0, |it| it.len());
    let mut bytes: u64 = folder.starts(SEGMENT)?.into_iter().map(length).sum();
    for page in text::render(disk, &row.key, row.output_total) {
        let page = page?;
        let file = pack_text(page.first, &page.text)?;
        bytes += file.len() as u64;
        if bytes > plain_bytes {
            return Ok(None);
        }
        put(&folder.file(pages, TEXT), &file)?;
        pages += 1;
    }
    Ok(Some(pages))
}
