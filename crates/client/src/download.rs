//! The address of a whole log, for a plain link.

use gloo_net::http::Request;
use js_sys::encode_uri_component;
use serde_json::Value;

use crate::Client;

impl Client {
    /// A URL that downloads the activity's log as plain text, for one minute, with no token.
    pub async fn download_url(&self, activity: &str) -> Result<String, String> {
        let options = &self.0.options;
        let route = format!("{}/api/activities/{}", options.url, encode_uri_component(activity));
        let bearer = format!("Bearer {}", options.token.get().await?);
        let request = Request::post(&format!("{route}/ticket")).header("authorization", &bearer);
        let response = request.send().await.map_err(|error| error.to_string())?;
        let text = response.text().await.map_err(|error| error.to_string())?;
        let answer: Value = serde_json::from_str(&text).unwrap_or_default();
        match answer["ticket"].as_str() {
            Some(ticket) => Ok(format!("{route}/log?format=text&ticket={ticket}")),
            None => {
                Err(answer["error"]["message"].as_str().map_or(response.status_text(), Into::into))
            }
        }
    }
}
