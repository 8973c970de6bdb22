//! Opening history: its version, the mending of a damaged database, and the roster as it was.

use std::collections::HashSet;
use std::fs;
use std::io::Write;
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;

use porthole_core::{Annotated, Registry, Row, Scope, is_key};
use porthole_segments::{
    FORMAT, Folder, SEGMENT, Saved, Segments, create_private, private, unless_missing,
};

use crate::archive::{Archive, DAMAGED};
use crate::condition::Condition;
use crate::error::{Error, Result};
use crate::rows::Rows;

/// Checks the version before anything else is touched, and opens the database.
pub fn open_rows(root: &Path, condition: &Condition) -> Result<Rows> {
    let stated = unless_missing(fs::read(root.join("version")))?.unwrap_or_default();
    let version =
        String::from_utf8_lossy(&stated).trim_start_matches('\u{feff}').trim().parse().ok();
    if let Some(newer) = version.filter(|version| *version > FORMAT) {
        return Err(Error::Newer(newer));
    }
    create_private(&Folder::parent(root))?;
    // The earlier format needs no change, but its release must not misread what is added from now on.
    if version != Some(FORMAT) {
        let mut file = private().truncate(true).open(root.join("version"))?;
        file.write_all(format!("{FORMAT}\n").as_bytes())?;
    }
    let file = root.join("rows.sqlite");
    let rows = match Rows::open(&file) {
        Err(error) if error.is_damage() => {
            tracing::warn!("history's database is damaged, and is being rebuilt: {error}");
            condition.note_damage();
            fs::rename(&file, root.join(DAMAGED))?;
            for companion in ["rows.sqlite-wal", "rows.sqlite-shm"] {
                unless_missing(fs::remove_file(root.join(companion)))?;
            }
            Rows::open(&file)?
        }
        opened => opened?,
    };
    take_in_strays(root, &rows, condition)?;
    Ok(rows)
}

/// Gives a row to each folder that has none, from the copy that the folder holds.
fn take_in_strays(root: &Path, rows: &Rows, condition: &Condition) -> Result<()> {
    let known: HashSet<_> = rows.keys()?.into_iter().collect();
    let mut strays = Vec::new();
    for entry in fs::read_dir(Folder::parent(root))? {
        let name = entry?.file_name();
        let Some(key) = name.to_str().filter(|key| is_key(key) && !known.contains(*key)) else {
            continue;
        };
        let folder = Folder::of(root, key);
        match folder.copied_row().filter(|saved| saved.row.key == key) {
            Some(saved) => strays.push(saved),
            None if folder.starts(SEGMENT)?.is_empty() => folder.remove()?,
            // With no row there is no telling whose it is, so nobody may be shown it.
            None => condition.note_damage(),
        }
    }
    strays.sort_by_key(|saved| (saved.row.started_at, saved.row.number()));
    strays.iter().try_for_each(|saved| rows.save(saved, None))
}

/// Lists what was in the roster. Running activities wait `grace_ms` for their producers.
pub fn fill_roster(archive: &Archive, per_session: usize, grace_ms: u64) -> Result<()> {
    let (registry, rows) = (&archive.registry, archive.disk.rows.lock());
    rows.expire_titles(archive.host.now().saturating_sub(archive.disk.caps.age_ms()))?;
    archive.disk.condition.stored.store(rows.finished_bytes()?, Relaxed);
    archive.disk.unpacked.lock().extend(rows.unpacked()?);
    for (kind, last) in rows.kinds()? {
        registry.reserve_ids(&kind, last);
    }
    for (saved, is_finished) in rows.roster(per_session)? {
        match is_finished {
            true => drop(registry.adopt_annotated(saved.annotated(), None)?),
            false => resume(archive, saved, grace_ms)?,
        }
    }
    for (session, title) in rows.titles()? {
        registry.add_owner(&session, &Scope::global())?;
        registry.set_title(&session, &title)?;
    }
    Ok(())
}

fn resume(archive: &Archive, saved: Saved, grace_ms: u64) -> Result<()> {
    let (writer, size) = Segments::resume(archive.disk.folder(&saved.row.key))?;
    let row = match saved.row.finished_at {
        Some(_) => saved.row.clone(),
        None => Row {
            output_total: writer.written,
            last_output_at: writer.written_at(),
            disconnected: false,
            ..saved.row.clone()
        },
    };
    let handle = archive
        .registry
        .adopt_annotated(Annotated { value: row, ..saved.annotated() }, saved.lease_ms)?;
    if saved.lease_ms.is_none() {
        // The producer was connected when the server went, so its grace starts now.
        drop(handle.connect(grace_ms));
    }
    archive.record(handle, saved, (writer, size))?;
    Ok(())
}
