//! One log file, as text: decoded as its byte order mark says, and without the room that its
//! writer has only reserved.

use std::fs::File;
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::time::{Duration, Instant};

use encoding_rs::{Decoder, Encoding, UTF_8};

use super::turns::Voice;
use crate::followed::{READ_BYTES, identity};
use crate::{FollowedFile, OffsetReader};

pub struct LogFile {
    pub identity: (u64, u64),
    file: File,
    reader: FollowedFile,
    /// `None` once the last byte has been decoded.
    decoder: Option<Decoder>,
    is_sealed: bool,
    /// The last read found nothing.
    is_read: bool,
    heard_at: Instant,
}

impl LogFile {
    pub fn new(file: File) -> io::Result<Self> {
        Ok(Self {
            identity: identity(&file.metadata()?),
            reader: FollowedFile::of(file.try_clone()?),
            file,
            decoder: Some(UTF_8.new_decoder()),
            is_sealed: false,
            is_read: false,
            heard_at: Instant::now(),
        })
    }

    pub fn is_read(&self) -> bool {
        self.is_read
    }

    pub fn silence(&self) -> Duration {
        self.heard_at.elapsed()
    }

    pub fn is_deleted(&self) -> bool {
        self.file.metadata().is_ok_and(|file| file.nlink() == 0)
    }

    /// Gives `voice` the next text, and says whether there was anything new.
    pub fn read(&mut self, voice: &mut Voice) -> io::Result<bool> {
        if !self.is_sealed {
            let ahead = self.reader.position() + READ_BYTES as u64;
            let length = self.file.metadata()?.len();
            let has_reserve = self.bytes(length.saturating_sub(1), 1) == [0];
            self.reader.stop_at(if has_reserve {
                self.written_before(ahead.min(length))
            } else {
                length
            });
        }
        let slice = self.reader.read(0)?;
        if slice.lossy {
            voice.lost();
            // It is read again at the next call, which finds anew how far it is written.
            self.reader.skip_to(0);
            (self.decoder, self.is_read) = (Some(UTF_8.new_decoder()), false);
            return Ok(true);
        }
        self.is_read = slice.bytes.is_empty();
        if !self.is_read {
            self.heard_at = Instant::now();
        }
        let is_last = self.is_read && self.is_sealed;
        if let Some(decoder) = &mut self.decoder {
            let text = voice.text_mut();
            text.reserve(decoder.max_utf8_buffer_length(slice.bytes.len()).unwrap_or_default());
            // With that much room, it takes all the bytes.
            let _ = decoder.decode_to_string(&slice.bytes, text, is_last);
        }
        self.decoder.take_if(|_| is_last);
        Ok(!self.is_read)
    }

    /// The work has finished: it is read as far as it is written now.
    pub fn seal(&mut self) -> io::Result<()> {
        if !std::mem::replace(&mut self.is_sealed, true) {
            self.reader.stop_at(self.written_before(self.file.metadata()?.len()));
        }
        Ok(())
    }

    /// Where the zeros before `end` begin, which are room that is not written yet.
    fn written_before(&self, mut end: u64) -> u64 {
        let position = self.reader.position().min(end);
        while end > position {
            let start = end.saturating_sub(READ_BYTES as u64).max(position);
            if let Some(last) = self.bytes(start, end - start).iter().rposition(|&byte| byte != 0) {
                // In UTF-16, a character's second byte may well be zero.
                let is_wide = Encoding::for_bom(&self.bytes(0, 2)).is_some();
                return (start + last as u64 + 1).next_multiple_of(1 + u64::from(is_wide));
            }
            end = start;
        }
        end
    }

    pub fn has_given_text(&self) -> bool {
        self.reader.position() > 0
    }

    /// Whether it has all that was read of `old`, and more, as after `rsync`.
    pub fn is_longer_copy_of(&self, old: &Self) -> bool {
        let read = old.reader.position();
        let agree = |start: u64| {
            let length = (read - start).min(READ_BYTES as u64);
            self.bytes(start, length) == old.bytes(start, length)
        };
        !self.bytes(read, 1).is_empty() && (0..read).step_by(READ_BYTES).all(agree)
    }

    pub fn go_on_from(&mut self, old: Self) {
        self.reader.skip_to(old.reader.position());
        self.decoder = old.decoder.or(self.decoder.take());
    }

    /// As much of this range as can be read.
    fn bytes(&self, start: u64, length: u64) -> Vec<u8> {
        let mut bytes = vec![0; length as usize];
        let read = self.file.read_at(&mut bytes, start).unwrap_or(0);
        bytes.truncate(read);
        bytes
    }
}
