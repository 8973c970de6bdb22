//! `porthole rm`: deletes runs or a session, for good.

use std::process::ExitCode;

use anyhow::{Result, ensure};
use porthole_agent::api::Api;
use porthole_agent::traces;
use porthole_core::events::Audience;
use porthole_core::{Deletion, Host};
use porthole_eventlog::Reader;
use porthole_producer::SystemHost;
use porthole_workspace::Workspace;
use serde::Deserialize;

use crate::console::{one_line, say, warn};
use crate::finding::{self, LAST};

const LABEL_CHARS: usize = 80;

/// Delete runs, or a whole session, for good; a running job goes on unwatched
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  porthole rm bash-7\n  porthole rm --session deploy")]
pub struct Args {
    /// Each run's id or key
    #[arg(value_name = "ID", required_unless_present = "session")]
    ids: Vec<String>,
    /// Delete this session, with its runs, turns and events
    #[arg(long, value_name = "S", conflicts_with = "ids", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    session: Option<String>,
}

pub fn run(Args { ids, session }: Args, workspace: &Workspace) -> Result<ExitCode> {
    let has_last = ids.iter().any(|id| id.trim().eq_ignore_ascii_case(LAST));
    ensure!(
        !has_last,
        "`last` may be another run by the time it is deleted; give the id that `porthole ls` shows"
    );
    let (api, mut code) = (Api::of(&workspace.server()?)?, ExitCode::SUCCESS);
    let sessions = session.iter().map(|id| (id, delete_session(&api, id)));
    for (name, deleted) in ids.iter().map(|id| (id, delete_run(&api, id))).chain(sessions) {
        if let Err(error) = deleted.and_then(|deletion| erase_here(deletion, workspace)) {
            warn(format!("porthole: cannot delete {}: {error:#}", one_line(name, LABEL_CHARS)));
            code = ExitCode::FAILURE;
        }
    }
    Ok(code)
}

fn delete_run(api: &Api, name: &str) -> Result<Deletion> {
    let parts = Vec::from_iter(
        finding::parts(api, finding::run(api, name, None)?)?.into_iter().map(|it| it.value),
    );
    api.delete(&["activities", &parts[0].key])?;
    say(format!("Deleted {}.", one_line(&parts[0].id, LABEL_CHARS)))?;
    Ok(Deletion::of_run(&parts[0], &parts, SystemHost.now()))
}

fn delete_session(api: &Api, id: &str) -> Result<Deletion> {
    #[derive(Deserialize)]
    struct Reach {
        all: bool,
        rooms: Vec<String>,
    }
    api.delete(&["sessions", id])?;
    say(format!("Deleted session {}.", one_line(id, LABEL_CHARS)))?;
    if api
        .get(&["reach"], &[])
        .is_ok_and(|reach: Reach| !reach.all && reach.rooms.iter().all(|room| room != id))
    {
        warn("porthole: its events stay, because this token does not reach its room");
    }
    Ok(Deletion::of_session(id, SystemHost.now()))
}

/// A server on another machine cannot reach what this workspace has kept of the work.
fn erase_here(mut deletion: Deletion, workspace: &Workspace) -> Result<()> {
    if workspace.remote().is_some() && workspace.root().exists() {
        deletion.events = Some(Audience::Owner);
        traces::erase(&workspace.journal(), &deletion)?;
        Reader::new(workspace.journal()).erase(&deletion)?;
    }
    Ok(())
}
