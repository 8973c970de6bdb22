//! The examples of `docs/producers.md`, run as they stand.

use std::path::Path;
use std::process::Command;

use crate::support::TestServer;
use crate::{ending, feed};

const MANUAL: &str = include_str!("../../../../docs/producers.md");

/// The first block of code under this heading.
fn example(heading: &str) -> &'static str {
    let section = MANUAL.split_once(&format!("# {heading}\n")).unwrap().1;
    section.split("```").nth(1).unwrap().split_once('\n').unwrap().1
}

fn run(server: &TestServer, command: &mut Command) {
    command.env("PORTHOLE_URL", &server.url).env("PORTHOLE_TOKEN", &server.token);
    let output = feed(command.env_remove("PORTHOLE_SESSION").env("no_proxy", "*"), b"");
    assert!(output.status.success(), "{output:?}");
}

#[test]
fn curl() {
    let server = TestServer::start(&[]);
    run(&server, Command::new("sh").args(["-ec", example("curl")]));
    assert_eq!(ending(&server, "deploy-1"), ["completed", "3 hosts"]);
    assert_eq!(server.text("deploy-1"), "host 1\nhost 2\nhost 3\n");
}

#[test]
fn python() {
    let server = TestServer::start(&[]);
    run(&server, Command::new("python3").args(["-c", example("Python")]));
    assert_eq!(ending(&server, "train-1"), ["completed", "epoch 3"]);
    assert_eq!(server.text("train-1"), "epoch 1 ✓\nepoch 2 ✓\nepoch 3 ✓\n");
}

#[test]
fn workflow() {
    let server = TestServer::start(&[]);
    feed(server.porthole().arg("workflow"), example("Workflows").as_bytes());
    assert_eq!(ending(&server, "workflow-1"), ["completed", "completed"]);
    let told = "▸ Review\n3 files changed\nagent #1 linter started\nagent #1 completed\n";
    assert_eq!(server.text("workflow-1"), told);
}

#[test]
fn rust() {
    assert!(include_str!("../../examples/squares.rs").ends_with(example("Rust")));
    let server = TestServer::start(&[]);
    let program = Path::new(env!("CARGO_BIN_EXE_porthole")).with_file_name("examples/squares");
    assert!(program.exists(), "build it first: cargo test, or cargo build --example squares");
    run(&server, &mut Command::new(program));
    assert_eq!(ending(&server, "math-1"), ["completed", ""]);
    assert_eq!(server.text("math-1"), "1² = 1\n2² = 4\n3² = 9\n");
}
