//! Registers Porthole with an agent, takes it out again, and checks it.

mod handler;
mod ordered;
mod receipt;
mod settings;

use std::path::{self, Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, bail};
use porthole_workspace::Workspace;

pub use self::handler::lasting_path;
pub(super) use self::handler::{Form, Handler, is_same_file, text_of};
use self::receipt::Receipt;
pub(super) use self::settings::Settings;
use super::{Adapter, Wanted, passed_over};

/// What to tell the user.
#[derive(Default)]
pub struct Said {
    /// What has been done.
    pub lines: Vec<String>,
    /// What is left for them to mend.
    pub warnings: Vec<String>,
}

/// How an agent's hooks compare with those that an install would make now.
#[derive(Clone, Copy)]
pub enum Standing {
    /// It has none.
    Missing,
    /// They differ, and were installed with these choices.
    Stale(Wanted),
    /// They are the same.
    Current,
}

/// A file of an agent's, with what it is to hold. `None` is no file.
pub(super) type Edit = (PathBuf, Option<String>);

/// The file that would have the handler, and the handler if it is there.
pub(super) type Installed = (PathBuf, Option<Handler>);

/// How one agent takes a hook.
pub(super) struct Installer {
    /// The folder of its settings.
    pub home: fn() -> Option<PathBuf>,
    /// The changes to files there that register this handler, or that take Porthole's out.
    pub edits: fn(&Path, Option<&Handler>) -> Result<Vec<Edit>>,
    pub installed: fn(&Path) -> Result<Installed>,
    /// Does what else an install or its removal needs, and gives what the user should know of an install.
    pub finish: fn(&Workspace, bool) -> Result<Vec<String>>,
    /// Why an install there would show nothing.
    pub faults: fn(&Path) -> Vec<String>,
    /// What the user should agree to before an install that they have not asked for by name.
    pub caution: Option<&'static str>,
}

/// The folder in this variable, or else this one in the user's home.
pub(super) fn folder_of(variable: &str, in_home: &str) -> Option<PathBuf> {
    let named = env::var_os(variable).filter(|folder| !folder.is_empty()).map(PathBuf::from);
    path::absolute(named.or_else(|| Some(env::home_dir()?.join(in_home)))?).ok()
}

/// The edit that gives a file of hooks this handler for these events, or none of Porthole's.
pub(super) fn edit_of_hooks(
    path: PathBuf,
    handler: Option<&Handler>,
    events: &[&str],
    timeout: u32,
) -> Result<Vec<Edit>> {
    let (mut settings, entry) =
        (Settings::read(&path)?, handler.map(|it| it.entry(timeout)).transpose()?);
    settings.set_handlers(
        &lasting_path()?,
        |_| true,
        entry.as_ref().map(|entry| (events, entry)),
    )?;
    Ok(Vec::from_iter(
        settings.changed_text().map(|text| (path, Some(text).filter(|text| text.trim() != "{}"))),
    ))
}

/// Porthole's handler for this event in a file of hooks.
pub(super) fn handler_in(path: PathBuf, event: &str) -> Result<(PathBuf, Option<Handler>)> {
    let handler = Settings::read(&path)?.own_handlers(event, &lasting_path()?).pop();
    Ok((path, handler))
}

/// The text of a file that only Porthole should have written, which `mark` shows.
pub(super) fn own_file(path: &Path, mark: &str) -> Result<Option<String>> {
    match fs::read_to_string(path) {
        Ok(text) if text.contains(mark) => Ok(Some(text)),
        Ok(_) => bail!("left {} alone: Porthole did not write it", path.display()),
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error).with_context(|| format!("left {} alone", path.display())),
    }
}

impl Adapter {
    fn home(&self) -> Result<PathBuf> {
        (self.installer.home)().context("cannot find your home folder")
    }

    /// Whether this machine has the agent.
    pub fn is_found(&self) -> bool {
        which::which(self.id).is_ok() || self.home().is_ok_and(|home| home.is_dir())
    }

    /// Whether Porthole is registered with it.
    pub fn is_installed(&self) -> bool {
        self.home()
            .and_then(|home| (self.installer.installed)(&home))
            .is_ok_and(|(_, handler)| handler.is_some())
    }

    /// What the user should agree to before an install that they have not asked for by name.
    pub fn caution(&self) -> Option<&'static str> {
        self.installer.caution
    }

    /// The file that has its hook, or would.
    pub fn settings_file(&self) -> Result<PathBuf> {
        Ok((self.installer.installed)(&self.home()?)?.0)
    }

    /// How its hooks stand for this workspace.
    pub fn standing(&self, workspace: &Workspace) -> Result<Standing> {
        let home = self.home()?;
        let Some(old) = (self.installer.installed)(&home)?.1 else { return Ok(Standing::Missing) };
        let wanted = Wanted { detail: !old.has("--no-detail"), output: !old.has("--no-output") };
        let edits = (self.installer.edits)(&home, Some(&self.handler(wanted, workspace)?))?;
        Ok(if edits.is_empty() { Standing::Current } else { Standing::Stale(wanted) })
    }

    fn handler(&self, wanted: Wanted, workspace: &Workspace) -> Result<Handler> {
        let (program, root) = (lasting_path()?, path::absolute(workspace.root())?);
        let mut args = vec!["hook", "--agent", self.id];
        args.extend(
            (!wanted.detail)
                .then_some("--no-detail")
                .into_iter()
                .chain((!wanted.output).then_some("--no-output")),
        );
        args.extend(["--workspace", text_of(&root)?]);
        let args = args.into_iter().map(str::to_owned).collect();
        Ok(Handler { program: text_of(&program)?.to_owned(), args, form: Form::Shell })
    }

    /// Registers the hook for this workspace, or brings it up to date.
    pub fn install(&self, wanted: Wanted, workspace: &Workspace) -> Result<Said> {
        let (home, handler) = (self.home()?, self.handler(wanted, workspace)?);
        let edits = (self.installer.edits)(&home, Some(&handler))?;
        let state =
            if edits.is_empty() { "The hook is already installed" } else { "Installed the hook" };
        Receipt::of(workspace, self).make(edits)?;
        let (file, _) = (self.installer.installed)(&home)?;
        let mut lines = vec![format!("{state} for {} in {}", self.name, file.display())];
        lines.extend((self.installer.finish)(workspace, true)?);
        Ok(Said { lines, warnings: Vec::new() })
    }

    /// Takes the hook out. Files that nobody else has changed since become what they were.
    pub fn uninstall(&self, workspace: &Workspace) -> Result<Said> {
        let home = self.home()?;
        let (edits, (file, _)) =
            ((self.installer.edits)(&home, None)?, (self.installer.installed)(&home)?);
        let line = match edits.is_empty() {
            true => format!("Porthole has no hook in {}", file.display()),
            false => format!("Removed the hook from {}", file.display()),
        };
        Receipt::of(workspace, self).undo(edits)?;
        (self.installer.finish)(workspace, false)?;
        Ok(Said { lines: vec![line], warnings: Vec::new() })
    }

    /// What `porthole status` says: nothing of an agent that this machine does not have.
    pub fn check(&self, workspace: &Workspace) -> Vec<String> {
        let renew = format!("run `porthole hooks install --agent {}`", self.id);
        let mut lines = match self
            .home()
            .and_then(|home| Ok(((self.installer.installed)(&home)?, home)))
        {
            Err(error) => vec![format!("{error:#}")],
            Ok(((_, None), _)) => {
                Vec::from_iter(self.is_found().then(|| format!("not installed; {renew}")))
            }
            Ok(((file, Some(handler)), home)) => {
                let mut faults = (self.installer.faults)(&home);
                faults.extend(
                    (!Path::new(&handler.program).is_file())
                        .then(|| format!("{} is gone; {renew}", handler.program)),
                );
                let theirs =
                    handler.workspace().filter(|theirs| !is_same_file(theirs, workspace.root()));
                faults.extend(theirs.map(|it| {
                    format!("they write to another workspace; pass --workspace {}", it.display())
                }));
                let is_unheard = passed_over::last_heard(workspace, self)
                    < file.metadata().and_then(|it| it.modified()).ok();
                if faults.is_empty() && is_unheard {
                    faults.push(format!("no session has called them yet; restart {}", self.name));
                }
                [vec![format!("installed, in {}", file.display())], faults].concat()
            }
        };
        let counts = passed_over::counts(workspace, self);
        let each = Vec::from_iter(counts.iter().map(|(name, count)| format!("{name} ({count})")));
        lines.extend(
            (!each.is_empty())
                .then(|| format!("passed over what it does not know: {}", each.join(", "))),
        );
        lines.into_iter().map(|line| format!("{}: {line}", self.name)).collect()
    }
}
