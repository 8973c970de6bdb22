//! `porthole export`: a run or a session as one file, on stdout.

use std::collections::HashSet;
use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use anyhow::{Result, bail, ensure};
use porthole_agent::api::Api;
use porthole_core::frames::watch::{OBSERVE, ObserveRequest};
use porthole_core::frames::{Frame, Output};
use porthole_core::{Annotated, Row, Timed, Window};
use porthole_export::{Document, Form, Item, Outputs};
use porthole_producer::{Address, ConnectError};
use porthole_term::{Playback, Player};
use porthole_workspace::Workspace;

use crate::finding;
use crate::watcher::Watcher;

/// How many rows are asked for at a time.
const PAGE_ROWS: &str = "1000";

/// Print a run or a session as one file, to keep or to send
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  porthole export last > build.html\n  porthole export --session deploy --format text"
)]
pub struct Args {
    /// The run's id or key, or `last`
    id: Option<String>,
    /// Without ID, the session to export; with `last`, the one to look in
    #[arg(long, value_name = "S", env = "PORTHOLE_SESSION", required_unless_present = "id")]
    session: Option<String>,
    /// What to print
    #[arg(long, value_enum, ignore_case = true, default_value = "html")]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// A page with no script, which loads nothing
    Html,
    /// Plain text
    Text,
    /// An asciicast, for `asciinema play`
    Cast,
}

pub fn run(Args { id, session, format }: Args, workspace: &Workspace) -> Result<ExitCode> {
    let address = workspace.server()?;
    let mut server = Server { api: Api::of(&address)?, address };
    let document = match (id, session.filter(|id| !id.is_empty())) {
        (Some(id), session) => {
            let row = server.whole(finding::run(&server.api, &id, session.as_deref())?)?;
            Document {
                title: row.value.label.clone(),
                items: vec![Item::Run(row.into())],
                is_session: false,
            }
        }
        (None, Some(session)) => server.session(&session, workspace)?,
        (None, None) => bail!("give a run's id, or a session with --session"),
    };
    let form = match format {
        Format::Html => Form::Html,
        Format::Text => Form::Text,
        Format::Cast => Form::Cast,
    };
    let mut out = BufWriter::new(io::stdout().lock());
    document.write(form, &mut server, &mut out)?;
    out.flush()?;
    Ok(ExitCode::SUCCESS)
}

struct Server {
    api: Api,
    address: Address,
}

impl Server {
    /// The work that this row is a part of, under its first key and with its last ending.
    fn whole(&self, row: Annotated<Row>) -> Result<Annotated<Row>> {
        let mut parts = finding::parts(&self.api, row)?;
        let (key, started_at) = (parts[0].value.key.clone(), parts[0].value.started_at);
        let Annotated { value: last, additions } = parts.swap_remove(parts.len() - 1);
        Ok(Annotated { value: Row { key, started_at, ..last }, additions })
    }

    fn session(&self, id: &str, workspace: &Workspace) -> Result<Document> {
        let turns = super::show::turns(&self.api, id, workspace)?;
        let steps: HashSet<_> = turns
            .iter()
            .flat_map(|turn| &turn.steps)
            .filter_map(|step| step.activity.clone())
            .collect();
        let (mut items, mut before) =
            (Vec::from_iter(turns.into_iter().map(|turn| Item::Turn(turn.into()))), None::<String>);
        loop {
            let query = [("session", id), ("limit", PAGE_ROWS)]
                .into_iter()
                .chain(before.as_deref().map(|place| ("before", place)));
            let rows: Vec<Annotated<Row>> = self.api.get(&["history"], &Vec::from_iter(query))?;
            let Some(Annotated { value: last, .. }) = rows.last() else { break };
            before = Some(format!("{}:{}", last.started_at, last.key));
            let is_own = |it: &Annotated<Row>| {
                it.value.session_id.as_deref() == Some(id)
                    && it.additions.continues.is_none()
                    && !steps.contains(&it.value.key)
            };
            for row in rows.into_iter().filter(is_own) {
                items.push(Item::Run(self.whole(row)?.into()));
            }
        }
        ensure!(
            !items.is_empty(),
            "session {id:?} has no turns and no runs, or this token does not reach it"
        );
        items.sort_by_key(Item::started_at);
        let listed = finding::session_named(&self.api, id)?;
        let title = listed.as_ref().and_then(|it| it["title"].as_str()).unwrap_or(id).to_owned();
        Ok(Document { title, items, is_session: true })
    }

    fn play_part(&self, row: &Row, player: &mut impl Player<Error = io::Error>) -> Result<()> {
        let request = ObserveRequest { activity: row.key.clone(), from: Some(0), resume: false };
        let mut stream = Watcher::open_timed(self.address.clone(), OBSERVE, request.into())?;
        let mut playback = Playback::at(0).until(row.output_total);
        while playback.offset() < row.output_total {
            let output = match stream.next() {
                Ok(Frame::TimedOutput(output)) => output,
                Ok(Frame::Output(output)) => output.into(),
                // What the server no longer has is a gap.
                Ok(Frame::Status(_)) => {
                    Timed::from(Output { chunks: Vec::new(), next: row.output_total, lossy: true })
                }
                Ok(_) | Err(ConnectError::Stalled) => continue,
                Err(error) => return Err(error.into()),
            };
            playback.play_timed(
                &output.map(|Output { chunks, next, .. }| Window { chunks, next }),
                player,
            )?;
        }
        Ok(())
    }
}

impl Outputs for Server {
    fn play(&mut self, key: &str, player: &mut impl Player<Error = io::Error>) -> io::Result<bool> {
        let mut play = || {
            let Some(row) = finding::if_kept(&self.api, key)? else { return Ok(false) };
            finding::parts(&self.api, row)?
                .iter()
                .try_for_each(|part| self.play_part(&part.value, player))
                .and(Ok(true))
        };
        play().map_err(|error| error.downcast().unwrap_or_else(io::Error::other))
    }
}
