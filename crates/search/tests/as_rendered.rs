//! A search finds exactly the lines that a plain scan of the rendered text finds.

use porthole_search::Pattern;
use porthole_term::{Format, Pager, Player, Renderer, Size};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

const PIECES: [&str; 18] = [
    "nee",
    "dle",
    "needle",
    "NEEDLE",
    "\n",
    "\r\n",
    "\r",
    " ",
    "\x1b[31m",
    "\x1b[m",
    "\x1b[K",
    "\x1b[2A",
    "\x08",
    "\x1b[2J\x1b[H",
    "针",
    "\t",
    "\x1b[",
    "a line that is long enough to wrap on a narrow screen ",
];

#[derive(Clone, Debug)]
enum Step {
    Text(&'static str),
    /// Enough lines to end a page.
    Flood,
    Gap(Option<u64>),
    Resize(u16),
}

fn step() -> impl Strategy<Value = Step> {
    prop_oneof![
        200 => prop::sample::select(&PIECES[..]).prop_map(Step::Text),
        1 => Just(Step::Flood),
        4 => prop::option::of(1..99_u64).prop_map(Step::Gap),
        2 => (10..99_u16).prop_map(Step::Resize),
    ]
}

fn play<P: Player<Error: std::fmt::Debug>>(steps: &[Step], player: &mut P) {
    for step in steps {
        match step {
            Step::Text(text) => player.text(text),
            Step::Flood => player.text(&format!("{}\n", "x".repeat(999)).repeat(530)),
            Step::Gap(bytes) => player.gap(*bytes),
            Step::Resize(cols) => player.resize(Size { cols: *cols, rows: 5 }),
        }
        .unwrap();
    }
}

proptest! {
    #![proptest_config(Config { cases: 200, rng_seed: RngSeed::Fixed(19), failure_persistence: None, ..Config::default() })]

    #[test]
    fn across_pages_colours_redraws_and_gaps(steps in prop::collection::vec(step(), 0..200)) {
        let (mut renderer, mut pager) = (Renderer::new(Format::Text, Size::UNKNOWN, Vec::new()), Pager::default());
        play(&steps, &mut renderer);
        play(&steps, &mut pager);
        let (text, pages) = (String::from_utf8(renderer.finish().unwrap()).unwrap(), pager.finish());
        for wanted in ["needle", "针n", "e a"] {
            let lines = (1..).zip(text.lines().filter(|line| !line.starts_with("[porthole: ")));
            let expected: Vec<_> = lines.filter(|(_, line)| line.contains(wanted)).map(|(number, _)| number).collect();
            let pattern = Pattern::new(wanted, false, true).unwrap();
            let found: Vec<u64> = pages.iter().flat_map(|page| pattern.in_page(page)).map(|it| it.line.unwrap()).collect();
            prop_assert_eq!(found, expected, "{}", wanted);
        }
    }
}

#[test]
fn a_line_of_many_megabytes_is_cut_into_pages_and_loses_no_match() {
    let (mut pager, pattern) = (Pager::default(), Pattern::new("needle", false, true).unwrap());
    let Ok(()) = pager.text(&format!(
        "first\n{}needle{}\nneedle\n",
        "x".repeat(9 << 20),
        "y".repeat(9 << 20)
    ));
    let pages = pager.finish();
    assert!(pages.iter().all(|page| page.text.len() < 5 << 20));
    let lines: Vec<_> =
        pages.iter().flat_map(|page| pattern.in_page(page)).map(|it| it.line.unwrap()).collect();
    assert_eq!(lines, [2, 3]);
}
