//! The targets of OSC 8 links, by id.

use std::collections::VecDeque;

/// A longer address is no link; its text still shows.
pub(crate) const MAX_LINK_BYTES: usize = 2083;
/// Text still on the screen after this many newer links loses its own.
const MAX_LINKS: usize = 4096;
/// A redrawn link is recognised among this many recent ones.
const RECENT: usize = 64;

/// Whether a link may be followed from a page: `http` and `https`, and no other scheme.
pub fn is_web_link(url: &str) -> bool {
    ["http://", "https://"].iter().any(|scheme| {
        url.len() > scheme.len()
            && url.as_bytes()[..scheme.len()].eq_ignore_ascii_case(scheme.as_bytes())
    })
}

#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Links {
    newest_first: VecDeque<String>,
    newest_id: u32,
}

impl Links {
    pub fn intern(&mut self, url: &str) -> u32 {
        if let Some(age) = self.newest_first.iter().take(RECENT).position(|known| known == url) {
            return self.newest_id.wrapping_sub(age as u32);
        }
        self.newest_first.truncate(MAX_LINKS - 1);
        self.newest_first.push_front(url.to_owned());
        self.newest_id = self.newest_id.wrapping_add(1);
        self.newest_id
    }

    pub fn get(&self, id: u32) -> Option<&str> {
        self.newest_first.get(self.newest_id.wrapping_sub(id) as usize).map(String::as_str)
    }
}
