//! `porthole render`, as a user runs it.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Output, Stdio};

const CORPUS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/fixtures/corpus");

fn start(args: &[&str]) -> Child {
    let mut command = Command::new(env!("CARGO_BIN_EXE_porthole"));
    command.arg("render").args(args);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

fn render(args: &[&str], input: &[u8]) -> Output {
    let mut child = start(args);
    let mut stdin = child.stdin.take().unwrap();
    std::thread::scope(|scope| {
        scope.spawn(move || stdin.write_all(input));
        child.wait_with_output().unwrap()
    })
}

fn text(args: &[&str], input: &[u8]) -> String {
    let output = render(args, input);
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn a_file_renders_in_every_format() {
    let file = format!("{CORPUS}/cargo-errors.ansi");
    let golden = |ending| std::fs::read_to_string(file.replace("ansi", ending)).unwrap();
    assert_eq!(text(&[&file], b""), golden("txt"));
    assert_eq!(text(&[&file, "--format", "spans"], b""), golden("spans.json"));
    assert!(text(&[&file, "--format", "html"], b"").contains("&amp;'static str"));
}

#[test]
fn the_size_decides_what_a_redraw_reaches() {
    assert_eq!(text(&["-", "--cols", "4"], b"abcdef\rX"), "abcdXf\n");
    assert_eq!(text(&["--rows", "2"], b"a\nb\nc\x1b[HX"), "a\nX\nc\n");
}

#[test]
fn files_read_as_they_are_saved() {
    assert_eq!(text(&[], b"\xef\xbb\xbfa\r\nb\r\n"), "a\nb\n");
    assert_eq!(text(&[], b"\xff\xfea\0\r\0\n\0"), "a\n");
    assert_eq!(text(&[], b"a\xffb\xe2\x80"), "a\u{fffd}b\u{fffd}\n");
    assert_eq!(text(&[], b""), "");
}

#[test]
fn lines_stream_out_and_a_split_character_arrives_whole() {
    let mut child = start(&["--rows", "2"]);
    let mut stdin = child.stdin.take().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    stdin.write_all(b"1\n2\n3\na\xe2\x80").unwrap();
    assert_eq!(lines.next().unwrap(), "1");
    stdin.write_all(b"\xa6b").unwrap();
    drop(stdin);
    assert_eq!(lines.last().unwrap(), "a…b");
    assert!(child.wait().unwrap().success());
}

#[test]
fn a_reader_that_leaves_is_no_error() {
    let mut child = start(&[]);
    drop(child.stdout.take());
    child.stdin.take().unwrap().write_all(b"text\n").unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
}

#[test]
fn mistakes_are_named() {
    for (args, cause) in [
        (&["missing.log"][..], "cannot render missing.log: No such file"),
        (&["--cols", "0"], "2..=1000"),
        (&["--format", "pdf"], "text, spans, html"),
    ] {
        let output = render(args, b"");
        assert!(!output.status.success());
        assert!(String::from_utf8_lossy(&output.stderr).contains(cause), "{output:?}");
    }
}
