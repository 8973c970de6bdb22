//! How much output a store or a spool keeps. Sizes are of what is stored, framing included.

use std::time::Duration;

/// The caps on history, or on a spool.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Caps {
    /// For one activity. Past it, the head and the tail stay.
    pub activity: u64,
    /// For all together. Past it, the activities that settled first go.
    pub total: u64,
    /// How long an activity stays once it has settled.
    pub age: Duration,
}

impl Default for Caps {
    fn default() -> Self {
        Self::USUAL
    }
}

impl Caps {
    /// The default.
    pub const USUAL: Self =
        Self { activity: 256 << 20, total: 2 << 30, age: Duration::from_secs(14 * 24 * 3600) };
    /// What each activity is charged beside its output, so that `total` bounds their number too.
    pub const ROW_BYTES: u64 = 12 << 10;

    /// The part of `cap` that the start of the output keeps.
    pub fn head_of(cap: u64) -> u64 {
        cap / 4
    }

    /// The cap on one activity, low enough that it alone cannot pass the total.
    pub fn activity_bytes(self) -> u64 {
        self.activity.min(self.total / 4 * 3)
    }

    /// The unit in which output is dropped, and the distance between checkpoints.
    pub fn stretch_bytes(self) -> u64 {
        (self.activity_bytes() / 16).clamp(4 << 10, 512 << 10)
    }

    /// The most text in one stored frame.
    pub fn frame_bytes(self) -> usize {
        self.stretch_bytes().min(128 << 10) as usize
    }

    /// `age`, in the unit of a row's times.
    pub fn age_ms(self) -> u64 {
        self.age.as_millis().try_into().unwrap_or(u64::MAX)
    }

    /// The cap at which running activities of these sizes fit in the total, with a tenth to spare
    /// so that the question does not come up again at once. Only the largest lose anything.
    pub fn share(self, mut sizes: Vec<u64>) -> u64 {
        let mut room = (self.total / 10 * 9).saturating_sub(sizes.len() as u64 * Self::ROW_BYTES);
        sizes.sort_unstable();
        for (size, left) in sizes.iter().zip((1..=sizes.len() as u64).rev()) {
            if *size > room / left {
                return room / left;
            }
            room -= size;
        }
        self.activity_bytes()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_largest_give_way() {
        let caps = Caps { total: 10_000_000, ..Caps::default() };
        let share = caps.share(vec![8_000_000, 1_000_000, 6_000_000]);
        assert_eq!(share, (8_000_000 - 3 * Caps::ROW_BYTES) / 2);
        assert_eq!(caps.share(vec![1_000_000]), caps.activity_bytes());
    }
}
