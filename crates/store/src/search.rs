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
        self.among_by(rows, |row| row)
    }

    /// The same for things that each have a row.
    pub fn among_by<T>(
        &self,
        all: impl IntoIterator<Item = T>,
        row_of: impl Fn(&T) -> &Row,
    ) -> Vec<T> {
        let mut found: Vec<_> = all.into_iter().filter(|it| self.matches(row_of(it))).collect();
        found.sort_by(|a, b| {
            let (a, b) = (row_of(a), row_of(b));
            (b.started_at, &b.key).cmp(&(a.started_at, &a.key))
        });
        found.truncate(self.limit);
        found
    }
}
