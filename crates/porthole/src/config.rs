//! The configuration file, whose keys are the flags of `porthole serve`.

mod file;

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;
use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Command, CommandFactory};
use porthole_agent::alerts;
use porthole_core::stable_hash;
use porthole_workspace::{Holder, Setting, Source};

use self::file::Entry;
use crate::Cli;

/// Their values may hold a password.
const SECRET: [&str; 2] = ["notify", "nats"];

/// The user's folder for programs' settings.
pub fn home() -> PathBuf {
    let named =
        std::env::var_os("XDG_CONFIG_HOME").map(PathBuf::from).filter(|it| it.is_absolute());
    named.unwrap_or_else(|| std::env::home_dir().unwrap_or_default().join(".config"))
}

pub fn usual_path() -> PathBuf {
    home().join("porthole/config.toml")
}

/// The workspace that the usual file names. A fault in the file is for `serve` and `status` to tell of, and never stops a job.
pub fn workspace() -> Option<PathBuf> {
    file::workspace(&usual_path())
}

/// Of `names`, the one that is most like `typed`.
pub fn nearest<'a>(typed: &str, names: impl IntoIterator<Item = &'a str>) -> &'a str {
    let likeness = |name: &&str| strsim::jaro_winkler(&typed.trim().to_lowercase(), name);
    names.into_iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))).unwrap_or_default()
}

/// A command line, with what the file adds to it.
pub struct Completed {
    pub arguments: Vec<OsString>,
    pub settings: Vec<Setting>,
}

/// Adds these words to the flags of a command line, which end at any `--`.
pub fn add_flags(arguments: &mut Vec<OsString>, flags: impl IntoIterator<Item = OsString>) {
    let end = arguments.iter().position(|it| it == "--").unwrap_or(arguments.len());
    arguments.splice(end..end, flags);
}

/// Completes a command line that asks for `serve`, and leaves any other alone.
pub fn complete(mut arguments: Vec<OsString>) -> Result<Completed> {
    let mut settings = Vec::new();
    if let Some((serve, given)) = flags_of_serve(&arguments) {
        let is_given = |flag: &Arg| {
            given.value_source(flag.get_id().as_str()) == Some(ValueSource::CommandLine)
        };
        let flags = Vec::from_iter(serve.get_arguments().filter(|flag| can_be_key(flag)));
        let named = given.get_one::<PathBuf>("config").cloned();
        let path = std::path::absolute(named.clone().unwrap_or_else(usual_path))?;
        let entries = if named.is_some() || path.try_exists().unwrap_or(false) {
            file::read(&path, &flags)?
        } else {
            Vec::new()
        };
        let conflicts = |a: &Arg, b: &Arg| {
            serve.get_arg_conflicts_with(a).iter().any(|it| it.get_id() == b.get_id())
        };
        for flag in flags.iter().copied() {
            let name = flag.get_long().unwrap_or_default();
            let is_overruled = flags
                .iter()
                .any(|other| is_given(other) && (conflicts(flag, other) || conflicts(other, flag)));
            let entry = entries.iter().find(|entry| entry.name == name && !is_overruled);
            let variable = variable_of(name)
                .filter(|it| std::env::var_os(it).is_some_and(|it| !it.is_empty()));
            let raw = given.get_raw(flag.get_id().as_str()).into_iter().flatten();
            let raw = Vec::from_iter(raw.map(|it| it.to_string_lossy().into_owned()));
            let (values, source) = match (entry, variable) {
                _ if is_given(flag) => (raw, Source::Flag),
                (_, Some(variable)) if entry.is_none() || name == "workspace" => {
                    (Vec::from_iter(std::env::var(variable)), Source::Variable(variable.into()))
                }
                (Some(Entry { values, line, .. }), _) => {
                    add_flags(&mut arguments, file::words(flag, values));
                    (values.clone(), Source::File(path.display().to_string(), *line))
                }
                _ => (raw, Source::Default),
            };
            let value = if SECRET.contains(&name) && !values.is_empty() {
                "(not shown)".into()
            } else {
                values.join(",")
            };
            let fingerprint = stable_hash(values.join("\0"));
            settings.push(Setting { name: name.into(), value, fingerprint, source });
        }
    }
    Ok(Completed { arguments, settings })
}

/// The settings that a server would have if it were started now, with no flag.
pub fn settings_now() -> Result<Vec<Setting>> {
    Ok(complete(vec!["porthole".into(), "serve".into()])?.settings)
}

/// Whether this server has settings that would be lost if it were started again from the file.
pub fn has_own_flags(server: &Holder) -> bool {
    server.build.is_none() || lasting(&server.settings).any(|it| it.source == Source::Flag)
}

/// Whether the file gave other values to one of these than to the other.
pub fn file_differs(one: &[Setting], other: &[Setting]) -> bool {
    let from_file = |settings| {
        let from_file = lasting(settings).filter(|it| matches!(it.source, Source::File(..)));
        from_file.map(|it| (&it.name, it.fingerprint))
    };
    from_file(one).ne(from_file(other))
}

/// Those that say how a server works, and not only where and how it is started.
fn lasting(settings: &[Setting]) -> impl Iterator<Item = &Setting> {
    settings.iter().filter(|it| !["workspace", "detach", "open"].contains(&it.name.as_str()))
}

/// The definition of `serve`, and the flags that were typed. Rules between flags wait until the file's are known.
fn flags_of_serve(arguments: &[OsString]) -> Option<(Command, ArgMatches)> {
    // Every job starts this program, and must not pay for building all the commands.
    arguments.iter().take_while(|it| *it != "--").find(|it| *it == "serve")?;
    let mut whole = Cli::command().ignore_errors(true);
    whole.build();
    let given =
        whole.try_get_matches_from_mut(arguments).ok()?.subcommand_matches("serve")?.clone();
    Some((whole.find_subcommand("serve")?.clone(), given))
}

fn can_be_key(flag: &Arg) -> bool {
    !flag.is_hide_set() && flag.get_long().is_some_and(|name| !["help", "config"].contains(&name))
}

fn variable_of(name: &str) -> Option<&'static str> {
    match name {
        "workspace" => Some("PORTHOLE_WORKSPACE"),
        "notify" => Some(alerts::VARIABLE),
        _ => None,
    }
}
