//! What a viewer holds of one activity.

use crate::frames::{Fault, Frame};
use crate::{Ending, Piece, Ring, Status};

/// One observed activity: its frames, merged.
#[derive(Debug)]
pub struct View {
    output: Ring,
    key: Option<String>,
    status: Status,
    detail: Option<String>,
    ending: Option<Ending>,
    opened: bool,
    /// How much output there was when the stream first opened.
    backlog: Option<u64>,
    error: Option<Fault>,
}

impl View {
    /// An empty view that keeps the last `retain_bytes` of output.
    pub fn new(retain_bytes: usize) -> Self {
        Self {
            output: Ring::new(retain_bytes),
            key: None,
            status: Status::Running,
            detail: None,
            ending: None,
            opened: false,
            backlog: None,
            error: None,
        }
    }

    pub(super) fn starting_at(offset: u64, retain_bytes: usize) -> Self {
        let mut view = Self::new(retain_bytes);
        view.output.skip_to(offset);
        view
    }

    /// Whether all the output that there was when the stream first opened is here.
    pub fn has_backlog_arrived(&self) -> bool {
        self.backlog.is_some_and(|backlog| self.output.total() >= backlog)
    }

    /// The output. Its `total` is the offset to resume from.
    pub fn output(&self) -> &Ring {
        &self.output
    }

    /// The activity's key, once the server has said it.
    pub fn key(&self) -> Option<&str> {
        self.key.as_deref()
    }

    /// The status when the stream opened, or the final one.
    pub fn status(&self) -> Status {
        self.status
    }

    /// The status line when the stream opened, or the final one.
    pub fn detail(&self) -> Option<&str> {
        self.detail.as_deref()
    }

    /// How the activity ended. Present only once all its output is here.
    pub fn ending(&self) -> Option<&Ending> {
        self.ending.as_ref()
    }

    /// Why the stream failed, whether or not it had opened.
    pub fn error(&self) -> Option<&Fault> {
        self.error.as_ref()
    }

    /// The stream has opened, and more may come.
    pub fn is_streaming(&self) -> bool {
        self.opened && !self.is_finished()
    }

    pub(super) fn is_finished(&self) -> bool {
        self.ending.is_some() || self.error.is_some()
    }

    /// The end of the text, at most `max_units` of UTF-16, and whether anything is missing from it.
    pub fn tail(&self, max_units: usize) -> (String, bool) {
        let (mut whole, mut lossy) = (String::new(), false);
        self.output.walk(0, |piece| match piece {
            Piece::Gap(_) => lossy = true,
            Piece::Text { text, .. } => whole.push_str(text),
        });
        let mut units = 0;
        let kept = whole.char_indices().rev().take_while(|(_, character)| {
            units += character.len_utf16();
            units <= max_units
        });
        let start = kept.last().map_or(whole.len(), |(index, _)| index);
        (whole.split_off(start), lossy || start > 0)
    }

    /// Takes a frame of an observe stream. Frames may repeat or overlap.
    pub fn apply(&mut self, frame: Frame) {
        match frame {
            Frame::Opened(opened) => {
                self.output.skip_to(opened.from);
                self.backlog.get_or_insert(opened.total);
                self.key = opened.key.or(self.key.take());
                (self.status, self.detail) = (opened.status, opened.detail);
                (self.opened, self.error) = (true, None);
            }
            Frame::Output(output) => {
                output.chunks.iter().for_each(|chunk| self.output.merge(chunk));
                self.output.skip_to(output.next);
            }
            Frame::TimedOutput(output) => self.output.merge_frame(&output),
            Frame::Status(ending) => {
                self.status = ending.status;
                self.detail = ending.detail.clone().or(self.detail.take());
                self.ending = Some(ending);
            }
            _ => {}
        }
    }

    pub(super) fn fail(&mut self, fault: Fault) {
        self.error = Some(fault);
    }

    /// Whether there was an error to clear.
    pub(super) fn clear_error(&mut self) -> bool {
        self.error.take().is_some()
    }
}
