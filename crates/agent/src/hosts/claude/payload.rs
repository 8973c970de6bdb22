//! What Claude Code tells a hook.

use std::borrow::Cow;
use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;

/// Fields that are not listed are skipped, however large; one of another type counts as absent.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Payload {
    pub hook_event_name: String,
    pub session_id: String,
    pub tool_input: Value,
    #[serde(deserialize_with = "lenient")]
    pub tool_name: Option<String>,
    #[serde(deserialize_with = "lenient")]
    pub tool_use_id: Option<String>,
    #[serde(deserialize_with = "lenient")]
    pub tool_response: Response,
    /// The calls that a PostToolBatch sums up, the denied ones included.
    #[serde(deserialize_with = "lenient")]
    pub tool_calls: Vec<BatchedCall>,
    #[serde(deserialize_with = "lenient")]
    pub transcript_path: Option<String>,
    #[serde(deserialize_with = "lenient")]
    pub last_assistant_message: Option<String>,
    #[serde(deserialize_with = "lenient")]
    pub cwd: String,
    #[serde(deserialize_with = "lenient")]
    pub prompt: String,
    #[serde(deserialize_with = "lenient")]
    pub prompt_id: Option<String>,
    #[serde(deserialize_with = "lenient")]
    pub source: Option<String>,
    #[serde(deserialize_with = "lenient")]
    pub agent_id: Option<String>,
    #[serde(deserialize_with = "lenient")]
    pub agent_type: String,
    #[serde(deserialize_with = "lenient")]
    pub error: String,
    #[serde(deserialize_with = "lenient")]
    pub is_interrupt: bool,
    #[serde(deserialize_with = "lenient")]
    pub duration_ms: u64,
    #[serde(deserialize_with = "lenient")]
    pub reason: String,
    #[serde(deserialize_with = "lenient")]
    pub message: String,
    #[serde(deserialize_with = "lenient")]
    pub notification_type: String,
}

/// What a response says of a command's end and output, of an edit, a subagent or a task. Nothing
/// else that a tool returns is read.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Response {
    pub interrupted: bool,
    pub stdout: String,
    pub stderr: String,
    /// Present when `stdout` is only the start.
    pub persisted_output_path: Option<PathBuf>,
    pub background_task_id: Option<String>,
    pub background_output_path: Option<PathBuf>,
    /// Present when the host takes exit code 1 for an answer, as with `grep` and `diff`.
    pub return_code_interpretation: Option<String>,
    #[serde(deserialize_with = "lenient")]
    pub structured_patch: Vec<Hunk>,
    #[serde(deserialize_with = "lenient")]
    pub agent_id: Option<String>,
    #[serde(deserialize_with = "lenient")]
    pub is_async: bool,
    #[serde(deserialize_with = "lenient")]
    pub task: Task,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Hunk {
    pub old_start: u64,
    pub old_lines: u64,
    pub new_start: u64,
    pub new_lines: u64,
    pub lines: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Task {
    pub id: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct BatchedCall {
    pub tool_use_id: String,
    #[serde(deserialize_with = "lenient")]
    pub tool_response: String,
}

fn lenient<'de, D: Deserializer<'de>, T: DeserializeOwned + Default>(
    field: D,
) -> Result<T, D::Error> {
    Ok(serde_json::from_str(<&RawValue>::deserialize(field)?.get()).unwrap_or_default())
}

/// The host cuts long texts by UTF-16 units, and so may leave half a character, which JSON can
/// spell and Rust cannot hold. Each such half becomes U+FFFD.
pub fn with_whole_characters(json: &str) -> Cow<'_, str> {
    let unit_at =
        |at: usize| u16::from_str_radix(json.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    let (mut mended, mut next) = (Cow::Borrowed(json), 0);
    for at in memchr::memchr_iter(b'\\', json.as_bytes()) {
        if at < next {
            continue;
        }
        next = at + 2;
        match unit_at(at) {
            Some(0xD800..0xDC00) if matches!(unit_at(at + 6), Some(0xDC00..0xE000)) => next += 6,
            Some(0xD800..0xE000) => mended.to_mut().replace_range(at..at + 6, "\\ufffd"),
            _ => {}
        }
    }
    mended
}

impl Payload {
    /// `None` for anything but a JSON object that names a session.
    pub fn parse(input: &[u8]) -> Option<Self> {
        let text = String::from_utf8_lossy(input);
        let text = text.trim_start_matches('\u{feff}').trim_start();
        let payload: Self = serde_json::from_str(&with_whole_characters(text)).ok()?;
        (text.starts_with('{') && !payload.session_id.is_empty()).then_some(payload)
    }

    pub fn is_prompt(&self) -> bool {
        self.hook_event_name == "UserPromptSubmit"
    }

    pub fn tool(&self) -> &str {
        self.tool_name.as_deref().unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn half_a_character_costs_nothing_but_itself() {
        let input = br#"{"session_id": "s", "error": "Exit code 3\n\ud83d", "tool_input":
            {"command": "\ude00\ud83d\ude00 \\ud83d \ud83d\ud83d\ude00"}}"#;
        let payload = Payload::parse(input).unwrap();
        assert_eq!(payload.error, "Exit code 3\n\u{fffd}");
        assert_eq!(payload.tool_input["command"], "\u{fffd}😀 \\ud83d \u{fffd}😀");
    }
}
