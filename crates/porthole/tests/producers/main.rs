//! Everything that mirrors: the commands and the library, against the real server.

#[path = "../support/mod.rs"]
mod support;

mod commands;
#[cfg(target_os = "linux")]
mod confined;
mod differential;
mod flood;
mod follow;
mod keyboard;
mod library;
mod lost;
mod manual;
mod masking;
mod own_file;
mod run;
mod spool;
mod terminal;
mod uplink;

use std::io::Write;
use std::process::{Command, Output, Stdio};

/// The system's temporary folder may be in memory, where nothing is spooled.
fn on_disk() -> tempfile::TempDir {
    tempfile::TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap()
}

/// Runs `command` to its end with this input.
fn feed(command: &mut Command, input: &[u8]) -> Output {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    std::thread::scope(|scope| {
        scope.spawn(move || stdin.write_all(input));
        child.wait_with_output().unwrap()
    })
}

/// `[status, detail]` of the activity, once it has settled.
#[track_caller]
fn ending(server: &support::TestServer, id: &str) -> [String; 2] {
    let row = server.wait_for_row(|row| row["id"] == id && row["status"] != "running");
    ["status", "detail"].map(|field| row[field].as_str().unwrap_or_default().to_owned())
}

#[track_caller]
fn wait_for_text(server: &support::TestServer, id: &str, text: &str) {
    server.wait_for_row(|row| row["id"] == id);
    support::wait_for(&format!("{text:?} in {id}"), || (server.text(id) == text).then_some(()));
}
