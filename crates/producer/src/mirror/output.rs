//! One activity's lanes, and where its text has come to.

use porthole_core::limits::TIME_GRAIN_MS;
use porthole_core::mask::Secrets;
use porthole_core::{Activity, Channel, Size, TimeMark};
use serde::{Deserialize, Serialize};

use super::lane::Lane;

#[derive(Default, Serialize, Deserialize)]
pub struct Output {
    /// Each channel is decoded and masked by itself, since their reads interleave.
    pub lanes: Vec<Lane>,
    pub place: Place,
    pub size: Option<Size>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Place {
    pub total: u64,
    /// Output of unknown size was lost, and no text has carried the mark yet.
    pub gap: bool,
    /// When the newest bytes were written, and the time of the last mark.
    pub written_at: u64,
    marked_at: u64,
}

impl Place {
    pub fn store(&mut self, activity: &dyn Activity, text: &str, channel: Option<Channel>) {
        if text.is_empty() {
            return;
        }
        if self.written_at >= self.marked_at + TIME_GRAIN_MS {
            self.marked_at = self.written_at;
            activity.note_times(&[TimeMark { offset: self.total, at: self.written_at }]);
        }
        self.total = self.total.saturating_add(text.len() as u64);
        activity.append(text, channel, std::mem::take(&mut self.gap));
    }
}

impl Output {
    pub fn lane(
        &mut self,
        stream: usize,
        channel: Option<Channel>,
        secrets: &Secrets,
    ) -> (&mut Lane, &mut Place) {
        let index = self.lanes.iter().position(|lane| lane.is(stream, channel));
        let index = index.unwrap_or_else(|| {
            self.lanes.push(Lane::new(stream, channel, secrets.clone()));
            self.lanes.len() - 1
        });
        (&mut self.lanes[index], &mut self.place)
    }

    /// Stores what these lanes still hold.
    pub fn close_lanes(&mut self, activity: &dyn Activity, wanted: impl FnMut(&mut Lane) -> bool) {
        for lane in self.lanes.extract_if(.., wanted) {
            let channel = lane.channel;
            lane.close(|text| self.place.store(activity, text, channel));
        }
    }
}
