//! Finding and measuring runs of printable text.

use unicode_width::UnicodeWidthChar;

/// The cells that a character takes: 0 for a combining mark, 2 for a wide one.
#[inline]
pub fn char_width(c: char) -> usize {
    match c {
        // Latin, and the box and block characters of every progress bar.
        ..'\u{300}' | '\u{2500}'..='\u{25fc}' => 1,
        _ => looked_up_width(c),
    }
}

fn looked_up_width(c: char) -> usize {
    match c {
        // Half-width voicing marks extend a grapheme, yet terminals give them a cell.
        '\u{ff9e}' | '\u{ff9f}' => 1,
        _ => c.width().unwrap_or(0).min(2),
    }
}

/// How many characters at the start are the lines and blocks of progress bars, up to `most`. Each
/// is [`BAR_BYTES`] long and one cell wide.
#[inline]
pub(crate) fn bar_run(bytes: &[u8], most: usize) -> usize {
    let cells = bytes.as_chunks::<BAR_BYTES>().0.iter().take(most);
    cells.take_while(|cell| matches!(cell, [0xe2, 0x94..=0x96, _])).count()
}

pub(crate) const BAR_BYTES: usize = 3;

/// How many bytes at the start are printable ASCII.
#[inline]
pub(crate) fn ascii_run(bytes: &[u8]) -> usize {
    let (groups, rest) = bytes.as_chunks::<16>();
    for (index, group) in groups.iter().enumerate() {
        let printable = printable_prefix(u128::from_le_bytes(*group));
        if printable < 16 {
            return index * 16 + printable;
        }
    }
    groups.len() * 16 + rest.iter().take_while(|byte| matches!(byte, b' '..=b'~')).count()
}

#[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
#[inline]
fn printable_prefix(group: u128) -> usize {
    use core::arch::wasm32::{i8x16_add, i8x16_bitmask, i8x16_lt, i8x16_splat, u64x2};
    // Adding one makes DEL negative, as every byte of a longer character already is.
    let shifted = i8x16_add(u64x2(group as u64, (group >> 64) as u64), i8x16_splat(1));
    i8x16_bitmask(i8x16_lt(shifted, i8x16_splat(0x21))).trailing_zeros() as usize
}

#[cfg(not(all(target_arch = "wasm32", target_feature = "simd128")))]
#[inline]
fn printable_prefix(group: u128) -> usize {
    const ONES: u128 = u128::MAX / 0xff;
    // A carry can only spoil bytes after the first one that is flagged.
    let flagged = group.wrapping_sub(ONES * 0x20) | group.wrapping_add(ONES) | group;
    (flagged & (ONES * 0x80)).trailing_zeros() as usize / 8
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_run_stops_at_every_unprintable_byte_in_every_position() {
        for byte in 0..=255 {
            for at in 0..40 {
                let mut bytes = [b'~'; 40];
                bytes[at] = byte;
                let expected = if (0x20..0x7f).contains(&byte) { 40 } else { at };
                assert_eq!(super::ascii_run(&bytes), expected, "{byte:#x} at {at}");
            }
        }
    }
}
