//! Work whose producer came back after it was taken for lost, and so has several activities.

use porthole_core::{Annotated, Caller, Caps, OpenSpec, RegistryError, Row, continuation_key};

use crate::App;

/// How many times one piece of work can go on.
const MAX_PARTS: usize = 1_000;

impl App {
    /// Opens an activity or, if its producer was lost, the one in which it goes on. Also gives how
    /// much output the earlier parts have.
    pub(crate) async fn open_or_continue(
        &self,
        mut spec: Annotated<OpenSpec>,
    ) -> Result<(Row, u64), RegistryError> {
        if spec.additions.turn.is_some() {
            // Only its answer ends a turn. One that never gets any must still expire at last.
            spec.value.lease_ms = Some(Caps::USUAL.age_ms());
        }
        let (mut row, mut base) = (self.store.open_annotated(spec.clone()).await?, 0);
        for _ in 1..MAX_PARTS {
            if !row.is_lost() {
                break;
            }
            base += row.output_total;
            spec.value.key = Some(continuation_key(&row.key));
            spec.value.started_at = row.last_output_at.or(Some(row.started_at));
            spec.additions.continues = Some(row.key);
            row = self.store.open_annotated(spec.clone()).await?;
        }
        Ok((row, base))
    }

    /// `first`, and then each activity in which it goes on.
    pub(crate) async fn parts_from(&self, first: Row) -> Vec<Row> {
        let mut parts = vec![first];
        while let Some(last) = parts.last().filter(|last| last.is_lost() && parts.len() < MAX_PARTS)
            && let Ok(next) = self.store.find(&continuation_key(&last.key), &Caller::Everyone).await
            && next.session_id == last.session_id
        {
            parts.push(next);
        }
        parts
    }
}
