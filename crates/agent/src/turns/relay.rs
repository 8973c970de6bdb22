//! One file of a shelf, on its way into an activity.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::time::{Duration, Instant};

use porthole_core::glance::Glance;
use porthole_core::turn::{Fold, Line, Turn};
use porthole_core::{Additions, Annotated, Correlation, Handle, OpenSpec, Piece, TimeMark};
use porthole_producer::Producer;

use super::shelf::{OUTPUT, OutputLine, Shelf, TURN};
use super::{Bookmark, OpenTranscript, Transcript};

/// How long after a turn's end its transcript may take to catch up.
const LINGER: Duration = Duration::from_millis(1500);
/// The most that is taken from a file at a turn, which is well within a producer's ring.
const STEP_BYTES: usize = 2 << 20;

/// Reads the whole lines of a file that grows.
struct Lines {
    file: BufReader<File>,
    partial: Vec<u8>,
}

impl Lines {
    fn open(shelf: &Shelf, key: &str, kind: &str) -> Option<Self> {
        Some(Self {
            file: BufReader::new(File::open(shelf.path(key, kind)).ok()?),
            partial: Vec::new(),
        })
    }

    fn more(&mut self) -> Vec<String> {
        let (mut lines, mut bytes) = (Vec::new(), 0);
        while bytes < STEP_BYTES
            && self.file.read_until(b'\n', &mut self.partial).is_ok()
            && self.partial.ends_with(b"\n")
        {
            bytes += self.partial.len();
            lines.push(String::from_utf8_lossy(&std::mem::take(&mut self.partial)).into_owned());
        }
        lines
    }
}

/// What a round has found.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Found {
    Nothing,
    More,
    TheEnd,
}

pub struct TurnRelay {
    key: String,
    lines: Lines,
    fold: Fold,
    activity: Handle,
    pub bookmark: Option<Bookmark>,
    transcript: Option<Box<dyn Transcript>>,
    ended: Option<Instant>,
}

impl TurnRelay {
    /// The first line of the turn with this key, once it is there.
    pub fn first_line(shelf: &Shelf, key: &str) -> Option<Line> {
        let mut first = String::new();
        Lines::open(shelf, key, TURN)?.file.read_line(&mut first).ok()?;
        let cut = Line { at: None, entry: porthole_core::turn::Entry::Cut };
        first.ends_with('\n').then(|| serde_json::from_str(&first).unwrap_or(cut))
    }

    pub fn open(
        shelf: &Shelf,
        key: &str,
        first: Line,
        producer: &Producer,
        read: Option<OpenTranscript>,
    ) -> Option<Self> {
        let (started_at, mut fold) = (first.at, Fold::new(key, "", first.at.unwrap_or(0)));
        fold.take(first);
        let value = OpenSpec {
            key: Some(key.to_owned()),
            started_at,
            ..OpenSpec::new("turn", fold.turn().label())
        };
        let activity =
            producer.open_masked(Annotated { value, additions: additions_of(fold.turn()) })?;
        let bookmark = shelf.bookmark(key);
        let transcript = read.zip(bookmark.clone()).map(|(read, bookmark)| read(bookmark));
        Some(Self {
            key: key.to_owned(),
            lines: Lines::open(shelf, key, TURN)?,
            fold,
            activity,
            bookmark,
            transcript,
            ended: None,
        })
    }

    /// Ships what is new. `end` is where a later turn begins in the transcript.
    pub fn round(&mut self, shelf: &Shelf, end: Option<u64>) -> Found {
        let lines = self.lines.more();
        for text in &lines {
            self.fold.play(Piece::Text { text, channel: None, size: None });
        }
        if !lines.is_empty() {
            self.activity.annotate(additions_of(self.fold.turn()));
            self.activity.append(&lines.concat(), None, false);
            return Found::More;
        }
        let news = self.transcript.as_mut().map(|it| it.news(&self.fold, end)).unwrap_or_default();
        if !news.is_empty() {
            // With no room for them, the turn is still whole as far as hooks tell it.
            let _ = shelf
                .add_to_turn(&self.key, news.into_iter().map(|entry| Line { at: None, entry }));
            return Found::More;
        }
        let turn = self.fold.turn();
        let is_read = self.transcript.as_ref().is_none_or(|it| it.has_caught_up(&self.fold));
        if turn.status.is_open()
            || !is_read && self.ended.get_or_insert_with(Instant::now).elapsed() < LINGER
        {
            return Found::Nothing;
        }
        self.activity.end_dated(turn.status.into(), None, turn.finished_at);
        Found::TheEnd
    }
}

fn additions_of(turn: &Turn) -> Additions {
    let mut additions = Additions::default();
    additions.turn = Some(turn.summary());
    additions
}

pub struct OutputRelay {
    key: String,
    lines: Lines,
    activity: Option<Handle>,
    total: u64,
    /// It comes before the next text.
    has_gap: bool,
}

impl OutputRelay {
    pub fn open(shelf: &Shelf, key: &str) -> Option<Self> {
        Some(Self {
            key: key.to_owned(),
            lines: Lines::open(shelf, key, OUTPUT)?,
            activity: None,
            total: 0,
            has_gap: false,
        })
    }

    pub fn round(&mut self, producer: &Producer) -> Found {
        let lines = self.lines.more();
        for line in lines.iter().flat_map(|line| serde_json::from_str(line)) {
            match (line, &self.activity) {
                (OutputLine::Open { step, label, at, place }, None) => {
                    let correlation = Some(Correlation { call_id: Some(step), job_id: None });
                    let (key, started_at) = (Some(self.key.clone()), Some(at));
                    let kind = if place.is_some() { "bash" } else { "step" };
                    let mut spec = Annotated::from(OpenSpec {
                        key,
                        correlation,
                        started_at,
                        ..OpenSpec::new(kind, label)
                    });
                    spec.additions.place = place;
                    self.activity = producer.open_masked(spec);
                }
                (OutputLine::Detail { detail }, Some(activity)) => activity.update_detail(&detail),
                (OutputLine::Vitals { vitals }, Some(activity)) => {
                    let mut glance = Glance::default();
                    glance.vitals = vitals;
                    activity.annotate(Additions::glancing(glance));
                }
                (OutputLine::Gap, _) => self.has_gap = true,
                (OutputLine::Text { text, at }, Some(activity)) => {
                    activity.note_times(&[TimeMark { offset: self.total, at }]);
                    activity.append(&text, None, std::mem::take(&mut self.has_gap));
                    self.total += text.len() as u64;
                }
                (OutputLine::Lost { bytes }, Some(activity)) => {
                    self.total = self.total.saturating_add(bytes);
                    activity.skip_to(self.total);
                }
                (OutputLine::End { status, detail, at }, activity) => {
                    activity
                        .iter()
                        .for_each(|it| it.end_dated(status, detail.as_deref(), Some(at)));
                    return Found::TheEnd;
                }
                _ => {}
            }
        }
        producer.keep_pace(&self.key, self.total);
        if lines.is_empty() { Found::Nothing } else { Found::More }
    }
}
