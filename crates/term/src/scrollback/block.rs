//! A block of lines: their text in one string, their styles in one packed array.

use std::ops::Range;

use super::Position;
use crate::cells::{Cells, Stamp};
use crate::links::Links;
use crate::style::{Pen, Style};

/// A block is sealed at the first line end past this size, or at four times it.
const BLOCK_BYTES: usize = 64 << 10;

const GROUP_MARKERS: [&str; 2] = ["::group::", "##[group]"];
const END_MARKERS: [&str; 2] = ["::endgroup::", "##[endgroup]"];

// A packed run is its length, then its attributes above these flags, then the fields they announce.
const HAS_FG: u32 = 1;
const HAS_BG: u32 = 2;
const HAS_LINK: u32 = 4;
const FLAG_BITS: u32 = 3;

/// What an entry is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Ordinary output.
    Text,
    /// The heading of a group.
    GroupStart {
        /// The byte at which the title starts, after the marker.
        title: usize,
    },
    /// An `::endgroup::` line.
    GroupEnd,
    /// Lost output, with its size in bytes if that is known. It has no text.
    Gap(Option<u64>),
}

/// One entry of the scrollback: a line, a piece of a very long one, or a gap.
#[derive(Clone, Copy, Debug)]
pub struct Line<'a> {
    /// Its place in the scrollback.
    pub index: u64,
    /// The line's number, from 1. A gap has that of the line after it.
    pub number: u64,
    /// What it is.
    pub kind: Kind,
    /// Its text, with no newline.
    pub text: &'a str,
    /// Whether the line began in the entry before.
    pub continued: bool,
    /// Whether the line ends here.
    pub ends: bool,
    styles: &'a [u8],
    links: &'a [String],
}

/// A stretch of a line in one style.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Span<'a> {
    /// Never empty.
    pub text: &'a str,
    /// How it looks.
    pub style: Style,
    /// The target of its OSC 8 link, in any scheme.
    pub link: Option<&'a str>,
}

impl<'a> Line<'a> {
    /// The whole text, in order.
    pub fn spans(&self) -> impl Iterator<Item = Span<'a>> + use<'a> {
        let Self { text: mut rest, mut styles, links, .. } = *self;
        std::iter::from_fn(move || {
            if rest.is_empty() {
                return None;
            }
            let len = if styles.is_empty() { rest.len() } else { take(&mut styles) as usize };
            let flags = take(&mut styles);
            let mut field = |flag| (flags & flag != 0).then(|| take(&mut styles));
            let (fg, bg) = (field(HAS_FG).unwrap_or(0), field(HAS_BG).unwrap_or(0));
            let link = field(HAS_LINK).and_then(|link| links.get(link as usize));
            let text;
            (text, rest) = rest.split_at(len);
            let style = Style { fg, bg, attributes: flags >> FLAG_BITS };
            Some(Span { text, style, link: link.map(String::as_str) })
        })
    }
}

/// The text of many entries in one string, each line ended by a newline.
#[derive(Clone, Copy, Debug)]
pub struct Chunk<'a>(pub(super) &'a Block);

impl<'a> Chunk<'a> {
    /// The text.
    pub fn text(&self) -> &'a str {
        &self.0.text
    }

    /// The entries that it holds.
    pub fn indices(&self) -> Range<u64> {
        self.0.indices()
    }

    /// The byte of the text at which an entry starts.
    pub fn offset(&self, index: u64) -> usize {
        let indices = self.indices();
        self.0.starts((index.clamp(indices.start, indices.end) - indices.start) as usize).0
    }

    /// The entry that holds a byte of the text, and the byte's offset in that entry.
    pub fn locate(&self, byte: usize) -> (u64, usize) {
        let at = self.0.entries.partition_point(|entry| entry.text_end as usize <= byte);
        (self.0.start.index + at as u64, byte - self.0.starts(at).0)
    }
}

#[derive(Clone, Copy, Debug)]
struct Entry {
    text_end: u32,
    styles_end: u32,
    /// Lines of this block that ended before it.
    ended: u16,
    continued: bool,
    is_gap: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Extent {
    entries: usize,
    links: usize,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Block {
    pub start: Position,
    text: String,
    styles: Vec<u8>,
    entries: Vec<Entry>,
    links: Vec<String>,
    link_bytes: usize,
    /// By entry, where the time differs from that of the entry before.
    stamps: Vec<(usize, Stamp)>,
}

impl Block {
    pub fn starting_at(start: Position) -> Self {
        Self { start, ..Self::default() }
    }

    pub fn indices(&self) -> Range<u64> {
        self.start.index..self.start.index + self.entries.len() as u64
    }

    #[inline]
    pub fn bytes(&self) -> usize {
        self.text.len()
            + self.styles.len()
            + size_of_val(&*self.entries)
            + self.link_bytes
            + size_of_val(&*self.stamps)
    }

    #[inline]
    pub fn is_full(&self, mid_line: bool) -> bool {
        self.bytes() >= if mid_line { 4 * BLOCK_BYTES } else { BLOCK_BYTES }
    }

    pub fn extent(&self) -> Extent {
        Extent { entries: self.entries.len(), links: self.links.len() }
    }

    pub fn truncate(&mut self, extent: Extent) {
        let (text, styles) = self.starts(extent.entries);
        self.text.truncate(text);
        self.styles.truncate(styles);
        self.entries.truncate(extent.entries);
        while self.stamps.pop_if(|(entry, _)| *entry >= extent.entries).is_some() {}
        self.link_bytes -= self.links.drain(extent.links..).map(|url| weight(&url)).sum::<usize>();
    }

    pub fn restart(&mut self, start: Position) {
        self.truncate(Extent { entries: 0, links: 0 });
        self.start = start;
    }

    /// Where an entry's text and styles start.
    fn starts(&self, entry: usize) -> (usize, usize) {
        let previous = self.entries[..entry].last();
        previous.map_or((0, 0), |entry| (entry.text_end as usize, entry.styles_end as usize))
    }

    pub fn get(&self, index: u64) -> Option<Line<'_>> {
        let at = usize::try_from(index.checked_sub(self.start.index)?).ok()?;
        let entry = self.entries.get(at)?;
        let (text_start, styles_start) = self.starts(at);
        let stored = &self.text[text_start..entry.text_end as usize];
        let text = stored.strip_suffix('\n').unwrap_or(stored);
        let styles = &self.styles[styles_start..entry.styles_end as usize];
        Some(Line {
            index,
            number: self.start.ended + u64::from(entry.ended) + 1,
            kind: match entry.is_gap {
                true => Kind::Gap(styles.try_into().ok().map(u64::from_le_bytes)),
                false => classify(text, entry.continued),
            },
            text,
            continued: entry.continued,
            ends: entry.is_gap || text.len() < stored.len(),
            styles,
            links: &self.links,
        })
    }

    /// An entry's time. The pause is only the first entry's after it.
    pub fn stamp(&self, index: u64) -> Option<Stamp> {
        let wanted = usize::try_from(index.checked_sub(self.start.index)?).ok()?;
        let (entry, stamp) =
            *self.stamps[..self.stamps.partition_point(|it| it.0 <= wanted)].last()?;
        Some(Stamp { pause: if entry == wanted { stamp.pause } else { 0 }, ..stamp })
    }

    /// Dates the next entry.
    #[inline]
    pub fn note(&mut self, stamp: Stamp) {
        if stamp.pause > 0 || stamp.at != self.stamps.last().map_or(0, |last| last.1.at) {
            self.stamps.push((self.entries.len(), stamp));
        }
    }

    /// The first entry here of the line with this number.
    pub fn find(&self, number: u64) -> Option<Line<'_>> {
        let ended = u16::try_from(number.checked_sub(self.start.ended + 1)?).ok()?;
        let at = self.entries.iter().position(|entry| entry.ended == ended && !entry.is_gap)?;
        self.get(self.start.index + at as u64)
    }

    #[inline]
    pub fn push(&mut self, row: &Cells, at: Position, ends: bool, links: &Links) -> Kind {
        let text = if ends { &row.text[..row.trimmed_len()] } else { &row.text };
        self.text.push_str(text);
        if ends {
            self.text.push('\n');
        }
        if !row.runs.is_empty() {
            self.pack_runs(row, links);
        }
        self.end_entry(at, false);
        classify(text, at.mid_line)
    }

    pub fn push_gap(&mut self, bytes: Option<u64>, at: Position) {
        self.styles.extend(bytes.iter().flat_map(|bytes| bytes.to_le_bytes()));
        self.end_entry(at, true);
    }

    #[inline]
    fn end_entry(&mut self, at: Position, is_gap: bool) {
        self.entries.push(Entry {
            text_end: self.text.len() as u32,
            styles_end: self.styles.len() as u32,
            ended: (at.ended - self.start.ended) as u16,
            continued: at.mid_line,
            is_gap,
        });
    }

    /// Plain text at the end of a line needs no run.
    fn pack_runs(&mut self, row: &Cells, links: &Links) {
        let (mut start, mut pen) = (0, Pen::PLAIN);
        for run in &row.runs {
            if run.start > start {
                self.pack(run.start - start, pen, links);
            }
            (start, pen) = (run.start, run.pen);
        }
        if pen != Pen::PLAIN {
            self.pack(row.text.len() - start, pen, links);
        }
    }

    #[inline]
    fn pack(&mut self, len: usize, Pen { style, link }: Pen, links: &Links) {
        let link = if link == 0 { None } else { links.get(link).map(|url| self.link(url)) };
        let flags = u32::from(style.fg != 0) * HAS_FG
            + u32::from(style.bg != 0) * HAS_BG
            + u32::from(link.is_some()) * HAS_LINK;
        put(&mut self.styles, len as u32);
        put(&mut self.styles, style.attributes << FLAG_BITS | flags);
        if style.fg != 0 {
            put(&mut self.styles, style.fg);
        }
        if style.bg != 0 {
            put(&mut self.styles, style.bg);
        }
        if let Some(link) = link {
            put(&mut self.styles, link);
        }
    }

    fn link(&mut self, url: &str) -> u32 {
        if self.links.last().is_none_or(|last| last != url) {
            self.link_bytes += weight(url);
            self.links.push(url.to_owned());
        }
        self.links.len() as u32 - 1
    }
}

fn weight(url: &str) -> usize {
    url.len() + size_of::<String>()
}

#[inline]
fn classify(text: &str, continued: bool) -> Kind {
    if continued || !matches!(text.as_bytes(), [b':' | b'#', ..]) {
        Kind::Text
    } else if let Some(marker) = GROUP_MARKERS.iter().find(|marker| text.starts_with(**marker)) {
        Kind::GroupStart { title: marker.len() }
    } else if END_MARKERS.contains(&text) {
        Kind::GroupEnd
    } else {
        Kind::Text
    }
}

/// Seven bits to a byte, low ones first.
#[inline]
fn put(out: &mut Vec<u8>, mut value: u32) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

/// Zero when nothing is left.
fn take(bytes: &mut &[u8]) -> u32 {
    let (mut value, mut shift) = (0, 0);
    while let Some(&byte) = bytes.split_off_first() {
        value |= u32::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            break;
        }
        shift += 7;
    }
    value
}
