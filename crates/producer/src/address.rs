//! Finding the server, and opening a socket to it.

use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use porthole_core::frames::Fault;
use serde::{Deserialize, Serialize};
use tungstenite::client::IntoClientRequest;
use tungstenite::error::ProtocolError::SecWebSocketSubProtocolError;
use tungstenite::handshake::HandshakeError;
use tungstenite::http::header::{AUTHORIZATION, SEC_WEBSOCKET_PROTOCOL};
use tungstenite::protocol::WebSocketConfig;
use tungstenite::stream::MaybeTlsStream;

use crate::dial::dial;

/// A WebSocket to the server.
pub type Socket = tungstenite::WebSocket<MaybeTlsStream<TcpStream>>;

/// Where a server is, and a token for it: the content of `state/porthole.json`.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Address {
    /// Such as `http://127.0.0.1:7420`.
    pub url: String,
    /// The bearer token.
    pub token: String,
}

/// Why the server could not be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ConnectError {
    /// Nothing says where a server is.
    #[error("no server is running; start one with `porthole serve` or `porthole setup`")]
    NoServer,
    /// What says where the server is makes no sense.
    #[error("{0}")]
    BadAddress(String),
    /// Nothing useful answers there.
    #[error(
        "cannot reach the server at {url}: {cause}; if it is down, start it with `porthole serve` or `porthole setup` on its machine"
    )]
    Unreachable {
        /// The address that was tried.
        url: String,
        /// What happened.
        cause: String,
    },
    /// The server answered, and said no.
    #[error("the server refused: {0}")]
    Refused(String),
    /// The server was there, and stopped answering.
    #[error("the server is not answering")]
    Stalled,
    /// For this reason the server does not have everything yet. The rest is in the spool.
    #[error("{0}")]
    Spooled(Box<ConnectError>),
    /// No server would take such an activity.
    #[error(transparent)]
    Invalid(porthole_core::RegistryError),
}

/// An environment variable, unless it is blank.
pub(crate) fn setting(name: &str) -> Option<String> {
    env::var(name).ok().map(|it| it.trim().to_owned()).filter(|it| !it.is_empty())
}

/// `PORTHOLE_WORKSPACE`, else `porthole` in the user's state folder.
pub fn default_workspace() -> PathBuf {
    let path_in = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let under_home =
        if cfg!(target_os = "macos") { "Library/Application Support" } else { ".local/state" };
    path_in("PORTHOLE_WORKSPACE").unwrap_or_else(|| {
        let state = path_in("XDG_STATE_HOME");
        state
            .unwrap_or_else(|| env::home_dir().unwrap_or_default().join(under_home))
            .join("porthole")
    })
}

impl Address {
    /// The file in which a workspace's server leaves its address.
    pub fn file(workspace: &Path) -> PathBuf {
        workspace.join("state/porthole.json")
    }

    /// The file in which `porthole connect` saves another machine's server.
    pub fn connection_file(workspace: &Path) -> PathBuf {
        workspace.join("state/connection.json")
    }

    /// `PORTHOLE_URL` and `PORTHOLE_TOKEN`. For either that is unset, that of the server to which
    /// the workspace is connected, or else of its own.
    pub fn find(workspace: &Path) -> Result<Self, ConnectError> {
        let known =
            [Self::of_connection, Self::of_workspace].into_iter().map(|read| read(workspace));
        let mut known = known.filter(|found| *found != Err(ConnectError::NoServer));
        match (setting("PORTHOLE_URL"), setting("PORTHOLE_TOKEN")) {
            (Some(url), Some(token)) => Ok(Self { url, token }),
            // A saved token goes to the server that it was saved with, and nowhere else.
            (Some(url), None) => known
                .flatten()
                .find(|saved| saved.url == url.trim_end_matches('/'))
                .ok_or_else(|| {
                    ConnectError::BadAddress(
                        "PORTHOLE_URL is set, but PORTHOLE_TOKEN is not".into(),
                    )
                }),
            (None, token) => known
                .next()
                .unwrap_or(Err(ConnectError::NoServer))
                .map(|saved| Self { token: token.unwrap_or(saved.token), ..saved }),
        }
    }

    /// The URL in `PORTHOLE_URL`, or else that of the server to which the workspace is connected.
    pub fn chosen_url(workspace: &Path) -> Option<String> {
        let url =
            setting("PORTHOLE_URL").or_else(|| Some(Self::of_connection(workspace).ok()?.url))?;
        Some(url.trim_end_matches('/').to_owned())
    }

    /// The address that this workspace's server left.
    pub fn of_workspace(workspace: &Path) -> Result<Self, ConnectError> {
        Self::read(&Self::file(workspace))
    }

    /// The address that `porthole connect` saved in this workspace.
    pub fn of_connection(workspace: &Path) -> Result<Self, ConnectError> {
        Self::read(&Self::connection_file(workspace))
    }

    fn read(file: &Path) -> Result<Self, ConnectError> {
        let unreadable = |cause: &dyn std::fmt::Display| {
            ConnectError::BadAddress(format!("cannot read {}: {cause}", file.display()))
        };
        match fs::read_to_string(file) {
            Ok(text) => serde_json::from_str(text.trim_start_matches('\u{feff}'))
                .map_err(|it| unreadable(&it)),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Err(ConnectError::NoServer),
            Err(error) => Err(unreadable(&error)),
        }
    }

    /// Opens a WebSocket to `route`, such as `api/watch`. Reads and writes on it time out.
    pub fn connect(&self, route: &str) -> Result<Socket, ConnectError> {
        Ok(self.connect_offering(route, &[])?.0)
    }

    /// The same, with one of these subprotocols if the server, and any proxy before it, knows one.
    /// It also says which.
    pub fn connect_offering<'a>(
        &self,
        route: &str,
        offer: &[&'a str],
    ) -> Result<(Socket, Option<&'a str>), ConnectError> {
        let bad = |what: &str| ConnectError::BadAddress(what.to_owned());
        let bad_url = || bad(&format!("{:?} is not a URL such as http://127.0.0.1:7420", self.url));
        let (scheme, rest) = self.url.split_once("://").ok_or_else(bad_url)?;
        let scheme = match scheme.to_ascii_lowercase().as_str() {
            "http" | "ws" => "ws",
            "https" | "wss" => "wss",
            _ => return Err(bad_url()),
        };
        let url = format!("{scheme}://{}/{route}", rest.trim_end_matches('/'));
        let mut request = url.into_client_request().map_err(|_| bad_url())?;
        let bearer = format!("Bearer {}", self.token).parse();
        let bearer = bearer.map_err(|_| bad("the token has characters that no token has"))?;
        request.headers_mut().insert(AUTHORIZATION, bearer);
        let offered = offer.join(", ").parse().ok().filter(|_| !offer.is_empty());
        request.headers_mut().extend(offered.map(|names| (SEC_WEBSOCKET_PROTOCOL, names)));

        let stream = dial(request.uri()).map_err(|error| self.unreachable(error))?;
        let config = WebSocketConfig::default()
            .read_buffer_size(16 * 1024)
            .max_frame_size(WebSocketConfig::default().max_message_size);
        match tungstenite::client_tls_with_config(request, stream, Some(config), None) {
            Ok((socket, response)) => {
                let chosen = response.headers().get(SEC_WEBSOCKET_PROTOCOL);
                Ok((socket, offer.iter().copied().find(|name| chosen.is_some_and(|it| it == name))))
            }
            Err(HandshakeError::Interrupted(_)) => Err(ConnectError::Stalled),
            Err(HandshakeError::Failure(tungstenite::Error::Http(response))) => {
                #[derive(Deserialize)]
                struct Refusal {
                    error: Fault,
                }
                let body = serde_json::from_slice(response.body().as_deref().unwrap_or_default());
                Err(match body {
                    Ok(Refusal { error }) => ConnectError::Refused(error.message),
                    Err(_) => self.unreachable(format!("it answered {}", response.status())),
                })
            }
            Err(HandshakeError::Failure(tungstenite::Error::Protocol(
                SecWebSocketSubProtocolError(_),
            ))) if !offer.is_empty() => self.connect_offering(route, &[]),
            Err(HandshakeError::Failure(error)) => Err(self.unreachable(error)),
        }
    }

    /// The error for a connection to this address that failed with `cause`.
    pub fn unreachable(&self, cause: impl ToString) -> ConnectError {
        ConnectError::Unreachable { url: self.url.clone(), cause: cause.to_string() }
    }
}
