//! A command's output, from OpenCode's snapshots of it. A snapshot is all of it so far, or `...`
//! and its last 30,000 characters.

const CUT: &str = "...\n\n";
/// How much of the last snapshot's end is looked for in the next.
const ANCHOR_BYTES: usize = 256;

#[derive(Default)]
pub struct Snapshots {
    /// The last one that could be placed, without its mark of a cut.
    last: String,
    /// How many bytes of the output have been given.
    pub given: u64,
    /// One could not be placed, so the rest must wait for the end.
    pub has_stalled: bool,
}

impl Snapshots {
    /// What is new in this one.
    pub fn take<'a>(&mut self, snapshot: &'a str) -> &'a str {
        let is_whole = self.given == self.last.len() as u64 && snapshot.starts_with(&self.last);
        let tail = snapshot.strip_prefix(CUT).filter(|tail| tail.len() >= 29_000);
        let (text, known) = match tail {
            Some(tail) => (tail, self.overlap(tail)),
            None => (snapshot, is_whole.then_some(self.last.len())),
        };
        self.has_stalled |= known.is_none();
        let Some(known) = known.filter(|_| !self.has_stalled) else { return "" };
        self.given += (text.len() - known) as u64;
        text.clone_into(&mut self.last);
        &text[known..]
    }

    /// How much of `tail` has been given, if only one answer fits. Output that repeats has several.
    fn overlap(&self, tail: &str) -> Option<usize> {
        let anchor = &self.last.as_bytes()[self.last.len().checked_sub(ANCHOR_BYTES)?..];
        let ends =
            tail.as_bytes().windows(ANCHOR_BYTES).enumerate().filter(|(_, it)| *it == anchor);
        let mut fits = ends
            .map(|(start, _)| start + ANCHOR_BYTES)
            .filter(|end| self.last.as_bytes().ends_with(&tail.as_bytes()[..*end]));
        fits.next().filter(|end| fits.next().is_none() && tail.is_char_boundary(*end))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What is given of `output` when a snapshot is taken after every `step` lines.
    fn given(output: &[String], step: usize) -> (String, bool) {
        let (mut snapshots, mut all, mut given) =
            (Snapshots::default(), String::new(), String::new());
        for lines in output.chunks(step) {
            all += &lines.concat();
            let start = all.char_indices().nth_back(29_999).map_or(0, |(at, _)| at);
            given += snapshots.take(&if start > 0 {
                format!("{CUT}{}", &all[start..])
            } else {
                all.clone()
            });
        }
        assert!(all.starts_with(&given) && snapshots.given == given.len() as u64);
        (given, snapshots.has_stalled)
    }

    #[test]
    fn what_is_given_is_always_a_start_of_the_output() {
        let counted = Vec::from_iter((0..20_000).map(|number| format!("第 {number} 行\n")));
        assert_eq!(given(&counted, 700), (counted.concat(), false));
        assert!(given(&counted, 7_000).1);
        assert!(given(&vec!["y\n".to_owned(); 40_000], 1_000).1);
    }
}
