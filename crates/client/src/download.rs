//! The address of a whole log, for a plain link.

use gloo_net::http::Method;
use js_sys::encode_uri_component;

use crate::Client;

#[derive(serde::Deserialize)]
struct Ticketed {
    ticket: String,
}

impl Client {
    /// A URL that downloads the activity's log as plain text, for one minute, with no token.
    pub async fn download_url(&self, activity: &str) -> Result<String, String> {
        self.log_url(activity, "text").await
    }

    /// The same for the log as it was written, with its escape sequences.
    pub async fn raw_download_url(&self, activity: &str) -> Result<String, String> {
        self.log_url(activity, "raw").await
    }

    async fn log_url(&self, activity: &str, format: &str) -> Result<String, String> {
        let route = format!("activities/{}", encode_uri_component(activity));
        let Ticketed { ticket } =
            self.request(Method::POST, &format!("{route}/ticket"), vec![]).await?;
        Ok(format!("{}/api/{route}/log?format={format}&ticket={ticket}", self.0.options.url))
    }
}
