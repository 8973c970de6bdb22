//! Which of the counts that some output has printed is the work's own.

use super::readings::{Form, Reading};

/// Bars are nested no deeper than this.
const MAX_SERIES: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Trust {
    /// Its form is one of progress.
    Assumed,
    Unproven,
    Advancing,
    Backwards,
}

#[derive(Clone, Copy, Debug)]
struct Series {
    id: u64,
    fraction: f64,
    trust: Trust,
}

impl Series {
    /// Judges it by where it was before.
    fn since(self, earlier: Self) -> Self {
        let trust = match self.fraction.total_cmp(&earlier.fraction) {
            std::cmp::Ordering::Less => Trust::Backwards,
            std::cmp::Ordering::Equal => earlier.trust,
            std::cmp::Ordering::Greater => Trust::Advancing,
        };
        Self { trust, ..self }
    }

    fn is_believed(&self) -> bool {
        matches!(self.trust, Trust::Assumed | Trust::Advancing)
    }
}

/// The counts that are under way, each inside the one before it.
#[derive(Clone, Debug, Default)]
pub struct Tally(Vec<Series>);

impl Tally {
    /// Takes the next line.
    pub fn see(&mut self, line: &str) {
        // What is complete says nothing of whatever follows it.
        self.0.retain(|series| series.fraction < 1.0);
        let Some(Reading { series: id, fraction, form }) = Reading::of(line) else { return };
        let place = self.0.iter().position(|series| series.id == id);
        // When the outer one moves on, those inside it start again.
        let earlier = place.and_then(|place| self.0.drain(place..).next());
        let Some(fraction) = fraction else { return };
        let series = Series {
            id,
            fraction,
            trust: if form == Form::Bare { Trust::Unproven } else { Trust::Assumed },
        };
        if self.0.len() == MAX_SERIES {
            self.0.remove(self.0.iter().position(|series| !series.is_believed()).unwrap_or(0));
        }
        self.0.push(earlier.map_or(series, |earlier| series.since(earlier)));
    }

    /// A line that is drawn again leaves no trace of what it was, but an `earlier` look has that.
    pub fn after(mut self, earlier: &Self) -> Self {
        for series in
            self.0.iter_mut().filter(|it| matches!(it.trust, Trust::Assumed | Trust::Unproven))
        {
            *series = earlier
                .0
                .iter()
                .find(|it| it.id == series.id)
                .map_or(*series, |it| series.since(*it));
        }
        self
    }

    /// The outermost count that can be believed.
    pub fn outer(&self) -> Option<f64> {
        Some(self.0.iter().find(|series| series.is_believed())?.fraction)
    }
}
