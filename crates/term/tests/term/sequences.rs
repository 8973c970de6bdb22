//! Each sequence on a tiny screen, and the faults that other viewers' users have reported.

use porthole_term::{Format, Retention, Size, Terminal};
use serde_json::{Value, json};

use crate::{render, render_on, texts};

const SMALL: Size = Size { cols: 10, rows: 4 };

fn spans(input: &str) -> Value {
    serde_json::from_str(&render(Format::Spans, input)).unwrap()
}

#[test]
fn reported_faults_give_the_right_text() {
    for (input, expected) in [
        ("\x1b[31mone\ntwo\x1b[0m three", "one\ntwo three\n"),
        ("\x1b[32m    \x1b[0m\x1b[1mkey\x1b[0m: 1", "    key: 1\n"),
        ("building 10%\rdone", "doneding 10%\n"),
        ("\x1b[?25la 1\nb 1\n\x1b[2Aa 2\nb 2\n\x1b[?25h", "a 2\nb 2\n"),
        ("Vec<u8> <b>x</b> &amp;", "Vec<u8> <b>x</b> &amp;\n"),
        ("a <\x1b[1mT\x1b[0m> & b", "a <T> & b\n"),
        ("\x1b]8;id=1;https://example.com\x1b\\docs\x1b]8;;\x1b\\ end", "docs end\n"),
    ] {
        assert_eq!(render(Format::Text, input), expected, "{input:?}");
    }
}

#[test]
fn colour_carries_over_lines_and_never_backwards() {
    let run =
        |text, fg| json!([{"start": 0, "text": text, "fg": fg, "bg": null, "attributes": []}]);
    assert_eq!(spans("\x1b[31mone\ntwo\x1b[0m three"), json!([run("one", 1), run("two", 1)]));
    let mut expected = vec![json!([])];
    expected.resize(1001, run("x", 4));
    assert_eq!(spans(&format!("top\n\x1b[34m{}", "x\n".repeat(1000))), json!(expected));
}

#[test]
fn only_the_wrapped_text_is_a_link() {
    let link = "https://example.com/a;b";
    assert_eq!(
        spans(&format!("\x1b]8;id=1;{link}\x1b\\do\x1b[mcs\x1b]8;;\x07 end")),
        json!([[{"start": 0, "text": "docs", "fg": null, "bg": null, "attributes": [], "link": link}]])
    );
}

#[test]
fn every_rendition_is_read() {
    let all = "1;2;3;4;5;7;8;9;53";
    for (codes, fg, bg, attributes) in [
        ("91;102", json!(9), json!(10), ""),
        ("38;5;200;48:5:17", json!(200), json!(17), ""),
        ("38;2;1;2;3;48:2::4:5:6", json!("#010203"), json!("#040506"), ""),
        ("38:2:1:2:3;41;49", json!("#010203"), json!(null), ""),
        ("31;38;5;999;58;2;1;3;4", json!(1), json!(null), ""),
        ("31;39;4:3", json!(null), json!(null), "underline"),
        ("21;4:0;1", json!(null), json!(null), "bold"),
        ("31;;3", json!(null), json!(null), "italic"),
        (
            all,
            json!(null),
            json!(null),
            "bold dim italic underline blink inverse invisible strikethrough overline",
        ),
        (
            &format!("{all};22;24;27;29"),
            json!(null),
            json!(null),
            "italic blink invisible overline",
        ),
        (
            &format!("{all};23;25;28;55"),
            json!(null),
            json!(null),
            "bold dim underline inverse strikethrough",
        ),
    ] {
        let attributes: Vec<_> = attributes.split_whitespace().collect();
        let run = json!({"start": 0, "text": "x", "fg": fg, "bg": bg, "attributes": attributes});
        assert_eq!(spans(&format!("\x1b[{codes}mx")), json!([[run]]), "{codes}");
    }
}

#[test]
fn sequences_edit_the_screen() {
    for (input, expected) in [
        ("ab\x08\x08\x08c", "cb"),
        ("a\tb\tc", "a       bc"),
        ("\x1b[3g\x1b[4G\x1bH\ra\tb\x1b[Zc", "a  c"),
        ("a\x1b7\nb\x1b8c\x1b[s\n\nd\x1b[ue", "ace/b/d"),
        ("abcdef\x1b[3G\x1b[K", "ab"),
        ("abcdef\x1b[3G\x1b[1K", "   def"),
        ("abcdef\x1b[3G\x1b[2X", "ab  ef"),
        ("abcdefghij\x1b[3G\x1b[2@", "ab  cdefgh"),
        ("abcdef\x1b[3G\x1b[2P", "abef"),
        ("abc\r\x1b[4hxy\x1b[4lz", "xyzbc"),
        ("a\nb\nc\x1b[2H\x1b[L", "a//b/c"),
        ("a\nb\nc\x1b[2H\x1b[M", "a/c"),
        ("a\nb\x1b[H\x1bMc", "c/a/b"),
        ("1\n2\n3\n4\n5\x1b[H\x1b[2J\x1b[3Jx", "1/2/3/4/5/x"),
        ("a\nb\x1b[H\x1b[Jx", "a/b/x"),
        ("a\nb\x1bcx", "a/b/x"),
        ("a\nb\r\x1b[A\x1b[Jx", "x"),
        ("a\n\x1b[?1049hfull\x1b[2J\x1bcx", "a/x"),
        ("\x1b_bk;t=1\x07a\r\n\x1b_bk;t=2\x07b", "a/b"),
        ("a\x1b]0;torn\nb\x1bPq\nc\x1b_\nd\x1b[3\ne\x1b\nf", "a/b/c/d/e/f"),
        ("\x1b[4Hbar\x1b[1;3r1\n2\n3\n4\n5", "1/2/3/4/5/bar"),
        ("top\x1b[2;3r\x1b[2H1\n2\n3", "top/2/3"),
        ("\x1b[2;3r\x1b[?6h\x1b[9Hx", "//x"),
        ("0123456789abc", "0123456789abc"),
        ("0123456789\nabc", "0123456789/abc"),
        ("0123456789\x1b[Kabc\r\x1b[Kx", "0123456789/x"),
        ("\x1b[?7l0123456789abc", "012345678c"),
        ("a\n\x1b[?1049h\x1b[Hfull\n\n\n\n\n\x1b[?1049lb", "a/b"),
        ("a\n\x1b[?1049h\x1b[Hfull", "a/full"),
        ("\x1b(0lqk\x1b(Bq\x1b)0\x0ex\x0fx", "┌─┐q│x"),
        ("-\x1b[4b", "-----"),
        ("012345678漢字", "012345678漢字"),
        ("漢字\x1b[2Gx", " x字"),
        ("漢字\rx", "x 字"),
        ("e\x1b[1m\u{301}x\x1b[2Gy", "e\u{301}y"),
        ("e\u{301}x\ra", "ax"),
        ("a\x1b[>4;2mb\x1b[1 qc\x1bPq#0\x1b\\d\x1b_G\x1b\\e\x1b[1?2hf\x07\x7f\u{85}g", "abcdefg"),
        ("a\x1b[31\x18b", "ab"),
    ] {
        let expected = expected.replace('/', "\n") + "\n";
        assert_eq!(render_on(SMALL, Format::Text, input), expected, "{input:?}");
    }
}

#[test]
fn a_resize_applies_from_its_place_and_loses_nothing() {
    let mut terminal = Terminal::new(SMALL, Retention::default());
    terminal.write("0123456789ab\rX\nwide text\n");
    terminal.resize(Size { cols: 4, rows: 2 });
    terminal.write("012345\rY\n");
    terminal.resize(Size { cols: 20, rows: 9 });
    terminal.write("0123456789ab\rZ");
    assert_eq!(texts(&mut terminal), ["0123456789Xb", "wide text", "0123Y5", "Z123456789ab"]);
}

#[test]
fn html_keeps_text_as_text_and_links_only_the_web() {
    let html = render(
        Format::Html,
        "<b>&\x1b]8;;javascript:x\x07no\x1b]8;;https://a.example/\"x\x07\x1b[1myes",
    );
    assert!(html.ends_with(
        "<pre>\n&lt;b&gt;&amp;<span style=\"\">no</span>\
         <a rel=\"noopener noreferrer\" href=\"https://a.example/&quot;x\">\
         <span style=\"font-weight:700;\">yes</span></a>\n</pre>\n"
    ));
}

#[test]
fn output_from_a_pipe_has_no_width() {
    let shown = |input: String| render_on(Size::UNKNOWN, Format::Text, &input);
    for length in [112, 119, 120, 121, 240, 3000, 3600, 3601, 59_000] {
        let (old, new) = ("o".repeat(length), "n".repeat(length));
        let blanks = " ".repeat(8 - length % 8);
        assert_eq!(shown(format!("{old}\t77")), format!("{old}{blanks}77\n"));
        assert_eq!(shown(format!("a\n{old}\r{new}\nb")), format!("a\n{new}\nb\n"));
        assert_eq!(shown(format!("{old}\x1b[2K\x1b[Gdone\nb")), "done\nb\n");
        assert_eq!(shown(format!("a\nb\n\x1b[2A{new}\n")), format!("{new}\nb\n"));
    }
    let endless = "x".repeat(200_000);
    assert!(shown(format!("{endless}\nend")) == format!("{endless}\nend\n"));
}
