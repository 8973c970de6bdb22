//! The last line, progress, questions and the cause of a failure, on real tools' output.

use std::fs;

use porthole_core::Channel;
use porthole_term::Player;
use porthole_term::glance::Glancer;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/fixtures");

fn fixture(name: &str) -> String {
    fs::read_to_string(format!("{FIXTURES}/{name}")).unwrap()
}

fn after(text: &str) -> Glancer {
    let mut glancer = Glancer::default();
    let Ok(()) = glancer.text(text);
    glancer
}

fn percent(text: &str) -> Option<u32> {
    after(text).progress().map(|it| (it * 100.0).round() as u32)
}

#[test]
fn each_tools_first_real_error_is_quoted_however_far_it_has_scrolled() {
    let causes = fixture("tools/causes.txt");
    assert_eq!(
        causes.lines().count() + 2,
        fs::read_dir(format!("{FIXTURES}/tools")).unwrap().count()
    );
    for row in causes.lines() {
        let [name, line, start] = row.splitn(3, ' ').collect::<Vec<_>>()[..] else {
            panic!("{row}")
        };
        let log = fixture(&format!("tools/{name}.log"));
        for log in [log.replace('\n', "\r\n"), log + &"cleaning up\n".repeat(100)] {
            let (cause, _) = after(&log).cause().unwrap();
            assert!(
                cause.text.starts_with(start) && cause.line.to_string() == line,
                "{name}: {cause:?}"
            );
        }
    }
}

#[test]
fn what_only_looks_like_an_error_is_none() {
    let harmless = [
        "a.c:3:1: warning: error: in a string",
        "warning: unused variable: `error`",
        "   12 |   puts(\"a.c:1:1: error: no\");",
        "Found 0 errors.",
        "errors: 0, warnings: 2",
        "error: 0",
        "test parse::error_is_reported ... ok",
        "ok 3 - throws TypeError: not found",
        "  ✓ error: not found (3 ms)",
        "not ok 4 - later # TODO",
        "✖ 2 problems (0 errors, 2 warnings)",
        "   Compiling thiserror v1.0.0",
        "cc -Werror -c error.c",
        "make: [Makefile:3: clean] Error 1 (ignored)",
        "  ● Console",
        "checking for zlib... not found",
        "npm warn deprecated error-ex@1.0.0",
        "+ echo 'error: none yet'",
    ];
    for line in harmless {
        assert_eq!(
            after(&format!("{line}\nlast words\n")).cause().unwrap().0.text,
            "last words",
            "{line}"
        );
    }
    let (cause, later) = after(
        "start\n::error file=a.js::Broken\nx\na.c:1:1: error: two\nmake: *** [all] Error 1\n",
    )
    .cause()
    .unwrap();
    assert_eq!((cause.line, later), (2, vec![4]));
}

#[test]
fn with_no_match_it_is_the_last_line_of_stderr() {
    let mut glancer = Glancer::default();
    let mut write = |channel, text: &str| {
        glancer.channel(Some(channel));
        let Ok(()) = glancer.text(text);
        glancer.cause().map(|(cause, _)| (cause.line, cause.text))
    };
    assert_eq!(write(Channel::Stdout, "start\n"), None);
    write(Channel::Stderr, "hmm\nthe disk is on fire\n\n");
    assert_eq!(
        write(Channel::Stdout, &"more\n".repeat(99)),
        Some((3, "the disk is on fire".into()))
    );
}

#[test]
fn the_last_line_is_as_a_terminal_shows_it() {
    let last = |text: &str| after(text).last_line();
    assert_eq!(last("one\n10%\r\x1b[K\x1b[32mtwo\x1b[m\n\n").as_deref(), Some("two"));
    assert_eq!(last(&format!("far up{}", "\n".repeat(99))).as_deref(), Some("far up"));
    assert_eq!(last("\n"), None);
    let long = last(&format!("one\nstart {}", "é".repeat(1 << 20))).unwrap();
    assert!(
        long.starts_with("start éé") && long.ends_with('…') && long.chars().count() == 240,
        "{long}"
    );
}

/// Each new progress that a recording shows, played in small pieces.
fn course(name: &str) -> Vec<u32> {
    let (mut glancer, text) = (Glancer::default(), fixture(name).chars().collect::<Vec<_>>());
    let lines = text.split_inclusive(|it| matches!(it, '\r' | '\n'));
    let looks = lines.filter_map(|piece| {
        let Ok(()) = glancer.text(&String::from_iter(piece));
        glancer.progress().map(|it| (it * 100.0).round() as u32)
    });
    let mut seen: Vec<_> = looks.collect();
    seen.dedup();
    seen
}

#[test]
fn real_tools_give_their_own_progress_and_others_none() {
    assert_eq!(course("corpus/cargo-build.ansi")[..4], [0, 8, 15, 23]);
    assert_eq!(course("corpus/curl-progress.ansi")[..5], [21, 63, 100, 5, 10]);
    assert_eq!(course("corpus/tqdm-nested.ansi")[..5], [0, 25, 50, 75, 100]);
    assert_eq!(course("tools/ninja.log"), [17, 33, 50]);
    assert_eq!(course("tools/cmake-build.log"), [16, 33, 50, 66, 83]);
    assert_eq!(course("tools/pytest-verbose.log"), [33, 66, 100]);
    assert_eq!(course("corpus/pytest.ansi"), [64, 100]);
    for name in ["corpus/rich-progress.ansi", "corpus/cargo-nextest.ansi"] {
        assert!(course(name).len() >= 3, "{name}: {:?}", course(name));
    }
    for name in [
        "git-log-graph",
        "ls-hyperlinks",
        "vim-alt-screen",
        "unicode-mix",
        "pipe-make",
        "colours-256-true",
    ] {
        assert_eq!(course(&format!("corpus/{name}.ansi")), [0; 0], "{name}");
    }
}

#[test]
fn counts_and_percentages_are_progress_only_where_they_mean_it() {
    let progress = [
        ("3/10\n", 30),
        ("Step 3/10 : RUN make\nnoise\n", 30),
        ("Processing file 3 of 10...\n", 30),
        ("[ 3/10] Linking\n", 30),
        ("widgets 2/10\nwidgets 3/10\n", 30),
        ("\rwidgets 2/10\rwidgets 3/10", 30),
        ("Downloading model.bin: 30%", 30),
        ("30% done\n", 30),
        ("[###       ] 20%\n[####      ] 30%\n", 30),
        ("Receiving objects:  30% (3/10), 1.2 MiB | 2.0 MiB/s\r", 30),
        ("   ━━━━━━━━╺━━━━━━━━━━━━━━━━━━━ 1.5/5.0 MB 3.1 MB/s eta 0:00:02", 30),
        ("model-00001-of-00002:  30%|███   | 3/10 [00:01<00:02, cpu=4%]", 30),
        ("Epoch 3/10\n 45/50 [=========>..] - ETA: 1s - accuracy: 0.9", 30),
        ("[1/10] a\n\x1b]9;4;1;30\x07", 30),
    ];
    for (text, expected) in progress {
        assert_eq!(percent(text), Some(expected), "{text:?}");
    }
    let others = [
        "12/25/2026 backup\n",
        "2026/12/25\n",
        "12/25 10:00:01 started\n12/25 10:00:02 again\n",
        "03/10\n",
        "HTTP/1.1 200, TLS 1.2/1.3\n",
        "version 3/4\n",
        "aspect 3/4\n",
        "open 24/7\n",
        "CPU: 45%\n",
        "Processing at 45% CPU\n",
        "CPU [####      ] 40%\n",
        "/dev/sda1  50G  20G  30G  40% /\n",
        "Tests: 85% coverage\n",
        "retry 2/5\n",
        "Progress: 900%\n",
        "[1/10] a\n[12/10] b\n",
        "[0/0] a\n",
        "[9/10] a\n[8/10] b\n",
        "\r9/10\r8/10\r7/10",
        "[10/10] a\nnow for the tests\n",
        "    Building [==>  ] 3/10\r\x1b[Kdone\n",
        "\x1b]9;4;1;900\x07",
        "\x1b]9;4;1;30\x07\x1b]9;4;0\x07",
        "\x1b]9;4;3\x07",
    ];
    for text in others {
        assert_eq!(percent(text), None, "{text:?}");
    }
}

#[test]
fn a_question_is_told_from_a_prompt_and_from_a_full_screen() {
    for text in [
        "Overwrite? [y/N] ",
        "Password: ",
        "Continue?\n",
        "Press Enter to go on\n",
        "Enter a name ",
        "? Pick one\n❯ a\n  b",
        "要继续吗？",
    ] {
        assert!(after(text).shows_question(), "{text:?}");
    }
    for text in [
        "",
        "working...",
        "Results:\n",
        "dev@kiln:~/shop$ ",
        "kiln% ",
        ">>> ",
        "In [1]: ",
        "page\n:",
        "\x1b[?1049hSave? [y/N] ",
        "Sure? y\ndone\n",
        "Overwrite? [y/N] y\n",
    ] {
        assert!(!after(text).shows_question(), "{text:?}");
    }
}
