//! What holds for generated output.

use porthole_term::{Format, Retention, Size, Terminal};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::render_on;

const SIZE: Size = Size { cols: 12, rows: 5 };

/// Everything that a viewer can learn, in a form that compares.
fn dump(terminal: &mut Terminal) -> Vec<String> {
    let lines = terminal.lines();
    let entries = lines.iter(lines.range()).map(|line| {
        let spans: Vec<_> = line.spans().collect();
        format!("{:?}", (line.index, line.number, line.kind, line.continued, line.ends, spans))
    });
    entries.chain(lines.groups().map(|group| format!("{group:?}"))).collect()
}

fn one_of(choices: &'static [&'static str]) -> impl Strategy<Value = String> {
    select(choices).prop_map(str::to_owned)
}

fn counted(actions: &'static str) -> impl Strategy<Value = String> {
    (0..14, select(actions.as_bytes()))
        .prop_map(|(n, action)| format!("\x1b[{n}{}", action as char))
}

/// Anything at all, with a bias to what changes state.
fn token() -> impl Strategy<Value = String> {
    prop_oneof![
        4 => "[a-z ]{1,16}",
        3 => "[a漢é━🚀\u{301}\u{200d}✔“]{1,20}",
        4 => counted("@ABCDEFGHIJKLMPSTXZ`abdefghlmrsu"),
        3 => one_of(&["\n", "\r", "\r\n", "\t", "\x08", "\x0e", "\x0f", "\x18", "\x07", "\u{9b}"]),
        2 => one_of(&["\x1b[31m", "\x1b[1;44m", "\x1b[m", "\x1b[38:2::1:2:3m", "\x1b[K", "\x1b[2;4r"]),
        2 => "([0-9]{0,2}[;:]|38;5;|48;2;){0,6}[0-9]?".prop_map(|codes| format!("\x1b[{codes}m")),
        2 => one_of(&["\x1b7", "\x1b8", "\x1bM", "\x1bD", "\x1b(0", "\x1b(B", "\x1b)0", "\x1b[!p"]),
        1 => (select(&[6, 7, 47, 1048, 1049][..]), "[hl]").prop_map(|(mode, on)| format!("\x1b[?{mode}{on}")),
        1 => one_of(&["\x1b]8;;http://a\x07", "\x1b]8;;\x1b\\", "\n::group::g\n", "\n::endgroup::\n"]),
        1 => one_of(&["\x1b", "\x1b[", "\x1b[1?", "\x1b]", "\x1bPq", "\x1b_", "\x1b\\", "\x1b[4h"]),
        1 => any::<char>().prop_map(String::from),
    ]
}

/// Sequences that every emulator agrees on. They differ in what follows a character in the last
/// column, so each piece of text ends with a move.
fn common_token() -> impl Strategy<Value = String> {
    prop_oneof![
        5 => ("[a-zé━ ]{1,30}", 1..13).prop_map(|(text, col)| format!("{text}\x1b[{col}G")),
        4 => counted("@ABCDEFGIPXZ`ad"),
        1 => counted("LM").prop_map(|edit| format!("\x1b[2H{edit}")),
        1 => counted("T"),
        2 => one_of(&["\x1b[C\x1b[J", "\x1b[1J", "\x1b[K", "\x1b[1K", "\x1b[2K"]),
        1 => (0..7, 0..14).prop_map(|(row, col)| format!("\x1b[{row};{col}H")),
        1 => (1..3, 3..6).prop_map(|(top, bottom)| format!("\x1b[{top};{bottom}r")),
        4 => one_of(&["\r\n", "\r", "\t", "\x08", "\x1bD", "\x1bM", "\x1bE", "\x1b[S"]),
        2 => one_of(&["\x1b7", "\x1b8", "\x1b[31m", "\x1b[m", "\x1b[4h", "\x1b[4l", "\x1b]0;t\x07"]),
        1 => one_of(&["\x1b[?1049hfull\r\nscreen\x1b[?1049l", "\x1b(0lqk\x1b(B\r"]),
    ]
}

/// How programs redraw lines that they take to have no end.
fn redraw_token() -> impl Strategy<Value = String> {
    prop_oneof![
        5 => "[a-z]{40,99}",
        4 => one_of(&["\r", ".\n", "\t", "\x08", "\x1b[K", "\x1b[2K\r", "\x1b[G", "\x1b[50D", "\x1b[F", "\x1b[E"]),
    ]
}

fn output(token: impl Strategy<Value = String>) -> impl Strategy<Value = String> {
    prop::collection::vec(token, 0..60).prop_map(|tokens| tokens.concat())
}

fn fed(text: &str) -> Terminal {
    let mut terminal = Terminal::new(SIZE, Retention::default());
    terminal.write(text);
    terminal
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(3),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn cutting_anywhere_and_looking_changes_nothing(text in output(token()), step in 1..9usize) {
        let mut cut = fed("");
        for piece in text.chars().collect::<Vec<_>>().chunks(step) {
            cut.write(&piece.iter().collect::<String>());
            cut.lines();
        }
        prop_assert_eq!(dump(&mut cut), dump(&mut fed(&text)));
    }

    #[test]
    fn restarting_from_a_checkpoint_changes_nothing(text in output(token()), at: prop::sample::Index) {
        let cuts: Vec<_> = (0..=text.len()).filter(|&at| text.is_char_boundary(at)).collect();
        let (head, tail) = text.split_at(*at.get(&cuts));
        let mut earlier = fed(head);
        earlier.lines();
        let stored = serde_json::to_string(&earlier.checkpoint()).unwrap();
        let mut later = Terminal::restore(serde_json::from_str(&stored).unwrap(), Retention::default()).unwrap();
        later.write(tail);
        prop_assert!(later.prepend(earlier));
        prop_assert_eq!(dump(&mut later), dump(&mut fed(&text)));
    }

    #[test]
    fn no_output_gap_or_resize_breaks_an_invariant(
        steps in prop::collection::vec((output(token()), 0..20u16, 0..8u16, prop::bool::weighted(0.2)), 1..5),
    ) {
        let mut terminal = fed("");
        for (text, cols, rows, gap) in steps {
            terminal.write(&text);
            terminal.resize(Size { cols, rows });
            if gap {
                terminal.gap(None);
            }
            prop_assert!(Terminal::restore(terminal.checkpoint(), Retention::default()).is_some());
            let lines = terminal.lines();
            for line in lines.iter(lines.range()) {
                prop_assert_eq!(line.spans().map(|span| span.text).collect::<String>(), line.text);
            }
        }
    }

    #[test]
    fn with_no_width_it_shows_what_a_very_wide_terminal_would(tokens in prop::collection::vec(redraw_token(), 0..10)) {
        let text = tokens.concat();
        prop_assert_eq!(render_on(Size::UNKNOWN, Format::Text, &text), render_on(Size::MAX, Format::Text, &text));
    }

    #[test]
    fn with_no_width_no_output_breaks_an_invariant(text in output(prop_oneof![token(), redraw_token()]), rows in 2..6u16) {
        let mut terminal = Terminal::new(Size { cols: 0, rows }, Retention::default());
        terminal.write(&text);
        prop_assert!(Terminal::restore(terminal.checkpoint(), Retention::default()).is_some());
    }

    /// Emulators differ on when an edit unjoins wrapped rows, so lines are compared cut into rows.
    #[test]
    fn an_independent_emulator_shows_the_same_text(text in output(common_token())) {
        let mut peer = avt::Terminal::with_scrollback(SIZE.cols.into(), SIZE.rows.into(), None).unwrap();
        peer.feed(text.as_str());
        let theirs = peer.screen().all_rows().map(|row| row.text().trim_end().to_owned());
        let ours = render_on(SIZE, Format::Text, &text);
        let ours = ours.lines().flat_map(|line| {
            let cells: Vec<_> = line.chars().collect();
            cells.chunks(SIZE.cols.into()).map(|row| String::from_iter(row).trim_end().to_owned()).collect::<Vec<_>>()
        });
        let visible = |row: &String| !row.is_empty();
        prop_assert_eq!(ours.filter(visible).collect::<Vec<_>>(), theirs.filter(visible).collect::<Vec<_>>());
    }
}
