//! The store: gaps, numbers, groups, retention and loading backwards.

use porthole_term::{Group, Kind, Retention, Size, Stretch, Terminal};

use crate::texts;

#[test]
fn a_gap_stays_in_place_and_everything_starts_clean_after_it() {
    let mut terminal = Terminal::default();
    terminal.write("one\n\x1b[31m\x1b(0TWO\x1b]0;unfinished");
    terminal.gap(Some(5));
    terminal.gap(Some(7));
    terminal.write("\x1b[5Athree");
    terminal.gap(None);
    assert_eq!(texts(&mut terminal), ["one", "TWO", "", "three", ""]);
    let lines = terminal.lines();
    assert_eq!(lines.get(2).unwrap().kind, Kind::Gap(Some(12)));
    assert_eq!(lines.get(4).unwrap().kind, Kind::Gap(None));
    assert!(lines.get(3).unwrap().spans().all(|span| span.style.is_plain()));
    assert_eq!((lines.index_of(3), lines.index_of(4), lines.index_of(0)), (Some(3), None, None));
}

#[test]
fn a_long_line_has_one_number_and_is_searched_whole() {
    let mut terminal = Terminal::default();
    let long = "0123456789".repeat(1000);
    terminal.write(&format!("a\n{long}\nb"));
    let lines = terminal.lines();
    let last = lines.range().end - 1;
    assert!(last > 3 && lines.iter(1..last).all(|piece| piece.number == 2));
    assert_eq!((lines.index_of(2), lines.index_of(3)), (Some(1), Some(last)));
    let chunk = lines.chunk(0).unwrap();
    assert_eq!(chunk.text(), format!("a\n{long}\nb\n"));
    assert_eq!((chunk.locate(5), chunk.locate(10_003)), ((1, 3), (last, 0)));
}

#[test]
fn groups_follow_the_screen_as_it_changes() {
    let mut terminal = Terminal::default();
    let groups = |terminal: &mut Terminal| terminal.lines().groups().collect::<Vec<_>>();
    let group = |heading, end, has_end_marker| Group { heading, end, has_end_marker };
    terminal.write(&format!("::group::A\n{}::group::B\nx\n::endgroup::", "x\n".repeat(40)));
    assert_eq!(groups(&mut terminal), [group(0, Some(41), false), group(41, Some(43), true)]);
    terminal.write("\x1b[2A\r\x1b[J");
    assert_eq!(groups(&mut terminal), [group(0, None, false)]);
}

#[test]
fn the_oldest_lines_go_and_numbers_stay() {
    let mut terminal = Terminal::new(Size::default(), Retention { lines: 10_000, bytes: 1 << 30 });
    (1..=100_000).for_each(|n| terminal.write(&format!("{n}\n")));
    let lines = terminal.lines();
    assert!((85_000..=90_000).contains(&lines.lines_before()));
    assert!(lines.get(lines.range().start - 1).is_none());
    assert!(lines.iter(0..u64::MAX).all(|line| line.text == line.number.to_string()));
    assert_eq!((lines.index_of(1), lines.index_of(95_000)), (None, Some(94_999)));
}

#[test]
fn a_late_viewer_pages_back_to_every_line_once() {
    let pages: Vec<String> =
        (0..5).map(|page| (1..=100).map(|n| format!("{}\n", page * 100 + n)).collect()).collect();
    let mut source = Terminal::default();
    let mut readers = Vec::new();
    for page in &pages {
        let mut reader = Terminal::restore(source.checkpoint(), Retention::default()).unwrap();
        reader.write(page);
        source.write(page);
        readers.push(reader);
    }
    let mut viewer = readers.pop().unwrap();
    assert!(!viewer.prepend(Terminal::default()), "pages that do not meet are refused");
    assert!(readers.into_iter().rev().all(|earlier| viewer.prepend(earlier)));
    assert_eq!(texts(&mut viewer), (1..=500).map(|n| n.to_string()).collect::<Vec<_>>());
}

#[test]
fn a_damaged_checkpoint_is_refused() {
    let mut saved = serde_json::to_value(Terminal::default().checkpoint()).unwrap();
    saved["screen"]["cursor"]["row"] = 30.into();
    assert!(
        Terminal::restore(serde_json::from_value(saved).unwrap(), Retention::default()).is_none()
    );
}

#[test]
fn a_stretch_that_lost_its_middle_keeps_the_true_number_of_every_line() {
    let numbers = |range: std::ops::Range<u64>| range.map(|n| format!("{n}\n")).collect::<String>();
    let mut whole = Terminal::default();
    whole.write(&numbers(1..100));
    let in_head = whole.checkpoint();
    whole.write(&numbers(100..9000));
    let mut viewer = Terminal::restore(whole.checkpoint(), Retention::default()).unwrap();
    viewer.write(&numbers(9000..9100));

    let mut middle = Stretch::after(in_head).unwrap();
    middle.write(&numbers(100..200), None);
    middle.gap(Some(numbers(200..8000).len() as u64));
    middle.write(&numbers(8000..9000), None);
    assert!(middle.join(&mut viewer) && viewer.lines().is_cut());
    let mut head = Stretch::default();
    head.write(&numbers(1..100), None);
    assert!(head.join(&mut viewer) && !viewer.lines().is_cut());

    let lines = viewer.lines();
    let shown: Vec<_> = lines.iter(0..u64::MAX).map(|line| line.text.parse().ok()).collect();
    let expected = (1..200).map(Some).chain([None]).chain((8000..9100).map(Some));
    assert_eq!(shown, expected.collect::<Vec<Option<u64>>>());
    let mut texts = lines.iter(0..u64::MAX).filter(|line| line.kind == Kind::Text);
    assert!(texts.all(|line| line.text == line.number.to_string()));
    assert_eq!(lines.get(lines.index_of(8500).unwrap()).unwrap().text, "8500");
}

#[test]
fn a_loss_near_the_seam_is_marked_once_whether_or_not_the_checkpoint_met_it() {
    for (was_met, after) in [true, false].into_iter().flat_map(|it| [0, 3, 50].map(|n| (it, n))) {
        let (head, tail) = ("head\n".repeat(40), "tail\n".repeat(after));
        let mut whole = Terminal::default();
        whole.write(&head);
        match was_met {
            true => whole.gap(Some(500)),
            false => whole.write(&"lost\n".repeat(100)),
        }
        whole.write(&tail);
        let mut viewer = Terminal::restore(whole.checkpoint(), Retention::default()).unwrap();
        let mut stretch = Stretch::default();
        stretch.write(&head, None);
        stretch.gap(Some(200));
        stretch.gap(Some(300));
        stretch.write(&tail, None);
        assert!(stretch.join(&mut viewer));

        let lines = viewer.lines();
        let count = |text| lines.iter(0..u64::MAX).filter(|line| line.text == text).count();
        let kinds = lines.iter(0..u64::MAX).map(|line| line.kind);
        let gaps: Vec<_> = kinds.enumerate().filter(|(_, kind)| *kind != Kind::Text).collect();
        let expected = (40, vec![(40, Kind::Gap(Some(500)))], after);
        assert_eq!((count("head"), gaps, count("tail")), expected, "{was_met}");
    }
}
