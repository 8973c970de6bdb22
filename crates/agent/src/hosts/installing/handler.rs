//! The entry of a settings file that runs `porthole hook`.

use std::env;
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::ordered::Object;

/// Keeps a shell line silent and successful where the program is missing.
const HARMLESS: &str = " >/dev/null 2>&1 || true";

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    /// `command` and `args`. No shell stands between host and program, which is quicker.
    Direct,
    /// One shell line, for a file that other agents, versions or machines read. Those may drop
    /// `args`, and deny every call whose hook fails.
    Shell,
}

pub struct Handler {
    pub program: String,
    pub args: Vec<String>,
    pub form: Form,
}

impl Handler {
    /// The handler in `entry`, if an install wrote it, for this copy of Porthole or another.
    pub fn own(entry: &Value, this_program: &Path) -> Option<Self> {
        let command = entry["command"].as_str()?;
        let handler = match command.strip_suffix(HARMLESS).and_then(shlex::split) {
            Some(words) => {
                let (program, args) = words.split_first()?;
                Self { program: program.clone(), args: args.to_vec(), form: Form::Shell }
            }
            None => {
                let args = serde_json::from_value(entry["args"].clone()).ok()?;
                Self { program: command.to_owned(), args, form: Form::Direct }
            }
        };
        let program = Path::new(&handler.program);
        let is_porthole = program.ends_with("porthole") || is_same_file(program, this_program);
        (is_porthole && handler.args.first()? == "hook").then_some(handler)
    }

    pub fn has(&self, flag: &str) -> bool {
        self.args.iter().any(|arg| arg == flag)
    }

    pub fn workspace(&self) -> Option<&Path> {
        self.args.iter().skip_while(|arg| *arg != "--workspace").nth(1).map(Path::new)
    }

    /// `timeout` is the agent's own limit on the hook, in the agent's unit.
    pub fn entry(&self, timeout: u32) -> Result<Object> {
        let mut entry = Object::default();
        let mut set = |name, value: Value| entry.set(name, Some(value.to_string()));
        set("type", json!("command"));
        if self.form == Form::Direct {
            set("command", json!(self.program));
            set("args", json!(self.args));
        } else {
            let words = [&self.program].into_iter().chain(&self.args).map(String::as_str);
            set("command", json!(shlex::try_join(words)? + HARMLESS));
        }
        set("timeout", json!(timeout));
        Ok(entry)
    }
}

/// The path by which this program will still be found after an upgrade. Package managers keep a
/// link on the PATH, and move the file that it leads to.
pub fn lasting_path() -> Result<PathBuf> {
    let real = env::current_exe().and_then(|it| it.canonicalize());
    let real = real.context("cannot find this program's own path")?;
    let called = env::args_os().next().map(PathBuf::from).unwrap_or_default();
    let on_path = |name: &Path| which::which_all(name.to_owned()).into_iter().flatten();
    let names = on_path(&called).chain(on_path("porthole".as_ref())).flat_map(path::absolute);
    let is_link = |name: &PathBuf| name.ancestors().any(Path::is_symlink);
    Ok(names.filter(is_link).find(|name| is_same_file(name, &real)).unwrap_or(real))
}

pub fn is_same_file(a: &Path, b: &Path) -> bool {
    let real = |path: &Path| path.canonicalize().or_else(|_| path::absolute(path)).ok();
    real(a) == real(b)
}

pub fn text_of(path: &Path) -> Result<&str> {
    path.to_str().with_context(|| format!("JSON cannot hold the path {}", path.display()))
}
