//! The unit of every file of output: a body that can be checked, and found again after damage.
//!
//! ```text
//! record = FF 'P' 'H' FF  length:u32  next:u64  body-crc:u32  header-crc:u32  body
//! ```

use std::borrow::Cow;
use std::ops::Range;

use porthole_core::Timed;
use porthole_core::frames::{Output, timed};

/// UTF-8 has no `FF`, so no job can print something that passes for a record.
const MARKER: &[u8; 4] = b"\xffPH\xff";
const HEADER_BYTES: usize = 24;
/// How a timed frame starts: as it is sent, and with the codec that says that zstd has the rest.
const PLAIN: &[u8] = b"\x02\x00";
const ZSTD: &[u8] = b"\x02\x01";
/// More than anything that is compressed here comes to.
const MAX_UNPACKED_BYTES: u64 = 16 << 20;

/// A record whose header is sound.
pub struct Record<'a> {
    /// Where it lies in its file.
    pub place: Range<usize>,
    /// The offset that the output has reached after it.
    pub next: u64,
    body: &'a [u8],
    checksum: u32,
}

impl<'a> Record<'a> {
    /// An empty record closes a file, so that a cut between two records shows too.
    pub fn is_seal(&self) -> bool {
        self.body.is_empty()
    }

    /// `None` if it is damaged.
    pub fn body(&self) -> Option<&'a [u8]> {
        (crc32fast::hash(self.body) == self.checksum).then_some(self.body)
    }

    /// `None` if it is damaged, or a seal.
    pub fn output(&self) -> Option<Timed<Output>> {
        timed::decode(&frame_in(self.body()?)?).ok().map(|(_, output)| output)
    }
}

/// A timed frame in the smaller of its two forms.
pub fn compressed(frame: Vec<u8>, level: i32) -> Vec<u8> {
    let packed = frame.strip_prefix(PLAIN).and_then(|body| zstd::bulk::compress(body, level).ok());
    packed.map(|body| [ZSTD, &body].concat()).filter(|it| it.len() < frame.len()).unwrap_or(frame)
}

fn frame_in(body: &[u8]) -> Option<Cow<'_, [u8]>> {
    match body.strip_prefix(ZSTD) {
        Some(packed) => Some([PLAIN, &decompress(packed)?].concat().into()),
        None => Some(body.into()),
    }
}

pub fn decompress(packed: &[u8]) -> Option<Vec<u8>> {
    let size = zstd::zstd_safe::get_frame_content_size(packed).ok()??;
    (size <= MAX_UNPACKED_BYTES).then(|| zstd::bulk::decompress(packed, size as usize).ok())?
}

pub fn encode(next: u64, body: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(HEADER_BYTES + body.len());
    bytes.extend(MARKER);
    bytes.extend((body.len() as u32).to_le_bytes());
    bytes.extend(next.to_le_bytes());
    bytes.extend(crc32fast::hash(body).to_le_bytes());
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    bytes.extend(body);
    bytes
}

fn decode(file: &[u8], start: usize) -> Option<Record<'_>> {
    let (header, rest) = file.get(start..)?.split_first_chunk::<HEADER_BYTES>()?;
    let word = |at: usize| header[at..].first_chunk().map(|bytes| u32::from_le_bytes(*bytes));
    if word(20)? != crc32fast::hash(&header[..20]) {
        return None;
    }
    let body = rest.get(..word(4)? as usize)?;
    let next = u64::from_le_bytes(*header[8..].first_chunk()?);
    Some(Record {
        place: start..start + HEADER_BYTES + body.len(),
        next,
        body,
        checksum: word(16)?,
    })
}

/// The records of a file. What is not one is passed over.
pub fn all(file: &[u8]) -> impl Iterator<Item = Record<'_>> {
    let (finder, mut from) = (memchr::memmem::Finder::new(MARKER), 0);
    std::iter::from_fn(move || {
        let record = finder.find_iter(&file[from..]).find_map(|at| decode(file, from + at))?;
        from = record.place.end;
        Some(record)
    })
}

/// The last record with undamaged output, after which writing can go on.
pub fn last_whole(file: &[u8]) -> Option<(Record<'_>, Output)> {
    let records: Vec<_> = all(file).collect();
    records
        .into_iter()
        .rev()
        .find_map(|record| record.output().map(|output| (record, output.value)))
}
