//! The first promise where room is short: on a full disk, under low limits, and as a container's
//! first process. Each line gives the same output bare and under Porthole. They need Linux's user
//! namespaces.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use crate::feed;
use crate::support::TestServer;

/// Runs `line` in Bash, as the root of a user namespace, with `@` as nothing and as `porthole run`.
/// Gives its output, which must be the same.
#[track_caller]
fn alike(server: &TestServer, line: &str) -> String {
    let [bare, watched] = ["", "$P run --"].map(|prefix| {
        let folder = tempfile::tempdir().unwrap();
        let mut bash = Command::new("unshare");
        bash.args(["--map-root-user", "--mount", "bash", "-c", &line.replace('@', prefix)]);
        bash.current_dir(&folder).env_clear().env("PATH", std::env::var_os("PATH").unwrap());
        bash.env("P", env!("CARGO_BIN_EXE_porthole"));
        let output = feed(bash.env("PORTHOLE_WORKSPACE", server.workspace.path()), b"");
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        format!("{text}{}", output.status)
    });
    assert_eq!(bare, watched, "{line}");
    bare
}

#[test]
fn on_a_full_disk() {
    let server = TestServer::start(&[]);
    let disk = "mkdir disk; mount -t tmpfs -o size=64k full disk || exit; echo data >original";
    let fill = "cat /dev/zero >disk/fill 2>/dev/null";
    for (before, job, expected) in [
        (fill, "cat original && rm original", "status 1\ndisk\noriginal\n"),
        (fill, "for n in 1 2 3; do /bin/echo $n; done; touch finished", "finished\noriginal\n"),
        (":", "head -c 99999 /dev/zero && rm original", "status 1\ndisk\noriginal\n"),
    ] {
        for route in [">disk/log", ">>disk/log", ">disk/log 2>&1", "2>disk/log >&2"] {
            let line = format!("{disk}; {before}; @ sh -c '{job}' {route}; echo status $?; ls");
            let output = alike(&server, &line);
            assert!(output.contains(expected), "{line}: {output}");
        }
    }
}

#[test]
fn under_a_limit_on_the_size_of_files() {
    let server = TestServer::start(&[]);
    let line = "ulimit -f 1; trap '' XFSZ; @ sh -c 'seq 999 || echo full >&2' >log; wc -c <log";
    assert!(alike(&server, line).contains("1024\n"));
}

#[test]
fn with_few_descriptors() {
    let server = TestServer::start(&[]);
    // The child in the background needs a relay, which takes descriptors at the very end.
    let job = "sh -c '/bin/echo ok; tail -f --pid $$ -s 0.01 /dev/null &'";
    let line = format!("for n in $(seq 6 44); do (ulimit -n $n; @ {job}; echo $?) | cat; done");
    assert_eq!(alike(&server, &line).matches("ok\n0\n").count(), 39);
}

#[test]
fn with_little_memory() {
    let server = TestServer::start(&[]);
    let flood = "yes 'a line of some ordinary length' | head -c 40000000";
    let limits =
        ["-v 100000", "-v 200000", "-v 220000", "-v 300000", "-d 20000", "-d 140000", "-t 1"];
    for limit in limits {
        let output = alike(&server, &format!("ulimit {limit}; @ sh -c \"{flood}\" | wc -c"));
        assert!(output.starts_with("40000000\n"), "{limit}: {output}");
    }
    let piped = alike(&server, &format!("ulimit -d 20000; {flood} | $P pipe | wc -c"));
    assert!(piped.starts_with("40000000\n"), "{piped}");
}

#[test]
fn with_few_processes() {
    let folder = tempfile::tempdir().unwrap();
    fs::set_permissions(&folder, fs::Permissions::from_mode(0o755)).unwrap();
    let copy = folder.path().join("porthole");
    assert!(
        Command::new("cp")
            .arg(env!("CARGO_BIN_EXE_porthole"))
            .arg(&copy)
            .status()
            .unwrap()
            .success()
    );
    // The limit does not bind root. In a namespace of its own, it counts only these processes.
    let user = if rustix::process::getuid().is_root() { "setpriv --reuid 65534" } else { "" };
    for limit in 1..8 {
        let [bare, watched] = ["", "./porthole run --"].map(|prefix| {
            let job = "sh -c '/bin/echo a | cat | cat'";
            let line = format!("exec {user} unshare --user prlimit --nproc={limit} {prefix} {job}");
            let output = feed(Command::new("sh").args(["-c", &line]).current_dir(&folder), b"");
            (output.status, output.stdout)
        });
        assert_eq!(bare, watched, "{limit}");
        assert!(limit < 4 || bare.1 == b"a\n", "{limit}: {bare:?}");
    }
}

#[test]
fn as_the_first_process_orphans_are_reaped() {
    let server = TestServer::start(&[]);
    let job = "orphan=$(true & echo $!); for n in $(seq 3000); do \
               [ -e /proc/$orphan ] || { echo reaped; exit 3; }; sleep 0.01; done";
    let line = format!("unshare --pid --fork --mount-proc @ bash -c '{job}'");
    assert_eq!(alike(&server, &line), "reaped\nexit status: 3");
}

#[test]
fn sigkill_reaches_a_job_that_the_system_does_not_tie_to_its_parent() {
    let server = TestServer::start(&[]);
    let job = "setpriv --pdeathsig clear sh -c 'echo ready; exec sleep 600'";
    let line =
        format!("mkfifo out; @ {job} 3>out >&3 & {{ read; kill -9 $!; wait; cat; }} <out 2>&-");
    assert_eq!(alike(&server, &line), "exit status: 0");
}
