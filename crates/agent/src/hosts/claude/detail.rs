//! The particulars of a tool call, for its turn.

use porthole_core::mask::Secrets;
use porthole_core::signal::{Class, Detail};
use porthole_core::turn::Matter;

use super::payload::{Hunk, Payload};
use super::tools::class_of;
use crate::hosts::calls::{matter_of, path_of};
pub use crate::hosts::wording::of_words;
use crate::turns::keeping;

/// What a call is about to do.
pub fn of_call(call: &Payload, folder: &str, secrets: &Secrets) -> Matter {
    keeping::matter(matter_of(class_of(call.tool()), &call.tool_input, folder), secrets)
}

/// What a call has done, or why it has not.
pub fn of_result(call: &Payload, folder: &str, secrets: &Secrets) -> Detail {
    let hunk = |Hunk { old_start, old_lines, new_start, new_lines, lines }: &Hunk| {
        format!("@@ -{old_start},{old_lines} +{new_start},{new_lines} @@\n{}\n", lines.join("\n"))
    };
    let (class, response) = (class_of(call.tool()), &call.tool_response);
    let patch =
        Some(&response.structured_patch).filter(|patch| class == Class::Edit && !patch.is_empty());
    // A command's error is its output, which has an activity of its own.
    let is_output = class == Class::Command && call.error.starts_with("Exit code ");
    let raw = Matter {
        path: path_of(&call.tool_input, folder)
            .filter(|_| matches!(class, Class::Edit | Class::Read)),
        diff: patch.map(|patch| patch.iter().map(hunk).collect()),
        error: (!is_output).then(|| call.error.clone()),
        ..Matter::default()
    };
    Detail {
        ran_ms: Some(call.duration_ms).filter(|ms| *ms > 0),
        subagent: response.agent_id.clone().filter(|_| class == Class::Agent),
        ..keeping::matter(raw, secrets).into()
    }
}
