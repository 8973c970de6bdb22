//! Which alerts one target is sent next: bursts go as one, failures wait, and the rate is held.

use std::collections::BTreeMap;

/// An alert waits this long for others, and for its cause or answer to arrive.
const LULL_MS: u64 = 1_000;
/// It waits no longer than this for a burst to end.
const MAX_HOLD_MS: u64 = 5_000;
/// More than so many at once are a burst.
const SINGLES: usize = 3;
const MAX_GATHERED: usize = 1_000;
/// So many messages may go at once, and then one in each [`PACE_MS`].
const ALLOWANCE: u64 = 10;
const PACE_MS: u64 = 6_000;
/// The pause after each failure. The last one repeats.
const RETRY_MS: [u64; 5] = [1_000, 4_000, 15_000, 60_000, 300_000];
const MAX_ASKED_PAUSE_MS: u64 = 3_600_000;

/// One target's alerts, by their occasions. Times are milliseconds on any clock.
#[derive(Debug, Default)]
pub struct Queue {
    waiting: BTreeMap<String, Wait>,
    /// When the allowance will be whole again.
    rested_at: u64,
    /// The target has asked for nothing before this.
    paused_until: u64,
}

#[derive(Clone, Copy, Debug)]
struct Wait {
    seen: u64,
    failures: usize,
    due: u64,
}

impl Queue {
    /// Of the alerts that are `owed`, because they are true and not yet delivered, those to send
    /// now in one message. It may be none.
    pub fn next(&mut self, owed: &[&str], now: u64) -> Vec<String> {
        let wait = |name: &&str| {
            let new = Wait { seen: now, failures: 0, due: now };
            ((*name).to_owned(), self.waiting.get(*name).copied().unwrap_or(new))
        };
        self.waiting = owed.iter().map(wait).collect();
        let mut due: Vec<_> = owed.iter().map(|name| (*name, self.waiting[*name])).collect();
        due.retain(|(_, wait)| wait.due <= now);
        due.sort_by_key(|(_, wait)| wait.seen);
        let (Some((_, first)), Some((_, last))) = (due.first(), due.last()) else {
            return Vec::new();
        };
        let is_gathering = now < last.seen + LULL_MS && now < first.seen + MAX_HOLD_MS;
        let allowance =
            ALLOWANCE.saturating_sub(self.rested_at.saturating_sub(now).div_ceil(PACE_MS));
        if is_gathering || allowance == 0 || now < self.paused_until {
            return Vec::new();
        }
        self.rested_at = self.rested_at.max(now) + PACE_MS;
        let count = if due.len() > SINGLES.min(allowance as usize) { MAX_GATHERED } else { 1 };
        due.into_iter().take(count).map(|(name, _)| name.to_owned()).collect()
    }

    /// These were not delivered. The target may have asked for a pause.
    pub fn failed(&mut self, sent: &[String], pause_ms: Option<u64>, now: u64) {
        self.paused_until = now + pause_ms.unwrap_or(0).min(MAX_ASKED_PAUSE_MS);
        for name in sent {
            if let Some(wait) = self.waiting.get_mut(name) {
                wait.due = now + RETRY_MS[wait.failures.min(RETRY_MS.len() - 1)];
                wait.failures += 1;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_few_go_singly_and_a_burst_as_one_once_it_lulls() {
        let mut queue = Queue::default();
        assert!(queue.next(&["a", "b"], 0).is_empty());
        assert_eq!(queue.next(&["a", "b"], 1_000), ["a"]);
        assert_eq!(queue.next(&["b"], 1_001), ["b"]);
        assert!(queue.next(&["c", "d"], 2_000).is_empty());
        assert!(queue.next(&["c", "d", "e", "f"], 2_900).is_empty());
        assert_eq!(queue.next(&["c", "d", "e", "f"], 3_900), ["c", "d", "e", "f"]);
    }

    #[test]
    fn a_stream_that_never_lulls_is_sent_at_the_pace_and_loses_nothing() {
        let (mut queue, mut owed, mut messages) = (Queue::default(), Vec::new(), Vec::new());
        for tick in 0..1_300 {
            owed.extend((tick < 1_200 && tick % 3 == 0).then(|| tick.to_string()));
            let sent = queue.next(&Vec::from_iter(owed.iter().map(String::as_str)), tick * 500);
            owed.retain(|name| !sent.contains(name));
            messages.extend((!sent.is_empty()).then_some(sent.len()));
        }
        assert_eq!(messages.iter().sum::<usize>(), 400);
        assert!(messages.len() <= 112, "{}", messages.len());
    }

    #[test]
    fn a_failure_waits_longer_each_time_and_holds_up_no_other_unless_the_target_asks() {
        let (mut queue, sent) = (Queue::default(), ["a".to_owned()]);
        queue.next(&["a"], 0);
        queue.failed(&sent, None, 1_000);
        assert!(queue.next(&["a"], 1_999).is_empty());
        assert_eq!(queue.next(&["a"], 2_000), sent);
        queue.failed(&sent, None, 2_000);
        queue.next(&["a", "b"], 2_000);
        assert_eq!(queue.next(&["a", "b"], 3_000), ["b"]);
        queue.failed(&["b".to_owned()], Some(30_000), 3_000);
        assert!(queue.next(&["a", "b"], 32_999).is_empty());
        assert_eq!(queue.next(&["a", "b"], 33_000), sent);
    }
}
