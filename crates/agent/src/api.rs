//! A server's routes, for the commands that print or delete what it has.

use std::io::{BufRead, BufReader};
use std::time::Duration;

use anyhow::{Result, anyhow};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use porthole_producer::{Address, ConnectError};
use serde::de::DeserializeOwned;

use crate::poster::{Failure, Poster};

/// For a search, which the server ends sooner, and a deletion from a long journal.
const LONG_PATIENCE: Duration = Duration::from_secs(300);

/// One server's `/api/`. An error of its methods is a [`ConnectError`] if the request has failed.
pub struct Api {
    poster: Poster,
    address: Address,
}

fn path(route: &[&str]) -> String {
    let parts = route.iter().map(|part| utf8_percent_encode(part, NON_ALPHANUMERIC).to_string());
    parts.collect::<Vec<_>>().join("/")
}

impl Api {
    /// That of the server at this address.
    pub fn of(address: &Address) -> Result<Self> {
        Ok(Self {
            poster: Poster::to_api(address, "").map_err(|cause| anyhow!(cause))?,
            address: address.clone(),
        })
    }

    /// The JSON answer of the route with these parts.
    pub fn get<T: DeserializeOwned>(&self, route: &[&str], query: &[(&str, &str)]) -> Result<T> {
        Ok(serde_json::from_str(
            &self.poster.get(&path(route), query).map_err(|it| self.error(it))?,
        )?)
    }

    /// The JSON answer to a post with no body.
    pub fn post<T: DeserializeOwned>(&self, route: &[&str]) -> Result<T> {
        let poster = Poster::to_api(&self.address, &path(route)).map_err(|cause| anyhow!(cause))?;
        Ok(serde_json::from_str(&poster.post("").map_err(|it| self.error(it))?)?)
    }

    /// The JSON lines of a route, as they come.
    pub fn lines<T: DeserializeOwned>(
        &self,
        route: &[&str],
        query: &[(&str, &str)],
    ) -> Result<impl Iterator<Item = Result<T>> + use<T>> {
        let answer = self
            .poster
            .clone()
            .with_patience(LONG_PATIENCE)
            .stream(&path(route), query)
            .map_err(|it| self.error(it))?;
        Ok(BufReader::new(answer).lines().map(|line| Ok(serde_json::from_str(&line?)?)))
    }

    /// Deletes what is at this route.
    pub fn delete(&self, route: &[&str]) -> Result<()> {
        self.poster
            .clone()
            .with_patience(LONG_PATIENCE)
            .delete(&path(route))
            .map_err(|it| self.error(it))?;
        Ok(())
    }

    fn error(&self, failure: Failure) -> ConnectError {
        match failure.status {
            Some(..=500) => ConnectError::Refused(failure.cause),
            _ => self.address.unreachable(failure),
        }
    }
}
