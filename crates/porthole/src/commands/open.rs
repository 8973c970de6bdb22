//! `porthole open`: the link again.

use std::process::{Command, ExitCode, Stdio};
use std::time::Duration;

use anyhow::{Context, Result};
use porthole_server::Claims;
use qrcode::render::unicode::Dense1x2;
use qrcode::{EcLevel, QrCode};

use crate::console::{say, warn};
use crate::{config, watcher};
use porthole_workspace::Workspace;
use porthole_workspace::{Holder, ServerLock};

/// The page in `state` that sends a browser on to the link.
const DOOR: &str = "open.html";
const PHONE_LINK_LIFE: Duration = Duration::from_secs(30 * 24 * 3600);

/// Print the server's link, and open it in a browser
#[derive(clap::Args)]
#[command(after_help = "Example:\n  porthole open --qr")]
pub struct Args {
    /// Show a read-only link for a phone as a QR code; it lasts 30 days
    #[arg(long)]
    qr: bool,
}

pub fn run(args: Args, workspace: &Workspace) -> Result<ExitCode> {
    let address = workspace.server()?;
    watcher::rows(&address)?;
    let own = ServerLock::holder(workspace).filter(|_| workspace.is_served_at(&address));
    if args.qr {
        show_code(own.context("--qr needs the workspace that the server runs in")?, workspace)?;
    } else {
        let link = link(&own.map_or(address.url, |holder| holder.page), &address.token);
        say(&link)?;
        open_browser(&link, workspace);
    }
    Ok(ExitCode::SUCCESS)
}

fn show_code(server: Holder, workspace: &Workspace) -> Result<()> {
    let claims = Claims { all: true, ..Claims::default() }.lasting(PHONE_LINK_LIFE);
    let page = server.remote_page.as_ref().unwrap_or(&server.page);
    let link = link(page, &crate::workspace::tokens(workspace)?.mint(&claims));
    let code = QrCode::with_error_correction_level(&link, EcLevel::L)?;
    for line in code.render::<Dense1x2>().build().lines() {
        // Black on white whatever the terminal's own colours, or cameras may not read it.
        say(format!("\x1b[30;107m{line}\x1b[0m"))?;
    }
    say(&link)?;
    if server.remote_page.is_none() {
        warn(format!(
            "A phone cannot reach this address. In {}, set listen = \"0.0.0.0:7420\", or public-url behind a tunnel. Then run `porthole setup`.",
            config::usual_path().display()
        ));
    }
    Ok(())
}

/// The token goes in the fragment, which browsers send to no one.
pub fn link(page: &str, token: &str) -> String {
    format!("{}/#token={token}", page.trim_end_matches('/'))
}

/// Other users can read a command line, so the browser is given a private page that leads to `link`.
pub fn open_browser(link: &str, workspace: &Workspace) {
    let usual = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };
    let program = std::env::var_os("BROWSER").filter(|it| !it.is_empty()).unwrap_or(usual.into());
    let start = || -> Result<_> {
        let page = std::path::absolute(workspace.state_file(DOOR))?;
        let target = serde_json::to_string(link)?.replace('<', "\\u003c");
        let html = format!(
            "<!doctype html><title>Porthole</title><script>location.replace({target})</script>"
        );
        workspace.private_file(&html)?.persist(&page)?;
        let mut browser = Command::new(&program);
        browser.arg(page).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        Ok(browser.spawn()?)
    };
    match start() {
        Ok(mut browser) => drop(std::thread::spawn(move || browser.wait())),
        Err(error) => {
            let program = program.display();
            warn(format!("porthole: cannot start {program}: {error:#}; open the link yourself"));
        }
    }
}
