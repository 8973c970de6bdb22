//! Takes the words of a deleted run out of the turn whose step it was.

use super::{Entry, Line, Matter};
use crate::events::DELETED;
use crate::frames::to_json;

/// A turn's `lines`, with nothing left of one step but its place and its ending. `None` if that
/// changes nothing.
pub fn without_step(lines: &str, step: &str) -> Option<String> {
    let blank = |text: &str| {
        let before: Line = serde_json::from_str(text).ok()?;
        let mut line = before.clone();
        match &mut line.entry {
            Entry::Step(opening) if opening.id == step => {
                (opening.title, opening.matter) = (DELETED.into(), Matter::default())
            }
            Entry::StepEnd { id, matter, .. } if id == step => {
                **matter = Matter { exit_code: matter.exit_code, ..Matter::default() }
            }
            Entry::Wait { id: Some(id), title, matter } if id == step => {
                (*title, **matter) = (DELETED.into(), Matter::default())
            }
            Entry::Capture { id, .. } if id == step => return Some(String::new()),
            _ => {}
        }
        (line != before).then(|| to_json(&line) + "\n")
    };
    let blanked: String = lines
        .split_inclusive('\n')
        .map(|text| blank(text).unwrap_or_else(|| text.to_owned()))
        .collect();
    (blanked != lines).then_some(blanked)
}
