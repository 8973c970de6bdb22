//! When each line was written.

use porthole_core::{Ring, TimeMark};
use porthole_term::{Format, Playback, Renderer, Retention, Size, Terminal};

fn ring(pieces: &[(u64, &str)]) -> Ring {
    let mut ring = Ring::new(usize::MAX);
    for (at, text) in pieces {
        ring.note_times(&[TimeMark { offset: ring.total(), at: *at }]);
        ring.extend(text, None, false);
    }
    ring
}

fn played(pieces: &[(u64, &str)]) -> Terminal {
    let mut terminal = Terminal::default();
    let Ok(()) = Playback::at(0).play_ring(&ring(pieces), &mut terminal);
    terminal
}

fn times(terminal: &mut Terminal) -> Vec<(Option<u64>, Option<u64>)> {
    let lines = terminal.lines();
    lines.range().map(|index| (lines.time(index), lines.pause_before(index))).collect()
}

#[test]
fn a_line_has_the_time_of_its_start_and_only_silence_is_a_pause() {
    let mut terminal = played(&[
        (1000, "a\nb 1%"),
        (5000, "\rb 2%"),
        (9000, "\rb 3%\n"),
        (9500, "\n"),
        (70_000, "c\nd"),
    ]);
    let expected =
        [(1000, None), (1000, None), (9500, None), (70_000, Some(60_500)), (70_000, None)];
    assert_eq!(times(&mut terminal), expected.map(|(at, pause)| (Some(at), pause)));
    let mut restored = Terminal::restore(terminal.checkpoint(), Retention::default()).unwrap();
    assert_eq!(times(&mut restored), times(&mut terminal));
}

#[test]
fn times_never_go_backwards_and_old_output_has_none() {
    let mut terminal = played(&[(1000, "a\nb\n"), (3000, "\x1b[2A\x1b[KA\n\n"), (500, "c\n")]);
    assert_eq!(times(&mut terminal), [(Some(3000), None); 3]);
    let mut old = Terminal::default();
    old.write("a\n");
    assert_eq!(times(&mut old), [(None, None)]);
}

#[test]
fn a_group_knows_its_length_however_far_it_has_scrolled() {
    let mut terminal = played(&[
        (1000, "::group::Build\n"),
        (2000, &"line\n".repeat(50_000)),
        (4000, "::endgroup::\nafter\n"),
    ]);
    assert_eq!(
        (terminal.lines().group_length(0), terminal.lines().time(40_000)),
        (Some(3000), Some(2000))
    );
}

#[test]
fn rendered_lines_start_with_their_times_and_can_be_written_as_they_end() {
    let mut renderer =
        Renderer::new(Format::Text, Size::UNKNOWN, Vec::new()).with_times(|at| format!("{at} "));
    Playback::at(0).play_ring(&ring(&[(1000, "a\n\n"), (2000, "b\n10%")]), &mut renderer).unwrap();
    for _ in 0..2 {
        renderer.write_ended_lines().unwrap();
        assert_eq!(renderer.get_mut(), b"1000 a\n1000 \n2000 b\n");
    }
    renderer.write("\rdone\n").unwrap();
    assert_eq!(renderer.finish().unwrap(), b"1000 a\n1000 \n2000 b\n2000 done\n");
}
