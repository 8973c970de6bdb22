//! `porthole run` on a terminal.

use std::os::unix::process::ExitStatusExt;
use std::process::Command;

use porthole_core::Chunk;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;
use tempfile::TempDir;

use crate::keyboard::Keyboard;
use crate::support::{TestServer, porthole, wait_for};
use crate::{ending, wait_for_text};

fn run(server: &TestServer, arguments: &[&str]) -> Keyboard {
    let mut command = server.porthole();
    command.arg("run").args(arguments);
    Keyboard::start(command)
}

#[test]
fn the_job_has_a_terminal_of_the_same_size_and_follows_a_resize() {
    let server = TestServer::start(&[]);
    let script = "trap 'stty size; exit' WINCH; [ -t 0 -a -t 1 -a -t 2 ] && stty size
                  while :; do sleep 0.02; done";
    let mut keyboard = run(&server, &["-c", script]);
    keyboard.expect("40 100\r\n");
    keyboard.resize(61, 17);
    keyboard.expect("17 61\r\n");
    ending(&server, "bash-1");
    let chunks = json!([
        { "at": 0, "text": "40 100\r\n", "size": { "cols": 100, "rows": 40 } },
        { "at": 8, "text": "17 61\r\n", "size": { "cols": 61, "rows": 17 } },
    ]);
    let stored = server.get("/api/activities/bash-1/output")["chunks"].take();
    let mut stored: Vec<Chunk> = serde_json::from_value(stored).unwrap();
    // A terminal may deliver a line in parts.
    stored.dedup_by(|part, line| {
        let rest = Chunk { at: line.end(), text: part.text.clone(), ..line.clone() };
        let continues = *part == rest && !line.text.ends_with('\n');
        if continues {
            line.text.push_str(&part.text);
        }
        continues
    });
    assert_eq!(json!(stored), chunks);
}

#[test]
fn no_pty_gives_pipes_on_a_terminal() {
    let server = TestServer::start(&[]);
    let shown = run(&server, &["--no-pty", "-c", "[ -t 1 ] || [ -t 2 ] || echo pipes"]).finish().1;
    assert!(shown.starts_with("pipes\r\n"), "{shown}");
}

#[test]
fn a_prompt_is_mirrored_at_once_and_a_hidden_answer_never() {
    let server = TestServer::start(&[]);
    let mut keyboard = run(&server, &["-c", "read -sp 'Password: ' word; echo ${#word}"]);
    wait_for_text(&server, "bash-1", "Password: ");
    keyboard.press("opensesame\r");
    wait_for_text(&server, "bash-1", "Password: 10\r\n");
}

#[test]
fn the_terminal_is_restored_on_every_exit() {
    let server = TestServer::start(&[]);
    let signal = |signal| {
        move |keyboard: &mut Keyboard| {
            kill_process(Pid::from_child(&keyboard.child), signal).unwrap();
        }
    };
    type Ending<'a> = (&'a dyn Fn(&mut Keyboard), Option<i32>);
    let endings: [Ending; 5] = [
        (&|keyboard| keyboard.press("\x04"), None),
        (&|keyboard| keyboard.press("\x03"), Some(libc::SIGINT)),
        (&signal(Signal::TERM), Some(libc::SIGTERM)),
        (&signal(Signal::HUP), Some(libc::SIGHUP)),
        (&signal(Signal::KILL), Some(libc::SIGKILL)),
    ];
    for (end, expected) in endings {
        let mut keyboard = run(&server, &["-c", "stty -echo; echo ready; exec cat"]);
        keyboard.expect("ready");
        assert_ne!(keyboard.modes(), keyboard.first_modes);
        end(&mut keyboard);
        assert_eq!(keyboard.finish().0.signal(), expected);
        wait_for("the modes to be back", || {
            (keyboard.modes() == keyboard.first_modes).then_some(())
        });
    }
}

#[test]
fn ctrl_z_stops_the_job_and_fg_continues_it() {
    let server = TestServer::start(&[]);
    let mut shell = Command::new("bash");
    shell.args(["--norc", "--noprofile", "-i"]).env_clear().env("PS1", "prompt> ");
    shell.env("PATH", std::env::var_os("PATH").unwrap()).env("HISTFILE", "/dev/null");
    shell.env("P", env!("CARGO_BIN_EXE_porthole"));
    shell.env("PORTHOLE_WORKSPACE", server.workspace.path());
    let mut keyboard = Keyboard::start(shell);
    keyboard.expect("prompt> ");
    keyboard.press("$P run -c 'echo $((6*7)); read x; echo got-$x; exec sleep 600'\r");
    keyboard.expect("42\r\n");
    keyboard.press("\x1a");
    keyboard.expect("Stopped");
    keyboard.expect("prompt> ");
    let at_prompt = keyboard.modes();
    keyboard.press("fg\r");
    wait_for("the job to have the keyboard", || {
        let modes = keyboard.modes();
        (modes != at_prompt && modes != keyboard.first_modes).then_some(())
    });
    keyboard.press("it\r");
    keyboard.expect("got-it");
    keyboard.press("\x03");
    keyboard.expect("prompt> ");
    keyboard.press("echo status-$?\r");
    keyboard.expect("status-130");
    assert_eq!(ending(&server, "bash-1"), ["killed", "signal: SIGINT"]);
}

#[test]
fn a_fault_in_watching_is_one_line() {
    let workspace = TempDir::new().unwrap();
    let mut command = porthole(workspace.path());
    command.args(["run", "--", "echo", "done"]);
    let (status, shown) = Keyboard::start(command).finish();
    assert!(status.success());
    let lines: Vec<_> = shown.lines().collect();
    assert!(matches!(lines[..], ["done", line] if line.contains("porthole serve")), "{shown}");
}

#[test]
fn a_child_in_the_background_keeps_its_terminal_and_then_nothing_is_left() {
    let server = TestServer::start(&[]);
    let gate = server.workspace.path().join("gate");
    let job = "(until [ -e $GATE ]; do sleep 0.02; done; echo late >/dev/tty) & echo leader $PPID.";
    let mut shell = Command::new("sh");
    shell.args(["-c", "$P run -c \"$JOB\"; echo returned; read line"]).env("JOB", job);
    shell.env("P", env!("CARGO_BIN_EXE_porthole")).env("GATE", &gate);
    shell.env("PORTHOLE_WORKSPACE", server.workspace.path());
    let mut keyboard = Keyboard::start(shell);
    keyboard.expect("returned");
    std::fs::write(gate, "").unwrap();
    keyboard.expect("late");
    keyboard.press("\r");
    let shown = keyboard.finish().1;
    let leader = shown.split(['.', ' ']).nth(1).unwrap();
    wait_for("the leader to go", || {
        let state = Command::new("ps").args(["-o", "stat=", "-p", leader]).output().unwrap().stdout;
        (state.is_empty() || state.starts_with(b"Z")).then_some(())
    });
}
