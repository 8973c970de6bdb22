//! Recorded streams. Frames are compared by what they carry, not by where they are cut.

use std::task::Waker;

use porthole_core::feed::View;
use porthole_core::frames::watch::ObserveRequest;
use porthole_core::frames::{Fault, Frame, Output};
use porthole_core::*;
use serde_json::{Value, from_value, json};

use super::replay::{Replay, caller, cases, config, items, setting};
use crate::support::{Viewer, test};

/// The recorded client's cap, in UTF-16 code units.
const CLIENT_TAIL: usize = 131_072;
/// The quirks that change what a viewer ends up with.
const MENDED: [&str; 5] =
    ["overlap", "past-total", "settle-loss", "silent-head-loss", "removed-while-attached"];

#[derive(Debug, PartialEq)]
enum Carried {
    /// The opening frame or the status.
    Frame(Frame),
    Lossy,
    GapBefore(u64),
    Character(u64, char, Option<Channel>),
    Next(u64),
}

fn carried(frames: &[Frame]) -> Vec<Carried> {
    let mut all = Vec::new();
    for frame in frames.iter().cloned() {
        match frame {
            Frame::Output(Output { chunks, next, lossy }) => {
                all.pop_if(|last| matches!(last, Carried::Next(_)));
                all.extend(lossy.then_some(Carried::Lossy));
                // An empty chunk carries nothing that `lossy` and `next` do not.
                for Chunk { at, text, channel, gap_before, .. } in chunks {
                    all.extend((gap_before && !text.is_empty()).then_some(Carried::GapBefore(at)));
                    let place = |(index, it)| Carried::Character(at + index as u64, it, channel);
                    all.extend(text.char_indices().map(place));
                }
                all.push(Carried::Next(next));
            }
            Frame::Opened(opened) => {
                all.push(Carried::Frame(Frame::Opened(frames::Opened { key: None, ..opened })));
            }
            Frame::Status(ending) => {
                all.push(Carried::Frame(Frame::Status(Ending { finished_at: None, ..ending })));
            }
            other => panic!("{other:?} is no frame of an observe stream"),
        }
    }
    all
}

/// Turns a case's recorded frames into those that Porthole owes.
struct Mender<'a> {
    case: &'a Value,
    /// Plays the same steps, but neither trims at the end nor disposes.
    patient: Replay,
    cursor: u64,
}

impl<'a> Mender<'a> {
    fn new(case: &'a Value) -> Self {
        let patient = Config { settled_retain_bytes: usize::MAX, ..config(case) };
        Self { case, patient: Replay::new(case, patient), cursor: 0 }
    }

    fn has(&self, quirk: &str) -> bool {
        self.case.get("quirks").is_some_and(|quirks| items(quirks).contains(&quirk.into()))
    }

    fn owed(&mut self, round: &Value, attached: bool) -> Vec<Frame> {
        let mut frames: Vec<Frame> = from_value(round["frames"].clone()).unwrap();
        for step in items(&round["steps"]).iter().filter(|step| step["op"] != "disposeOwner") {
            drop(self.patient.play(step));
        }
        let disposes = items(&round["steps"]).iter().any(|step| step["op"] == "disposeOwner");
        if self.has("removed-while-attached") && disposes {
            let detail = Some("owner disposed".to_owned());
            frames.push(Frame::Status(Ending {
                status: Status::Killed,
                detail,
                finished_at: None,
            }));
        }
        if attached && (self.has("settle-loss") || self.has("removed-while-attached")) {
            self.restore_last_burst(&mut frames);
        }
        // A lost head is always marked. The record tags only the cases that have no other gap.
        if let [Frame::Opened(opened), Frame::Output(first), ..] = &mut frames[..]
            && opened.from > 0
            && self.case["request"].get("from").is_none()
        {
            first.chunks[0].gap_before = true;
        }
        if self.has("overlap") || self.has("past-total") {
            drop_before(self.case["request"]["from"].as_u64().unwrap(), &mut frames);
        }
        for frame in &frames {
            match frame {
                Frame::Opened(opened) => self.cursor = opened.from,
                Frame::Output(output) => self.cursor = output.next,
                _ => {}
            }
        }
        frames
    }

    /// An attached viewer gets all that the live cap still held at the end.
    fn restore_last_burst(&self, frames: &mut Vec<Frame>) {
        let Some(status @ Frame::Status(_)) = frames.last().cloned() else { return };
        let id = self.case["request"]["activityId"].as_str().unwrap();
        let held = self.patient.world.registry.read(id, self.cursor..u64::MAX, &Caller::Everyone);
        let Read { chunks, next, lossy } = held.unwrap();
        *frames = vec![Frame::Output(Output { chunks, next, lossy }), status];
    }
}

/// Nothing before the offset that was asked for is sent, and the cursor never moves back.
fn drop_before(from: u64, frames: &mut Vec<Frame>) {
    frames.retain_mut(|frame| {
        let Frame::Output(output) = frame else { return true };
        output.chunks.retain(|chunk| chunk.end() > from);
        if let Some(first) = output.chunks.first_mut().filter(|first| first.at < from) {
            let cut = first.text.ceil_char_boundary((from - first.at) as usize);
            (first.at, first.text) = (first.at + cut as u64, first.text.split_off(cut));
            output.lossy = first.at > from;
        }
        output.next > from
    });
}

fn open_stream(replay: &Replay, case: &Value, pace: Pace) -> Result<Viewer, Fault> {
    let request = ObserveRequest::from_payload(&json!({ "args": { "request": case["request"] } }))?;
    let opening = items(&case["steps"]).iter().find(|step| step["result"] == *request.activity);
    let owner = caller(opening.map_or(&Value::Null, |step| &step["owner"]));
    let reader = replay.world.registry.reader(&request.activity, &owner, Waker::noop().clone())?;
    Ok(Viewer::new(reader, request.from, pace))
}

fn as_recorded(view: &View, from: u64) -> Value {
    let (text, _) = view.tail(CLIENT_TAIL);
    let (mut gap, mut held) = (false, 0);
    view.output().walk(from, |piece| match piece {
        Piece::Gap(_) => gap = true,
        Piece::Text { text, .. } => held += text.len(),
    });
    let mut fields = json!({
        "bytes": text.len(),
        "text": (text.len() < 4096).then_some(&text),
        "gapBefore": gap || held > text.len(),
        "status": view.status(),
        "detail": view.detail(),
        "cursor": view.output().total(),
    });
    fields.as_object_mut().unwrap().retain(|_, value| !value.is_null());
    fields
}

fn check(case: &Value) {
    let (name, mut replay) = (&case["name"], Replay::new(case, config(case)));
    replay.check(name, &case["steps"]);
    let cap = setting(case, "maxFrameBytes").unwrap_or(Pace::default().max_frame_bytes);
    let pace = Pace { max_frame_bytes: cap, ..Pace::default() };
    let mut viewer = match open_stream(&replay, case, pace) {
        Ok(viewer) => viewer,
        Err(fault) => return assert_eq!(case["error"], fault.code, "{name}"),
    };
    let (mut mender, mut view) = (Mender::new(case), View::new(usize::MAX));
    for (index, round) in [case].into_iter().chain(items(&case["rounds"])).enumerate() {
        if index > 0 {
            replay.check(name, &round["steps"]);
        }
        let frames = viewer.drain();
        let owed = mender.owed(round, index > 0);
        assert_eq!(carried(&frames), carried(&owed), "{name}, round {index}");
        for frame in frames {
            if let Frame::Output(Output { chunks, .. }) = &frame {
                let text: String = chunks.iter().map(|chunk| &*chunk.text).collect();
                assert!(text.len() <= cap || text.chars().count() == 1, "{name}: over the cap");
            }
            view.apply(frame);
        }
    }
    assert_eq!(viewer.has_ended(), case["stream"] != "open", "{name}");
    assert_eq!(view.output().total(), mender.cursor, "{name}");
    if !MENDED.iter().any(|quirk| mender.has(quirk)) {
        let from = case["request"]["from"].as_u64().unwrap_or(0);
        assert_eq!(as_recorded(&view, from), case["view"], "{name}");
    }
}

#[test]
fn every_recorded_stream_matches_but_for_the_mended_quirks() {
    cases(include_str!("../../../../../tests/fixtures/activities/observe.jsonl"))
        .iter()
        .for_each(check);
}
