//! Tokens, invites and download tickets: HS256 JWTs under one secret.

use std::time::{Duration, SystemTime};

use axum::http::request::Parts;
use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation};
use porthole_core::invite::Invite;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{ApiError, Authenticator, Grant};

const TICKET_LIFE: Duration = Duration::from_secs(60);
/// A token has no audience, and one with an audience is refused: so a ticket is never a token.
const TICKET_AUDIENCE: &str = "porthole:download";
const INVITE_AUDIENCE: &str = "porthole:invite";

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

#[derive(Serialize, Deserialize)]
struct InviteClaims {
    aud: String,
    sub: String,
    jti: String,
    iat: u64,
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
        let ticket = self.verify::<Ticket>(ticket, Some(TICKET_AUDIENCE));
        Ok(ticket.map_err(ApiError::of_token)?.activity)
    }

    pub(crate) fn mint_invite(&self, Invite { name, id, at }: &Invite) -> String {
        self.sign(&InviteClaims {
            aud: INVITE_AUDIENCE.into(),
            sub: name.clone(),
            jti: id.clone(),
            iat: at / 1000,
        })
    }

    /// The invite that this token was minted for, whether or not it still stands.
    pub(crate) fn invite_in(&self, token: &str) -> Option<Invite> {
        let InviteClaims { sub, jti, iat, .. } = self.verify(token, Some(INVITE_AUDIENCE)).ok()?;
        Some(Invite { name: sub, id: jti, at: iat.saturating_mul(1000) })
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
        (rules.validate_exp, rules.validate_aud) = (false, false);
        let decoded = jsonwebtoken::decode(token, &self.checking, &rules);
        let claims = decoded.map(|data| data.claims).map_err(|error| match error.kind() {
            ErrorKind::InvalidSignature => {
                ApiError::unauthorized("the token was not signed with this server's secret")
            }
            ErrorKind::InvalidAlgorithm => invalid("it must be signed with HS256"),
            _ => invalid("it is cut short, or is no token at all"),
        })?;
        check_registered(&claims, audience)?;
        T::deserialize(Value::Object(claims)).map_err(invalid)
    }
}

/// Checks the claims of RFC 7519, section 4.1. The library passes over any that it cannot read,
/// and rounds times to whole seconds.
fn check_registered(claims: &Map<String, Value>, audience: Option<&str>) -> Result<(), ApiError> {
    for (name, value) in claims {
        match name.as_str() {
            "exp" | "nbf" | "iat" if !value.is_number() => {
                return Err(invalid(format_args!("`{name}` must be a number of seconds")));
            }
            "iss" | "sub" | "jti" if !value.is_string() => {
                return Err(invalid(format_args!("`{name}` must be a string")));
            }
            _ => {}
        }
    }
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64();
    let time = |name| claims.get(name).and_then(Value::as_f64);
    if claims.get("aud") != audience.map(Value::from).as_ref() {
        Err(invalid("its `aud` is not for this use"))
    } else if time("exp").is_some_and(|exp| exp <= now) {
        Err(expired())
    } else if time("nbf").is_some_and(|nbf| nbf > now) {
        Err(invalid("its `nbf` is in the future"))
    } else {
        Ok(())
    }
}

fn invalid(cause: impl std::fmt::Display) -> ApiError {
    ApiError::unauthorized(format!("the token is not valid: {cause}"))
}

pub(crate) fn expired() -> ApiError {
    ApiError::unauthorized("the token has expired")
}

impl Authenticator for Tokens {
    fn authenticate(&self, token: Option<&str>, _: &Parts) -> Result<Grant, ApiError> {
        let missing = || ApiError::unauthorized("a token is needed: Authorization: Bearer TOKEN");
        let Claims { all, sessions, rooms, produce, exp } =
            self.verify(token.ok_or_else(missing)?, None)?;
        let expires_at = exp.and_then(|exp| {
            let since_epoch = Duration::try_from_secs_f64(exp.as_f64()?).ok()?;
            SystemTime::UNIX_EPOCH.checked_add(since_epoch)
        });
        Ok(Grant { all, sessions, rooms, produce, expires_at })
    }
}

#[cfg(test)]
mod tests {
    use axum::http::Request;
    use serde_json::json;

    use super::*;

    fn accepts(claims: &Value) -> bool {
        let (tokens, (request, ())) = (Tokens::new("secret"), Request::new(()).into_parts());
        tokens.authenticate(Some(&tokens.sign(claims)), &request).is_ok()
    }

    #[test]
    fn a_registered_claim_of_the_wrong_type_is_refused() {
        let later = seconds_from_now(Duration::from_secs(600));
        let sound =
            json!({ "exp": later, "nbf": 1.5, "iat": 1, "iss": "i", "sub": "s", "jti": "j" });
        assert!(accepts(&sound) && accepts(&json!({ "nbf": -1, "exp": 1e30, "other": [] })));
        for name in ["exp", "nbf", "iat", "iss", "sub", "jti", "aud"] {
            let other = if sound[name].is_number() { json!(later.to_string()) } else { json!(7) };
            for wrong in [other, json!(null), json!(true), json!([later]), json!({})] {
                assert!(!accepts(&json!({ name: wrong })), "{name}: {wrong}");
            }
        }
        for untimely in [json!({ "nbf": later }), json!({ "nbf": 1e30 }), json!({ "exp": -1 })] {
            assert!(!accepts(&untimely), "{untimely}");
        }
    }
}
