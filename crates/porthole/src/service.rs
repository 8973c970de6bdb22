//! The server at login, under the system's service manager.

mod launchd;
mod systemd;

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{self, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use porthole_agent::hosts::installing::lasting_path;
use porthole_workspace::Workspace;

/// In every file that is Porthole's to change.
const MARK: &str = "Written by `porthole service install`";

/// What a service runs.
struct Launch {
    words: Vec<String>,
    variables: Vec<(&'static str, String)>,
    log: String,
}

/// One kind of service manager.
pub struct Manager {
    pub name: &'static str,
    is_here: fn() -> bool,
    file: fn() -> PathBuf,
    text: fn(&Launch) -> Result<String>,
    /// Has it read the file, and start the server at each login.
    enable: fn() -> Result<()>,
    /// Starts the server, in place of one that it runs already.
    pub restart: fn() -> Result<()>,
    /// Stops the server, and has it start no more.
    disable: fn() -> Result<()>,
    /// Tells it that the file is gone.
    forget: fn() -> Result<()>,
}

/// Tells this binary's file from the one that an upgrade puts in its place.
pub fn build() -> Option<String> {
    let about = std::env::current_exe().ok()?.metadata().ok()?;
    Some(format!("{}-{}.{}", about.size(), about.mtime(), about.mtime_nsec()))
}

/// Its complaints go to a file, since a server that it starts could keep a pipe open.
fn call(program: &str, arguments: &[&str]) -> Result<()> {
    let complaints = tempfile::NamedTempFile::new()?;
    let mut command = Command::new(program);
    command.args(arguments).stdin(Stdio::null()).stdout(Stdio::null()).stderr(complaints.reopen()?);
    let status = command.status().with_context(|| format!("cannot run {program}"))?;
    ensure!(
        status.success(),
        "`{program} {}` failed: {}",
        arguments.join(" "),
        String::from_utf8_lossy(&fs::read(&complaints)?).trim()
    );
    Ok(())
}

impl Launch {
    fn of(workspace: &Workspace) -> Result<Self> {
        let text = |path: PathBuf| {
            let text = path.to_str().filter(|it| !it.contains(char::is_control)).map(str::to_owned);
            text.with_context(|| format!("a service cannot name the path {path:?}"))
        };
        let root = text(path::absolute(workspace.root())?)?;
        let words = [&text(lasting_path()?)?, "serve", "--as-service", "--workspace", &root]
            .map(str::to_owned)
            .into();
        // The manager has none of the shell's variables.
        let variables = vec![("XDG_CONFIG_HOME", text(crate::config::home())?)];
        Ok(Self {
            words,
            variables,
            log: text(path::absolute(workspace.state_file("server.log"))?)?,
        })
    }
}

impl Manager {
    /// The one that runs this user's services, if any does.
    pub fn find() -> Option<&'static Self> {
        [&systemd::MANAGER, &launchd::MANAGER].into_iter().find(|manager| (manager.is_here)())
    }

    pub fn file(&self) -> PathBuf {
        (self.file)()
    }

    /// The text of the service, if it is installed.
    pub fn installed(&self) -> Result<Option<String>> {
        let file = self.file();
        if !file.exists() {
            return Ok(None);
        }
        let text =
            fs::read_to_string(&file).with_context(|| format!("cannot read {}", file.display()))?;
        ensure!(text.contains(MARK), "left {} alone: Porthole did not write it", file.display());
        Ok(Some(text))
    }

    pub fn is_current(&self, workspace: &Workspace) -> Result<bool> {
        Ok(self.installed()? == Some((self.text)(&Launch::of(workspace)?)?))
    }

    /// Has the server start at each login. It does not start it now.
    pub fn install(&self, workspace: &Workspace) -> Result<()> {
        let (before, file, text) =
            (self.installed()?, self.file(), (self.text)(&Launch::of(workspace)?)?);
        workspace.create_state()?;
        let written =
            file.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(&file, text));
        written.with_context(|| format!("cannot write {}", file.display()))?;
        // A file that the manager has not taken must not pass for an install.
        (self.enable)().inspect_err(|_| {
            _ = before.map_or_else(|| fs::remove_file(&file), |text| fs::write(&file, text))
        })
    }

    /// Stops the service and removes it. False if there was none.
    pub fn uninstall(&self) -> Result<bool> {
        if self.installed()?.is_none() {
            return Ok(false);
        }
        (self.disable)()?;
        fs::remove_file(self.file())
            .with_context(|| format!("cannot remove {}", self.file().display()))?;
        (self.forget)().and(Ok(true))
    }
}
