//! Posting to one address, and getting JSON from below there.

use std::fmt;
use std::io::Read;
use std::time::{Duration, SystemTime};

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::percent_decode_str;
use porthole_core::conversation::one_line;
use porthole_producer::{Address, https_proxy};
use serde_json::Value;
use ureq::http::{Response, StatusCode};
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::{Agent, Body, RequestBuilder};
use url::Url;

const PATIENCE: Duration = Duration::from_secs(10);
const MAX_ANSWER_BYTES: u64 = 64 << 20;
const MAX_REDIRECTS: usize = 5;
const REASON_CHARS: usize = 200;

#[derive(Clone)]
pub struct Poster {
    agent: Agent,
    /// Without its user and password.
    url: Url,
    authorization: Option<String>,
    patience: Duration,
}

/// It never names the address, whose path may be a secret.
#[derive(Debug)]
pub struct Failure {
    /// The answer's status, if there was one.
    pub status: Option<u16>,
    /// How long the answer says to wait.
    pub pause: Option<Duration>,
    pub cause: String,
}

impl Failure {
    pub fn of(cause: impl fmt::Display) -> Self {
        Self { status: None, pause: None, cause: cause.to_string() }
    }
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
        let mut url = Url::parse(url).map_err(|_| expected())?;
        // ureq would turn a redirected post into a get, and lose it.
        let config = Agent::config_builder().http_status_as_error(false).max_redirects(0);
        let config = match url.scheme() {
            "http" => config.proxy(None),
            "https" => config.proxy(https_proxy()).tls_config(systems_trust()),
            _ => return Err(expected()),
        };
        let pair = format!("{}:{}", url.username(), url.password().unwrap_or_default());
        let basic = (pair != ":").then(|| {
            format!("Basic {}", BASE64_STANDARD.encode(Vec::from_iter(percent_decode_str(&pair))))
        });
        url.set_username("").and(url.set_password(None)).map_err(|()| expected())?;
        let authorization = token.map(|token| format!("Bearer {token}")).or(basic);
        Ok(Self { agent: config.build().into(), url, authorization, patience: PATIENCE })
    }

    /// To a route below a server's `/api/`.
    pub fn to_api(Address { url, token }: &Address, route: &str) -> Result<Self, String> {
        let url =
            url.trim_end_matches('/').replacen("ws", "http", usize::from(url.starts_with("ws")));
        Self::new(&format!("{url}/api/{route}"), Some(token))
    }

    pub fn with_patience(self, patience: Duration) -> Self {
        Self { patience, ..self }
    }

    pub fn url(&self) -> &Url {
        &self.url
    }

    pub fn post(&self, json: &str) -> Result<String, Failure> {
        self.post_with(&[("content-type", "application/json".to_owned())], json)
    }

    /// It follows the two redirects that keep a post a post.
    pub fn post_with(&self, headers: &[(&str, String)], body: &str) -> Result<String, Failure> {
        let mut poster = self.clone();
        for _ in 0..=MAX_REDIRECTS {
            let request = poster.prepared(poster.agent.post(poster.url.as_str()));
            let request =
                headers.iter().fold(request, |request, (name, value)| request.header(*name, value));
            let response = request.send(body).map_err(Failure::of)?;
            let has_moved = matches!(
                response.status(),
                StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT
            );
            match header(&response, "location").filter(|_| has_moved) {
                Some(location) => poster = poster.moved_to(location).map_err(Failure::of)?,
                None => return self.answer_of(response),
            }
        }
        Err(Failure::of(format_args!("it redirected more than {MAX_REDIRECTS} times")))
    }

    fn moved_to(&self, location: &str) -> Result<Self, String> {
        let url = self.url.join(location).map_err(|_| "it redirected to no URL")?;
        if url.origin() == self.url.origin() {
            return Ok(Self { url, ..self.clone() });
        }
        if self.url.scheme() == "https" && url.scheme() != "https" {
            return Err("it redirected from https to an address that is not".into());
        }
        // The credentials were given for the first origin alone.
        Self::new(url.as_str(), None)
    }

    pub fn get(&self, below: &str, query: &[(&str, &str)]) -> Result<String, Failure> {
        let request = self.prepared(self.agent.get(format!("{}{below}", self.url)));
        self.answer_of(request.query_pairs(query.iter().copied()).call().map_err(Failure::of)?)
    }

    /// The same for an answer that is read as it comes.
    pub fn stream(
        &self,
        below: &str,
        query: &[(&str, &str)],
    ) -> Result<impl Read + use<>, Failure> {
        let request = self.prepared(self.agent.get(format!("{}{below}", self.url)));
        let response = request.query_pairs(query.iter().copied()).call().map_err(Failure::of)?;
        match response.status().is_success() {
            true => Ok(response.into_body().into_reader()),
            false => Err(self.answer_of(response).map_or_else(|refusal| refusal, Failure::of)),
        }
    }

    pub fn delete(&self, below: &str) -> Result<String, Failure> {
        self.answer_of(
            self.prepared(self.agent.delete(format!("{}{below}", self.url)))
                .call()
                .map_err(Failure::of)?,
        )
    }

    fn prepared<B>(&self, request: RequestBuilder<B>) -> RequestBuilder<B> {
        let request = request.config().timeout_global(Some(self.patience)).build();
        self.authorization
            .iter()
            .fold(request, |request, value| request.header("authorization", value))
    }

    fn answer_of(&self, mut response: Response<Body>) -> Result<String, Failure> {
        let body = response.body_mut().with_config().limit(MAX_ANSWER_BYTES);
        let (text, status) = (body.read_to_string().unwrap_or_default(), response.status());
        if status.is_success() {
            return Ok(text);
        }
        let refusal: Value = serde_json::from_str(&text).unwrap_or_default();
        // Where Porthole and Teams, Discord, Telegram and ntfy give their reasons. Slack's is the body.
        let given = ["/error/message", "/message", "/description", "/error"].into_iter();
        let plain = Some(text.trim()).filter(|text| !text.is_empty() && !text.starts_with('<'));
        let cause = given.filter_map(|place| refusal.pointer(place)?.as_str()).chain(plain).next();
        let cause = cause.or(status.canonical_reason()).unwrap_or_default();
        // Some servers repeat the path that they did not find.
        let path = Some(self.url.path()).filter(|path| path.len() > 1);
        let cause = path.map_or(cause.to_owned(), |path| cause.replace(path, "/…"));
        let in_body = refusal.pointer("/parameters/retry_after").and_then(Value::as_u64);
        let pause = header(&response, "retry-after")
            .and_then(pause_of)
            .or(in_body.map(Duration::from_secs));
        Err(Failure { status: Some(status.as_u16()), pause, cause: one_line(&cause, REASON_CHARS) })
    }
}

fn header<'a>(response: &'a Response<Body>, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

/// `Retry-After` is a number of seconds, or a date.
fn pause_of(value: &str) -> Option<Duration> {
    match value.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => httpdate::parse_http_date(value).ok()?.duration_since(SystemTime::now()).ok(),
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
