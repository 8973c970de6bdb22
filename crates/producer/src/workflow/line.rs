//! A workflow's events as JSON lines.

use std::str::FromStr;

use serde_json::{Map, Value};

use super::Outcome;

/// One thing that happens in a workflow. It parses from a JSON line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum WorkflowEvent {
    /// `{"type": "phase", "title": …}`
    Phase(String),
    /// `{"type": "log", "message": …}`
    Log(String),
    /// `{"type": "agent", "seq": …, "label": …}`
    AgentStarted(u64, String),
    /// `{"type": "agent", "seq": …, "outcome": …}`
    AgentEnded(u64, Outcome),
    /// `{"type": "end", "outcome": …}`
    End(Outcome),
}

/// Why a line is no event.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)] // The messages are the documentation.
pub enum BadLine {
    #[error("it is not a JSON object")]
    NotAnObject,
    #[error("\"type\" must be phase, log, agent or end")]
    Type,
    #[error("\"{0}\" must be a string")]
    Text(&'static str),
    #[error("\"seq\" must be a whole number")]
    Seq,
    #[error("\"outcome\" must be completed, failed or cancelled")]
    Outcome,
}

impl FromStr for WorkflowEvent {
    type Err = BadLine;

    fn from_str(line: &str) -> Result<Self, BadLine> {
        let fields: Map<String, Value> =
            serde_json::from_str(line).map_err(|_| BadLine::NotAnObject)?;
        let field = |name: &str| fields.get(name).filter(|value| !value.is_null());
        let text =
            |name| Ok(field(name).and_then(Value::as_str).ok_or(BadLine::Text(name))?.into());
        let seq = || field("seq").and_then(Value::as_u64).ok_or(BadLine::Seq);
        let ending = ["outcome", "stopReason", "status"].into_iter().find_map(field);
        let outcome = || match word(ending).as_str() {
            "completed" => Ok(Outcome::Completed),
            "failed" | "error" => Ok(Outcome::Failed),
            "cancelled" | "canceled" => Ok(Outcome::Cancelled),
            _ => Err(BadLine::Outcome),
        };
        Ok(match word(field("type")).as_str() {
            "phase" => Self::Phase(text("title")?),
            "log" => Self::Log(text("message")?),
            "agent" if ending.is_none() || word(ending) == "started" => {
                Self::AgentStarted(seq()?, text("label")?)
            }
            "agentstart" => Self::AgentStarted(seq()?, text("label")?),
            "agent" | "agentend" => Self::AgentEnded(seq()?, outcome()?),
            "end" if ending.is_none() => Self::End(Outcome::Completed),
            "end" => Self::End(outcome()?),
            _ => return Err(BadLine::Type),
        })
    }
}

/// A keyword's letters in lower case, so that `agent-start` and `agentStart` are one.
fn word(value: Option<&Value>) -> String {
    let text = value.and_then(Value::as_str).unwrap_or_default();
    text.to_lowercase().replace(['-', '_', ' '], "")
}
