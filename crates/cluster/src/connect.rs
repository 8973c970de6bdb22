//! Reaching NATS at start-up, and making the streams.

use std::path::PathBuf;
use std::time::Duration;

use async_nats::jetstream::context::{AccountErrorKind, CreateStreamError, CreateStreamErrorKind};
use async_nats::jetstream::stream::{Config, DiscardPolicy};
use async_nats::jetstream::{self, Context, ErrorCode};
use async_nats::{Client, ConnectErrorKind, ConnectOptions, ServerAddr};
use porthole_store::Caps;
use tokio::time::{Instant, sleep};

use crate::log::{Log, PATIENCE};

/// The version of what the streams hold. Each has it in its description.
const FORMAT: u32 = 2;
const DESCRIPTION: &str = "Porthole, format ";
/// How long a cluster that is just starting has to elect its leaders.
const ELECTION: Duration = Duration::from_secs(30);
/// As long as a server remembers the alerts that it has seen.
const CLAIM_AGE: Duration = Duration::from_secs(7 * 24 * 3600);

/// NATS's default. An entry of output, a checkpoint or a batch of events may need most of it.
const LEAST_PAYLOAD_BYTES: usize = 1_000_000;
/// The limit of a stream that only an account's rules give one. It refuses more, and drops nothing.
const SMALL_STREAM_BYTES: i64 = 256 << 20;

/// Where NATS is, and how to be let in.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Options {
    /// One URL, or several with commas between. `user:password@` or `token@` may precede a host.
    pub urls: String,
    /// A user, with `password`.
    pub user: Option<String>,
    /// The user's password.
    pub password: Option<String>,
    /// A token.
    pub token: Option<String>,
    /// An NKey's seed.
    pub nkey: Option<String>,
    /// A `.creds` file.
    pub credentials: Option<PathBuf>,
    /// A certificate authority to trust, in PEM.
    pub authority: Option<PathBuf>,
    /// A client certificate and its key, in PEM.
    pub certificate: Option<(PathBuf, PathBuf)>,
    /// How many copies new streams have. Without it, three on a cluster and else one.
    pub replicas: Option<usize>,
}

/// Why a server could not join. No message holds a credential.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)] // The messages are the documentation.
pub enum Error {
    #[error("the NATS URL is wrong ({0}); it should look like nats://127.0.0.1:4222")]
    Url(String),
    #[error("cannot reach NATS at {0}: {1}")]
    Unreachable(String, String),
    #[error("NATS at {0} refused the credentials: {1}")]
    Refused(String, String),
    #[error("TLS with NATS at {0} failed: {1}")]
    Tls(String, String),
    #[error("cannot read the NATS credentials in {0}: {1}")]
    Credentials(PathBuf, std::io::Error),
    #[error("NATS at {0} has no JetStream for this account; start it as `nats-server -js`")]
    NoJetStream(String),
    #[error("NATS holds Porthole's format {0}, and this one reads none after {FORMAT}")]
    Newer(u32),
    #[error(
        "NATS at {0} takes messages of only {1} bytes; set its `max_payload` to 1MB, the default"
    )]
    Payload(String, usize),
    #[error(
        "JetStream has no room for the stream {0}, which reserves {1} MiB: {2}; lower --history-bytes, or raise the storage limit of the account or of NATS (`max_file`)"
    )]
    Storage(String, i64, String),
    #[error("JetStream is not ready: {0}")]
    NotReady(String),
    #[error("cannot keep a copy of the events: {0}")]
    Replica(std::io::Error),
}

/// The connection, and what it reaches.
pub struct Streams {
    pub client: Client,
    pub rows: Log,
    pub output: Log,
    pub events: Log,
    pub claims: Log,
}

impl Options {
    async fn client(&self) -> Result<(Client, String), Error> {
        let urls = self.urls.split(',').map(|url| url.trim().parse::<ServerAddr>());
        let urls = urls.collect::<Result<Vec<_>, _>>().map_err(|it| Error::Url(it.to_string()))?;
        let hosts: Vec<_> =
            urls.iter().map(|url| format!("{}:{}", url.host(), url.port())).collect();
        let hosts = hosts.join(", ");

        let mut options = ConnectOptions::new().name("porthole").ping_interval(PATIENCE);
        let in_url = urls.iter().find_map(|url| Some((url.username()?, url.password())));
        let decoded = |text| percent_encoding::percent_decode_str(text).decode_utf8_lossy().into();
        options = match (in_url, self.user.clone(), self.token.clone()) {
            (Some((user, Some(password))), ..) => {
                options.user_and_password(decoded(user), decoded(password))
            }
            (Some((token, None)), ..) => options.token(decoded(token)),
            (None, Some(user), _) => {
                options.user_and_password(user, self.password.clone().unwrap_or_default())
            }
            (None, None, Some(token)) => options.token(token),
            (None, None, None) => options,
        };
        if let Some(seed) = &self.nkey {
            options = options.nkey(seed.clone());
        }
        if let Some(file) = &self.credentials {
            let read = options.credentials_file(file).await;
            options = read.map_err(|cause| Error::Credentials(file.clone(), cause))?;
        }
        if let Some(file) = &self.authority {
            options = options.add_root_certificates(file.clone()).require_tls(true);
        }
        if let Some((certificate, key)) = self.certificate.clone() {
            options = options.add_client_certificate(certificate, key).require_tls(true);
        }
        match options.connect(urls).await {
            Ok(client) => Ok((client, hosts)),
            Err(error) => Err(match error.kind() {
                ConnectErrorKind::Authentication | ConnectErrorKind::AuthorizationViolation => {
                    Error::Refused(hosts, error.to_string())
                }
                ConnectErrorKind::Tls => Error::Tls(hosts, error.to_string()),
                _ => Error::Unreachable(hosts, error.to_string()),
            }),
        }
    }

    pub(crate) async fn connect(&self, caps: Caps) -> Result<Streams, Error> {
        let (client, hosts) = self.client().await?;
        let max_payload = client.server_info().max_payload;
        if max_payload < LEAST_PAYLOAD_BYTES {
            return Err(Error::Payload(hosts, max_payload));
        }
        let mut context = jetstream::new(client.clone());
        context.set_timeout(PATIENCE);
        let absent =
            [ErrorCode::JETSTREAM_NOT_ENABLED, ErrorCode::JETSTREAM_NOT_ENABLED_FOR_ACCOUNT];
        match context.query_account().await.map_err(|error| error.kind()) {
            Err(AccountErrorKind::JetStreamUnavailable) => return Err(Error::NoJetStream(hosts)),
            Err(AccountErrorKind::JetStream(error)) if absent.contains(&error.error_code()) => {
                return Err(Error::NoJetStream(hosts));
            }
            _ => {}
        }
        let usual = if client.server_info().cluster.is_some() { 3 } else { 1 };
        let stream = async |name: &str, limits: Config| {
            let config = Config {
                name: format!("PORTHOLE_{}", name.to_uppercase()),
                subjects: vec![format!("porthole.{name}.>")],
                description: Some(format!("{DESCRIPTION}{FORMAT}")),
                num_replicas: self.replicas.unwrap_or(usual),
                ..limits
            };
            provide(&context, config).await
        };
        let none = Config::default;
        // The janitors keep to the cap. This only holds when they fall behind, or are all gone.
        let backstop = (caps.total / 4 * 5 + (64 << 20)) as i64;
        Ok(Streams {
            rows: stream("rows", Config { max_messages_per_subject: 1, ..none() }).await?,
            output: stream("output", Config { max_bytes: backstop, ..none() }).await?,
            events: stream(
                "events",
                Config { max_bytes: backstop / 8, max_age: caps.age, ..none() },
            )
            .await?,
            claims: stream("claims", Config { max_age: CLAIM_AGE, ..none() }).await?,
            client,
        })
    }
}

/// Makes a stream, or brings its caps up to date. What else an operator has changed stays.
async fn provide(context: &Context, wanted: Config) -> Result<Log, Error> {
    let attempt = async || {
        let refused = |error| refusal(&wanted, error);
        let stream = match context.get_or_create_stream(wanted.clone()).await {
            Err(error) if code_of(&error) == Some(ErrorCode::STREAM_MAX_BYTES_REQUIRED) => {
                let limited = Config {
                    max_bytes: SMALL_STREAM_BYTES,
                    discard: DiscardPolicy::New,
                    ..wanted.clone()
                };
                context.create_stream(limited.clone()).await.map_err(|it| refusal(&limited, it))?
            }
            made => made.map_err(refused)?,
        };
        let found = stream.cached_info().config.clone();
        let format = found.description.as_deref().and_then(|it| it.strip_prefix(DESCRIPTION));
        let format = format.and_then(|it| it.parse::<u32>().ok());
        if let Some(newer) = format.filter(|it| *it > FORMAT) {
            return Err(Error::Newer(newer));
        }
        let max_bytes = if wanted.max_bytes > 0 { wanted.max_bytes } else { found.max_bytes };
        // The earlier format needs no change, but its release must not misread what is added now.
        let description = format.and(wanted.description.clone()).or(found.description.clone());
        let max_age = wanted.max_age;
        if (found.max_bytes, found.max_age, &found.description)
            != (max_bytes, max_age, &description)
        {
            let limit = Some(max_age).filter(|age| !age.is_zero()).unwrap_or(Duration::MAX);
            let duplicate_window = found.duplicate_window.min(limit);
            let changed = Config { max_bytes, max_age, duplicate_window, description, ..found };
            context.update_stream(changed).await.map_err(refused)?;
        }
        Ok(Log::new(context.clone(), stream))
    };
    let deadline = Instant::now() + ELECTION;
    loop {
        match attempt().await {
            Err(Error::NotReady(_)) if Instant::now() < deadline => sleep(PATIENCE / 20).await,
            outcome => return outcome,
        }
    }
}

fn code_of(error: &CreateStreamError) -> Option<ErrorCode> {
    match error.kind() {
        CreateStreamErrorKind::JetStream(error) => Some(error.error_code()),
        _ => None,
    }
}

/// Waiting mends an election, but not a limit.
fn refusal(stream: &Config, error: CreateStreamError) -> Error {
    let limits = [
        ErrorCode::ACCOUNT_RESOURCES_EXCEEDED,
        ErrorCode::STORAGE_RESOURCES_EXCEEDED,
        ErrorCode::STREAM_MAX_STREAM_BYTES_EXCEEDED,
    ];
    let cause = error.to_string();
    // A cluster that has no node with room says so only in words.
    match code_of(&error).is_some_and(|code| limits.contains(&code))
        || cause.contains("insufficient storage")
    {
        true => Error::Storage(stream.name.clone(), stream.max_bytes >> 20, cause),
        false => not_ready(cause),
    }
}

pub fn not_ready(cause: impl ToString) -> Error {
    Error::NotReady(cause.to_string())
}
