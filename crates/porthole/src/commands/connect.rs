//! `porthole connect`: saves an invite, so that this machine's work goes to another's server.

use std::io::{self, BufRead, IsTerminal, Read};
use std::process::ExitCode;

use anyhow::{Context, Result};
use porthole_agent::api::Api;
use porthole_agent::forwarder;
use porthole_producer::{Address, Spool};
use porthole_server::PublicUrl;
use porthole_workspace::Workspace;
use serde::Deserialize;

use crate::console::{one_line, say, warn};

const MAX_LINK_BYTES: u64 = 16 << 10;

/// Send this machine's jobs and agents to the server that made an invite
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  porthole invite kiln | ssh -R 7420:127.0.0.1:7420 kiln porthole connect -"
)]
pub struct Args {
    /// The link that `porthole invite` printed, or - to read it from stdin, where other users cannot see it
    #[arg(required_unless_present = "forget")]
    link: Option<String>,
    /// Forget the server, so that work stays on this machine again
    #[arg(long, conflicts_with = "link")]
    forget: bool,
}

pub fn run(Args { link, .. }: Args, workspace: &Workspace) -> Result<ExitCode> {
    let file = Address::connection_file(workspace.root());
    let Some(link) = link else {
        let was_connected = file.exists();
        was_connected.then(|| std::fs::remove_file(&file)).transpose()?;
        say(if was_connected {
            "This machine's work stays here from now on."
        } else {
            "This machine is not connected."
        })?;
        return Ok(ExitCode::SUCCESS);
    };
    let address = address_in(&if link == "-" { read_link()? } else { link })?;
    let machine = machine_of(&address)?.context("that link is no invite, and could read what the server has; make one there with `porthole invite NAME`")?;
    workspace.private_file(&serde_json::to_string(&address)?)?.persist(file)?;
    say(format!(
        "Connected to {} as {machine}. Jobs and agents on this machine now show there.",
        address.url
    ))?;
    say("\n  Watch a command:  porthole run -- make\n  Watch agents:     porthole setup")?;
    if ["PORTHOLE_URL", "PORTHOLE_TOKEN"]
        .iter()
        .any(|name| std::env::var_os(name).is_some_and(|it| !it.is_empty()))
    {
        warn(
            "porthole: PORTHOLE_URL and PORTHOLE_TOKEN win over this wherever they are set; unset them",
        );
    } else {
        // What waited while an earlier invite was revoked.
        forwarder::wake(&workspace.journal(), workspace);
        if Spool::of(workspace.root()).wants_courier(|| true) {
            let _ =
                porthole_job::detach(workspace.root(), &["courier"], std::process::Stdio::null());
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// The name under which the server takes this token's work, if the token is an invite.
pub fn machine_of(address: &Address) -> Result<Option<String>> {
    #[derive(Deserialize)]
    struct Reach {
        machine: Option<String>,
    }
    let Reach { machine } = Api::of(address)?.get(&["reach"], &[])?;
    Ok(machine.map(|name| one_line(&name, porthole_core::invite::MAX_NAME_CHARS)))
}

/// The first line that is not blank.
fn read_link() -> Result<String> {
    if io::stdin().is_terminal() {
        warn("Paste the link, and press Enter:");
    }
    let mut lines = io::stdin().lock().take(MAX_LINK_BYTES).lines();
    let line = lines.find(|line| {
        !line.as_ref().is_ok_and(|it| it.trim_start_matches('\u{feff}').trim().is_empty())
    });
    Ok(line.context("there is no link on stdin")??)
}

/// No message repeats the link, which is a secret.
fn address_in(link: &str) -> Result<Address> {
    let link = link.trim_matches(|it: char| it.is_whitespace() || "\u{feff}\"'<>".contains(it));
    let (page, token) = link.split_once("#token=").unzip();
    let url = page.and_then(|page| page.parse::<PublicUrl>().ok()).map(|url| url.to_string());
    let address = url.zip(token).map(|(url, token)| Address { url, token: token.to_owned() });
    address.context(
        "that is not a link from `porthole invite`, which looks like http://host:7420/#token=…",
    )
}
