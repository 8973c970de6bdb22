//! `porthole serve`: the page and the API.

mod detach;
mod flags;
mod listen;
mod storage;

use std::ffi::OsString;
use std::io::Write;
use std::process::{Command, ExitCode};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
pub use flags::Args;
use porthole_agent::alerts;
use porthole_agent::sweep::Sweeper;
use porthole_core::alerts::Alert;
use porthole_eventlog::Journal;
use porthole_producer::{Address, Spool};
use porthole_server::{Claims, Server};
use tokio::signal::unix::{SignalKind, signal};
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use super::open::{link, open_browser};
use porthole_workspace::{ServerLock, Setting, Workspace};

const SWEEP: Duration = Duration::from_secs(1);

pub fn run(args: Args, told: Vec<Setting>, workspace: &Workspace) -> Result<ExitCode> {
    if args.detach && !args.as_daemon && !args.as_service {
        return detach::start(workspace);
    }
    if args.as_daemon {
        detach::leave_terminal()?;
    }
    let lock = ServerLock::acquire(workspace)?;
    // Libraries' own lines would repeat what the server says, and could hold what it must not.
    let own_lines = Targets::new().with_target("porthole", Level::INFO);
    let log = tracing_subscriber::fmt().with_writer(std::io::stderr).with_target(false);
    // Its report of a line that it cannot write would panic, just when the disk is full.
    log.log_internal_errors(false).finish().with(own_lines).init();
    keep_freed_frames();
    let served = tokio::runtime::Runtime::new()?.block_on(serve(&args, told, workspace, &lock));
    // Before the lock goes, so that it cannot take the next server's file.
    if !lock.is_lost(workspace) {
        let _ = std::fs::remove_file(Address::file(workspace.root()));
    }
    served.map(|()| ExitCode::SUCCESS)
}

async fn serve(
    args: &Args,
    told: Vec<Setting>,
    workspace: &Workspace,
    lock: &ServerLock,
) -> Result<()> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    // Past a limit on file size, a write then fails as on a full disk, and does not kill.
    let _file_size = signal(SignalKind::from_raw(libc::SIGXFSZ))?;
    let (tokens, targets) = (crate::workspace::tokens(workspace)?, alerts::targets(&args.notify)?);
    let listener = listen::bind(&args.listen).await?;
    let bound = listener.local_addr()?;
    let settings = args.settings(bound, &tokens, workspace);
    let server = storage::server(args, workspace, Arc::new(tokens.clone()), settings).await?;

    let address =
        Address { url: listen::local_url(bound), token: tokens.mint(&Claims::workspace()) };
    let spool = Spool::own(workspace.root());
    spool.allow(args.storage.keeps_history()).context("cannot tell producers whether to spool")?;
    let holder = listen::describe(bound, args, told);
    lock.announce(&holder)?;
    let file = workspace.private_file(&serde_json::to_string(&address)?)?;
    file.persist(Address::file(workspace.root()))?;
    if !targets.is_empty() {
        let page = holder.remote_page.as_ref().unwrap_or(&holder.page);
        let (page, board) = (format!("{}/", page.trim_end_matches('/')), Served(server.clone()));
        alerts::start(board, &targets, args.alert_wishes(), page.clone(), workspace.clone())?;
        server.on_test_alert(move || alerts::try_out(targets.clone(), page.clone()));
    }
    sweep_agents(workspace.clone());
    collect(spool, address.clone());
    if let Some(other) = Address::of_connection(workspace.root()).ok().map(|it| it.url) {
        tracing::warn!(
            "this machine's work goes to {other}; `porthole connect --forget` brings it here"
        );
    }
    match args.as_service {
        // A service's output goes to the system's log, which others may read.
        true => tracing::info!("serving at {}; `porthole open` gives the link", holder.page),
        false => greet(args, &link(&holder.page, &address.token), workspace)?,
    }
    if !args.command.is_empty() {
        start_first_activity(&args.command, workspace)?;
    }

    // After the job has started, which must not inherit it.
    let connections = listen::allow_connections(args.max_connections.get());
    let stop = async {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
            () = until_lost(lock, workspace) => tracing::warn!("the workspace has been deleted"),
        }
        server.stop().await;
    };
    tokio::join!(server.serve(listener, connections), stop);
    tracing::info!("stopped");
    Ok(())
}

async fn until_lost(lock: &ServerLock, workspace: &Workspace) {
    while !lock.is_lost(workspace) {
        tokio::time::sleep(SWEEP).await;
    }
}

struct Served(Server);

impl alerts::Board for Served {
    async fn alerts(&self, with_turns: bool) -> Option<Vec<Alert>> {
        // A journal that cannot be read has been logged, and may mend.
        self.0.alerts(with_turns).await.ok()
    }

    fn has_deleted(&self, alert: &Alert) -> bool {
        self.0.has_deleted(alert.activity.as_deref(), alert.session.as_deref(), alert.since)
    }

    async fn claim(&self, name: &str) -> bool {
        self.0.claim(name).await
    }
}

/// glibc hands large blocks back to the kernel when they are freed, and a flood then pays a page
/// fault for every page of every frame. Once it has freed a larger block, it keeps the smaller ones
/// for reuse: see `M_MMAP_THRESHOLD` in mallopt(3).
fn keep_freed_frames() {
    drop(std::hint::black_box(Vec::<u8>::with_capacity(4 << 20)));
}

/// Notices this machine's agents that have been interrupted or killed, of which no hook tells.
fn sweep_agents(workspace: Workspace) {
    std::thread::spawn(move || {
        let (mut sweeper, journal) = (Sweeper::default(), Journal::new(workspace.root()));
        loop {
            sweeper.sweep(&journal, porthole_agent::sessions::has_gone);
            sweeper.see_to_turns(&workspace);
            std::thread::sleep(SWEEP);
        }
    });
}

/// Takes in what was spooled while no server was up, and whatever a courier fails to bring.
fn collect(spool: Spool, address: Address) {
    std::thread::spawn(move || {
        loop {
            spool.prune_if_due();
            spool.carry(|| Ok(address.clone()));
            std::thread::sleep(SWEEP);
        }
    });
}

fn greet(args: &Args, link: &str, workspace: &Workspace) -> Result<()> {
    let stop = if args.as_daemon { "porthole stop" } else { "Ctrl-C" };
    // One write, and no fuss if nobody reads it: `serve | head -1` must go on serving.
    let greeting = format!(
        "Porthole is at {link}\n\n  Watch a command:  porthole run -- cargo build\n  Stop the server:  {stop}\n\n"
    );
    let _ = std::io::stdout().write_all(greeting.as_bytes());
    if args.open {
        open_browser(link, workspace);
    }
    if args.as_daemon { detach::release_parent() } else { Ok(()) }
}

/// Through `porthole run`, so that the job is as safe from this server as any other.
fn start_first_activity(command: &[OsString], workspace: &Workspace) -> Result<()> {
    let mut run = Command::new(std::env::current_exe()?);
    run.arg("run").arg("--workspace").arg(workspace.root()).arg("--").args(command);
    run.env_remove("PORTHOLE_URL").env_remove("PORTHOLE_TOKEN").env_remove(alerts::VARIABLE);
    let mut job = run.spawn().context("cannot start `porthole run`")?;
    std::thread::spawn(move || job.wait());
    Ok(())
}
