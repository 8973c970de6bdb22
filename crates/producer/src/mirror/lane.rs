//! One channel's bytes on their way to becoming masked text.

use encoding_rs::{Decoder, Encoding, UTF_8};
use porthole_core::Channel;
use porthole_core::mask::{Masker, Secrets};

/// Bytes are taken in steps that stay in the processor's cache, and that bound the buffers.
const STEP_BYTES: usize = 64 * 1024;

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
            self.decode(step, false);
            store(self.masker.push(&self.decoded));
        }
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
