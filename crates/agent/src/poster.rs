//! Posting JSON to one address, and getting it from below there.

use std::fmt;
use std::time::Duration;

use porthole_core::events::first_chars;
use porthole_producer::Address;
use serde_json::Value;
use ureq::http::{Response, Uri};
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::{Agent, Body, Proxy, RequestBuilder};

const PATIENCE: Duration = Duration::from_secs(10);
const MAX_ANSWER_BYTES: u64 = 64 << 20;
const REASON_CHARS: usize = 200;

#[derive(Clone)]
pub struct Poster {
    agent: Agent,
    url: Uri,
    token: Option<String>,
}

/// It never names the address, whose path may be a secret.
#[derive(Debug)]
pub struct Failure {
    /// The answer's status, if there was one.
    pub status: Option<u16>,
    cause: String,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.status {
            Some(status) => write!(f, "it answered {status} {}", self.cause),
            None => f.write_str(&self.cause),
        }
    }
}

impl Poster {
    pub fn new(url: &str, token: Option<&str>) -> Result<Self, String> {
        let expected = || "that is not a URL such as https://example.com/hook".to_owned();
        let url: Uri = url.trim().parse().map_err(|_| expected())?;
        let config =
            Agent::config_builder().timeout_global(Some(PATIENCE)).http_status_as_error(false);
        // A redirect would turn the post into a get, and lose it.
        let config = config.max_redirects(0);
        let config = match url.scheme_str().filter(|_| url.host().is_some_and(|it| !it.is_empty()))
        {
            Some("http") => config.proxy(None),
            Some("https") => config.proxy(Proxy::try_from_env()).tls_config(systems_trust()),
            _ => return Err(expected()),
        };
        Ok(Self { agent: config.build().into(), url, token: token.map(str::to_owned) })
    }

    /// To a route below a server's `/api/`.
    pub fn to_api(Address { url, token }: &Address, route: &str) -> Result<Self, String> {
        let url =
            url.trim_end_matches('/').replacen("ws", "http", usize::from(url.starts_with("ws")));
        Self::new(&format!("{url}/api/{route}"), Some(token))
    }

    pub fn host(&self) -> &str {
        self.url.host().unwrap_or_default()
    }

    pub fn post(&self, json: &str) -> Result<(), Failure> {
        answer_of(
            self.signed(self.agent.post(&self.url)).content_type("application/json").send(json),
        )
        .map(drop)
    }

    pub fn get(&self, below: &str, query: &[(&str, &str)]) -> Result<String, Failure> {
        answer_of(
            self.signed(self.agent.get(format!("{}{below}", self.url)))
                .query_pairs(query.iter().copied())
                .call(),
        )
    }

    fn signed<B>(&self, request: RequestBuilder<B>) -> RequestBuilder<B> {
        self.token.iter().fold(request, |request, token| {
            request.header("authorization", format!("Bearer {token}"))
        })
    }
}

fn answer_of(response: Result<Response<Body>, ureq::Error>) -> Result<String, Failure> {
    let mut response = response.map_err(|it| Failure { status: None, cause: it.to_string() })?;
    let text = response
        .body_mut()
        .with_config()
        .limit(MAX_ANSWER_BYTES)
        .read_to_string()
        .unwrap_or_default();
    if response.status().is_success() {
        return Ok(text);
    }
    let refusal: Value = serde_json::from_str(&text).unwrap_or_default();
    let cause = refusal["error"]["message"].as_str().or(response.status().canonical_reason());
    let cause = first_chars(cause.unwrap_or_default(), REASON_CHARS).to_owned();
    Err(Failure { status: Some(response.status().as_u16()), cause })
}

/// The certificates and the cryptography that the uplink uses too.
#[allow(
    deprecated,
    reason = "ring has no post-quantum key exchange; its successor is a far larger build"
)]
fn systems_trust() -> TlsConfig {
    let roots = rustls_native_certs::load_native_certs().certs;
    let roots: Vec<_> = roots.iter().map(|der| Certificate::from_der(der).to_owned()).collect();
    TlsConfig::builder()
        .root_certs(RootCerts::new_with_certs(&roots))
        .unversioned_rustls_crypto_provider(rustls::crypto::ring::default_provider().into())
        .build()
}
