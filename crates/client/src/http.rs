//! The requests that go beside the socket.

use futures_util::future::LocalBoxFuture;
use gloo_net::http::{Method, RequestBuilder};
use porthole_core::frames::Json;
use serde::de::DeserializeOwned;

use crate::json::Parsed;
use crate::{Client, Token};

impl Client {
    /// The JSON answer of a route below `/api/`, or why there is none.
    pub(crate) async fn request<T: DeserializeOwned>(
        &self,
        method: Method,
        route: &str,
        query: Vec<(&'static str, String)>,
    ) -> Result<T, String> {
        self.fetch(method, route, query).await?.read()
    }

    /// Boxed, so that its code stands once and not in every caller.
    pub(crate) fn fetch<'a>(
        &'a self,
        method: Method,
        route: &'a str,
        query: Vec<(&'static str, String)>,
    ) -> LocalBoxFuture<'a, Result<Parsed, String>> {
        Box::pin(self.exchange(self.0.token(), method, route, query))
    }

    pub(crate) async fn exchange(
        &self,
        token: Token,
        method: Method,
        route: &str,
        query: Vec<(&'static str, String)>,
    ) -> Result<Parsed, String> {
        let options = &self.0.options;
        let request = RequestBuilder::new(&format!("{}/api/{route}", options.url))
            .method(method)
            .query(query)
            .header("authorization", &format!("Bearer {}", token.get().await?));
        let response = request.send().await.map_err(|error| error.to_string())?;
        let text = response.text().await.map_err(|error| error.to_string())?;
        let answer = Parsed::new(&text);
        if response.ok() {
            return answer;
        }
        let message = answer.and_then(|refusal| refusal.field("error").field("message").read());
        Err(message.ok().flatten().unwrap_or_else(|| response.status_text()))
    }
}
