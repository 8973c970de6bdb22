//! The requests that go beside the socket.

use gloo_net::http::{Method, Request, RequestBuilder, Response};
use porthole_core::frames::{Fault, v2};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use web_sys::AbortSignal;

use crate::{Client, Token};

type Query = Vec<(&'static str, String)>;

/// Why a request has had no answer. A browser tells a page no more than that, each in its own jargon.
pub const OUT_OF_REACH: &str = "the server is out of reach";

#[derive(Deserialize)]
struct Refusal {
    error: Fault,
}

/// Whether a Porthole server answers at `url`, which ends in a slash.
pub async fn is_server(url: &str) -> bool {
    let Ok(response) = Request::get(&format!("{url}healthz")).send().await else { return false };
    response.text().await.is_ok_and(|text| text.trim() == "ok")
}

impl Client {
    /// The JSON answer of a route below `/api/`, or why there is none.
    pub(crate) async fn request<T: DeserializeOwned>(
        &self,
        method: Method,
        route: &str,
        query: Query,
    ) -> Result<T, String> {
        self.request_with(self.0.token(), method, route, query).await
    }

    pub(crate) async fn request_with<T: DeserializeOwned>(
        &self,
        token: Token,
        method: Method,
        route: &str,
        query: Query,
    ) -> Result<T, String> {
        v2::read_answer(&self.fetch(token, method, route, query).await?)
            .map_err(|it| it.to_string())
    }

    pub(crate) async fn fetch(
        &self,
        token: Token,
        method: Method,
        route: &str,
        query: Query,
    ) -> Result<String, String> {
        Ok(self
            .send_request(token, method, route, query, None)
            .await?
            .text()
            .await
            .map_err(|_| OUT_OF_REACH)?)
    }

    /// The response, with its body still to be read, unless it is a refusal.
    pub(crate) async fn send_request(
        &self,
        token: Token,
        method: Method,
        route: &str,
        query: Query,
        abort: Option<&AbortSignal>,
    ) -> Result<Response, String> {
        let request = RequestBuilder::new(&format!("{}/api/{route}", self.0.options.url))
            .method(method)
            .query(query)
            .abort_signal(abort)
            .header("authorization", &format!("Bearer {}", token.get().await?));
        let response = request.send().await.map_err(|_| OUT_OF_REACH)?;
        if response.ok() {
            return Ok(response);
        }
        let refusal =
            serde_json::from_str::<Refusal>(&response.text().await.map_err(|_| OUT_OF_REACH)?);
        Err(refusal.map_or_else(|_| response.status_text(), |refusal| refusal.error.message))
    }
}
