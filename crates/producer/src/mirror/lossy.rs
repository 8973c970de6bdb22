//! `String::from_utf8_lossy` for binary output, where a decoder that branches at each bad byte
//! would hold a job such as `tar cz` to a fiftieth of its pace. No loop here branches on a byte,
//! and all but the last are vectorised.

/// A sequence reaches this far past its first byte.
const REACH: usize = 3;
const REPLACEMENT: [u8; 3] = [0xef, 0xbf, 0xbd];
/// Marks the length of a sequence that is a whole character.
const WHOLE: u8 = 8;

/// The buffers, which outlive a call.
#[derive(Default)]
pub struct Lossy {
    padded: Vec<u8>,
    sequences: Vec<u8>,
    widths: Vec<u8>,
    text: Vec<u8>,
}

impl Lossy {
    /// `bytes` with one U+FFFD for each stray byte and each character that is cut short.
    pub fn decode(&mut self, bytes: &[u8]) -> &str {
        let Self { padded, sequences, widths, text } = self;
        padded.clear();
        padded.extend_from_slice(bytes);
        padded.extend([0; REACH]);
        sequences.clear();
        sequences.extend([0; REACH]);
        sequences.extend(quads(padded).map(sequence));
        widths.clear();
        widths.extend(quads(sequences).map(width));

        text.resize(text.len().max(bytes.len() * REPLACEMENT.len() + 1), 0);
        let mut length = 0;
        for (&byte, &width) in bytes.iter().zip(&*widths) {
            let first = std::hint::select_unpredictable(width == 1, byte, REPLACEMENT[0]);
            let word = u32::from_le_bytes([first, REPLACEMENT[1], REPLACEMENT[2], 0]);
            text[length..length + 4].copy_from_slice(&word.to_le_bytes());
            length += usize::from(width);
        }
        simdutf8::basic::from_utf8(&text[..length]).unwrap_or("\u{fffd}")
    }
}

/// Every four neighbours. Zipped, since the compiler vectorises that and not `windows`.
fn quads(bytes: &[u8]) -> impl Iterator<Item = [u8; 4]> {
    let from = |start: usize| bytes[start..].iter().copied();
    from(0).zip(from(1)).zip(from(2)).zip(from(3)).map(|(((a, b), c), d)| [a, b, c, d])
}

/// How many of these bytes go together as a character or the start of one, and if [`WHOLE`].
fn sequence([lead, second, third, fourth]: [u8; 4]) -> u8 {
    let continues = |byte: u8| byte & 0xc0 == 0x80;
    // Overlong forms, surrogates, and what is past U+10FFFF.
    let barred = (lead == 0xe0) & (second < 0xa0)
        | (lead == 0xed) & (second >= 0xa0)
        | (lead == 0xf0) & (second < 0x90)
        | (lead == 0xf4) & (second >= 0x90);
    let two = (lead.wrapping_sub(0xc2) <= 0xf4 - 0xc2) & continues(second) & !barred;
    let three = two & (lead >= 0xe0) & continues(third);
    let four = three & (lead >= 0xf0) & continues(fourth);
    let whole = (lead < 0x80) | two & (lead < 0xe0) | three & (lead < 0xf0) | four;
    1 + u8::from(two) + u8::from(three) + u8::from(four) + u8::from(whole) * WHOLE
}

/// How many bytes of text a byte becomes, given the sequences at it and at the three before.
fn width([third, second, first, own]: [u8; 4]) -> u8 {
    let is_kept = (own > WHOLE) | (first > WHOLE + 1) | (second > WHOLE + 2) | (third > WHOLE + 3);
    let is_inside = (first % WHOLE > 1) | (second % WHOLE > 2);
    u8::from(is_kept) + u8::from(!is_kept & !is_inside) * REPLACEMENT.len() as u8
}

#[cfg(test)]
mod tests {
    #[test]
    fn it_agrees_with_the_standard_library_on_every_four_bytes_that_matter() {
        const EDGES: &[u8] =
            b"\0\x7f\x80\x8f\x90\x9f\xa0\xbf\xc0\xc1\xc2\xdf\xe0\xe1\xed\xef\xf0\xf1\xf4\xf5\xff";
        let mut lossy = super::Lossy::default();
        let mut all = Vec::new();
        for number in 0..EDGES.len().pow(4) {
            let bytes = [0, 1, 2, 3].map(|n| EDGES[number / EDGES.len().pow(n) % EDGES.len()]);
            assert_eq!(lossy.decode(&bytes), String::from_utf8_lossy(&bytes), "{bytes:x?}");
            all.extend(bytes);
        }
        assert!(lossy.decode(&all) == String::from_utf8_lossy(&all));
        assert_eq!(lossy.decode(b""), "");
    }
}
