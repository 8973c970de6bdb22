//! `porthole invite`: a link with which another machine brings its work here.

use std::process::ExitCode;

use anyhow::Result;
use porthole_agent::api::Api;
use porthole_core::invite::{Invite, parse_name};
use porthole_server::PublicUrl;
use porthole_workspace::{ServerLock, Workspace};
use serde::Deserialize;

use super::open::link;
use crate::console::{say, warn};

/// Print a link with which another machine can send its work here, and read nothing
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  porthole invite kiln\n  porthole invite --revoke kiln")]
pub struct Args {
    /// What to call the machine; the same name gives the same link again
    #[arg(value_parser = parse_name, required_unless_present_any = ["list", "revoke"], conflicts_with_all = ["list", "revoke"])]
    name: Option<String>,
    /// The address at which that machine reaches this server
    #[arg(long, value_name = "URL", requires = "name")]
    url: Option<PublicUrl>,
    /// List the invites that stand
    #[arg(long, conflicts_with = "revoke")]
    list: bool,
    /// Revoke this one; what it has sent stays
    #[arg(long, value_name = "NAME", value_parser = parse_name)]
    revoke: Option<String>,
}

pub fn run(Args { name, url, revoke, .. }: Args, workspace: &Workspace) -> Result<ExitCode> {
    #[derive(Deserialize)]
    struct Made {
        token: String,
    }
    let address = workspace.server()?;
    let api = Api::of(&address)?;
    if let Some(name) = name {
        let Made { token } = api.post(&["invites", &name])?;
        let own = ServerLock::holder(workspace).filter(|_| workspace.is_served_at(&address));
        let reachable = url
            .map(|it| it.to_string())
            .or(own.map_or(Some(address.url.clone()), |it| it.remote_page));
        say(link(reachable.as_ref().unwrap_or(&address.url), &token))?;
        if reachable.is_none() {
            let here = address.url.trim_start_matches("http://");
            let port = here.rsplit(':').next().unwrap_or_default();
            warn(format!(
                "This address is on this machine alone. Bring it along with: ssh -R {port}:{here} {name}"
            ));
        }
        warn(format!("On {name}, run `porthole connect -` and paste the link."));
    } else if let Some(name) = revoke {
        api.delete(&["invites", &name])?;
        say(format!("Revoked the invite of {name}."))?;
    } else {
        let invites: Vec<Invite> = api.get(&["invites"], &[])?;
        if invites.is_empty() {
            warn("There are no invites. Try: porthole invite kiln");
        }
        for Invite { name, at, .. } in invites {
            say(format!(
                "{name}  {}",
                humantime::format_rfc3339_seconds(porthole_export::time_of(at))
            ))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}
