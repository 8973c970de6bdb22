//! Posting JSON to one address.

use std::fmt;
use std::time::Duration;

use porthole_core::events::first_chars;
use serde_json::Value;
use ureq::http::Uri;
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::{Agent, Proxy};

const PATIENCE: Duration = Duration::from_secs(10);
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

    pub fn host(&self) -> &str {
        self.url.host().unwrap_or_default()
    }

    pub fn post(&self, json: &str) -> Result<(), Failure> {
        let mut request = self.agent.post(&self.url).content_type("application/json");
        if let Some(token) = &self.token {
            request = request.header("authorization", format!("Bearer {token}"));
        }
        let mut response =
            request.send(json).map_err(|it| Failure { status: None, cause: it.to_string() })?;
        let text = response.body_mut().read_to_string().unwrap_or_default();
        if response.status().is_success() {
            return Ok(());
        }
        let refusal: Value = serde_json::from_str(&text).unwrap_or_default();
        let cause = refusal["error"]["message"].as_str().or(response.status().canonical_reason());
        let cause = first_chars(cause.unwrap_or_default(), REASON_CHARS).to_owned();
        Err(Failure { status: Some(response.status().as_u16()), cause })
    }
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
