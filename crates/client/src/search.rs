//! A search on the server, whose reports arrive as it goes.

use gloo_net::http::Method;
use js_sys::Uint8Array;
use porthole_core::search::Report;
use wasm_bindgen::JsCast;
use wasm_bindgen_futures::{JsFuture, spawn_local};
use web_sys::{
    AbortController, AbortSignal, ReadableStreamDefaultReader, ReadableStreamReadResult,
};

use crate::{Client, OUT_OF_REACH};

/// What to search for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct SearchQuery {
    /// The pattern.
    pub text: String,
    /// It is a regular expression.
    pub regex: bool,
    /// Capital letters differ from small ones.
    pub match_case: bool,
    /// Only in the output of the activity with this key.
    pub activity: Option<String>,
    /// The most matches in all.
    pub limit: Option<usize>,
    /// The most in each run or turn.
    pub each: Option<usize>,
}

/// Dropping it stops the search, on the server too.
pub struct Searching(Option<AbortController>);

impl Drop for Searching {
    fn drop(&mut self) {
        self.0.iter().for_each(AbortController::abort);
    }
}

impl Client {
    /// Searches, and gives `take` each batch of reports, up to one that ends the search.
    pub fn search(&self, query: SearchQuery, take: impl Fn(Vec<Report>) + 'static) -> Searching {
        let (client, controller) = (self.clone(), AbortController::new().ok());
        let abort = controller.as_ref().map(AbortController::signal);
        spawn_local(async move {
            let take = |reports| {
                _ = (!abort.as_ref().is_some_and(AbortSignal::aborted)).then(|| take(reports))
            };
            if let Err(message) = client.read_reports(query, abort.as_ref(), take).await {
                take(vec![Report::Failed { message }]);
            }
        });
        Searching(controller)
    }

    async fn read_reports(
        &self,
        query: SearchQuery,
        abort: Option<&AbortSignal>,
        take: impl Fn(Vec<Report>),
    ) -> Result<(), String> {
        let fields = [
            ("q", Some(query.text)),
            ("regex", Some(query.regex.to_string())),
            ("case", Some(query.match_case.to_string())),
            ("activity", query.activity),
            ("limit", query.limit.map(|count| count.to_string())),
            ("each", query.each.map(|count| count.to_string())),
        ];
        let given = fields.into_iter().filter_map(|(name, value)| Some((name, value?))).collect();
        let body =
            self.send_request(self.0.token(), Method::GET, "search", given, abort).await?.body();
        let (reader, mut bytes): (ReadableStreamDefaultReader, _) =
            (body.ok_or(OUT_OF_REACH)?.get_reader().unchecked_into(), Vec::new());
        loop {
            let read: ReadableStreamReadResult =
                JsFuture::from(reader.read()).await.map_err(|_| OUT_OF_REACH)?.unchecked_into();
            bytes.extend(
                read.get_value().dyn_into::<Uint8Array>().map_err(|_| OUT_OF_REACH)?.to_vec(),
            );
            let whole = bytes.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1);
            let reports: Vec<Report> = String::from_utf8_lossy(bytes.drain(..whole).as_slice())
                .lines()
                .flat_map(serde_json::from_str)
                .collect();
            let is_over =
                matches!(reports.last(), Some(Report::End { .. } | Report::Failed { .. }));
            take(reports);
            if is_over {
                return Ok(());
            }
        }
    }
}
