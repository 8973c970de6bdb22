//! The hash that names things on disk.

use std::hash::{Hash, Hasher};

/// SipHash-1-3 with no key. That is what `DefaultHasher` was when the first release named its files
/// and events with it, but Rust may change that one.
pub fn stable_hash(value: impl Hash) -> u64 {
    let mut hasher = siphasher::sip::SipHasher13::new();
    value.hash(&mut hasher);
    hasher.finish()
}

#[cfg(test)]
mod tests {
    #[test]
    fn it_names_an_outbox_as_the_first_release_did() {
        assert_eq!(super::stable_hash("http://127.0.0.1:27420"), 0xdfa6_953b_2dae_148d);
    }
}
