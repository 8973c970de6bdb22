//! What Gemini CLI tells the model of a shell command, which is all that a hook learns of it.

use porthole_core::signal::Exit;

use crate::hosts::commands::around_cut;

/// It follows an output whose start has been dropped.
const CUT: &str = "\n[GEMINI_CLI_WARNING: Output truncated.";
const BEFORE_CANCELLING: &str = " Below is the output before it was cancelled:\n";

#[derive(Debug, PartialEq)]
pub enum Report {
    /// Between two parts of the output, some is missing.
    Ended(Vec<String>, Exit),
    /// It runs on as this process.
    Background(i32),
}

impl Report {
    pub fn of(content: &str, error: Option<&str>) -> Self {
        let inside = content
            .strip_prefix("<untrusted_context>\n")
            .and_then(|it| it.strip_suffix("\n</untrusted_context>"));
        let content = inside.unwrap_or(content);
        let after = |start| content.strip_prefix(start)?.split([')', '.']).next()?.parse().ok();
        if let Some(pid) = after("Command moved to background (PID: ")
            .or(after("Command is running in background. PID: "))
        {
            return Self::Background(pid);
        }
        let cancelled = || parts(content.split_once(BEFORE_CANCELLING).unwrap_or_default().1);
        match content.strip_prefix("Output: ") {
            Some(report) => Self::of_ending(report),
            None if content.starts_with("Command was cancelled by user") => {
                Self::Ended(cancelled(), Exit::interrupted())
            }
            None if content.starts_with("Command was automatically cancelled") => {
                Self::Ended(cancelled(), Exit::Failed("timed out".into()))
            }
            None => Self::Ended(
                parts(content),
                error.map_or(Exit::Untold, |_| Exit::Failed("failed".into())),
            ),
        }
    }

    /// The output, and after it each of these lines that applies.
    fn of_ending(mut report: &str) -> Self {
        let [_, _, signal, code] =
            ["Process Group PGID: ", "Background PIDs: ", "Signal: ", "Exit Code: "].map(|name| {
                let (rest, last) = report.rsplit_once('\n')?;
                last.strip_prefix(name).inspect(|_| report = rest)
            });
        let exit = match (signal, code.and_then(|code| code.parse().ok())) {
            (Some(signal), _) => Exit::Stopped(format!("signal: {signal}")),
            (None, code) => Exit::Code(code.unwrap_or(0)),
        };
        Self::Ended(parts(if report == "(empty)" { "" } else { report }), exit)
    }
}

/// The last line's end has been trimmed.
fn parts(output: &str) -> Vec<String> {
    let ended = |text: &str| {
        if text.is_empty() || text.ends_with('\n') { text.to_owned() } else { format!("{text}\n") }
    };
    output
        .rsplit_once(CUT)
        .map_or_else(|| vec![ended(output)], |(rest, _)| around_cut("", &ended(rest)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_lines_at_the_end_are_geminis_own() {
        let of = |content| Report::of(content, None);
        let ended = |parts: &[&str], exit| {
            Report::Ended(parts.iter().map(|it| (*it).to_owned()).collect(), exit)
        };
        assert_eq!(
            of("Output: Exit Code: 9\nok\nProcess Group PGID: 1"),
            ended(&["Exit Code: 9\nok\n"], Exit::Code(0))
        );
        assert_eq!(
            of("Output: (empty)\nExit Code: 3\nBackground PIDs: 7\nProcess Group PGID: 1"),
            ended(&[""], Exit::Code(3))
        );
        assert_eq!(
            of("Output: a\nSignal: 9\nProcess Group PGID: 1"),
            ended(&["a\n"], Exit::Stopped("signal: 9".into()))
        );
        assert_eq!(
            of("Output: lf\nwhole\n[GEMINI_CLI_WARNING: Output truncated. x]"),
            ended(&["", "whole\n"], Exit::Code(0))
        );
        assert_eq!(
            of("Command is running in background. PID: 12. Initial output:\na"),
            Report::Background(12)
        );
    }
}
