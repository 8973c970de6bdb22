//! The signals that begin and end a turn or a session.

use super::draft::{Draft, LINE_CHARS, TITLE_CHARS, one_line};
use super::state::KnownStep;
use crate::SessionState;
use crate::events::{Kind, Statement, Task, Topic};
use crate::signal::Exit;
use crate::turn::Entry;

impl Draft<'_> {
    pub fn prompt(&mut self, text: &str, id: Option<String>) {
        let goes_on = (self.state.turn.as_ref()).is_some_and(|turn| {
            turn.subagents_only.is_some()
                || turn.interim.is_some()
                || id.is_some() && turn.prompt_id == id
        });
        if goes_on {
            let (said, no_reason) =
                (Statement::new(Topic::Continued, ""), Statement::new(Topic::Other, ""));
            self.close_turn(&said, SessionState::Working, &no_reason, String::new());
        } else {
            // An agent may give no sign of a turn that is cut short.
            self.interrupt();
        }
        let whole = self.whole_text(text);
        self.open_turn(Some(one_line(text, Task::TEXT_CHARS)), whole).prompt_id = id;
        self.say(Kind::Processing, &Statement::new(Topic::Prompt, &one_line(text, TITLE_CHARS)));
    }

    pub fn wake(&mut self, text: &str) {
        self.resume(None);
        self.say(Kind::Notice, &Statement::new(Topic::Wake, &one_line(text, TITLE_CHARS)));
    }

    pub fn resume_session(&mut self) {
        self.interrupt();
        let said = Statement::new(Topic::Resumed, "");
        self.write(Kind::Notice, &said, SessionState::Idle, &said);
    }

    pub fn compact(&mut self, is_done: bool) {
        let said = Statement::new(if is_done { Topic::Compacted } else { Topic::Compacting }, "");
        match (&self.state.turn, is_done) {
            (Some(_), _) => self.notice(&said),
            (None, false) => _ = self.write(Kind::Notice, &said, SessionState::Working, &said),
            (None, true) => _ = self.write(Kind::Notice, &said, SessionState::Idle, &said),
        }
    }

    pub fn end_subagent(&mut self, id: &str, name: &str, words: &str) {
        self.state.steps.iter_mut().for_each(|step| drop(step.launched.take_if(|own| own == id)));
        let whole = self.whole_text(words);
        self.narrate(whole, Some(id.to_owned()));
        self.note(Entry::SubagentEnd { subagent: id.to_owned() });
        self.state.drop_question_of(Some(&id.to_owned()));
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
            self.close_turn(&said, SessionState::Idle, &said, String::new());
        } else {
            self.say(Kind::Notice, &said);
        }
    }

    pub fn answer(&mut self, words: Option<String>) {
        let Some(fault) = self.state.turn.as_ref().map(|turn| turn.fault.clone()) else { return };
        let whole = self.whole_text(words.as_deref().unwrap_or_default());
        let said = match &words {
            Some(words) => Statement::new(Topic::Answer, &one_line(words, LINE_CHARS)),
            None => Statement::new(Topic::Done, ""),
        };
        self.abandon(|step| step.subagent.is_none());
        if self.state.launches().next().is_some() {
            // The agent has only stopped until they report.
            self.state.drop_question_of(None);
            self.state
                .turn
                .iter_mut()
                .for_each(|turn| turn.interim = Some(words.clone().unwrap_or_default()));
            self.narrate(whole, None);
            return words.into_iter().for_each(|_| self.notice(&said));
        }
        match (self.state.question().cloned(), fault) {
            // A subagent in the background is still waiting.
            (Some(question), _) if self.state.asks.is_none() => {
                self.close_turn(&said, SessionState::Waiting, &question, whole);
            }
            (_, Some(fault)) => self.close_turn(&said, SessionState::Failed, &fault, whole),
            _ => self.close_turn(&said, SessionState::Idle, &said, whole),
        }
    }

    /// Ends a turn whose subagents have all stopped, of which the agent will say no more.
    fn settle_interim(&mut self) {
        let is_due = self.state.launches().next().is_none();
        let Some(words) =
            self.state.turn.as_mut().and_then(|turn| turn.interim.take_if(|_| is_due))
        else {
            return;
        };
        self.detail.matter.text = Some(String::new());
        self.answer(Some(words).filter(|words| !words.is_empty()));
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
            let whole = self.whole_text(cause);
            self.close_turn(&said, SessionState::Failed, &said, whole);
        }
    }

    pub fn interrupt(&mut self) {
        self.interrupt_saying(String::new());
    }

    pub fn interrupt_saying(&mut self, answer: String) {
        for step in self.state.steps.iter_mut().filter(|it| !it.answered && it.subagent.is_none()) {
            step.exit = step.followed.then(Exit::interrupted);
        }
        self.abandon(|_| true);
        let said = Statement::new(Topic::Interrupted, "");
        self.close_turn(&said, SessionState::Idle, &said, answer);
    }

    pub fn idle(&mut self) {
        match &self.state.turn {
            Some(turn) if turn.interim.is_some() => self.settle_interim(),
            Some(turn) if turn.subagents_only.is_none() => self.interrupt(),
            // A compaction that was given up.
            None if self.state.state() == Some(SessionState::Working) => {
                let said = Statement::new(Topic::Interrupted, "");
                self.write(Kind::Notice, &said, SessionState::Idle, &said);
            }
            _ => {}
        }
    }

    pub fn end(&mut self, is_unattended: bool) {
        self.settle_interim();
        self.abandon(|_| true);
        self.state.steps.iter_mut().for_each(|step| step.launched = None);
        let said = Statement::new(Topic::Ended, "");
        match self.state.state() {
            _ if self.state.turn.is_some() => {
                self.close_turn(
                    &Statement::new(Topic::Interrupted, ""),
                    SessionState::Ended,
                    &said,
                    String::new(),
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
        self.close_turn(&said, SessionState::Failed, &said, said.line.clone());
        self.end(was_working);
    }

    /// Gives up on the results of these steps.
    fn abandon(&mut self, which: impl Fn(&KnownStep) -> bool) {
        self.state.steps.iter_mut().filter(|step| which(step)).for_each(KnownStep::settle);
    }
}
