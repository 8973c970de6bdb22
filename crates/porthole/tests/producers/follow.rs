//! `porthole follow`.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use crate::support::TestServer;
use crate::{ending, feed, wait_for_text};

#[test]
fn a_file_is_followed_through_all_that_can_happen_to_it() {
    let server = TestServer::start(&[]);
    let path = server.workspace.path().join("logs/app.log");
    let mut follow = server.porthole().arg("follow").arg(&path).spawn().unwrap();
    let mut expected = String::new();
    let mut expect = |more: &str| {
        expected += more;
        wait_for_text(&server, "follow-1", &expected);
    };
    expect("");
    fs::create_dir(path.parent().unwrap()).unwrap();
    let mut file = File::options().create(true).append(true).open(&path).unwrap();
    file.write_all(b"created \xe6").unwrap();
    expect("created ");
    file.write_all(b"\xbc\xa2\n").unwrap();
    expect("漢\n");
    fs::write(&path, "truncated, and longer than before\n").unwrap();
    expect("truncated, and longer than before\n");
    fs::rename(&path, path.with_extension("1")).unwrap();
    let mut successor = File::create(&path).unwrap();
    file.write_all(b"rotated\n").unwrap();
    expect("rotated\n");
    successor.write_all(b"replaced\n").unwrap();
    expect("replaced\n");
    fs::remove_file(&path).unwrap();
    successor.write_all(b"deleted\n").unwrap();
    expect("deleted\n");
    fs::write(&path, "back\n").unwrap();
    kill_process(Pid::from_child(&follow), Signal::TERM).unwrap();
    expect("back\n");
    assert_eq!(follow.wait().unwrap().signal(), Some(libc::SIGTERM));
    assert_eq!(ending(&server, "follow-1"), ["killed", "signal: SIGTERM"]);
    let read = server.get("/api/activities/follow-1/output");
    let marked = read["chunks"].as_array().unwrap().iter().filter(|it| it["gapBefore"] == true);
    assert_eq!(marked.map(|chunk| &chunk["at"]).collect::<Vec<_>>(), [12]);
}

#[test]
fn it_drains_every_file_once_the_process_has_ended() {
    let server = TestServer::start(&["--retain-bytes", "64MiB", "--settled-retain-bytes", "64MiB"]);
    let mut writer = Command::new("sh");
    writer.args(["-c", "read line; seq 3500000 >out; printf last >err"]);
    let mut writer = writer.current_dir(&server.workspace).stdin(Stdio::piped()).spawn().unwrap();
    let mut follow = server.porthole();
    follow.args(["follow", "out", "err", "--pid", &writer.id().to_string()]);
    let mut follow = follow.current_dir(&server.workspace).spawn().unwrap();
    server.wait_for_row(|row| row["label"] == "out err");
    drop(writer.stdin.take());
    // The writer is not yet waited for, and counts as ended all the same.
    assert!(follow.wait().unwrap().success());
    writer.wait().unwrap();
    assert_eq!(ending(&server, "follow-1"), ["completed", "process ended"]);
    // More than the uplink's ring holds, and none is lost.
    let log = server.stdout_of(&["tail", "follow-1"]);
    let out = fs::read_to_string(server.workspace.path().join("out")).unwrap();
    assert!(
        log.replace("last [porthole: line not finished]\n", "last").replacen("last", "", 1) == out
            && log.contains("last")
    );
}

#[test]
fn what_is_no_file_is_refused() {
    let server = TestServer::start(&[]);
    for (path, cause) in [("/", "it is a folder"), ("/dev/null", "it is not a regular file")] {
        let output = feed(server.porthole().args(["follow", path]), b"");
        let message = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(1));
        assert!(
            message.starts_with(&format!("porthole: cannot follow {path}: {cause}")),
            "{message}"
        );
    }
}

/// `porthole follow` in the server's workspace, and what it must have shown so far.
struct Following<'a> {
    server: &'a TestServer,
    process: std::process::Child,
    shown: String,
}

impl<'a> Following<'a> {
    fn start(server: &'a TestServer, names: &[&str]) -> Self {
        let mut follow = server.porthole();
        let process =
            follow.arg("follow").args(names).current_dir(&server.workspace).spawn().unwrap();
        Self { server, process, shown: String::new() }
    }

    fn path(&self, name: &str) -> std::path::PathBuf {
        self.server.workspace.path().join(name)
    }

    fn add(&self, name: &str, bytes: impl AsRef<[u8]>) {
        let mut file = File::options().create(true).append(true).open(self.path(name)).unwrap();
        file.write_all(bytes.as_ref()).unwrap();
    }

    fn replace(&self, name: &str, text: &str) {
        fs::write(self.path("next"), text).unwrap();
        fs::rename(self.path("next"), self.path(name)).unwrap();
    }

    #[track_caller]
    fn shows(&mut self, more: &str) {
        self.shown += more;
        wait_for_text(self.server, "follow-1", &self.shown);
    }
}

impl Drop for Following<'_> {
    fn drop(&mut self) {
        kill_process(Pid::from_child(&self.process), Signal::TERM).unwrap();
        self.process.wait().unwrap();
        if !std::thread::panicking() {
            ending(self.server, "follow-1");
            assert_eq!(self.server.text("follow-1"), self.shown, "its last reading adds nothing");
        }
    }
}

#[test]
fn a_pattern_takes_in_new_files_and_reads_a_rotated_one_once_and_to_its_end() {
    let server = TestServer::start(&[]);
    let mut follow = Following::start(&server, &["*.log*"]);
    follow.add("app.log", "one\n");
    follow.add(".hidden.log", "no\n");
    follow.shows("one\n");
    fs::rename(follow.path("app.log"), follow.path("app.log.1")).unwrap();
    follow.add("app.log", "one\n");
    follow.shows("one\n");
    follow.add("app.log.1", "from the old worker\n");
    follow.shows("from the old worker\n");
    fs::create_dir(follow.path("folder.log")).unwrap();
    follow.add("new.log", "new\n");
    follow.shows("new\n");
}

#[test]
fn a_longer_copy_goes_on_and_an_edited_one_is_announced() {
    let server = TestServer::start(&[]);
    let mut follow = Following::start(&server, &["app.log"]);
    for (content, news) in [("one\n", "one\n"), ("one\ntwo", "two"), ("one\ntwo more\n", " more\n")]
    {
        follow.replace("app.log", content);
        follow.shows(news);
    }
    for content in ["one\ntwo more\n", "two more\n", "other, and longer\n"] {
        follow.replace("app.log", content);
        follow.shows(&format!(
            "[porthole: app.log was replaced, and is read from its start]\n{content}"
        ));
    }
}

#[test]
fn no_two_files_share_a_line() {
    let server = TestServer::start(&[]);
    let mut follow = Following::start(&server, &["out", "err"]);
    follow.add("out", "saved 12");
    follow.shows("saved 12");
    follow.add("err", "404\n");
    follow.add("out", "00 rows\n");
    follow.shows("00 rows\n404\n");
    follow.add("out", "Go on?");
    follow.shows("Go on?");
    follow.add("err", "500\n");
    follow.shows(" [porthole: line not finished]\n500\n");
}

#[test]
fn reserved_room_is_read_once_it_is_written_in_any_encoding_that_render_takes() {
    use std::os::unix::fs::FileExt;
    let encodings: [fn(&str) -> Vec<u8>; 3] = [
        |text| text.into(),
        |text| text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ];
    for encode in encodings {
        let server = TestServer::start(&[]);
        let mut follow = Following::start(&server, &["app.log"]);
        let file = File::create(follow.path("app.log")).unwrap();
        file.set_len(1 << 20).unwrap();
        let mut at = 0;
        for text in ["\u{feff}Größe 上\r\n", "一", "two\n"] {
            file.write_all_at(&encode(text), at).unwrap();
            at += encode(text).len() as u64;
            follow.shows(text.trim_start_matches('\u{feff}'));
        }
        let mut again = encode("\u{feff}again\n");
        again.resize(at as usize, 0);
        file.write_all_at(&again, 0).unwrap();
        follow.shows("again\n");
        file.write_all_at(&encode("on\n"), encode("\u{feff}again\n").len() as u64).unwrap();
        follow.shows("on\n");
    }
}

#[test]
fn a_rotated_file_is_read_to_its_end_before_its_successor() {
    let server = TestServer::start(&[]);
    let mut follow = Following::start(&server, &["app.log"]);
    follow.add("app.log", "0\n");
    follow.shows("0\n");
    let backlog: String = (1..100_000).map(|number| format!("{number}\n")).collect();
    kill_process(Pid::from_child(&follow.process), Signal::STOP).unwrap();
    follow.add("app.log", &backlog);
    fs::rename(follow.path("app.log"), follow.path("app.log.1")).unwrap();
    follow.add("app.log", "new\n");
    kill_process(Pid::from_child(&follow.process), Signal::CONT).unwrap();
    follow.shows(&(backlog + "new\n"));
}

#[test]
fn past_the_limit_on_files_it_says_so_and_goes_on() {
    let server = TestServer::start(&[]);
    (0..201).for_each(|n| {
        fs::write(server.workspace.path().join(format!("{n:03}.log")), ".\n").unwrap()
    });
    let mut follow = Following::start(&server, &["main", "*.log"]);
    follow.shows(&format!(
        "[porthole: cannot follow 200.log: the limit of 200 files is reached]\n{}",
        ".\n".repeat(200)
    ));
    follow.add("main", "named\n");
    follow.shows("named\n");
}
