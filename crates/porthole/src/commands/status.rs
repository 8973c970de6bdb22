//! `porthole status`: what works, and what to do about what does not.

use std::process::ExitCode;

use porthole_agent::hosts::{ADAPTERS, claude};
use porthole_core::Status;
use porthole_core::alerts::Trial;
use porthole_eventlog::Outbox;
use porthole_producer::{Backlog, ConnectError, Spool};

use crate::console::say;
use crate::{config, watcher};
use porthole_workspace::{ServerLock, Setting, Source, Workspace};

/// Check the server, its settings and the agents' hooks; exit 1 if no server answers
#[derive(clap::Args)]
#[command(after_help = "Example:\n  porthole status || porthole serve --detach")]
pub struct Args {
    /// Have the server send each of its targets a test alert; exit 1 unless all of them take it
    #[arg(long)]
    test_alert: bool,
}

pub fn run(args: Args, workspace: &Workspace) -> anyhow::Result<ExitCode> {
    let note = if workspace.root().is_dir() { "" } else { " (made on first use)" };
    say(format!("workspace  {}{note}", workspace.root().display()))?;
    let server = describe_server(workspace);
    say(format!("server     {}", server.clone().unwrap_or_else(|fault| fault.to_string())))?;
    if workspace.remote().is_none() {
        describe_settings(workspace)
            .iter()
            .try_for_each(|line| say(format!("setting    {line}")))?;
    }
    for line in describe_spool(Spool::of(workspace.root()).backlog(), server.as_ref().err()) {
        say(format!("spool      {line}"))?;
    }
    let others = ADAPTERS.iter().flat_map(|agent| agent.check(workspace));
    for line in claude::install::check(workspace.root()).into_iter().chain(others) {
        say(format!("hooks      {line}"))?;
    }
    if let Some(outbox) = Outbox::of(&workspace.journal()) {
        let state = if outbox.is_empty() { "no events are waiting" } else { "events are waiting" };
        let fault = outbox.fault().map(|fault| format!("; {fault}")).unwrap_or_default();
        say(format!("forwarding {state}{fault}"))?;
    }
    let works = server.is_ok() && (!args.test_alert || test_alert(workspace)?);
    Ok(if works { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn test_alert(workspace: &Workspace) -> anyhow::Result<bool> {
    let trials = porthole_agent::alerts::ask_for_trial(&workspace.server()?)?;
    if trials.is_empty() {
        let file = config::usual_path();
        say(format!(
            "alerts     the server has no target; set `notify` in {}, and run `porthole setup`",
            file.display()
        ))?;
    }
    for Trial { target, error } in &trials {
        let outcome = error
            .as_ref()
            .map_or("has taken a test alert".into(), |it| format!("has failed: {it}"));
        say(format!("alerts     {target} {outcome}"))?;
    }
    Ok(!trials.is_empty() && trials.iter().all(|trial| trial.error.is_none()))
}

fn describe_server(workspace: &Workspace) -> Result<String, ConnectError> {
    let address = workspace.server()?;
    let rows = watcher::rows(&address);
    if let Err(ConnectError::Refused(_)) = rows
        && let Ok(Some(machine)) = super::connect::machine_of(&address)
    {
        return Ok(format!("up at {}, where this machine is {machine}", address.url));
    }
    let rows = rows?;
    let running = rows.iter().filter(|row| row.value.status == Status::Running).count();
    let own = ServerLock::holder(workspace).filter(|_| workspace.is_served_at(&address));
    let pid = own.map(|holder| format!(" (pid {})", holder.pid)).unwrap_or_default();
    Ok(format!("up at {}{pid}: {running} running, {} settled", address.url, rows.len() - running))
}

/// Those of the running server, or else those that one would start with.
fn describe_settings(workspace: &Workspace) -> Vec<String> {
    let (next, running) = (config::settings_now(), ServerLock::holder(workspace));
    let fault = match (&next, &running) {
        (Err(fault), _) => Some(format!("{fault:#}")),
        (Ok(next), Some(server))
            if !config::has_own_flags(server) && config::file_differs(&server.settings, next) =>
        {
            Some("the file has changed since the server started; run `porthole setup`".into())
        }
        _ => None,
    };
    let settings = running.map(|it| it.settings).or(next.ok()).unwrap_or_default();
    let line = |Setting { name, value, source, .. }: &Setting| {
        let source = match source {
            _ if name == "workspace" => return None,
            Source::Default if name != "listen" => return None,
            Source::Default => "by default".into(),
            Source::Flag => "from a flag".into(),
            Source::Variable(name) => format!("from ${name}"),
            Source::File(path, line) => format!("from {path}, line {line}"),
        };
        Some(format!("{name} = {value}, {source}"))
    };
    let rest = (!settings.is_empty()).then(|| {
        format!(
            "the others have their defaults, which {} can change",
            config::usual_path().display()
        )
    });
    settings.iter().filter_map(line).chain(rest).chain(fault).collect()
}

fn describe_spool(backlog: Backlog, away: Option<&ConnectError>) -> Vec<String> {
    let count = |count| {
        if count == 1 { "1 activity waits".into() } else { format!("{count} activities wait") }
    };
    let why = away.map(ConnectError::to_string).or(backlog.fault);
    let (kib, why) =
        (backlog.bytes.div_ceil(1024), why.as_deref().unwrap_or("delivery is under way"));
    let own = (backlog.activities > 0)
        .then(|| format!("{} ({kib} KiB): {why}", count(backlog.activities)));
    let others = (backlog.others > 0)
        .then(|| format!("{} for another PORTHOLE_URL or PORTHOLE_TOKEN", count(backlog.others)));
    own.into_iter().chain(others).collect()
}
