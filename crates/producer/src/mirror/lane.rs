//! One channel's bytes on their way to becoming masked text.

use encoding_rs::{Decoder, UTF_8};
use porthole_core::Channel;
use porthole_core::mask::{Masker, Secrets};
use serde::{Deserialize, Serialize};

use super::lossy::Lossy;

/// Bytes are taken in steps that stay in the processor's cache, and that bound the buffers.
const STEP_BYTES: usize = 64 * 1024;
/// Less than this is simply decoded.
const BULK_BYTES: usize = 4096;

#[derive(Serialize, Deserialize)]
pub struct Lane {
    stream: usize,
    pub channel: Option<Channel>,
    #[serde(skip, default = "utf8")]
    decoder: Decoder,
    /// The newest bytes, which are all that the decoder can be holding.
    newest: [u8; 3],
    #[serde(skip)]
    decoded: String,
    #[serde(skip)]
    lossy: Lossy,
    masker: Masker,
}

fn utf8() -> Decoder {
    UTF_8.new_decoder_without_bom_handling()
}

impl Lane {
    pub fn new(stream: usize, channel: Option<Channel>, secrets: Secrets) -> Self {
        let (lossy, masker) = (Lossy::default(), Masker::new(secrets));
        Self {
            stream,
            channel,
            decoder: utf8(),
            newest: [0; 3],
            decoded: String::new(),
            lossy,
            masker,
        }
    }

    /// Makes a lane that was deserialised ready to go on.
    pub fn revived(self, secrets: Secrets) -> Self {
        let mut lane = Self { masker: self.masker.knowing(secrets), ..self };
        lane.decode(&self.newest, false);
        lane
    }

    /// As [`Masker::interrupt`].
    pub fn interrupt(&mut self) {
        (self.decoder, self.newest) = (utf8(), [0; 3]);
        self.masker.interrupt();
    }

    pub fn is(&self, stream: usize, channel: Option<Channel>) -> bool {
        (self.stream, self.channel) == (stream, channel)
    }

    pub fn push(&mut self, bytes: &[u8], mut store: impl FnMut(&str)) {
        for &byte in &bytes[bytes.len().saturating_sub(self.newest.len())..] {
            self.newest = [self.newest[1], self.newest[2], byte];
        }
        for step in bytes.chunks(STEP_BYTES) {
            if step.len() < BULK_BYTES {
                self.push_decoded(step, &mut store);
                continue;
            }
            // A byte that is no part of a longer character leaves the decoder holding nothing, so
            // it need not see what is between two of them. There are quicker ways through that.
            let stands_alone = |byte: &u8| !(0x80..0xf5).contains(byte);
            let start = step.iter().position(stands_alone).map_or(0, |first| first + 1);
            let end = step.iter().rposition(stands_alone).map_or(0, |last| last + 1);
            self.push_decoded(&step[..start], &mut store);
            let middle = &step[start..end];
            let text = simdutf8::basic::from_utf8(middle);
            store(self.masker.push(text.unwrap_or_else(|_| self.lossy.decode(middle))));
            self.push_decoded(&step[end..], &mut store);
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bytes_give_the_same_text_wherever_they_are_cut_or_handed_over() {
        let mut random = fastrand::Rng::with_seed(7);
        let noise: Vec<u8> = std::iter::repeat_with(|| random.u8(..)).take(150_000).collect();
        let bytes = [&noise, "漢字🚀".repeat(9000).as_bytes(), &[0xff; 9000], b"\xe2\x82"].concat();
        for longest in [3, 2 * BULK_BYTES, 2 * STEP_BYTES] {
            let (mut lane, mut text) = (Lane::new(0, None, Secrets::default()), String::new());
            let mut rest = &bytes[..];
            while let Some(part) =
                rest.split_off(..random.usize(1..=longest).min(rest.len().max(1)))
            {
                lane.push(part, |it| text.push_str(it));
                if random.u8(..) == 0 || longest > 3 {
                    let copy: Lane = serde_json::from_value(serde_json::json!(lane)).unwrap();
                    lane = copy.revived(Secrets::default());
                }
            }
            lane.close(|it| text.push_str(it));
            assert!(text == String::from_utf8_lossy(&bytes), "in parts of up to {longest}");
        }
    }
}
