//! Reads on in an agent's own record of a session, which is lines of JSON.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

use porthole_eventlog::files;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The agent waits for its hook, so of more that is unread only this end is read.
const MAX_UNREAD_BYTES: u64 = 4 << 20;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Record {
    pub path: String,
    /// Where the first line that has not been taken begins.
    pub offset: u64,
}

impl Record {
    /// The whole lines that are unread and `wanted`, each with the offset after it; and the offset
    /// after the last whole line.
    pub fn unread(&self, wanted: impl Fn(&[u8]) -> bool) -> (Vec<(Value, u64)>, u64) {
        let (mut end, bytes) = self.bytes().unwrap_or((self.offset, Vec::new()));
        let whole = files::lines(&bytes).into_iter().filter(|line| line.ends_with(b"\n"));
        let entry = |line: &[u8]| {
            end += line.len() as u64;
            Some((serde_json::from_slice(Some(line).filter(|line| wanted(line))?).ok()?, end))
        };
        (whole.filter_map(entry).collect(), end)
    }

    fn bytes(&self) -> Option<(u64, Vec<u8>)> {
        // Opening anything but a file could block.
        let file = File::open(Some(Path::new(&self.path)).filter(|path| path.is_file())?).ok()?;
        let length = file.metadata().ok()?.len();
        let start = if self.offset <= length { self.offset } else { 0 }
            .max(length.saturating_sub(MAX_UNREAD_BYTES));
        let mut bytes = vec![0; (length - start) as usize];
        file.read_exact_at(&mut bytes, start).ok().map(|()| (start, bytes))
    }
}
