//! Several files' text in one stream. A file that has begun a line keeps the turn until it ends it.

use std::time::{Duration, Instant};

use crate::Mirror;

/// How long others wait for a line's end. Then the line is broken, with a mark.
const PATIENCE: Duration = Duration::from_secs(1);
const BROKEN_LINE: &str = " [porthole: line not finished]\n";

/// What one file has to say.
pub struct Voice {
    number: usize,
    /// A stream of its own, so that a secret is masked whole whatever comes between its parts.
    mirror: Mirror,
    text: String,
}

impl Voice {
    pub fn is_silent(&self) -> bool {
        self.text.is_empty()
    }

    pub fn text_mut(&mut self) -> &mut String {
        &mut self.text
    }

    pub fn lost(&self) {
        self.mirror.lost(None, None);
    }
}

pub struct Turns {
    /// For Porthole's own words.
    mirror: Mirror,
    voices: usize,
    /// The voice that is in the middle of a line.
    speaker: Option<usize>,
    /// Since when another has been waiting for it.
    waiting_since: Option<Instant>,
    patience: Duration,
}

impl Turns {
    pub fn new(mirror: &Mirror) -> Self {
        Self {
            mirror: mirror.branch(),
            voices: 0,
            speaker: None,
            waiting_since: None,
            patience: PATIENCE,
        }
    }

    pub fn voice(&mut self) -> Voice {
        self.voices += 1;
        Voice { number: self.voices, mirror: self.mirror.branch(), text: String::new() }
    }

    /// No file will be added to, so a line whose file has nothing more is over.
    pub fn stop_waiting(&mut self) {
        self.patience = Duration::ZERO;
    }

    /// Shows a line of Porthole's own.
    pub fn remark(&mut self, remark: &str) {
        self.break_line();
        self.say(&format!("[porthole: {}]\n", remark.replace(char::is_control, " ")));
    }

    /// Shows what can be shown now, and says whether there was any.
    pub fn give<'a>(&mut self, voices: impl Iterator<Item = &'a mut Voice>) -> bool {
        let mut voices: Vec<_> = voices.filter(|voice| !voice.is_silent()).collect();
        voices.sort_by_key(|voice| Some(voice.number) != self.speaker);
        let (is_contested, mut has_shown) = (voices.len() > 1, false);
        // Whole lines first, so that as few as possible have to wait.
        for voice in voices.iter_mut().filter(|_| is_contested) {
            let lines = voice.text.rfind('\n').map_or(0, |last| last + 1);
            has_shown |= self.show(voice, lines);
        }
        for voice in &mut voices {
            has_shown |= self.show(voice, voice.text.len());
        }
        if voices.iter().all(|voice| voice.is_silent()) {
            return has_shown;
        }
        let has_waited =
            self.waiting_since.get_or_insert_with(Instant::now).elapsed() >= self.patience;
        // At the end, a file that is still giving text may yet finish its line.
        if has_waited && !(has_shown && self.patience.is_zero()) {
            self.break_line();
            // Those who have waited go first.
            voices.iter_mut().find(|it| !it.is_silent()).map(|it| self.show(it, it.text.len()));
            return true;
        }
        has_shown
    }

    fn show(&mut self, voice: &mut Voice, length: usize) -> bool {
        if length == 0 || self.speaker.is_some_and(|speaker| speaker != voice.number) {
            return false;
        }
        let text = voice.text.drain(..length);
        voice.mirror.output(None, text.as_str().as_bytes());
        self.speaker = (!text.as_str().ends_with('\n')).then_some(voice.number);
        self.waiting_since.take_if(|_| self.speaker.is_none());
        true
    }

    fn break_line(&mut self) {
        self.waiting_since = None;
        if self.speaker.take().is_some() {
            self.say(BROKEN_LINE);
        }
    }

    fn say(&self, words: &str) {
        // What masking still holds of a file's text comes first.
        self.mirror.pause();
        self.mirror.output(None, words.as_bytes());
    }
}
