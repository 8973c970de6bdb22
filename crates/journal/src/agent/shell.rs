//! A shell command of the agent's, as its follower sees it: which call it is, and how it ended.

use porthole_core::mask::Secrets;

use super::record::{Call, Exit, Record};
use super::report::Report;
use super::wording::tagged;
use super::{process, store};
use crate::payload::Payload;
use crate::reader::hash_of;
use crate::{Journal, Result};

pub const SHELL_TOOL: &str = "Bash";
/// How the host writes a `'` inside single quotes.
const QUOTED_QUOTE: &str = r#"'"'"'"#;

/// A tool call whose command has started.
pub struct ShellCall {
    journal: Journal,
    session: String,
    /// The tool call's id.
    pub id: String,
    /// The command as the agent wrote it.
    pub command: String,
    /// Whether the host leaves it running and goes on.
    pub background: bool,
    /// The host's id for it, once it is in the background.
    pub job: Option<String>,
    /// How it ended, once the host has said.
    pub exit: Option<Exit>,
    /// Whether its session has ended.
    pub orphaned: bool,
}

impl ShellCall {
    /// Takes the call that the host's `script` runs, so that no other follower does, and says
    /// that it no longer waits. `None` if the hook has noted no such call, or if the caller is in
    /// the command's sandbox, where it would die with the command.
    pub fn claim(journal: &Journal, id: &str, script: &str) -> Result<Option<Self>> {
        let Some(command) = command_of(script).filter(|_| store::path(journal, id).exists()) else {
            return Ok(None);
        };
        let input = hash_of(command.trim());
        store::update(journal, id, &Secrets::default(), |session| {
            let is_inside = |place: &String| !process::is_here(place);
            let is_confined = session.record.hook_place.as_ref().is_some_and(is_inside);
            let calls = &mut session.record.calls;
            // A quick command may be over before its follower gets here; a refused one never ran.
            let is_free = |it: &Call| {
                it.tool == SHELL_TOOL
                    && !it.followed
                    && (!it.answered || it.exit.is_some() || it.job.is_some())
            };
            let is_open = |it: &Call| is_free(it) && !it.answered;
            // Another hook may have rewritten the command. Only a lone call is then safe to take.
            let is_lone = calls.iter().filter(|it| is_open(it)).count() == 1
                && !calls.iter().any(|it| it.reported && it.input == input);
            let at = (calls.iter().position(|it| is_open(it) && it.input == input))
                .or_else(|| calls.iter().rposition(|it| is_free(it) && it.input == input))
                .or_else(|| calls.iter().position(is_open).filter(|_| is_lone))?;
            let call = &mut calls[at];
            (call.followed, call.waiting) = (!is_confined, None);
            let approved = format!("Approved: {}", call.line);
            let claimed = Self::new(journal, id, call, command);
            session.record.question = None;
            session.say_if_changed(&approved);
            (!is_confined).then_some(claimed)
        })
    }

    /// Takes the call whose result the hook had as `input`, unless a follower has taken it since.
    pub fn claim_reported(journal: &Journal, input: &[u8]) -> Result<Option<(Self, Report)>> {
        let Some(payload) = Payload::parse(input) else { return Ok(None) };
        let command = payload.tool_input["command"].as_str().unwrap_or_default().to_owned();
        store::update(journal, &payload.session_id, &Secrets::default(), |session| {
            let (report, call) =
                (Report::of(&payload)?, unfollowed(&mut session.record, &payload)?);
            (call.followed, call.reported) = (true, true);
            Some((Self::new(journal, &payload.session_id, call, command), report))
        })
    }

    fn new(journal: &Journal, session: &str, call: &Call, command: String) -> Self {
        Self {
            journal: journal.clone(),
            session: session.to_owned(),
            id: call.id.clone(),
            command,
            background: call.background,
            job: call.job.clone(),
            exit: call.exit.clone(),
            orphaned: false,
        }
    }

    /// The id of its session.
    pub fn session(&self) -> &str {
        &self.session
    }

    /// Looks at what the hooks have left since.
    pub fn refresh(&mut self) {
        let Some(mut record) = store::read(&store::path(&self.journal, &self.session)) else {
            return;
        };
        self.orphaned = record.ended;
        if let Some(call) = record.call(&self.id) {
            (self.background, self.job, self.exit) =
                (call.background, call.job.take(), call.exit.take());
        }
    }
}

/// The shell call that `payload` is about, unless a follower has it.
pub fn unfollowed<'a>(record: &'a mut Record, payload: &Payload) -> Option<&'a mut Call> {
    let call = record.call(payload.tool_use_id.as_ref()?)?;
    (call.tool == SHELL_TOOL && !call.followed).then_some(call)
}

/// The command in `… && eval '<command>' [< /dev/null] && pwd -P >| <file>`.
fn command_of(script: &str) -> Option<String> {
    let (before, _) = script.rsplit_once(" && pwd -P >| ")?;
    let before = before.trim_end_matches(" < /dev/null");
    let Some(quoted) = before.strip_suffix('\'') else {
        // A word that needs no quotes may have none.
        return before.rsplit_once("eval ").map(|(_, word)| word.to_owned());
    };
    // Backwards, since the command may itself hold anything that comes before it.
    let mut rest = quoted;
    loop {
        rest = &rest[..=rest.rfind('\'')?];
        match rest.strip_suffix(QUOTED_QUOTE) {
            Some(earlier) => rest = earlier,
            None => break,
        }
    }
    rest.ends_with("eval '").then(|| quoted[rest.len()..].replace(QUOTED_QUOTE, "'"))
}

fn leading_number(text: &str) -> Option<i32> {
    text[..text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len())].parse().ok()
}

/// From the first line of a failed call's `error`.
pub fn exit_of_error(cause: &str) -> Exit {
    let code = cause.strip_prefix("Exit code ").and_then(leading_number);
    code.map_or_else(|| Exit::Failed(cause.to_owned()), Exit::Code)
}

/// From a `<task-notification>`. Its summary quotes the description, so the last code counts.
pub fn exit_of_notification(text: &str) -> Option<Exit> {
    let code = || leading_number(tagged(text, "summary")?.rsplit_once("exit code ")?.1);
    match tagged(text, "status")? {
        "completed" => Some(Exit::Code(code().unwrap_or(0))),
        "failed" => Some(code().map_or_else(|| Exit::Failed("failed".into()), Exit::Code)),
        "killed" | "stopped" => Some(Exit::Stopped("stopped".into())),
        _ => None,
    }
}

/// Parts a background command's output from the line that the host adds once it has ended.
pub fn split_trailer(output: &[u8]) -> Option<(&[u8], Exit)> {
    let body = output.strip_suffix(b"]\n")?;
    let at = memchr::memmem::rfind(body, b"\n[")?;
    let exit = match std::str::from_utf8(&body[at + 2..]).ok()? {
        "killed" => Exit::Stopped("stopped".into()),
        words => Exit::Code(words.strip_prefix("exited with code ")?.parse().ok()?),
    };
    Some((&output[..at], exit))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_command_is_found_whatever_it_holds() {
        let awkward =
            ["'", "''", "'a' 'b'", "x && eval 'y' < /dev/null && pwd -P >| z", "a\nb", "\"'\"", ""];
        for command in awkward {
            for input in ["", " < /dev/null"] {
                let quoted = command.replace('\'', QUOTED_QUOTE);
                let script = format!("{{ 'eval' 'x'; }} && eval '{quoted}'{input} && pwd -P >| /t");
                assert_eq!(command_of(&script).as_deref(), Some(command), "{script}");
            }
        }
        assert_eq!(command_of("eval ls < /dev/null && pwd -P >| /t").as_deref(), Some("ls"));
        assert_eq!(command_of("node server.js"), None);
        assert_eq!(command_of("echo 'a' && pwd -P >| /t"), None);
    }

    #[test]
    fn only_the_hosts_own_last_line_is_a_trailer() {
        assert_eq!(
            split_trailer(b"a\n\n[exited with code 4]\n"),
            Some((&b"a\n"[..], Exit::Code(4)))
        );
        assert_eq!(split_trailer(b"a\n[4/5]\n"), None);
        let summary =
            "<status>failed</status><summary>\"exit code 9\" failed with exit code 4</summary>";
        assert_eq!(exit_of_notification(summary), Some(Exit::Code(4)));
    }
}
