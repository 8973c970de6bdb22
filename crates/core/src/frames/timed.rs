//! An output frame with its times. Peers of `porthole.v2` send it, and the spool, history and the
//! cluster store it.
//!
//! ```text
//! frame = 0x02  codec:u8  body
//! body  = stream-id  lossy  next  marks  chunks        in postcard's wire format
//! mark  = offset  time                                  each as the step from the mark before
//! chunk = at  channel?  gap-before  size?  text
//! ```
//!
//! The codec says how the body is compressed. Peers send only 0, for not at all. History also stores
//! 1, for zstd, and undoes that before it comes here.

use serde::{Deserialize, Serialize};

use super::Output;
use super::binary::{self, Malformed};
use crate::limits::{MAX_FRAME_MARKS, MAX_OFFSET};
use crate::{Channel, Chunk, Size, TimeMark, Timed};

pub(super) const TIMED: u8 = 2;
const UNCOMPRESSED: u8 = 0;
/// More than a body takes beside its marks and chunks, and than either takes beside its text.
const PART_BYTES: usize = 32;

/// Text is written as `str` and read as bytes, which are checked by a quicker way than postcard's.
#[derive(Serialize, Deserialize)]
struct Body<'a, Text> {
    stream_id: &'a str,
    lossy: bool,
    next: u64,
    steps: Vec<(u64, u64)>,
    chunks: Vec<Part<Text>>,
}

type Part<Text> = (u64, Option<Channel>, bool, Option<Size>, Text);

/// Encodes a frame. Its marks must be in order.
pub fn encode(stream_id: &str, Timed { value: output, times }: &Timed<Output>) -> Vec<u8> {
    let mut last = TimeMark { offset: 0, at: 0 };
    let step = |mark: &TimeMark| {
        let last = std::mem::replace(&mut last, *mark);
        (mark.offset.saturating_sub(last.offset), mark.at.saturating_sub(last.at))
    };
    let parts =
        output.chunks.iter().map(|it| (it.at, it.channel, it.gap_before, it.size, &*it.text));
    let (steps, chunks) = (times.iter().map(step).collect(), parts.collect());
    let text: usize = output.chunks.iter().map(|chunk| chunk.text.len() + PART_BYTES).sum();
    let mut bytes = Vec::with_capacity(text + stream_id.len() + (1 + times.len()) * PART_BYTES);
    bytes.extend([TIMED, UNCOMPRESSED]);
    let body = Body { stream_id, lossy: output.lossy, next: output.next, steps, chunks };
    // Only a sequence of unknown length can fail, and a body has none.
    postcard::to_extend(&body, bytes).unwrap_or_default()
}

/// Decodes a frame in this form, or in the [`binary`] one of the first release.
pub fn decode(bytes: &[u8]) -> Result<(&str, Timed<Output>), Malformed> {
    let body: Body<&[u8]> = match bytes {
        [TIMED, UNCOMPRESSED, body @ ..] => match postcard::take_from_bytes(body) {
            Ok((body, [])) => body,
            _ => return Err(Malformed("its body cannot be read")),
        },
        [TIMED, ..] => return Err(Malformed("unknown codec")),
        _ => return binary::decode(bytes).map(|(stream_id, output)| (stream_id, output.into())),
    };
    if body.steps.len() > MAX_FRAME_MARKS {
        return Err(Malformed("it has too many time marks"));
    }
    let mut last = TimeMark { offset: 0, at: 0 };
    let mark = |(offset, at): (u64, u64)| {
        last.offset = bounded(last.offset.saturating_add(offset))?;
        last.at = bounded(last.at.saturating_add(at))?;
        Ok(last)
    };
    let chunk = |(at, channel, gap_before, size, text): Part<&[u8]>| {
        let text = simdutf8::basic::from_utf8(text).map_err(|_| Malformed("text is not UTF-8"))?;
        Ok(Chunk { at: bounded(at)?, text: text.to_owned(), channel, gap_before, size })
    };
    let chunks = body.chunks.into_iter().map(chunk).collect::<Result<_, _>>()?;
    let value = Output { chunks, next: bounded(body.next)?, lossy: body.lossy };
    let times = body.steps.into_iter().map(mark).collect::<Result<_, _>>()?;
    Ok((body.stream_id, Timed { value, times }))
}

fn bounded(number: u64) -> Result<u64, Malformed> {
    (number <= MAX_OFFSET).then_some(number).ok_or(Malformed("a number is past 2^53-1"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stored_form_is_fixed_and_the_released_one_is_still_read() {
        let size = Some(Size { cols: 80, rows: 24 });
        let chunk = Chunk {
            at: 300,
            text: "é\n".into(),
            channel: Some(Channel::Stderr),
            gap_before: true,
            size,
        };
        let value = Output { chunks: vec![chunk], next: 303, lossy: false };
        let times = vec![TimeMark { offset: 300, at: 1000 }, TimeMark { offset: 302, at: 1100 }];
        let frame = Timed { value, times };
        let bytes = b"\x02\0\x01s\0\xaf\x02\x02\xac\x02\xe8\x07\x02\x64\x01\xac\x02\x01\x01\x01\x01\x50\x18\x03\xc3\xa9\n";
        assert_eq!(encode("s", &frame), bytes);
        assert_eq!(decode(bytes), Ok(("s", frame.clone())));
        assert!((0..bytes.len()).all(|length| decode(&bytes[..length]).is_err()));
        assert_eq!(decode(b"\x02\x09"), Err(Malformed("unknown codec")));
        assert_eq!(
            decode(&binary::encode("s", &frame.value)),
            Ok(("s", frame.value.clone().into()))
        );
    }
}
