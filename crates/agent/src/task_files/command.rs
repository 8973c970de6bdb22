//! What a tool call does to the journal and to results, as far as its input shows.

use std::path::Path;

use porthole_core::signal::Class;
use serde_json::Value;

use super::file::{TaskFile, stem};
use super::names;
use super::shell::{self, Command};

const VERBS: [&str; 3] = ["append", "done", "queued"];
const SHELLS: [&str; 3] = ["sh", "bash", "zsh"];
/// Programs that neither run nor write what their arguments name.
const ONLOOKERS: [&str; 27] = [
    "[",
    "[[",
    "bat",
    "cat",
    "cmp",
    "cut",
    "diff",
    "du",
    "echo",
    "file",
    "find",
    "git",
    "grep",
    "head",
    "jq",
    "less",
    "ls",
    "md5sum",
    "more",
    "nl",
    "printf",
    "rg",
    "sha256sum",
    "stat",
    "tail",
    "test",
    "wc",
];
/// Words in the names of tools that only look, such as `Read` or `mcp__files__read_file`.
const LOOKING_TOOLS: [&str; 8] =
    ["read", "glob", "grep", "todo", "search", "list", "fetch", "view"];

fn base_name(word: &str) -> &str {
    word.rsplit('/').next().unwrap_or(word)
}

/// The simple commands of `script`, and of the scripts that it hands to another shell.
fn commands(script: &str) -> Vec<Command> {
    let expand = |command: Command| match &command.words[..] {
        [program, flags, inner, ..]
            if SHELLS.contains(&base_name(program)) && flags.ends_with('c') =>
        {
            shell::commands(inner)
        }
        _ => vec![command],
    };
    shell::commands(script).into_iter().flat_map(expand).collect()
}

/// A tool call of any agent's.
pub struct ToolCall<'a> {
    pub id: Option<&'a str>,
    /// The tool's own name, without that of its server.
    pub action: &'a str,
    pub class: Class,
    /// Any of its texts may name a task's file.
    pub input: &'a Value,
    /// Its script, if it runs one.
    pub command: Option<&'a str>,
    /// The one file that it is about, if there is one.
    pub path: Option<&'a str>,
    pub description: Option<&'a str>,
}

/// A shell command that runs `porthole event` or sutando's `activity.py`.
pub struct WriterCall<'a> {
    script: &'a str,
    arguments: Vec<String>,
}

/// `script` as a call of the writer. Naming the writer, as an editor or a test does, is no call.
pub fn writer_call(script: &str) -> Option<WriterCall<'_>> {
    if !script.contains("event") && !script.contains("activity.py") {
        return None;
    }
    let mut calls: Vec<_> =
        commands(script).into_iter().map(|c| c.words).filter(|words| runs_writer(words)).collect();
    calls.sort_by_key(|words| !words.iter().any(|word| word.ends_with("processing")));
    calls.into_iter().next().map(|arguments| WriterCall { script, arguments })
}

fn runs_writer(words: &[String]) -> bool {
    let names: Vec<_> = words.iter().map(|word| base_name(word)).collect();
    let is_onlooker = names.first().is_some_and(|program| ONLOOKERS.contains(program));
    let runs_at = |at: usize| match names[at..] {
        ["activity.py", verb, ..] if VERBS.contains(&verb) => true,
        ["activity.py", ..] => at == 0 || names[at - 1].starts_with("python"),
        ["porthole", "event", verb, ..] if VERBS.contains(&verb) => true,
        ["porthole", "event", ..] => at == 0,
        ["porthole", "--workspace", _, "event", ..] => true,
        ["porthole", _, "event", ..] => words[at + 1].starts_with("--workspace="),
        // The program may be in a variable from the agent's environment.
        [_, "event", verb, ..] => words[at].starts_with('$') && VERBS.contains(&verb),
        _ => false,
    };
    !is_onlooker && (0..names.len()).any(runs_at)
}

impl WriterCall<'_> {
    /// The task that the agent says it is processing, if it says so.
    pub fn task_taken_up(&self, workspace: &Path) -> Option<String> {
        if !self.script.contains("processing") {
            return None;
        }
        let from_file = || {
            let path = workspace.join(self.flag("--task-file")?);
            Some(TaskFile::read(&path).map_or_else(|_| stem(&path), |file| file.task.id))
        };
        let is_known = |id: &String| !id.is_empty() && !id.contains('$');
        (self.flag("--task-id").map(str::to_owned).filter(is_known))
            .or_else(|| from_file().filter(is_known))
            .or_else(|| names::first_id(self.script).map(str::to_owned))
    }

    fn flag(&self, name: &str) -> Option<&str> {
        self.arguments.iter().enumerate().find_map(|(at, word)| match word.strip_prefix(name)? {
            "" => self.arguments.get(at + 1).map(String::as_str),
            joined => joined.strip_prefix('='),
        })
    }
}

/// Whether a call that names the result of task `id` can have written it.
pub fn wrote_result(call: &ToolCall, id: &str) -> bool {
    let mentions = |text: &str| names::in_text(text, names::RESULTS).filter(|n| *n == id).count();
    let action = call.action.to_lowercase();
    if LOOKING_TOOLS.iter().any(|word| action.contains(word)) {
        return false;
    }
    if let Some(path) = call.path {
        return mentions(path) > 0;
    }
    let Some(script) = call.command else { return true };
    let commands = commands(script);
    let only_read = commands.iter().flat_map(|command| read_arguments(&command.words));
    // What the splitter does not see through, such as a script in a here-document, may write.
    commands.iter().flat_map(|command| &command.outputs).any(|file| mentions(file) > 0)
        || mentions(script) > only_read.map(|word| mentions(word)).sum()
}

/// The arguments that a simple command is known not to write to.
fn read_arguments(words: &[String]) -> &[String] {
    let has_flag = |start: &str| words.iter().any(|word| word.starts_with(start));
    match words.first().map_or("", |program| base_name(program)) {
        "cp" | "mv" => &words[..words.len() - 1],
        "sed" | "awk" if !has_flag("-i") && !has_flag("--in-place") => words,
        program if ONLOOKERS.contains(&program) => words,
        _ => &[],
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn wrote(action: &str, input: &Value, id: &str) -> bool {
        let (command, path) = (input["command"].as_str(), input["file_path"].as_str());
        let class = Class::Other;
        wrote_result(
            &ToolCall { id: None, action, class, input, command, path, description: None },
            id,
        )
    }

    #[test]
    fn only_running_the_writer_is_a_call() {
        for script in [
            "python3 scripts/activity.py append hi",
            "python3 activity.py --help",
            "S=x/activity.py; python3 $S append hi",
            "cd /w && '/opt/my tools/porthole' --workspace /w event done ok",
            "porthole --workspace=/w event queued",
            "bash -lc 'porthole event append hi'",
            "\"$PORTHOLE\" event append hi",
        ] {
            assert!(writer_call(script).is_some(), "{script}");
        }
        for script in [
            "pytest test_activity.py",
            "vim scripts/activity.py",
            "git commit -m 'porthole event append'",
            "echo porthole event append",
            "porthole run -- make event",
            "cargo test -p porthole event",
        ] {
            assert!(writer_call(script).is_none(), "{script}");
        }
    }

    #[test]
    fn a_processing_call_names_its_task() {
        let task = |tail: &str| {
            let script = format!("porthole event append 'after task-0' {tail}");
            writer_call(&script).unwrap().task_taken_up(Path::new("/nonexistent"))
        };
        assert_eq!(task("--kind processing --task-id=t1").as_deref(), Some("t1"));
        assert_eq!(task("--kind processing --task-file $W/task-2.txt").as_deref(), Some("task-2"));
        assert_eq!(task("--kind processing --task-id $ID").as_deref(), Some("task-0"));
        assert_eq!(task("--task-id t1"), None);
    }

    #[test]
    fn reading_a_result_is_not_writing_it() {
        let bash = |script: &str| {
            let input = json!({"command": script.replace('@', "/w/results/task-1.txt")});
            wrote("Bash", &input, "task-1")
        };
        for script in
            ["echo hi >@", "cat > \"@\" <<E\nx\nE", "cp a @; cat @", "R=@; ls $R >$R", "x | tee @"]
        {
            assert!(bash(script), "{script}");
        }
        for script in
            ["cat @", "test -f @ && wc -c < @", "cp @ /tmp/x", "cat @ 2>/dev/null >$OUT", "ls"]
        {
            assert!(!bash(script), "{script}");
        }
        let elsewhere = json!({"file_path": "notes.md", "content": "see results/task-1.txt"});
        assert!(!wrote("Write", &elsewhere, "task-1"));
        assert!(!wrote("Read", &json!({"file_path": "results/task-1.txt"}), "task-1"));
    }
}
