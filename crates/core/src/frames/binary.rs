//! The binary form of an output frame, which spares JSON's escaping of every ESC byte.
//!
//! ```text
//! frame = 0x01  lossy:u8  id-length:u8  stream-id  next:u64  chunk*
//! chunk = at:u64  flags:u8  [cols:u16 rows:u16]  length:u32  text
//! ```
//!
//! Numbers are little-endian.

use super::Output;
use crate::limits::MAX_OFFSET;
use crate::{Channel, Chunk, Size};

pub(super) const OUTPUT: u8 = 1;
const STDOUT: u8 = 1;
const STDERR: u8 = 2;
const GAP_BEFORE: u8 = 4;
const SIZED: u8 = 8;
const CHUNK_HEADER_BYTES: usize = 17;

/// What is wrong with a binary frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("malformed binary frame: {0}")]
pub struct Malformed(pub(super) &'static str);

/// Encodes a frame. `stream_id` must be within [`MAX_STREAM_ID_BYTES`](crate::limits).
pub fn encode(stream_id: &str, output: &Output) -> Vec<u8> {
    let chunks: usize = output.chunks.iter().map(|it| CHUNK_HEADER_BYTES + it.text.len()).sum();
    let mut bytes = Vec::with_capacity(11 + stream_id.len() + chunks);
    bytes.extend([OUTPUT, output.lossy.into(), stream_id.len() as u8]);
    bytes.extend(stream_id.as_bytes());
    bytes.extend(output.next.to_le_bytes());
    for chunk in &output.chunks {
        let channel = match chunk.channel {
            None => 0,
            Some(Channel::Stdout) => STDOUT,
            Some(Channel::Stderr) => STDERR,
        };
        let gap = if chunk.gap_before { GAP_BEFORE } else { 0 };
        bytes.extend(chunk.at.to_le_bytes());
        bytes.push(channel | gap | chunk.size.map_or(0, |_| SIZED));
        if let Some(size) = chunk.size {
            bytes.extend(size.cols.to_le_bytes());
            bytes.extend(size.rows.to_le_bytes());
        }
        bytes.extend((chunk.text.len() as u32).to_le_bytes());
        bytes.extend(chunk.text.as_bytes());
    }
    bytes
}

/// Decodes a frame into its stream id and output.
pub fn decode(bytes: &[u8]) -> Result<(&str, Output), Malformed> {
    let mut input = Input(bytes);
    let [kind, lossy, id_length] = input.array()?;
    if kind != OUTPUT || lossy > 1 {
        return Err(Malformed("unknown header"));
    }
    let stream_id = input.text(id_length.into())?;
    let next = input.offset()?;
    let mut chunks = Vec::new();
    while !input.0.is_empty() {
        chunks.push(input.chunk()?);
    }
    Ok((stream_id, Output { chunks, next, lossy: lossy == 1 }))
}

struct Input<'a>(&'a [u8]);

impl<'a> Input<'a> {
    const CUT_SHORT: Malformed = Malformed("it is cut short");

    fn array<const N: usize>(&mut self) -> Result<[u8; N], Malformed> {
        let (head, rest) = self.0.split_first_chunk().ok_or(Self::CUT_SHORT)?;
        self.0 = rest;
        Ok(*head)
    }

    fn text(&mut self, length: usize) -> Result<&'a str, Malformed> {
        let bytes = self.0.split_off(..length).ok_or(Self::CUT_SHORT)?;
        simdutf8::basic::from_utf8(bytes).map_err(|_| Malformed("text is not UTF-8"))
    }

    fn offset(&mut self) -> Result<u64, Malformed> {
        let offset = u64::from_le_bytes(self.array()?);
        if offset > MAX_OFFSET { Err(Malformed("an offset is past 2^53-1")) } else { Ok(offset) }
    }

    fn chunk(&mut self) -> Result<Chunk, Malformed> {
        let at = self.offset()?;
        let [flags] = self.array()?;
        let channel = match flags & !(GAP_BEFORE | SIZED) {
            0 => None,
            STDOUT => Some(Channel::Stdout),
            STDERR => Some(Channel::Stderr),
            _ => return Err(Malformed("unknown chunk flags")),
        };
        let mut size = None;
        if flags & SIZED != 0 {
            let cols = u16::from_le_bytes(self.array()?);
            size = Some(Size { cols, rows: u16::from_le_bytes(self.array()?) });
        }
        let length = u32::from_le_bytes(self.array()?) as usize;
        let text = self.text(length)?.to_owned();
        Ok(Chunk { at, text, channel, gap_before: flags & GAP_BEFORE != 0, size })
    }
}
