//! One hook call, from its input to the session's signals.

use std::env;

use porthole_core::limits::MAX_NAME_BYTES;
use porthole_core::mask::Secrets;
use porthole_core::signal::{Act, Class, StepResult};
use porthole_eventlog::{Journal, Result, now};

use super::payload::Payload;
use super::report::Report;
use super::tools::class_of;
use super::{signals, transcript};
use crate::sessions::{self, OpenSession, SessionFile, Surroundings};

const NAME: &str = "Claude Code";

/// Whether Claude Code has started this process as a hook.
pub fn is_calling() -> bool {
    env::var_os("CLAUDE_PROJECT_DIR").is_some()
}

/// What a hook call can see of the Claude Code that made it.
pub fn surroundings() -> Surroundings {
    Surroundings::of_this_process(process_id())
}

/// The process of the Claude Code that has made a hook call, if it says.
pub fn process_id() -> Option<i32> {
    env::var("CLAUDE_PID").ok()?.parse().ok()
}

/// Writes the events that one hook call gives, with `input` as Claude Code sent it. Input that is
/// not understood gives none, and neither does the same call from a second install.
pub fn narrate(journal: &Journal, input: &[u8], surroundings: &Surroundings) -> Result<()> {
    hear(journal, input, surroundings, now(), Wanted::default()).map(drop)
}

/// What a hook is to do beside writing events.
#[derive(Clone, Copy, Default)]
pub struct Wanted {
    /// Keep each turn in full.
    pub keeps_detail: bool,
    /// Show the output that the host reports of a command which no follower has seen.
    pub shows_reports: bool,
}

/// What is left to do after a hook call.
#[derive(Default)]
pub struct Heard {
    /// Its session, which may need a reporter.
    pub session: Option<String>,
    /// It reports the output of a command that no follower has: see
    /// [`hand_over_report`](super::hand_over_report).
    pub has_report: bool,
}

/// The same for a call that was made `at` that time.
pub fn hear(
    journal: &Journal,
    input: &[u8],
    surroundings: &Surroundings,
    at: f64,
    wanted: Wanted,
) -> Result<Heard> {
    let Wanted { keeps_detail, shows_reports } = wanted;
    let payload = Payload::parse(input).filter(|it| it.session_id.len() <= MAX_NAME_BYTES);
    let Some(payload) = payload else { return Ok(Heard::default()) };
    let translate = signals::translator(&payload.hook_event_name);
    // A session that has only been opened is nothing to show yet.
    let is_opening = payload.hook_event_name == "SessionStart"
        && !matches!(payload.source.as_deref(), Some("resume" | "compact"));
    let Some(translate) = translate.filter(|_| !is_opening) else { return Ok(Heard::default()) };
    let secrets = &surroundings.secrets;
    update(journal, &payload.session_id, |session| {
        session.date(at);
        session.seat(keeps_detail.then_some(NAME), surroundings);
        // Not at every step: a session keeps its name while the agent looks into other folders.
        let has_moved = matches!(payload.tool(), "EnterWorktree" | "ExitWorktree")
            && payload.agent_id.is_none();
        let is_named =
            session.file.conversation.title.is_empty() || payload.is_prompt() || has_moved;
        session.locate(is_named.then_some(&payload.cwd), surroundings, journal);
        session.file.transcript =
            payload.transcript_path.clone().or(session.file.transcript.take());
        session.take(transcript::news(&session.file, payload.tool_use_id.as_deref(), secrets));
        let echo = signals::echo_of(&payload);
        if !echo.is_some_and(|echo| session.is_echo(echo)) {
            session.take(translate(&payload, &session.file, secrets));
            // Again, since a prompt closes the turn in which it was first noted.
            echo.filter(|_| payload.is_prompt()).inspect(|echo| _ = session.is_echo(echo));
        }
        let step = payload.tool_use_id.as_ref().and_then(|id| session.file.conversation.step(id));
        let has_report = step.is_some_and(|it| it.class == Class::Command && !it.followed)
            && Report::of(&payload).is_some();
        if has_report && shows_reports {
            // Now, since the turn may be over by the time that the report is taken.
            session.take(payload.tool_use_id.clone().map(Act::Expect));
        }
        Heard { session: Some(payload.session_id.clone()), has_report: has_report && shows_reports }
    })
}

/// Changes one of Claude Code's sessions. The first release kept its steps' tools, and no classes.
pub fn update<T>(
    journal: &Journal,
    id: &str,
    change: impl FnOnce(&mut OpenSession) -> T,
) -> Result<T> {
    sessions::update(journal, id, |session| {
        session
            .file
            .conversation
            .steps
            .iter_mut()
            .for_each(|step| step.class = class_of(&step.tool));
        change(session)
    })
}

/// What has happened in a session since its last hook call.
pub fn unheard(file: &SessionFile, is_gone: bool) -> Vec<Act> {
    let mut news = transcript::news(file, None, &Secrets::default());
    for act in &mut news {
        // It may quote the call's input, and this process does not know the agent's secrets.
        if let Act::StepEnd { result: StepResult::NotRun(reason), .. } = act {
            reason.clear();
        }
    }
    news.extend(is_gone.then(|| Act::Gone(NAME.into())));
    news
}
