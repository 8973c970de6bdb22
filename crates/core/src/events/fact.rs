//! What an event of an agent's session says, as a type: for programs, and for other languages.

use serde::{Deserialize, Serialize};

/// What has happened. Beside each is how the journal's English `line` begins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Topic {
    /// "Working on": a person has sent a prompt.
    Prompt,
    /// "Woken by": a machine has.
    Wake,
    /// "Reading": the agent has only been looking at files.
    Reading,
    /// "Waiting for permission".
    NeedsPermission,
    /// "Asked for permission, and may be running by now": no news will come until the call ends.
    AskedPermission,
    /// "Compacting the conversation".
    Compacting,
    /// "Conversation compacted".
    Compacted,
    /// "Session resumed".
    Resumed,
    /// "Waiting for an answer".
    NeedsAnswer,
    /// "Waiting for input": a command has asked something on its terminal.
    NeedsInput,
    /// "Waiting for you".
    NeedsAttention,
    /// "Approved".
    Approved,
    /// "Answered".
    Answered,
    /// "Carrying on": a wait is over, and nothing tells how.
    CarryingOn,
    /// "Denied".
    Denied,
    /// "Failed".
    Failed,
    /// "Not run".
    NotRun,
    /// "done": the turn has ended with no words.
    Done,
    /// "interrupted".
    Interrupted,
    /// "continued with the next prompt".
    Continued,
    /// "Stopped by an error".
    Error,
    /// "Session ended".
    Ended,
    /// The agent, which the subject names, "exited in the middle of its work".
    Gone,
    /// A shell command. The line is its title.
    Command,
    /// Any other step. The line is its title.
    Step,
    /// The end of a subagent, or of work in the background. The line is the agent's.
    Report,
    /// The end of a turn. The line is the agent's.
    Answer,
    /// One that only a newer writer knows.
    #[serde(other)]
    Other,
}

/// Porthole's own English. Other topics' lines are the agent's words.
const ENGLISH: [(Topic, &str); 22] = [
    (Topic::NeedsInput, "Waiting for input"),
    (Topic::AskedPermission, "Asked for permission, and may be running by now"),
    (Topic::Compacting, "Compacting the conversation"),
    (Topic::Compacted, "Conversation compacted"),
    (Topic::Resumed, "Session resumed"),
    (Topic::Prompt, "Working on"),
    (Topic::Wake, "Woken by"),
    (Topic::Reading, "Reading"),
    (Topic::NeedsPermission, "Waiting for permission"),
    (Topic::NeedsAnswer, "Waiting for an answer"),
    (Topic::NeedsAttention, "Waiting for you"),
    (Topic::Approved, "Approved"),
    (Topic::Answered, "Answered"),
    (Topic::CarryingOn, "Carrying on"),
    (Topic::Denied, "Denied"),
    (Topic::Failed, "Failed"),
    (Topic::NotRun, "Not run"),
    (Topic::Done, "done"),
    (Topic::Interrupted, "interrupted"),
    (Topic::Continued, "continued with the next prompt"),
    (Topic::Error, "Stopped by an error"),
    (Topic::Ended, "Session ended"),
];
const GONE: &str = " exited in the middle of its work";

/// Stands for the words of a run that has been deleted.
pub(crate) const DELETED: &str = "[porthole: deleted]";

/// A line, apart from its language.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fact {
    /// What has happened.
    #[serde(rename = "type")]
    pub topic: Topic,
    /// What Porthole's words are about. Empty where the line is all the agent's.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub subject: String,
    /// At the end of a turn, how many of its events were steps.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub steps: Option<u64>,
    /// The tool call whose title it quotes, so that the words can go when its run is deleted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub call: Option<String>,
}

impl Fact {
    /// What is said in its place once the run of `call` is deleted, if it quotes that.
    pub fn without(&self, call: &str) -> Option<Statement> {
        (self.call.as_deref() == Some(call)).then(|| Statement::new(self.topic, DELETED))
    }

    /// A fact with no subject.
    pub fn of(topic: Topic) -> Self {
        Self::about(topic, "")
    }

    /// A fact about `subject`.
    pub fn about(topic: Topic, subject: &str) -> Self {
        Self { topic, subject: subject.to_owned(), steps: None, call: None }
    }

    /// What a line means that the first release stored, which kept no facts.
    pub fn of_first_release(line: &str) -> Option<Self> {
        if let Some(agent) = line.strip_suffix(GONE) {
            return Some(Self::about(Topic::Gone, agent));
        }
        let (opening, subject) = line.split_once(": ").unwrap_or((line, ""));
        let (topic, _) = ENGLISH.into_iter().find(|(_, words)| *words == opening)?;
        Some(Self::about(topic, subject))
    }
}

/// A line in English, with its fact.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "StoredStatement")]
pub struct Statement {
    /// For people, and for programs that know no facts.
    pub line: String,
    /// What it means.
    pub fact: Fact,
}

impl Statement {
    /// Porthole's words for `topic`, if it has any, about `text`.
    pub fn new(topic: Topic, text: &str) -> Self {
        let line = match ENGLISH.into_iter().find(|(own, _)| *own == topic) {
            Some((_, words)) if text.is_empty() => words.to_owned(),
            Some((_, words)) => format!("{words}: {text}"),
            None if topic == Topic::Gone => format!("{text}{GONE}"),
            None => return Self { line: text.to_owned(), fact: Fact::of(topic) },
        };
        Self { line, fact: Fact::about(topic, text) }
    }

    /// The same, marked as quoting the step with this id.
    pub fn quoting(mut self, call: Option<&str>) -> Self {
        self.fact.call = call.filter(|id| !id.is_empty()).map(str::to_owned);
        self
    }
}

#[derive(Deserialize)]
#[serde(untagged)]
enum StoredStatement {
    Typed { line: String, fact: Fact },
    OfFirstRelease(String),
}

impl From<StoredStatement> for Statement {
    fn from(stored: StoredStatement) -> Self {
        match stored {
            StoredStatement::Typed { line, fact } => Self { line, fact },
            StoredStatement::OfFirstRelease(line) => {
                Self { fact: Fact::of_first_release(&line).unwrap_or(Fact::of(Topic::Other)), line }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_line_of_the_first_release_is_read_as_the_fact_that_gives_it_now() {
        let topics = ENGLISH.into_iter().map(|(topic, _)| topic);
        for topic in topics.chain([Topic::Gone]) {
            for subject in ["", "make: all"] {
                let Statement { line, fact } = Statement::new(topic, subject);
                assert_eq!(Fact::of_first_release(&line), Some(fact), "{line}");
            }
        }
    }
}
