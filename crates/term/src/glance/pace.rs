//! When some work will be done, once its rate is steady.

use std::collections::VecDeque;

/// How many advances are remembered, and how many it takes to tell a rate.
const SAMPLES: usize = 30;
const LEAST_SAMPLES: usize = 4;
/// The rates of the earlier and the later half may differ by this factor.
const STEADY: f64 = 1.5;
/// It has stalled after this many of its usual intervals.
const STALLED: u64 = 3;

/// The times at which some work's progress has advanced.
#[derive(Debug, Default)]
pub struct Pace(VecDeque<(u64, f64)>);

impl Pace {
    /// Takes the progress at `now`, and gives the time at which it will be complete.
    pub fn ends_at(&mut self, progress: Option<f64>, now: u64) -> Option<u64> {
        let last = self.0.back().map(|(_, last)| *last);
        if progress < last {
            self.0.clear();
        }
        if progress != last {
            self.0.drain(..self.0.len().saturating_sub(SAMPLES - 1));
            self.0.push_back((now, progress?));
        }
        let count = Some(self.0.len()).filter(|count| *count >= LEAST_SAMPLES)?;
        let (first, middle, last) = (self.0[0], self.0[count / 2], self.0[count - 1]);
        let rate =
            |from: (u64, f64), to: (u64, f64)| (to.1 - from.1) / to.0.saturating_sub(from.0) as f64;
        let is_steady =
            (1.0 / STEADY..=STEADY).contains(&(rate(first, middle) / rate(middle, last)));
        let interval = last.0.saturating_sub(first.0) / (count as u64 - 1);
        let ends_at = last.0.saturating_add(((1.0 - last.1) / rate(first, last)) as u64);
        (is_steady && now.saturating_sub(last.0) <= STALLED * interval && ends_at > now)
            .then_some(ends_at)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(percents: &[u8]) -> Option<u64> {
        let mut pace = Pace::default();
        let looks = percents.iter().zip(0..).map(|(percent, second)| {
            pace.ends_at(Some(f64::from(*percent) / 100.0), second * 1000)
        });
        looks.last().flatten().map(|at| (at + 500) / 1000)
    }

    #[test]
    fn only_a_steady_rate_gives_a_time() {
        assert_eq!(after(&[0, 10, 20, 30]), Some(10));
        assert_eq!(after(&[0, 10, 20]), None);
        assert_eq!(after(&[0, 40, 80, 81, 82]), None);
        assert_eq!(after(&[0, 10, 20, 30, 30, 30, 30, 30]), None);
        assert_eq!(after(&[0, 10, 20, 30, 5]), None);
    }
}
