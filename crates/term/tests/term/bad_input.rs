//! Output that is huge or broken renders in bounded memory.

use porthole_term::{Format, Renderer, Retention, Size, Terminal};

use crate::{render, texts};

#[test]
fn a_50_mb_line_streams_out_and_is_held_in_small_pieces() {
    let mut renderer = Renderer::new(Format::Text, Size::default(), Vec::new());
    let mut terminal =
        Terminal::new(Size::default(), Retention { lines: u64::MAX, bytes: 4 << 20 });
    let megabyte = "x".repeat(1_000_000);
    let mut written = 0;
    for count in 1..=50 {
        terminal.write(&megabyte);
        renderer.write(&megabyte).unwrap();
        written += std::mem::take(renderer.get_mut()).len();
        assert!(count * megabyte.len() - written < 8192);
    }
    assert_eq!(written + renderer.finish().unwrap().len(), 50_000_001);
    let lines = terminal.lines();
    assert!(lines.bytes() < 5 << 20);
    assert!(lines.iter(lines.range()).all(|piece| piece.number == 1 && piece.text.len() < 4096));
}

#[test]
fn an_escape_that_never_ends_holds_nothing() {
    for start in ["\x1b]8;;https://", "\x1b]52;c;", "\x1bPq", "\x1b_", "\x1b["] {
        let mut terminal = Terminal::default();
        terminal.write(&format!("before {start}"));
        (0..50).for_each(|_| terminal.write(&"1".repeat(100_000)));
        assert!(serde_json::to_vec(&terminal.checkpoint()).unwrap().len() < 64 << 10);
        terminal.write("\x1b\\after");
        assert_eq!(texts(&mut terminal), ["before after"]);
        assert!(terminal.lines().get(0).unwrap().spans().all(|span| span.link.is_none()));
    }
}

#[test]
fn huge_counts_stop_at_the_screen() {
    for action in '@'..='~' {
        let text = render(Format::Text, &format!("ab\x1b[2147483648;2147483648{action}c"));
        assert!(text.len() < 4200 && text.contains('c'), "{action}");
    }
    let corner = format!("{}{}x\n", "\n".repeat(29), " ".repeat(119));
    assert_eq!(render(Format::Text, "\x1b[2147483648;2147483648Hx"), corner);
}

#[test]
fn a_megabyte_of_combining_marks_leaves_sixteen() {
    let marks = "\u{301}".repeat(500_000);
    let kept = "\u{301}".repeat(16);
    assert_eq!(render(Format::Text, &format!("e{marks}x")), format!("e{kept}x\n"));
    assert_eq!(render(Format::Text, &format!("x\r{marks}")), format!("{kept}x\n"));
}

#[test]
fn random_bytes_give_valid_output() {
    let mut state = 1u64;
    let noise = (0..2 << 20).map(|_| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 56) as u8
    });
    let noise = String::from_utf8_lossy(&noise.collect::<Vec<_>>()).into_owned();
    let text = render(Format::Text, &noise);
    assert!(!text.contains(|c: char| c.is_control() && c != '\n'));
    let spans: Vec<serde_json::Value> =
        serde_json::from_str(&render(Format::Spans, &noise)).unwrap();
    assert_eq!(spans.len(), text.lines().count());
}
