//! Stretches of older output, fetched once and shared by the viewers that are in them.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::{Arc, Weak};

use porthole_core::Ring;

use crate::Result;
use crate::entry::{self, Body, Mark, absorb, reaches_past};
use crate::log::{Log, patiently};

const BLOCK_BYTES: usize = 2 << 20;

/// All that is kept of the output from `from` to the ring's total.
pub struct Block {
    from: u64,
    pub ring: Ring,
}

pub struct Blocks {
    log: Log,
    subject: String,
    /// Those that are held at all, here or by a viewer.
    alive: Vec<Weak<Block>>,
    recent: VecDeque<Arc<Block>>,
    /// Offsets at which blocks ended, each with the number of the entry that ended there.
    ends: BTreeMap<u64, u64>,
}

impl Blocks {
    pub fn new(log: Log, key: &str) -> Self {
        let (alive, recent, ends) = Default::default();
        Self { log, subject: entry::subject(key, "*"), alive, recent, ends }
    }

    /// A block that has the start of `wanted`, from the entries up to number `last`. Recent
    /// blocks are kept within about `room` bytes.
    pub async fn at(&mut self, wanted: Range<u64>, last: u64, room: usize) -> Result<Arc<Block>> {
        self.alive.retain(|block| block.strong_count() > 0);
        let covers = |block: &Arc<Block>| (block.from..block.ring.total()).contains(&wanted.start);
        if let Some(block) = self.alive.iter().filter_map(Weak::upgrade).find(covers) {
            return Ok(block);
        }
        let first = self.ends.range(..=wanted.start).next_back().map_or(0, |(_, seq)| *seq) + 1;
        let (block, seq) =
            patiently(|| fetch(&self.log, &self.subject, wanted.clone(), first, last)).await?;
        self.ends.extend(seq.map(|seq| (block.ring.total(), seq)));
        let block = Arc::new(block);
        self.alive.push(Arc::downgrade(&block));
        self.recent.push_front(block.clone());
        self.recent.truncate(room.div_ceil(BLOCK_BYTES));
        Ok(block)
    }
}

async fn fetch(
    log: &Log,
    subject: &str,
    wanted: Range<u64>,
    first: u64,
    last: u64,
) -> Result<(Block, Option<u64>)> {
    let mut block = Block { from: wanted.start, ring: Ring::new(usize::MAX) };
    let (_, Some(start)) = log.partition(subject, first..=last, reaches_past(wanted.start)).await?
    else {
        block.ring.skip_to(wanted.end);
        return Ok((block, None));
    };
    let rest = match Mark::of(&start).next < wanted.end {
        true => log.fetch(subject, start.seq + 1, BLOCK_BYTES).await?,
        false => Vec::new(),
    };
    for message in [&start].into_iter().chain(&rest) {
        absorb(&mut block.ring, Mark::of(message), Body::of(message));
    }
    block.from = block.from.min(block.ring.earliest());
    Ok((block, Some(rest.last().unwrap_or(&start).seq)))
}
