//! One channel's bytes on their way to becoming masked text.

use encoding_rs::{Decoder, Encoding, UTF_8};
use porthole_core::Channel;
use porthole_core::mask::{Masker, Secrets};

/// Bytes are taken in steps that stay in the processor's cache, and that bound the buffers.
const STEP_BYTES: usize = 64 * 1024;
/// Less than this is simply decoded.
const BULK_BYTES: usize = 4096;

pub struct Lane {
    stream: usize,
    pub channel: Option<Channel>,
    decoder: Decoder,
    decoded: String,
    masker: Masker,
}

impl Lane {
    pub fn new(stream: usize, channel: Option<Channel>, secrets: Secrets) -> Self {
        let decoder = Encoding::new_decoder_without_bom_handling(UTF_8);
        Self { stream, channel, decoder, decoded: String::new(), masker: Masker::new(secrets) }
    }

    pub fn is(&self, stream: usize, channel: Option<Channel>) -> bool {
        (self.stream, self.channel) == (stream, channel)
    }

    pub fn push(&mut self, bytes: &[u8], mut store: impl FnMut(&str)) {
        for step in bytes.chunks(STEP_BYTES) {
            // An ASCII byte leaves the decoder holding nothing, so it need not see the text between
            // two of them if that is valid. Checking is several times quicker than decoding.
            let start = step.iter().position(u8::is_ascii).map_or(0, |first| first + 1);
            let end = step.iter().rposition(u8::is_ascii).map_or(0, |last| last + 1);
            match simdutf8::basic::from_utf8(&step[start..end]) {
                Ok(middle) if step.len() >= BULK_BYTES => {
                    self.push_decoded(&step[..start], &mut store);
                    store(self.masker.push(middle));
                    self.push_decoded(&step[end..], &mut store);
                }
                _ => self.push_decoded(step, &mut store),
            }
        }
    }

    fn push_decoded(&mut self, bytes: &[u8], store: &mut impl FnMut(&str)) {
        self.decode(bytes, false);
        store(self.masker.push(&self.decoded));
    }

    pub fn release(&mut self) -> &str {
        self.masker.release()
    }

    pub fn close(mut self, store: impl FnOnce(&str)) {
        self.decode(&[], true);
        store(self.masker.push_last(&self.decoded));
    }

    fn decode(&mut self, bytes: &[u8], last: bool) {
        self.decoded.clear();
        self.decoded.reserve(self.decoder.max_utf8_buffer_length(bytes.len()).unwrap_or_default());
        // With that much room, it takes all the bytes.
        let _ = self.decoder.decode_to_string(bytes, &mut self.decoded, last);
    }
}
