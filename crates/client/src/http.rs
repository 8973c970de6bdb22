//! The requests that go beside the socket.

use gloo_net::http::{Method, RequestBuilder};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::Client;

impl Client {
    /// The JSON answer of a route below `/api/`, or why there is none.
    pub(crate) async fn request<T: DeserializeOwned>(
        &self,
        method: Method,
        route: &str,
        query: Vec<(&'static str, String)>,
    ) -> Result<T, String> {
        let options = &self.0.options;
        let request = RequestBuilder::new(&format!("{}/api/{route}", options.url))
            .method(method)
            .query(query)
            .header("authorization", &format!("Bearer {}", options.token.get().await?));
        let response = request.send().await.map_err(|error| error.to_string())?;
        let text = response.text().await.map_err(|error| error.to_string())?;
        if response.ok() {
            return serde_json::from_str(&text).map_err(|error| error.to_string());
        }
        let refusal: Value = serde_json::from_str(&text).unwrap_or_default();
        Err(refusal["error"]["message"].as_str().map_or(response.status_text(), Into::into))
    }
}
