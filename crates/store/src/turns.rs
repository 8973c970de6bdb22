//! A turn in any store: reading it, and taking a deleted run out of it.

use std::task::Waker;

use porthole_core::turn::{Fold, Head, Turn, without_step};
use porthole_core::{
    Annotated, Caller, Chunk, Dates, Deletion, OpenSpec, Piece, Row, Write, derived_key,
};

use crate::{Result, Store};

const READ_BYTES: usize = 256 << 10;

async fn walk(store: &dyn Store, row: &Row, mut visit: impl FnMut(Piece)) -> Result<()> {
    let source = store.attach(&row.key, &Caller::Everyone, Waker::noop().clone()).await?;
    let mut offset = 0;
    while offset < row.output_total {
        let window = source.window(offset..row.output_total, READ_BYTES).await?;
        window.walk(offset, &mut visit);
        offset = window.next;
    }
    Ok(())
}

/// The turn with this head, whose activity has this key, as far as it has come.
pub async fn fold_turn(store: &dyn Store, head: &Head, key: &str) -> Result<Turn> {
    let row = store.find(key, &Caller::Everyone).await?;
    let mut fold = Fold::new(&head.id, &head.prompt, head.started_at);
    walk(store, &row, |piece| fold.play(piece)).await?;
    if row.finished_at.is_some() {
        fold.end(row.status.into(), row.finished_at);
    }
    Ok(fold.into_turn())
}

/// Replaces the turn in which a deleted run was a step by a copy that lacks the step's words. False
/// if that has to wait for the turn's end, since output cannot change under its producer.
pub async fn erase_step(store: &dyn Store, deletion: &Deletion) -> Result<bool> {
    let (Some(session), Some(step), Some(began)) =
        (&deletion.session, &deletion.call, deletion.began)
    else {
        return Ok(true);
    };
    let mut turns = store.turns(session, 0).await?;
    turns.retain(|turn| turn.value.started_at <= began);
    turns.sort_by_key(|turn| turn.value.started_at);
    // The step's own, and before it one that may be the original of a copy that was cut short.
    for turn in turns.into_iter().rev().take(2) {
        let (row, mut lines) =
            (store.find(&turn.value.key, &Caller::Everyone).await?, String::new());
        walk(store, &row, |piece| match piece {
            Piece::Text { text, .. } => lines.push_str(text),
            // A line that cannot be read marks the turn as incomplete, as the gap did.
            Piece::Gap(_) => lines.push_str("\n?\n"),
        })
        .await?;
        let Some(text) = without_step(&lines, step) else { continue };
        if row.finished_at.is_none() {
            return Ok(false);
        }
        let value = OpenSpec {
            key: Some(derived_key((&row.key, "without", step))),
            session: row.session_id,
            started_at: Some(row.started_at),
            ..OpenSpec::new(row.kind, row.label)
        };
        let copy = store.open_annotated(Annotated { value, additions: turn.additions }).await?.key;
        let chunk = Chunk { at: 0, text, channel: None, gap_before: false, size: None };
        store.write(&copy, Write::Merge { chunks: vec![chunk], next: 0 }).await?;
        let mut dates = Dates::default();
        dates.ended_at = row.finished_at;
        store
            .write_dated(
                &copy,
                Write::End { status: row.status, detail: row.detail, total: 0 },
                dates,
            )
            .await?;
        store.erase(&row.key).await?;
    }
    Ok(true)
}
