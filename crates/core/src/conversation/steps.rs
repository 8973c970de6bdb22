//! The signals of one step: begun, waiting, denied, failed or done.

use super::draft::{Draft, LINE_CHARS, TITLE_CHARS, one_line};
use super::state::KnownStep;
use crate::derived_key;
use crate::events::{Kind, Statement, Topic};
use crate::signal::{Class, Exit, Need, NewStep, StepResult};
use crate::turn::{Entry, Matter, Opening};

/// Quiet steps give an event after this long with none, lest an agent that is reading seem silent.
const READING_SECONDS: f64 = 90.0;
/// How many finished steps are remembered, for followers that are slow to ask; and how many in all.
const FINISHED_STEPS: usize = 32;
const ALL_STEPS: usize = 256;

impl Draft<'_> {
    pub fn begin_step(&mut self, step: NewStep) {
        let NewStep { id, class, tool, title, subagent, fingerprint, background } = step;
        let title = one_line(&title, LINE_CHARS);
        let earlier = self.state.steps.iter_mut().filter(|it| it.subagent == subagent);
        earlier.filter(|it| it.class.is_exclusive()).for_each(|it| it.asks = None);
        self.state.drop_question_of(subagent.as_ref());
        let was_idle = self.state.turn.is_none();
        self.resume(subagent.as_ref());
        let said = Statement::new(
            if class == Class::Command { Topic::Command } else { Topic::Step },
            &title,
        );
        let names = (
            Some(self.state.id.clone()),
            Some(id.clone()).filter(|id| !id.is_empty()),
            Some(tool.clone()),
        );
        let asks = (class == Class::Ask)
            .then(|| Statement::new(Topic::NeedsAnswer, &title).quoting(Some(&id)));
        let key = self.state.turn.as_mut().and_then(|turn| {
            turn.steps += u64::from(!class.is_quiet());
            turn.key.as_ref()
        });
        let activity = key.map(|key| derived_key((key, &id)));
        let path = self.detail.matter.path.clone();
        if class != Class::Plan {
            // A step with no id cannot be told of again, but it needs one among the others.
            let id = if id.is_empty() {
                format!("step-{}-{fingerprint:x}", self.now)
            } else {
                id.clone()
            };
            let (parent, matter) = (self.detail.parent.take(), self.matter());
            let own = self.detail.title.take().map(|own| one_line(&own, LINE_CHARS));
            let (title, subagent) = (own.unwrap_or_else(|| title.clone()), subagent.clone());
            self.note(
                Opening { id, class, title, parent, subagent, after: None, background, matter }
                    .into(),
            );
        }
        if asks.is_some() {
            self.note(Entry::Wait {
                id: Some(id.clone()),
                title: title.clone(),
                matter: Box::default(),
            });
        }
        self.remember(KnownStep {
            id,
            class,
            tool,
            title,
            subagent,
            fingerprint,
            background,
            path,
            activity,
            asks,
            ..KnownStep::default()
        });
        if !class.is_quiet() {
            let event = &mut self.say(Kind::Working, &said).bare;
            (event.session, event.call, event.tool) = names;
        } else if was_idle || self.now - self.state.last_event > READING_SECONDS {
            self.say(Kind::Thinking, &Statement::new(Topic::Reading, ""));
        } else {
            self.say_if_changed(&Statement::new(Topic::CarryingOn, ""));
        }
    }

    fn remember(&mut self, step: KnownStep) {
        let steps = &mut self.state.steps;
        steps.push(step);
        let mut spare =
            steps.iter().filter(|it| !it.is_needed()).count().saturating_sub(FINISHED_STEPS);
        steps.retain(|step| {
            let is_dropped = spare > 0 && !step.is_needed();
            spare -= usize::from(is_dropped);
            !is_dropped
        });
        steps.drain(..steps.len().saturating_sub(ALL_STEPS));
    }

    fn step_mut(&mut self, id: &str) -> Option<&mut KnownStep> {
        self.state.steps.iter_mut().rfind(|step| step.id == id)
    }

    fn open_step(&mut self, id: &str) -> Option<&mut KnownStep> {
        self.state.steps.iter_mut().rfind(|step| step.id == id && !step.answered)
    }

    pub fn wait(
        &mut self,
        step: Option<String>,
        subagent: Option<String>,
        need: Need,
        title: &str,
    ) {
        let known =
            step.as_ref().and_then(|id| self.open_step(id)).map(|it| (it.class, it.title.clone()));
        let class = known.as_ref().map(|(class, _)| *class);
        let title = known.as_ref().filter(|_| title.is_empty()).map_or(title, |(_, title)| title);
        let question = match need {
            Need::Permission if class.is_some_and(Class::starts_unseen) => {
                Statement::new(Topic::AskedPermission, &one_line(title, LINE_CHARS))
            }
            Need::Permission => {
                Statement::new(Topic::NeedsPermission, &one_line(title, LINE_CHARS))
            }
            Need::Answer => Statement::new(Topic::NeedsAnswer, &one_line(title, LINE_CHARS)),
            Need::Attention if self.state.question().is_some() => return,
            Need::Attention => Statement::new(Topic::NeedsAttention, &one_line(title, TITLE_CHARS)),
        };
        // A change of the plan is no step of its turn, so a question about it stands alone.
        let id = step.filter(|_| class.is_some_and(|class| class != Class::Plan));
        let question = question.quoting(id.as_deref());
        let asks = match id.as_ref().and_then(|id| self.open_step(id)) {
            Some(step) => &mut step.asks,
            None => &mut self.state.asks,
        };
        let is_new = asks.is_none();
        if is_new {
            *asks = Some(question.clone());
            if id.is_none() {
                self.state.asker.clone_from(&subagent);
            }
            if need != Need::Attention || self.state.turn.is_none() {
                self.resume(subagent.as_ref());
            }
            self.say(Kind::Notice, &question);
        }
        if is_new || id.is_some() || need == Need::Answer {
            let (title, matter) = (one_line(title, LINE_CHARS), self.matter().into());
            self.note(Entry::Wait { id, title, matter });
        }
    }

    pub fn end_wait(&mut self, step: Option<String>) {
        let its =
            step.as_ref().and_then(|id| self.state.step(id)).map(|step| step.subagent.clone());
        self.state.drop_question_of(its.unwrap_or_else(|| self.state.asker.clone()).as_ref());
        match step.and_then(|id| self.step_mut(&id)) {
            Some(step) => {
                step.asks = None;
                let said = Statement::new(Topic::Approved, &step.title).quoting(Some(&step.id));
                self.say_if_changed(&said);
            }
            None => self.say_if_changed(&Statement::new(Topic::Answered, "")),
        }
    }

    pub fn capture(&mut self, id: &str, is_late: bool) {
        if let Some(step) = self.step_mut(id) {
            step.reported = is_late;
            if !std::mem::replace(&mut step.followed, true) {
                self.note_output(id);
            }
        }
    }

    pub fn end_step(&mut self, id: &str, subagent: Option<String>, result: StepResult) {
        // One that was left in the background ends a second time, for good.
        let is_open = |step: &&mut KnownStep| {
            !step.answered || step.job.as_ref() == Some(&step.id) && step.exit.is_none()
        };
        let ended =
            self.state.steps.iter_mut().filter(|step| step.id == id).rfind(is_open).map(|step| {
                step.settle();
                match &result {
                    StepResult::Backgrounded(job) => {
                        (step.background, step.job) = (true, Some(job.clone()))
                    }
                    StepResult::Launched(subagent) => {
                        (step.background, step.launched) = (true, Some(subagent.clone()))
                    }
                    StepResult::Completed(exit) | StepResult::Failed(_, exit) => {
                        step.exit = Some(exit.clone())
                    }
                    StepResult::Interrupted(_) | StepResult::Stopped => {
                        step.exit = Some(Exit::interrupted())
                    }
                    StepResult::Denied | StepResult::NotRun(_) => {}
                }
                step.exit.take_if(|_| step.class != Class::Command && !step.background);
                step.clone()
            });
        let has_succeeded = matches!(
            result,
            StepResult::Completed(_) | StepResult::Backgrounded(_) | StepResult::Launched(_)
        );
        let is_refusal = matches!(result, StepResult::Denied | StepResult::NotRun(_));
        if let Some(step) = ended.as_ref().filter(|step| !(is_refusal && step.followed)) {
            self.note_result(id, &result, step.class == Class::Command);
        }
        // A success shows that nothing is being asked, even that of a step which is not known.
        let Some(KnownStep { class, title, followed, .. }) =
            ended.or(has_succeeded.then(KnownStep::default))
        else {
            return;
        };
        self.state.drop_question_of(subagent.as_ref());
        let of_step = |topic, text: &str| Statement::new(topic, text).quoting(Some(id));
        let explained = |reason: &str| match one_line(reason, TITLE_CHARS) {
            reason if reason.is_empty() => title.clone(),
            reason => format!("{title} ({reason})"),
        };
        match result {
            StepResult::Stopped => self.say_if_changed(&Statement::new(Topic::CarryingOn, "")),
            StepResult::Completed(_) | StepResult::Backgrounded(_) | StepResult::Launched(_) => {
                self.note_fault(subagent, None);
                let topic = if class == Class::Ask { Topic::Answered } else { Topic::Approved };
                self.say_if_changed(&of_step(topic, &title));
            }
            StepResult::Interrupted(_) if subagent.is_none() => self.interrupt(),
            StepResult::Failed(..) | StepResult::Interrupted(_) if class.is_quiet() => {
                self.say_if_changed(&of_step(Topic::Approved, &title));
            }
            StepResult::Failed(cause, _) | StepResult::Interrupted(cause) => {
                let fault = of_step(Topic::Failed, &explained(&cause));
                self.notice(&fault);
                self.note_fault(subagent, Some(fault));
            }
            // Its output shows that it did run.
            StepResult::Denied | StepResult::NotRun(_) if followed => {
                self.say_if_changed(&Statement::new(Topic::CarryingOn, ""))
            }
            StepResult::Denied => self.notice(&of_step(Topic::Denied, &title)),
            StepResult::NotRun(reason) => self.notice(&of_step(Topic::NotRun, &explained(&reason))),
        }
    }

    /// A turn fails if the main agent's last step did.
    fn note_fault(&mut self, subagent: Option<String>, fault: Option<Statement>) {
        if let Some(turn) = self.state.turn.as_mut().filter(|_| subagent.is_none()) {
            turn.fault = fault;
        }
    }

    pub fn end_background(&mut self, exit: Option<(String, Exit)>, summary: &str) {
        if let Some((id, exit)) = exit
            && let Some(step) = self.step_mut(&id)
        {
            step.exit = Some(exit.clone());
            let (status, _) = exit.ending();
            let matter = Box::new(Matter {
                exit_code: exit.code().filter(|_| step.class == Class::Command),
                ..Matter::default()
            });
            step.launched = None;
            self.note(Entry::StepEnd { id, status: status.into(), ran_ms: None, matter });
        }
        self.resume(None);
        self.say(Kind::Notice, &Statement::new(Topic::Report, &one_line(summary, LINE_CHARS)));
    }
}
