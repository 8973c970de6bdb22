//! One activity's text on its way into the ring.

use porthole_core::mask::{Masker, Secrets};
use porthole_core::{Channel, Handle, Status};
use wasm_bindgen::prelude::*;

/// JavaScript names a channel by its place here.
const CHANNELS: [Option<Channel>; 3] = [None, Some(Channel::Stdout), Some(Channel::Stderr)];

/// The writing side of an activity.
#[wasm_bindgen(js_name = Writer)]
pub struct Intake {
    activity: Handle,
    secrets: Secrets,
    /// One for each channel, since their writes interleave.
    maskers: [Masker; 3],
    /// Output was lost, and no text has carried the mark yet.
    gap: bool,
}

impl Intake {
    pub(crate) fn new(activity: Handle, secrets: Secrets) -> Self {
        let maskers = CHANNELS.map(|_| Masker::new(secrets.clone()));
        Self { activity, secrets, maskers, gap: false }
    }

    fn store(&mut self, channel: usize, take: impl FnOnce(&mut Masker) -> &str) {
        if let Some(text) = self.maskers.get_mut(channel).map(take).filter(|it| !it.is_empty()) {
            self.activity.append(text, CHANNELS[channel], std::mem::take(&mut self.gap));
        }
    }

    fn store_held_text(&mut self) {
        (0..CHANNELS.len()).for_each(|channel| self.store(channel, |masker| masker.push_last("")));
    }
}

#[wasm_bindgen(js_class = Writer)]
impl Intake {
    /// The activity's key.
    pub fn key(&self) -> String {
        self.activity.key().to_owned()
    }

    /// Adds output.
    pub fn write(&mut self, channel: usize, text: &str) {
        self.store(channel, |masker| masker.push(text));
    }

    /// Marks output as lost before the next that is written.
    pub fn lost(&mut self) {
        self.store_held_text();
        self.gap = true;
    }

    /// Shows the last few bytes of a prompt that happens to end as a secret begins.
    pub fn pause(&mut self) {
        (0..CHANNELS.len()).for_each(|channel| self.store(channel, Masker::release));
    }

    /// Replaces the short status line.
    #[wasm_bindgen(js_name = setDetail)]
    pub fn set_detail(&self, detail: &str) {
        self.activity.update_detail(&self.secrets.mask(detail));
    }

    /// Settles the activity. A status that is none of the three counts as a failure.
    pub fn end(mut self, status: &str, detail: Option<String>) {
        self.store_held_text();
        if self.gap {
            // A mark needs text to ride on.
            self.activity.append("\n", None, true);
        }
        let status =
            [Status::Completed, Status::Killed].into_iter().find(|it| it.as_str() == status);
        let detail = detail.map(|detail| self.secrets.mask(&detail));
        self.activity.end(status.unwrap_or(Status::Failed), detail.as_deref());
    }
}
