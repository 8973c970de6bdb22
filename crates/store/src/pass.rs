//! One activity's way from its output and its vitals to a glance.

use porthole_core::Window;
use porthole_core::glance::{Exertion, Glance, Vitals};
use porthole_term::Playback;
use porthole_term::glance::{Glancer, Pace};

/// A pass over an activity's output, from its start.
pub struct Pass {
    glancer: Glancer,
    playback: Playback,
    pace: Pace,
    busy_at: Option<u64>,
    /// How long its command usually takes.
    pub usual_ms: Option<u64>,
}

impl Default for Pass {
    fn default() -> Self {
        let (glancer, pace, busy_at, usual_ms) = Default::default();
        Self { glancer, playback: Playback::at(0), pace, busy_at, usual_ms }
    }
}

impl Pass {
    /// The offset of the next byte that it wants.
    pub fn offset(&self) -> u64 {
        self.playback.offset()
    }

    /// Takes a window that was read from [`offset`](Self::offset).
    pub fn feed(&mut self, window: &Window) {
        let Ok(()) = self.playback.play_window(window, &mut self.glancer);
    }

    /// The glance of running work. `tail` is the end of its output, if the pass is far behind.
    pub fn glance(
        &mut self,
        tail: Option<&Window>,
        mut vitals: Option<Vitals>,
        now: u64,
    ) -> Glance {
        let mut apart = tail.map(glancer_of);
        let glancer = apart.as_mut().unwrap_or(&mut self.glancer);
        let state = vitals.as_mut().map(|vitals| {
            if vitals.state == Exertion::Input && !glancer.shows_question() {
                vitals.state = Exertion::Idle;
            }
            vitals.state
        });
        let is_busy = state == Some(Exertion::Busy);
        self.busy_at = if is_busy { Some(now) } else { self.busy_at };
        let (mut glance, progress) = (Glance::default(), glancer.progress());
        (glance.line, glance.usual_ms, glance.vitals) =
            (glancer.last_line(), self.usual_ms, vitals);
        (glance.ends_at, glance.busy_at) =
            (self.pace.ends_at(progress, now), self.busy_at.filter(|_| !is_busy));
        glance.lines = glancer.lines().filter(|_| tail.is_none());
        glance.progress = progress.map(|it| (it * 1e4).round() / 1e4);
        glance
    }

    /// The glance of work that has ended. It has a cause only if the work `has_failed`, and the pass
    /// has had all its output, so that there is no `tail`.
    pub fn last_glance(&mut self, tail: Option<&Window>, has_failed: bool) -> Glance {
        let mut glance = Glance::default();
        let (cause, later) =
            (has_failed && tail.is_none()).then(|| self.glancer.cause()).flatten().unzip();
        glance.line =
            tail.map_or_else(|| self.glancer.last_line(), |tail| glancer_of(tail).last_line());
        glance.lines = self.glancer.lines().filter(|_| tail.is_none());
        (glance.usual_ms, glance.cause, glance.later_errors) =
            (self.usual_ms, cause, later.unwrap_or_default());
        glance
    }
}

fn glancer_of(tail: &Window) -> Glancer {
    let mut glancer = Glancer::default();
    let Ok(()) = Playback::at(tail.start()).play_window(tail, &mut glancer);
    glancer
}
