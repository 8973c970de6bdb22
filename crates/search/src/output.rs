//! The pages of an activity for which the store has no text, as while it runs.

use std::sync::Arc;
use std::task::Waker;

use futures_util::Stream;
use porthole_core::{Caller, RegistryError};
use porthole_store::Store;
use porthole_term::{Page, Pager, Playback};

use crate::pool;

const READ_BYTES: usize = 1 << 20;

/// All that it has now, played through a terminal.
pub fn pages(
    store: Arc<dyn Store>,
    key: String,
) -> impl Stream<Item = Result<Page, RegistryError>> {
    async_stream::try_stream! {
        let source = store.attach(&key, &Caller::Everyone, Waker::noop().clone()).await?;
        let (total, mut playback, mut pager) = (source.progress().total, Playback::at(0), Pager::default());
        while playback.offset() < total {
            let window = source.window(playback.offset()..total, READ_BYTES).await?;
            if window.start() > playback.offset()
                && let Some(checkpoint) = store.checkpoint(&key, window.start()).await
                && let Some(state) = checkpoint.decoded().filter(|_| checkpoint.at == window.start())
            {
                pager.number_after_gap(state);
            }
            let play = move || {
                let Ok(()) = playback.play_window(&window, &mut pager);
                (playback, pager)
            };
            (playback, pager) = pool::run(play).await?;
            for page in pager.take() {
                yield page;
            }
        }
        for page in pager.finish() {
            yield page;
        }
    }
}
