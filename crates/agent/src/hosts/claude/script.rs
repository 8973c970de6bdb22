//! The script in which Claude Code runs a command, and the ways in which it tells how that ended.

use porthole_core::signal::Exit;

use super::wording::tagged;

/// The prefix puts the host's script here. As an argument, the command's own `pgrep -f` would find it.
pub const SCRIPT_VARIABLE: &str = "PORTHOLE_SCRIPT";
/// How the host writes a `'` inside single quotes.
const QUOTED_QUOTE: &str = r#"'"'"'"#;

/// The command in `… && eval '<command>' [< /dev/null] && pwd -P >| <file>`.
pub fn command_of(script: &str) -> Option<String> {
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
