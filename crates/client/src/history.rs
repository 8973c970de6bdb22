//! What has left the roster and the ring: older rows, and the checkpoints of long output.

use gloo_net::http::Method;
use js_sys::encode_uri_component;
use porthole_core::{Additions, Annotated, Correlation, Row, Status};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::Client;

/// How many rows from history have their additions kept.
const MAX_RECALLED: usize = 50_000;

/// Which rows to find. The default finds the newest.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct HistoryQuery {
    /// Only this session's, and the unowned.
    pub session: Option<String>,
    /// Only those with these ids.
    pub correlation: Correlation,
    /// Only those whose label has this text, in any case.
    pub label: String,
    /// Only those with this status.
    pub status: Option<Status>,
    /// Only those that come after this row, newest first.
    pub before: Option<Row>,
    /// At most this many.
    pub limit: Option<usize>,
}

/// A place from which a terminal can start.
#[derive(Deserialize)]
pub struct Start<State> {
    /// The offset.
    pub at: u64,
    /// The terminal's state there. At offset 0 it needs none.
    pub state: Option<State>,
}

impl Client {
    /// The rows that match, newest first, whether or not they are in the roster.
    pub async fn history(&self, query: HistoryQuery) -> Result<Vec<Row>, String> {
        let fields = [
            ("session", query.session),
            ("callId", query.correlation.call_id),
            ("jobId", query.correlation.job_id),
            ("label", Some(query.label)),
            ("status", query.status.map(|status| status.as_str().to_owned())),
            ("before", query.before.map(|row| format!("{}:{}", row.started_at, row.key))),
            ("limit", query.limit.map(|limit| limit.to_string())),
        ];
        let given = fields.into_iter().filter_map(|(name, value)| Some((name, value?)));
        let rows: Vec<_> = self.request(Method::GET, "history", given.collect()).await?;
        Ok(rows.into_iter().map(|row| self.recall(row)).collect())
    }

    /// The row with this id or key, whether or not it is in the roster.
    pub async fn row(&self, activity: &str) -> Result<Row, String> {
        let route = format!("activities/{}", encode_uri_component(activity));
        Ok(self.recall(self.request(Method::GET, &route, Vec::new()).await?))
    }

    /// The additions to a row that is in the roster, or that one of the above has given.
    pub fn additions(&self, row: &Row) -> Additions {
        let listed = self.roster(|roster| {
            let mut additions = roster.additions(&row.key)?.clone();
            additions.glance = roster.glance(row).cloned();
            Some(additions)
        });
        listed
            .or_else(|| self.0.recalled.borrow().get(&row.key).cloned())
            .unwrap_or_default()
            .as_of(row)
    }

    fn recall(&self, Annotated { value: row, additions }: Annotated<Row>) -> Row {
        let mut recalled = self.0.recalled.borrow_mut();
        if recalled.len() >= MAX_RECALLED {
            recalled.pop_first();
        }
        recalled.insert(row.key.clone(), additions.lasting(&row));
        row
    }

    /// The last checkpoint of an activity's output at or before an offset.
    pub async fn checkpoint<State: DeserializeOwned>(
        &self,
        activity: &str,
        before: u64,
    ) -> Result<Start<State>, String> {
        let route = format!("activities/{}/checkpoint", encode_uri_component(activity));
        self.request(Method::GET, &route, vec![("before", before.to_string())]).await
    }
}
