//! The lines of a unified diff, as a reader sees them.

/// What a line of a diff is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// It is in both versions.
    Both,
    /// It is new.
    Added,
    /// It has gone.
    Removed,
    /// It is about the diff, such as the start of a later hunk.
    Note,
}

/// One line of a diff.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DiffLine<'a> {
    /// What it is.
    pub side: Side,
    /// Its number in the new version, if the diff says.
    pub number: Option<u64>,
    /// Its text, without the sign.
    pub text: &'a str,
}

/// Reads a diff. The header of its first file is left out, since its step has the path.
pub fn diff_lines(diff: &str) -> Vec<DiffLine<'_>> {
    let is_header = |line: &&str| {
        ["diff ", "index ", "Index: ", "====", "--- ", "+++ "].iter().any(|it| line.starts_with(it))
    };
    let (mut lines, mut next) = (Vec::new(), None::<u64>);
    for line in diff.lines().skip_while(is_header) {
        let (side, text) = match line.split_at_checked(1) {
            Some(("+", text)) => (Side::Added, text),
            Some(("-", text)) => (Side::Removed, text),
            Some((" ", text)) => (Side::Both, text),
            _ if line.is_empty() => (Side::Both, line),
            _ => (Side::Note, line),
        };
        if line.starts_with("@@") {
            next = line
                .split_once(" +")
                .and_then(|(_, new)| new.split([',', ' ']).next()?.parse().ok());
            if lines.is_empty() {
                continue;
            }
        }
        let number = next.filter(|_| matches!(side, Side::Both | Side::Added));
        next = number.map_or(next, |number| number.checked_add(1));
        lines.push(DiffLine { side, number, text });
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::Side::*;
    use super::*;

    fn read(diff: &str) -> Vec<(Side, Option<u64>, &str)> {
        diff_lines(diff).into_iter().map(|it| (it.side, it.number, it.text)).collect()
    }

    #[test]
    fn lines_are_numbered_as_in_the_new_version() {
        let diff = "--- a/x\r\n+++ b/x\r\n@@ -7,2 +7,2 @@\r\n same\r\n--- old\r\n+new\r\n@@ -20 +21 @@\r\n+é\r\n";
        let expected = [
            (Both, Some(7), "same"),
            (Removed, None, "-- old"),
            (Added, Some(8), "new"),
            (Note, None, "@@ -20 +21 @@"),
            (Added, Some(21), "é"),
        ];
        assert_eq!(read(diff), expected);
    }

    #[test]
    fn a_diff_that_gives_no_place_has_no_numbers() {
        assert_eq!(
            read("@@\n-a\n+b\n中"),
            [(Removed, None, "a"), (Added, None, "b"), (Note, None, "中")]
        );
    }
}
