//! The signals that begin and end a turn or a session.

use super::draft::{Draft, LINE_CHARS, TITLE_CHARS, one_line};
use super::state::Step;
use crate::SessionState;
use crate::events::{Kind, Statement, Task, Topic};
use crate::signal::Exit;

impl Draft<'_> {
    pub fn prompt(&mut self, text: &str, id: Option<String>) {
        let goes_on = (self.state.turn.as_ref()).is_some_and(|turn| {
            turn.subagents_only.is_some() || id.is_some() && turn.prompt_id == id
        });
        if goes_on {
            let (said, no_reason) =
                (Statement::new(Topic::Continued, ""), Statement::new(Topic::Other, ""));
            self.close_turn(&said, SessionState::Working, &no_reason);
        } else {
            // An agent may give no sign of a turn that is cut short.
            self.interrupt();
        }
        self.open_turn(Some(one_line(text, Task::TEXT_CHARS))).prompt_id = id;
        self.say(Kind::Processing, &Statement::new(Topic::Prompt, &one_line(text, TITLE_CHARS)));
    }

    pub fn wake(&mut self, text: &str) {
        self.resume(None);
        self.say(Kind::Notice, &Statement::new(Topic::Wake, &one_line(text, TITLE_CHARS)));
    }

    pub fn end_subagent(&mut self, id: &str, name: &str, words: &str) {
        let Some(turn) = &mut self.state.turn else { return };
        let was_last = turn.subagents_only.as_mut().is_some_and(|ids| {
            ids.retain(|other| other != id);
            ids.is_empty()
        });
        self.abandon(|step| step.subagent.as_deref() == Some(id));
        let line = format!("{name} finished: {words}");
        let said =
            Statement::new(Topic::Report, &one_line(line.trim_end_matches([':', ' ']), LINE_CHARS));
        if was_last {
            self.close_turn(&said, SessionState::Idle, &said);
        } else {
            self.say(Kind::Notice, &said);
        }
    }

    pub fn answer(&mut self, words: Option<String>) {
        let Some(fault) = self.state.turn.as_ref().map(|turn| turn.fault.clone()) else { return };
        let said = match words {
            Some(words) => Statement::new(Topic::Answer, &one_line(&words, LINE_CHARS)),
            None => Statement::new(Topic::Done, ""),
        };
        self.abandon(|step| step.subagent.is_none());
        match (self.state.question().cloned(), fault) {
            // A subagent in the background is still waiting.
            (Some(question), _) if self.state.asks.is_none() => {
                self.close_turn(&said, SessionState::Waiting, &question);
            }
            (_, Some(fault)) => self.close_turn(&said, SessionState::Failed, &fault),
            _ => self.close_turn(&said, SessionState::Idle, &said),
        }
    }

    pub fn error(&mut self, subagent: Option<String>, cause: &str) {
        let room = LINE_CHARS - Statement::new(Topic::Error, "").line.len() - ": ".len();
        let said =
            Statement::new(Topic::Error, &one_line(cause.trim_end_matches([':', ' ']), room));
        if subagent.is_some() {
            self.notice(&said);
        } else if self.state.turn.is_some() || self.state.state() != Some(SessionState::Failed) {
            self.resume(None);
            self.abandon(|step| step.subagent.is_none());
            self.close_turn(&said, SessionState::Failed, &said);
        }
    }

    pub fn interrupt(&mut self) {
        for step in self.state.steps.iter_mut().filter(|it| !it.answered && it.subagent.is_none()) {
            step.exit = step.followed.then(Exit::interrupted);
        }
        self.abandon(|_| true);
        let said = Statement::new(Topic::Interrupted, "");
        self.close_turn(&said, SessionState::Idle, &said);
    }

    pub fn idle(&mut self) {
        if self.state.turn.as_ref().is_some_and(|turn| turn.subagents_only.is_none()) {
            self.interrupt();
        }
    }

    pub fn end(&mut self, is_unattended: bool) {
        self.abandon(|_| true);
        let said = Statement::new(Topic::Ended, "");
        match self.state.state() {
            _ if self.state.turn.is_some() => {
                self.close_turn(
                    &Statement::new(Topic::Interrupted, ""),
                    SessionState::Ended,
                    &said,
                );
            }
            Some(SessionState::Failed) if is_unattended => {}
            None | Some(SessionState::Ended) => {}
            Some(_) => _ = self.write(Kind::Notice, &said, SessionState::Ended, &said),
        }
        self.state.ended = true;
    }

    pub fn gone(&mut self, agent: &str) {
        let (said, was_working) = (Statement::new(Topic::Gone, agent), self.state.turn.is_some());
        self.abandon(|_| true);
        self.close_turn(&said, SessionState::Failed, &said);
        self.end(was_working);
    }

    /// Gives up on the results of these steps.
    fn abandon(&mut self, which: impl Fn(&Step) -> bool) {
        self.state.steps.iter_mut().filter(|step| which(step)).for_each(Step::settle);
    }
}
