//! `porthole run`: a command, as if Porthole were not there, and mirrored.

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::io;
use std::process::{Command, ExitCode};

use crate::mirroring::{self, MirrorArgs};
use porthole_job::{Inlet, Job, Pty, StartError};
use porthole_workspace::Workspace;

/// Run a command as if Porthole were not there, and mirror its output
#[derive(clap::Args)]
#[command(
    override_usage = "porthole run [OPTIONS] -- CMD...\n       porthole run [OPTIONS] -c SCRIPT",
    after_help = "Examples:\n  porthole run -- cargo build\n  porthole run --session release --label Tests -c 'make && make test'"
)]
pub struct Args {
    #[command(flatten)]
    mirror: MirrorArgs,
    /// Give the command a pseudo-terminal, even if Porthole is not on a terminal
    #[arg(long, overrides_with = "no_pty")]
    pty: bool,
    /// Give the command pipes, even on a terminal
    #[arg(long, overrides_with = "pty")]
    no_pty: bool,
    /// Run this script in a shell
    #[arg(short = 'c', value_name = "SCRIPT", allow_hyphen_values = true)]
    script: Option<OsString>,
    /// The shell for -c [default: bash]
    #[arg(long, value_enum, conflicts_with = "command")]
    shell: Option<Shell>,
    /// The command and its arguments
    #[arg(
        value_name = "CMD",
        trailing_var_arg = true,
        value_hint = clap::ValueHint::CommandWithArguments,
        required_unless_present = "script",
        conflicts_with = "script"
    )]
    command: Vec<OsString>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Shell {
    Bash,
    Pwsh,
}

impl Args {
    /// The words to execute, and the kind and label that they get by default.
    fn work(&self) -> (Vec<OsString>, &'static str, String) {
        let Some(script) = &self.script else {
            let words: Vec<_> = self.command.iter().map(|word| quote(word)).collect();
            return (self.command.clone(), "run", words.join(" "));
        };
        let shell: &[&str] = match self.shell.unwrap_or(Shell::Bash) {
            Shell::Bash => &["bash", "-c"],
            Shell::Pwsh => &["pwsh", "-NoLogo", "-NoProfile", "-Command"],
        };
        let words = shell.iter().map(OsString::from).chain([script.clone()]).collect();
        (words, shell[0], script.to_string_lossy().into_owned())
    }

    fn pty(&self) -> Pty {
        match (self.pty, self.no_pty) {
            (true, _) => Pty::Always,
            (_, true) => Pty::Never,
            _ => Pty::Auto,
        }
    }
}

pub fn run(args: Args, workspace: &Workspace) -> ExitCode {
    let (words, kind, label) = args.work();
    let command = || {
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]);
        command
    };
    // The job comes first: it does not wait for the uplink, whose thread must follow the forks.
    let started = match Job::start(command(), args.pty()) {
        Ok(job) => Ok(job),
        Err(StartError::Program(error)) => Err(error),
        Err(StartError::Watching(fault)) => {
            mirroring::report(fault);
            Err(porthole_job::run_bare(command()))
        }
    };
    let (producer, mirror) = args.mirror.open(kind, &label, workspace);
    match started {
        Ok(job) => {
            porthole_job::watch_vitals(job.pid(), &mirror);
            let inlet = Inlet::new(&producer, mirror);
            job.size().into_iter().for_each(|size| inlet.resize(size));
            let sequel = args.mirror.sequel(kind, &label, &producer, workspace);
            let outcome = job.supervise(&inlet, &sequel, |status| inlet.exited(status));
            mirroring::finish_through(&inlet, &producer);
            outcome.reenact()
        }
        Err(error) => {
            let (reason, code) = why_not_started(&words[0], &error);
            mirroring::say(&reason);
            mirror.fail(reason);
            let _ = porthole_job::delivery::finish(&producer);
            ExitCode::from(code)
        }
    }
}

/// The reason and the exit code that a shell would give.
fn why_not_started(program: &OsStr, error: &io::Error) -> (String, u8) {
    let program = program.to_string_lossy();
    let not_found = error.kind() == io::ErrorKind::NotFound;
    let cause = error.to_string();
    let cause = match cause.split_once(" (os error") {
        _ if not_found && !program.contains('/') => "command not found",
        Some((cause, _)) => cause,
        None => &cause,
    };
    (format!("{program}: {cause}"), if not_found { 127 } else { 126 })
}

/// `word` as one would type it. Quotes are only ever added around it, so that a secret inside
/// stays whole for the mask to find.
fn quote(word: &OsStr) -> Cow<'_, str> {
    let word = word.to_string_lossy();
    let plain = |c: char| c.is_alphanumeric() || "_-+=@%:,./".contains(c);
    match word {
        _ if !word.is_empty() && word.chars().all(plain) => word,
        _ if word.contains('\'') => format!("\"{word}\"").into(),
        _ => format!("'{word}'").into(),
    }
}
