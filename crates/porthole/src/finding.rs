//! The run that a command's argument names, and its parts.

use anyhow::{Context, Error, Result, bail};
use porthole_agent::api::Api;
use porthole_core::{Annotated, Row, continuation_key};
use porthole_producer::ConnectError;

/// In place of an id, the newest run.
pub const LAST: &str = "last";

/// The run with this id or key. `last` is the newest that `session` sees, or the newest of all.
pub fn run(api: &Api, name: &str, session: Option<&str>) -> Result<Annotated<Row>> {
    if !name.trim().eq_ignore_ascii_case(LAST) {
        return match api.get(&["activities", name.trim()], &[]) {
            Err(error)
                if is_refusal(&error) && matches!(session_named(api, name.trim()), Ok(Some(_))) =>
            {
                bail!("{name:?} is a session, not a run; `export` and `rm` take one with --session")
            }
            found => found,
        };
    }
    let narrowing = session.filter(|id| !id.is_empty()).map(|id| ("session", id));
    let mut newest: Vec<_> =
        api.get(&["history"], &Vec::from_iter(narrowing.into_iter().chain([("limit", "1")])))?;
    newest.pop().context("nothing has run yet, so there is no last run")
}

/// The row with this key, unless the server has none.
pub fn if_kept(api: &Api, key: &str) -> Result<Option<Annotated<Row>>> {
    match api.get(&["activities", key], &[]) {
        Err(error) if is_refusal(&error) => Ok(None),
        found => found.map(Some),
    }
}

/// The session with this id, as the server lists it.
pub fn session_named(api: &Api, id: &str) -> Result<Option<serde_json::Value>> {
    let listed: Vec<serde_json::Value> = api.get(&["sessions"], &[])?;
    Ok(listed.into_iter().find(|it| it["id"] == id))
}

fn is_refusal(error: &Error) -> bool {
    matches!(error.downcast_ref(), Some(ConnectError::Refused(_)))
}

/// The activities of one piece of work, in order. It has several if its producer was once taken for lost.
pub fn parts(api: &Api, any: Annotated<Row>) -> Result<Vec<Annotated<Row>>> {
    let mut parts = vec![any];
    while let Some(key) = parts[0]
        .additions
        .continues
        .as_ref()
        .filter(|it| continuation_key(it) == parts[0].value.key)
        && let Some(earlier) = if_kept(api, key)?
    {
        parts.insert(0, earlier);
    }
    while let Some(last) = parts.last().filter(|last| last.value.is_lost())
        && let Some(later) = if_kept(api, &continuation_key(&last.value.key))?
    {
        parts.push(later);
    }
    Ok(parts)
}
