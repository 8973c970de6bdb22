//! Which Claude Code is installed, and what its version can take.

use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, io};

pub use semver::Version;
use wait_timeout::ChildExt;

/// The first version that knows every event that Porthole registers. Up to 2.1.100, a version
/// ignores a whole settings file, deny rules and all, if it names an event that it does not know.
pub const OLDEST: Version = Version::new(2, 0, 56);
/// The first version that knows a hook's `args`, and that can take the shell prefix: earlier ones
/// do not tell it the session, and garble the arguments of the MCP servers that go through it.
pub const FULL: Version = Version::new(2, 1, 139);
const PATIENCE: Duration = Duration::from_secs(10);
/// Where Claude Code's own installers put it, under the home folder. An alias may lead there.
const OWN_PLACES: [&str; 2] = [".local/bin/claude", ".claude/local/claude"];

/// `None` if there is no `claude` here, or it does not say.
pub fn installed() -> Option<Version> {
    let at_home = env::home_dir().into_iter().flat_map(|home| OWN_PLACES.map(|it| home.join(it)));
    let program = which::which("claude").into_iter().chain(at_home).find(|it| it.is_file())?;
    let mut claude = Command::new(program);
    claude.arg("--version").stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut claude = claude.spawn().ok()?;
    if claude.wait_timeout(PATIENCE).ok()?.is_none() {
        let _ = claude.kill().and_then(|()| claude.wait());
        return None;
    }
    let said = io::read_to_string(claude.stdout?).ok()?;
    said.split_whitespace().find_map(|word| word.trim_start_matches('v').parse().ok())
}
