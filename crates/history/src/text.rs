//! A finished activity's output as it is shown: made from its segments, and read back for search.

use std::io;
use std::sync::Arc;

use porthole_core::Window;
use porthole_segments::SegmentReader;
use porthole_store::{Checkpoint, Text};
use porthole_term::{Page, Pager, Playback};

use crate::archive::Archive;
use crate::disk::Disk;

/// A whole segment at a time.
const READ_BYTES: usize = 1 << 20;

/// The pages of the first `total` bytes of an activity's output.
pub fn render(
    disk: &Disk,
    key: &str,
    total: u64,
) -> impl Iterator<Item = io::Result<Page>> + use<> {
    // Damage is told of when a viewer meets it.
    let mut reader = SegmentReader::new(disk.folder(key), || {});
    let (mut playback, mut unfinished) = (Playback::at(0), Some(Pager::default()));
    let step = move || {
        let (from, pager) = (playback.offset(), unfinished.as_mut()?);
        if from >= total {
            return unfinished.take().map(|pager| Ok(pager.finish()));
        }
        let window = match reader.window(from..total, READ_BYTES) {
            Ok(window) => window.map_or(Window { chunks: Vec::new(), next: total }, |it| it.value),
            Err(error) => return unfinished.take().and(Some(Err(error))),
        };
        let after_gap = Some(window.start()).filter(|start| *start > from);
        let checkpoint =
            after_gap.and_then(|start| reader.checkpoint(start).filter(|(at, _)| *at == start));
        checkpoint
            .and_then(|(at, state)| Checkpoint { at, state }.decoded())
            .into_iter()
            .for_each(|it| pager.number_after_gap(it));
        let Ok(()) = playback.play_window(&window, pager);
        Some(Ok(pager.take()))
    };
    std::iter::from_fn(step).flat_map(|pages| match pages {
        Ok(pages) => pages.into_iter().map(Ok).collect(),
        Err(error) => vec![Err(error)],
    })
}

pub struct StoredText {
    pub archive: Arc<Archive>,
    pub key: String,
    pub total: u64,
    pub pages: u64,
}

impl Text for StoredText {
    fn pages(&self) -> u64 {
        self.pages
    }

    fn page(&self, place: u64) -> Option<Page> {
        let disk = &self.archive.disk;
        disk.folder(&self.key).text(place).map(|(first, text)| Page { first, text }).or_else(|| {
            disk.pack_later(&self.key);
            render(disk, &self.key, self.total).nth(place as usize)?.ok()
        })
    }
}
