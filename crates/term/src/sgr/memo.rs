//! Output repeats a few short SGR sequences millions of times, so what each did is remembered.

use crate::style::Style;

const SLOT_BITS: u32 = 8;
/// At four bits each, so many bytes of parameters fit in a key.
const MAX_PARAMETER_BYTES: usize = 16;

/// A sequence's effect on any style: the bits that it keeps, and those that it sets. The default is
/// that of `CSI m`, whose key is zero.
#[derive(Clone, Copy, Default)]
struct Effect {
    key: u64,
    kept: Style,
    set: Style,
}

pub(crate) struct Memo(Box<[Effect; 1 << SLOT_BITS]>);

impl Default for Memo {
    fn default() -> Self {
        Self(Box::new([Effect::default(); 1 << SLOT_BITS]))
    }
}

impl Memo {
    /// If `bytes` start with the whole of a short SGR sequence, applies it and gives its length.
    #[inline]
    pub fn apply(&mut self, bytes: &[u8], style: &mut Style) -> Option<usize> {
        let (mut key, mut len) = (0u64, 2);
        if bytes.get(1) != Some(&b'[') {
            return None;
        }
        loop {
            match *bytes.get(len)? {
                b'm' => break,
                byte @ b'0'..=b';' if len < 2 + MAX_PARAMETER_BYTES => {
                    key = key << 4 | u64::from(byte - b'0' + 1);
                }
                _ => return None,
            }
            len += 1;
        }
        let slot = key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (u64::BITS - SLOT_BITS);
        let effect = &mut self.0[slot as usize];
        if effect.key != key {
            *effect = Effect::of(key, &bytes[..=len]);
        }
        style.fg = style.fg & effect.kept.fg | effect.set.fg;
        style.bg = style.bg & effect.kept.bg | effect.set.bg;
        style.attributes = style.attributes & effect.kept.attributes | effect.set.attributes;
        Some(len + 1)
    }
}

impl Effect {
    /// Has `vte` read the sequence, and tries it on a style with every bit set and one with none.
    #[cold]
    fn of(key: u64, sequence: &[u8]) -> Self {
        let kept = Style { fg: !0, bg: !0, attributes: !0 };
        let mut effect = Self { key, kept, set: Style::default() };
        vte::Parser::<0>::new_with_size().advance(&mut effect, sequence);
        effect
    }
}

impl vte::Perform for Effect {
    fn csi_dispatch(&mut self, params: &vte::Params, _: &[u8], _: bool, _: char) {
        super::apply(&mut self.kept, params);
        super::apply(&mut self.set, params);
    }
}
