//! Which rows a search finds, and in what order.

use porthole_core::{Caller, Correlation, Row, Status};

/// Which rows to find.
#[derive(Clone, Debug)]
pub struct Search {
    /// Only those that this caller may see.
    pub caller: Caller,
    /// Only those with these ids.
    pub correlation: Correlation,
    /// Only those whose label has this text, in any case.
    pub label: String,
    /// Only those with this status.
    pub status: Option<Status>,
    /// Only those before this start time and key.
    pub before: Option<(u64, String)>,
    /// At most this many.
    pub limit: usize,
}

impl Search {
    /// Whether `row` is one of those wanted.
    pub fn matches(&self, row: &Row) -> bool {
        self.caller.may_see(row.session_id.as_deref())
            && row.matches(&self.correlation)
            && self.status.is_none_or(|status| status == row.status)
            && self.before.as_ref().is_none_or(|(at, key)| (row.started_at, &row.key) < (*at, key))
            && (self.label.is_empty()
                || row.label.to_lowercase().contains(&self.label.to_lowercase()))
    }

    /// The answer, if `rows` are all that there are.
    pub fn among(&self, rows: impl IntoIterator<Item = Row>) -> Vec<Row> {
        let mut rows: Vec<_> = rows.into_iter().filter(|row| self.matches(row)).collect();
        rows.sort_by(|a, b| (b.started_at, &b.key).cmp(&(a.started_at, &a.key)));
        rows.truncate(self.limit);
        rows
    }
}
