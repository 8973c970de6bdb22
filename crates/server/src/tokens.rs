//! Tokens and download tickets: HS256 JWTs under one secret.

use std::time::{Duration, SystemTime};

use axum::http::request::Parts;
use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{ApiError, Authenticator, Grant};

const TICKET_LIFE: Duration = Duration::from_secs(60);
/// A token has no audience, and one with an audience is refused: so a ticket is never a token.
const TICKET_AUDIENCE: &str = "porthole:download";

/// What a token says.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Claims {
    /// Every session and room.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub all: bool,
    /// The sessions that it reaches.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sessions: Vec<String>,
    /// The rooms that it reaches.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rooms: Vec<String>,
    /// It may write to what it reaches.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub produce: bool,
    /// When it expires, in seconds since the epoch. Without it, never.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exp: Option<serde_json::Number>,
}

impl Claims {
    /// The workspace's own token, which may do everything.
    pub fn workspace() -> Self {
        Self { all: true, produce: true, ..Self::default() }
    }

    /// The same claims, expiring `life` from now, rounded up to a second.
    pub fn lasting(self, life: Duration) -> Self {
        Self { exp: Some(seconds_from_now(life).into()), ..self }
    }
}

#[derive(Serialize, Deserialize)]
struct Ticket {
    aud: String,
    activity: String,
    exp: u64,
}

fn seconds_from_now(life: Duration) -> u64 {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    now.saturating_add(life).as_secs_f64().ceil() as u64
}

/// Mints and checks tokens.
#[derive(Clone)]
pub struct Tokens {
    signing: EncodingKey,
    checking: DecodingKey,
}

impl Tokens {
    /// Tokens under `secret`, whose bytes are the HMAC key.
    pub fn new(secret: &str) -> Self {
        let secret = secret.as_bytes();
        Self {
            signing: EncodingKey::from_secret(secret),
            checking: DecodingKey::from_secret(secret),
        }
    }

    /// A new random secret of 64 hex digits.
    pub fn new_secret() -> String {
        format!("{}{}", uuid::Uuid::new_v4().simple(), uuid::Uuid::new_v4().simple())
    }

    /// A token with these claims.
    pub fn mint(&self, claims: &Claims) -> String {
        self.sign(claims)
    }

    pub(crate) fn mint_ticket(&self, key: String) -> String {
        let exp = seconds_from_now(TICKET_LIFE);
        self.sign(&Ticket { aud: TICKET_AUDIENCE.into(), activity: key, exp })
    }

    /// The key of the activity that a ticket is for.
    pub(crate) fn redeem(&self, ticket: &str) -> Result<String, ApiError> {
        Ok(self.verify::<Ticket>(ticket, Some(TICKET_AUDIENCE))?.activity)
    }

    fn sign(&self, claims: &impl Serialize) -> String {
        jsonwebtoken::encode(&Header::default(), claims, &self.signing)
            .expect("HS256 takes any secret, and claims are plain data")
    }

    fn verify<T: DeserializeOwned>(
        &self,
        token: &str,
        audience: Option<&str>,
    ) -> Result<T, ApiError> {
        let mut rules = Validation::new(Algorithm::HS256);
        rules.required_spec_claims.clear();
        (rules.leeway, rules.validate_nbf) = (0, true);
        rules.aud = audience.map(|audience| [audience.to_owned()].into());
        let decoded = jsonwebtoken::decode(token, &self.checking, &rules);
        decoded.map(|data| data.claims).map_err(|error| match error.kind() {
            ErrorKind::ExpiredSignature => expired(),
            ErrorKind::InvalidSignature => {
                ApiError::unauthorized("the token was not signed with this server's secret")
            }
            _ => ApiError::unauthorized(format!("the token is not valid: {error}")),
        })
    }
}

pub(crate) fn expired() -> ApiError {
    ApiError::unauthorized("the token has expired")
}

impl Authenticator for Tokens {
    fn authenticate(&self, token: Option<&str>, _: &Parts) -> Result<Grant, ApiError> {
        let missing = || ApiError::unauthorized("a token is needed: Authorization: Bearer TOKEN");
        let Claims { all, sessions, rooms, produce, exp } =
            self.verify(token.ok_or_else(missing)?, None)?;
        // The library reads whole seconds, and passes over an `exp` that is negative.
        let expires_at = exp.and_then(|exp| {
            let since_epoch = Duration::try_from_secs_f64(exp.as_f64()?.max(0.0)).ok()?;
            SystemTime::UNIX_EPOCH.checked_add(since_epoch)
        });
        if expires_at.is_some_and(|at| at <= SystemTime::now()) {
            return Err(expired());
        }
        Ok(Grant { all, sessions, rooms, produce, expires_at })
    }
}
