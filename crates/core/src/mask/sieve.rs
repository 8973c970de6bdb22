//! Skips the text where no pattern begins. Nearly all of a log goes through this loop alone.

/// How many of a pattern's first bytes the sieve knows. No pattern is shorter.
pub(super) const SIEVE_BYTES: usize = 3;
const SLOTS: usize = 1 << u16::BITS;
const BLOCK: usize = 16;

/// A set of beginnings, in either letter case. It may let others through, and never misses one.
pub(super) struct Sieve(Box<[u8; SLOTS]>);

impl Sieve {
    pub fn new() -> Self {
        Self(Box::new([0; SLOTS]))
    }

    /// Adds the beginning of `pattern`. The bits of `tag` come back where it is found.
    pub fn add(&mut self, pattern: &[u8], tag: u8) {
        if let [a, b, c, ..] = *pattern {
            self.0[slot([a, b, c, 0])] |= tag;
        }
    }

    /// The tags of the patterns that `text` may begin with.
    #[inline(always)]
    pub fn tags(&self, text: &[u8]) -> u8 {
        match *text {
            // Four bytes are one load.
            [a, b, c, d, ..] => self.0[slot([a, b, c, d])],
            [a, b, c] => self.0[slot([a, b, c, 0])],
            _ => 0,
        }
    }

    /// The first place at or after `from` where a pattern may begin, or where too little text is
    /// left to tell.
    pub fn next(&self, text: &[u8], mut from: usize) -> usize {
        while let Some(block) = text[from..].first_chunk::<{ BLOCK + SIEVE_BYTES }>() {
            let mut at = 0;
            while at < BLOCK {
                if self.0[slot([block[at], block[at + 1], block[at + 2], block[at + 3]])] != 0 {
                    return from + at;
                }
                at += 1;
            }
            from += BLOCK;
        }
        while from + SIEVE_BYTES <= text.len() && self.tags(&text[from..]) == 0 {
            from += 1;
        }
        from
    }
}

/// A hash of the first three of `bytes`, less the bit that tells a letter's case.
#[inline(always)]
fn slot(bytes: [u8; 4]) -> usize {
    ((u32::from_le_bytes(bytes) & 0x00df_dfdf).wrapping_mul(0x9e37_79b1) >> u16::BITS) as usize
}
