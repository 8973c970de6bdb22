//! The first promise: each command gives the same stdout, stderr and status bare and under
//! Porthole, whatever state the server is in.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Command, Output, Stdio};
use std::sync::LazyLock;
use std::{fs, thread};

use rustix::process::Signal;
use tempfile::TempDir;

use crate::feed;
use crate::keyboard::Keyboard;
use crate::support::{TestServer, wait_for};

/// `(job, line)`: the job is a script, and the shell line around it calls it `@`. Every job gets
/// [`INPUT`] on stdin.
const CASES: &[(&str, &str)] = &[
    ("true", "exec @"),
    ("exit 3", "exec @"),
    ("exit 255", "exec @"),
    ("echo out; echo err >&2", "exec @"),
    ("printf 'no newline'", "exec @"),
    (r"printf '\000\377\376\033[31m\r\n\342\202'", "exec @"),
    ("head -c 300000 /bin/sh", "exec @"),
    ("for i in $(seq 500); do echo out $i; echo err $i >&2; done", "exec @ 2>&1"),
    ("echo out; echo err >&2", "@ >>$SCRATCH 2>&1; cat $SCRATCH"),
    ("echo out; echo err >&2", "exec @ 3>&1 1>&2 2>&3"),
    ("echo lost; echo status $? >&2", "exec @ >&-"),
    ("echo lost >&2; echo status $?", "exec @ 2>&-"),
    ("exec >&-; echo closed it >&2", "exec @"),
    ("cat; echo status $?", "exec @ <&-"),
    ("cat", "exec @"),
    ("read line; echo got $line", "@; cat"),
    ("echo three >&3", "exec @ 3>&1"),
    ("echo $MY_API_KEY ghp_0123456789abcdefghijklmnopqrstuvwxyz", "MY_API_KEY=swordfish exec @"),
    ("env | grep -v '^_=' | grep -c .; umask; pwd", "umask 027; cd /; exec @"),
    ("kill -HUP $$; echo ignored", "trap '' HUP; exec @"),
    ("echo last; kill -HUP $$", "exec @"),
    ("echo last; kill -INT $$", "exec @"),
    ("echo last; kill -QUIT $$", "exec @"),
    ("echo last; kill -ABRT $$", "exec @"),
    ("echo last; kill -KILL $$", "exec @"),
    ("echo last; kill -SEGV $$", "exec @"),
    ("echo last; kill -PIPE $$", "exec @"),
    ("echo last; kill -ALRM $$", "exec @"),
    ("echo last; kill -TERM $$", "exec @"),
    ("echo last; kill -USR1 $$", "exec @"),
    ("exec yes", "(@; echo status $? >&2) | head -1"),
    ("(until [ -e $SCRATCH.done ]; do sleep 0.02; done; echo late) & echo early", DAEMON),
    (FLOOD, "exec @"),
    ("seq 200000", "@ | (sleep 0.2; cat)"),
];
const FLOOD: &str = "yes 'a line of some ordinary length, é' | head -c 100000000";
/// The child writes only once the job, and so Porthole, has gone.
const DAEMON: &str = "@; echo returned; touch $SCRATCH.done";
const INPUT: &[u8] = b"first\nsecond \xff\x00\nthird";
const PROMPT: &str =
    "printf 'Name? '; read name; stty size; printf '\\033[1m%s\\033[m\\n' $name; exit 4";
/// Holds every job until the test has done what it will to the server.
const GATE: &str = "until [ -e $GATE ]; do sleep 0.05; done";

static BARE: LazyLock<Vec<Output>> = LazyLock::new(|| run_all(None, || ()));

/// Runs every case at once, and calls `midway` while they are held.
fn run_all(workspace: Option<&Path>, midway: impl FnOnce()) -> Vec<Output> {
    let folder = TempDir::new().unwrap();
    let gate = folder.path().join("gate");
    let shell = |index: usize, job: &str, line: &str| {
        let prefix = if workspace.is_some() { "\"$PORTHOLE\" run --" } else { "" };
        let line = line.replace('@', &format!("{prefix} sh -c \"$JOB\""));
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("ulimit -c 0; {line}")]).env_clear();
        shell.env("PATH", std::env::var_os("PATH").unwrap()).env("JOB", format!("{GATE}; {job}"));
        shell.env("PORTHOLE", env!("CARGO_BIN_EXE_porthole")).env("GATE", &gate);
        shell.env("PORTHOLE_WORKSPACE", workspace.unwrap_or(folder.path()));
        shell.env("SCRATCH", folder.path().join(index.to_string()));
        shell
    };
    thread::scope(|scope| {
        let start = |(index, (job, line)): (usize, &(&str, &str))| {
            let mut shell = shell(index, job, line);
            scope.spawn(move || feed(&mut shell, INPUT))
        };
        let mut cases: Vec<_> = CASES.iter().enumerate().map(start).collect();
        cases.push(scope.spawn(|| answer_prompt(shell(CASES.len(), PROMPT, "exec @"))));
        let midway = std::panic::catch_unwind(std::panic::AssertUnwindSafe(midway));
        fs::write(&gate, "").unwrap();
        midway.unwrap();
        cases.into_iter().map(|case| case.join().unwrap()).collect()
    })
}

fn answer_prompt(shell: Command) -> Output {
    let mut keyboard = Keyboard::start(shell);
    keyboard.expect("Name? ");
    keyboard.press("Adx\x7fa\r");
    let (status, shown) = keyboard.finish();
    // On a terminal, and only there, Porthole may add one last line about a fault.
    let (job, remark) = shown.split_once("porthole: ").unwrap_or((&shown, ""));
    assert!(remark.lines().count() <= 1, "{remark}");
    Output { status, stdout: job.into(), stderr: Vec::new() }
}

fn assert_unchanged(workspace: &Path, midway: impl FnOnce()) {
    let brief = |output: &Output| {
        let text = |bytes: &[u8]| {
            format!(
                "{} bytes {:?}",
                bytes.len(),
                bytes[..bytes.len().min(200)].escape_ascii().to_string()
            )
        };
        format!("{}, {}, {}", output.status, text(&output.stdout), text(&output.stderr))
    };
    let (bare, watched) = (&*BARE, run_all(Some(workspace), midway));
    assert_eq!(watched.len(), CASES.len() + 1);
    for (index, (bare, watched)) in bare.iter().zip(&watched).enumerate() {
        assert!(bare == watched, "{:?}\n{}\n{}", CASES.get(index), brief(bare), brief(watched));
    }
}

fn wait_for_every_job(server: &TestServer) {
    wait_for("every job to be mirrored", || {
        (server.get("/api/activities").as_array()?.len() == CASES.len() + 1).then_some(())
    });
}

#[test]
fn with_a_healthy_server() {
    let server = TestServer::start(&[]);
    assert_unchanged(server.workspace.path(), || wait_for_every_job(&server));
}

#[test]
fn a_healthy_server_is_told_of_every_byte_of_a_flood() {
    let server = TestServer::start_in(crate::on_disk(), &[]);
    let mut job = server.porthole();
    assert!(job.args(["run", "-c", FLOOD]).stdout(Stdio::null()).status().unwrap().success());
    let row = server.wait_for_row(|row| row["status"] == "completed");
    assert_eq!(row["outputTotal"], 100_000_000);
}

#[test]
fn with_no_server() {
    assert_unchanged(TempDir::new().unwrap().path(), || ());
}

#[test]
fn with_a_server_frozen_before_or_during_the_job() {
    let server = TestServer::start(&[]);
    assert_unchanged(server.workspace.path(), || {
        wait_for_every_job(&server);
        server.signal(Signal::STOP);
    });
    assert_unchanged(server.workspace.path(), || ());
}

#[test]
fn with_a_server_killed_during_the_job() {
    let server = TestServer::start(&[]);
    assert_unchanged(server.workspace.path(), || {
        wait_for_every_job(&server);
        server.signal(Signal::KILL);
    });
}

#[test]
fn with_a_server_that_answers_garbage() {
    let workspace = TempDir::new().unwrap();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!(r#"{{"url":"http://{}","token":"t"}}"#, listener.local_addr().unwrap());
    fs::create_dir(workspace.path().join("state")).unwrap();
    fs::write(workspace.path().join("state/porthole.json"), address).unwrap();
    thread::spawn(move || {
        for (turn, stream) in listener.incoming().flatten().enumerate() {
            thread::spawn(move || answer_garbage(turn, stream));
        }
    });
    assert_unchanged(workspace.path(), || ());
}

/// Garbage at each level in turn: for HTTP, for frames, for JSON, and for receipts.
fn answer_garbage(turn: usize, mut stream: TcpStream) -> Option<()> {
    let noise: Vec<u8> = (0..5000).map(|index| (index * index + turn) as u8).collect();
    if turn.is_multiple_of(4) {
        stream.read_exact(&mut [0]).ok()?;
        return stream.write_all(&noise).ok();
    }
    let mut socket = tungstenite::accept(stream).ok()?;
    let opening: serde_json::Value =
        serde_json::from_slice(&socket.read().ok()?.into_data()).ok()?;
    let stream_id = &opening["streamId"];
    match turn % 4 {
        1 => socket.get_mut().write_all(&noise).ok(),
        2 => socket.send("{\"type\":".into()).ok(),
        _ => loop {
            let ack = format!(r#"{{"type":"ack","streamId":{stream_id},"next":{}}}"#, u64::MAX);
            socket.send(ack.into()).and_then(|()| socket.read()).ok()?;
        },
    }
}
