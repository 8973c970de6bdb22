//! What the server counts, and `/metrics`, which shows it in Prometheus's text format.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use parking_lot::Mutex;
use porthole_core::frames::Output;
use porthole_core::{Caller, Row, Status, Write};

use crate::{ApiError, App, Grant};

#[derive(Default)]
pub struct Metrics {
    pub connections: AtomicU64,
    pub excess_connections: AtomicU64,
    pub stalled_viewers: AtomicU64,
    received: AtomicU64,
    never_received: AtomicU64,
    sent: AtomicU64,
    never_sent: AtomicU64,
    unknown_endings: AtomicU64,
    /// The keys of the listed rows with such an ending that need no more counting.
    counted: Mutex<HashSet<String>>,
}

fn lost_among(rows: &[Row]) -> HashSet<String> {
    rows.iter().filter(|row| row.is_lost()).map(|row| row.key.clone()).collect()
}

impl Metrics {
    /// Counts from a roster that has these rows.
    pub fn new(rows: &[Row]) -> Self {
        Self { counted: Mutex::new(lost_among(rows)), ..Self::default() }
    }

    /// Counts the producers that have been lost since the last look at the roster.
    pub fn count_unknown_endings(&self, rows: &[Row]) {
        let (lost, mut counted) = (lost_among(rows), self.counted.lock());
        self.unknown_endings.fetch_add(lost.difference(&counted).count() as u64, Relaxed);
        *counted = lost;
    }

    /// Counts what `write` adds to an output that has reached `total`, and what it leaps over.
    pub fn count_write(&self, write: &Write, mut total: u64) {
        let (start, mut received) = (total, 0);
        match write {
            Write::Append { text, .. } | Write::Raw(text) => {
                received = text.len() as u64;
                total += received;
            }
            Write::Merge { chunks, next } => {
                for chunk in chunks {
                    received += chunk.end().saturating_sub(total.max(chunk.at));
                    total = total.max(chunk.end());
                }
                total = total.max(*next);
            }
            Write::End { total: last, .. } => total = total.max(*last),
            Write::Detail(_) => {}
        }
        self.received.fetch_add(received, Relaxed);
        self.never_received.fetch_add(total - start - received, Relaxed);
    }

    /// Counts a frame for a viewer that had reached `offset`.
    pub fn count_frame(&self, output: &Output, offset: u64) {
        let start = output.chunks.first().map_or(output.next, |first| first.at);
        self.sent.fetch_add(output.next.saturating_sub(start), Relaxed);
        if start > offset {
            self.never_sent.fetch_add(start - offset, Relaxed);
        }
    }
}

pub async fn show(
    State(app): State<Arc<App>>,
    grant: Grant,
) -> Result<impl IntoResponse, ApiError> {
    if !grant.all {
        let advice = "the figures cover every session; mint a token with `porthole token --all`";
        return Err(ApiError::forbidden(advice));
    }
    Ok(([(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], exposition(&app)))
}

fn exposition(app: &App) -> String {
    let (counts, health) = (&app.metrics, app.store.health());
    let read = |count: &AtomicU64| count.load(Relaxed);
    let rows = app.registry.list(&Caller::Everyone);
    counts.count_unknown_endings(&rows);
    let by_status = [Status::Running, Status::Completed, Status::Failed, Status::Killed]
        .map(|it| (it.as_str(), rows.iter().filter(|row| row.status == it).count() as u64));
    let by_cause = [
        ("producer", read(&counts.never_received)),
        ("viewer", read(&counts.never_sent)),
        ("expired", health.expired_bytes),
        ("unwritten", health.unwritten_bytes),
    ];
    let labelled = [
        ("activities", "Activities in the roster", "status", by_status),
        ("lost_bytes_total", "Output that was lost", "cause", by_cause),
    ];
    let plain = [
        ("viewers", "Sockets on /api/watch", app.viewers.count()),
        ("producers", "Sockets on /api/produce", app.producers.count()),
        ("connections", "Open connections", read(&counts.connections)),
        (
            "excess_connections_total",
            "Connections past the limit",
            read(&counts.excess_connections),
        ),
        ("stalled_viewers_total", "Viewers dropped as stalled", read(&counts.stalled_viewers)),
        (
            "unknown_endings_total",
            "Activities whose producer was lost",
            read(&counts.unknown_endings),
        ),
        ("received_bytes_total", "Output taken from producers", read(&counts.received)),
        ("sent_bytes_total", "Output streamed to viewers", read(&counts.sent)),
        ("history_bytes", "The space that history takes", health.stored_bytes),
        ("history_trouble", "1 while history has a fault", health.trouble.is_some().into()),
        ("history_damaged_reads_total", "Reads that met damage", health.damaged_reads),
    ];
    let mut text = String::new();
    for (name, help, label, samples) in labelled {
        text += &heading(name, help);
        text.extend(samples.map(|(it, n)| format!("porthole_{name}{{{label}=\"{it}\"}} {n}\n")));
    }
    text.extend(
        plain.map(|(name, help, n)| format!("{}porthole_{name} {n}\n", heading(name, help))),
    );
    text
}

fn heading(name: &str, help: &str) -> String {
    let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
    format!("# HELP porthole_{name} {help}\n# TYPE porthole_{name} {kind}\n")
}
