//! Reads the configuration file, and checks each value as its flag would.

use std::error::Error;
use std::ffi::OsString;
use std::fs::File;
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::{Arg, ArgAction, Command};
use toml::de::{DeTable, DeValue};

use super::nearest;

const MAX_BYTES: u64 = 1 << 20;

pub struct Entry {
    pub name: String,
    pub values: Vec<String>,
    pub line: usize,
}

pub fn read(path: &Path, flags: &[&Arg]) -> Result<Vec<Entry>> {
    let text = text_of(path)?;
    let line_at = |offset: usize| text.bytes().take(offset).filter(|it| *it == b'\n').count() + 1;
    let at_line = |line: usize| format!("{}, line {line}", path.display());
    let table = DeTable::parse(&text).map_err(|error| {
        let place = at_line(line_at(error.span().unwrap_or(0..0).start));
        anyhow!("{place}: {}; text goes in quotes, as in history-age = \"3d\"", error.message())
    })?;
    let mut pairs = Vec::from_iter(table.get_ref());
    pairs.sort_by_key(|(key, _)| key.span().start);
    let mut entries = Vec::<Entry>::new();
    for (key, value) in pairs {
        let (name, line) = (name_of(key.get_ref()), line_at(key.span().start));
        if let Some(first) = entries.iter().find(|it| it.name == name) {
            bail!("{}: `{name}` is on line {} already", at_line(line), first.line);
        }
        let Some(flag) = flags.iter().find(|flag| flag.get_long() == Some(&name)) else {
            let near = nearest(&name, flags.iter().filter_map(|flag| flag.get_long()));
            bail!(
                "{}: there is no setting called {:?}; the nearest is `{near}`",
                at_line(line),
                key.get_ref()
            );
        };
        let values = values_for(flag, value.get_ref(), path)
            .with_context(|| format!("{}: `{name}`", at_line(line)))?;
        entries.push(Entry { name, values, line });
    }
    Ok(entries)
}

/// The value of `workspace`, whatever else is wrong.
pub fn workspace(path: &Path) -> Option<PathBuf> {
    let text = text_of(path).ok()?;
    let (table, _) = DeTable::parse_recoverable(&text);
    let (_, value) =
        table.get_ref().iter().find(|(key, _)| name_of(key.get_ref()) == "workspace")?;
    Some(located(value.get_ref().as_str()?, path))
}

/// The words of a command line that give a flag these values.
pub fn words(flag: &Arg, values: &[String]) -> Vec<OsString> {
    let name = flag.get_long().unwrap_or_default();
    let word = |value: &String| match flag.get_action().takes_values() {
        true => Some(format!("--{name}={value}").into()),
        false => (value == "true").then(|| format!("--{name}").into()),
    };
    values.iter().filter_map(word).collect()
}

fn name_of(key: &str) -> String {
    key.trim().trim_start_matches("--").to_lowercase().replace('_', "-")
}

/// The file can name a command for the server to run, so only its owner may have written it.
fn text_of(path: &Path) -> Result<String> {
    let (name, mut text) = (path.display(), String::new());
    let about = path.metadata().with_context(|| format!("cannot read {name}"))?;
    if about.is_file() {
        ensure!(
            about.mode() & 0o022 == 0,
            "others can write {name}, so it is refused; mend that with `chmod go-w {name}`"
        );
        ensure!(
            [0, rustix::process::geteuid().as_raw()].contains(&about.uid()),
            "{name} belongs to another user, so it is refused"
        );
    }
    File::open(path)
        .and_then(|file| file.take(MAX_BYTES + 1).read_to_string(&mut text))
        .with_context(|| format!("cannot read {name}"))?;
    ensure!(text.len() as u64 <= MAX_BYTES, "{name} is over the limit of {MAX_BYTES} bytes");
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

/// A path in the file means the same from any working folder.
fn located(value: &str, file: &Path) -> PathBuf {
    match value.strip_prefix("~/").zip(std::env::home_dir()) {
        Some((rest, home)) => home.join(rest),
        None => file.with_file_name(value),
    }
}

fn values_for(flag: &Arg, value: &DeValue, file: &Path) -> Result<Vec<String>> {
    let items = match value {
        DeValue::Array(_) if !matches!(flag.get_action(), ArgAction::Append) => {
            bail!("it takes one value, not a list")
        }
        DeValue::Array(items) if items.is_empty() && !flag.get_default_values().is_empty() => {
            bail!("the list must not be empty")
        }
        DeValue::Array(items) => items.iter().map(|item| item.get_ref()).collect(),
        one => vec![one],
    };
    let is_path = flag.get_value_parser().type_id() == clap::value_parser!(PathBuf).type_id();
    let text = |item: &DeValue| match item {
        DeValue::String(text) if is_path => Ok(located(text, file).display().to_string()),
        DeValue::String(text) => Ok(text.to_string()),
        DeValue::Integer(number) => {
            Ok(i64::from_str_radix(number.as_str(), number.radix())?.to_string())
        }
        DeValue::Float(number) => Ok(number.to_string()),
        DeValue::Boolean(switch) if !flag.get_action().takes_values() => Ok(switch.to_string()),
        other => bail!("it takes no {}", other.type_str()),
    };
    items.into_iter().map(|item| checked(flag, text(item)?)).collect()
}

fn checked(flag: &Arg, value: String) -> Result<String> {
    if !flag.get_action().takes_values() {
        let near = nearest(&value, ["true", "false"]);
        ensure!(
            value.trim().eq_ignore_ascii_case(near),
            "it is true or false, not {value:?}; the nearest is {near}"
        );
        return Ok(near.into());
    }
    let alone = Arg::new("value")
        .value_parser(flag.get_value_parser().clone())
        .value_delimiter(flag.get_value_delimiter());
    match Command::new("").arg(alone).try_get_matches_from(["", "--", &value]) {
        Ok(_) => Ok(value),
        Err(error) => {
            bail!("{}", error.source().map_or(error.kind().to_string(), ToString::to_string))
        }
    }
}
