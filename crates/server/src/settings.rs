//! What a server can be told.

use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use axum::http::Uri;
use porthole_core::Pace;

use crate::{Asset, Tokens};

/// A server's settings. Start from the default and change fields.
#[derive(Clone)]
#[non_exhaustive]
pub struct Settings {
    /// How output is gathered into frames.
    pub pace: Pace,
    /// How long a disconnected producer has to come back.
    pub producer_grace: Duration,
    /// How long a peer may take nothing before it is dropped.
    pub stall_timeout: Duration,
    /// Refuse activities that have no session.
    pub require_session: bool,
    /// The `Host` headers to answer, beside that of `public_url`.
    pub hosts: Hosts,
    /// Other origins whose pages may connect, as [`parse_origin`] gives them.
    pub allowed_origins: Vec<String>,
    /// The address of a proxy or tunnel in front of the server.
    pub public_url: Option<PublicUrl>,
    /// The page and its files.
    pub assets: &'static [Asset],
    /// Those of them that there are in Brotli too, by path.
    pub brotli: &'static [(&'static str, &'static [u8])],
    /// Signs download tickets and invites. Servers behind one address must share it.
    pub tickets: Tokens,
    /// The workspace whose journal is served. Without one there are no events.
    pub workspace: Option<PathBuf>,
    /// Write a `queued` notice for each task file that lands in the workspace.
    pub watch_tasks: bool,
    /// How long events are kept. Without it, for ever.
    pub events_age: Option<Duration>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            pace: Pace::default(),
            producer_grace: Duration::from_secs(600),
            stall_timeout: Duration::from_secs(60),
            require_session: false,
            hosts: Hosts::Loopback,
            allowed_origins: Vec::new(),
            public_url: None,
            assets: &[],
            brotli: &[],
            tickets: Tokens::new(&Tokens::new_secret()),
            workspace: None,
            watch_tasks: false,
            events_age: None,
        }
    }
}

/// Which `Host` headers a server answers. Refusing other names stops DNS rebinding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hosts {
    /// `localhost` and loopback addresses.
    Loopback,
    /// `localhost` and any IP address.
    Addresses,
    /// Any: for a router inside an app that makes its own check.
    Any,
}

/// Where browsers reach a server that is behind a proxy.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PublicUrl {
    pub(crate) origin: String,
    pub(crate) host: String,
    /// Empty, or a path with a slash before it and none after.
    pub(crate) prefix: String,
}

impl FromStr for PublicUrl {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let expected = || format!("{text:?} is not a URL such as https://example.com");
        let uri = Uri::from_str(text.trim()).map_err(|_| expected())?;
        let host = uri.host().ok_or_else(expected)?.to_ascii_lowercase();
        let scheme = uri.scheme_str().ok_or_else(expected)?.to_ascii_lowercase();
        // Browsers leave a scheme's own port out of an origin.
        let origin = match (scheme.as_str(), uri.port_u16()) {
            (_, None) | ("http", Some(80)) | ("https", Some(443)) => format!("{scheme}://{host}"),
            (_, Some(port)) => format!("{scheme}://{host}:{port}"),
        };
        Ok(Self { origin, host, prefix: uri.path().trim_end_matches('/').to_owned() })
    }
}

impl std::fmt::Display for PublicUrl {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}{}", self.origin, self.prefix)
    }
}

/// An origin as a person types it, in the form in which a browser sends it.
pub fn parse_origin(text: &str) -> Result<String, String> {
    match text.parse()? {
        PublicUrl { origin, prefix, .. } if prefix.is_empty() => Ok(origin),
        PublicUrl { origin, .. } => Err(format!("an origin has no path: use {origin}")),
    }
}
