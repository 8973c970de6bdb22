//! Reading a server's routes, for the commands that print what it has.

use anyhow::{Result, anyhow};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use porthole_producer::Address;
use serde::de::DeserializeOwned;

use crate::poster::Poster;

/// One server's `/api/`.
pub struct Api(Poster);

impl Api {
    /// That of the server at this address.
    pub fn of(address: &Address) -> Result<Self> {
        Poster::to_api(address, "").map(Self).map_err(|cause| anyhow!(cause))
    }

    /// The JSON answer of the route with these parts.
    pub fn get<T: DeserializeOwned>(&self, route: &[&str], query: &[(&str, &str)]) -> Result<T> {
        let parts: Vec<_> = route
            .iter()
            .map(|part| utf8_percent_encode(part, NON_ALPHANUMERIC).to_string())
            .collect();
        let answer = self
            .0
            .get(&parts.join("/"), query)
            .map_err(|failure| anyhow!("cannot ask the server: {failure}"))?;
        Ok(serde_json::from_str(&answer)?)
    }
}
