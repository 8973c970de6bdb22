//! The real binary and a real server, for tests.

#![allow(dead_code)] // Each test file uses its own part.

mod nats;
pub mod socket;

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use nats::Nats;
use porthole_producer::Address;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use socket::Socket;
use tempfile::TempDir;

/// How long a test waits for something that should happen at once.
pub const PATIENCE: Duration = Duration::from_secs(30);

/// The binary, in `workspace`, with none of the user's own Porthole settings.
pub fn porthole(workspace: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_porthole"));
    for name in [
        "PORTHOLE_URL",
        "PORTHOLE_TOKEN",
        "PORTHOLE_SESSION",
        "PORTHOLE_SECRET",
        "PORTHOLE_SPOOL",
        "CI",
    ] {
        command.env_remove(name);
    }
    command.env("PORTHOLE_WORKSPACE", workspace).env("XDG_CONFIG_HOME", workspace.join("config"));
    command
}

/// Polls until `probe` gives something.
#[track_caller]
pub fn wait_for<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// Everything under `path`, and itself, in order.
pub fn tree(path: &Path) -> Vec<PathBuf> {
    let inside =
        std::fs::read_dir(path).into_iter().flatten().flatten().flat_map(|it| tree(&it.path()));
    let mut paths: Vec<_> = inside.chain([path.to_owned()]).collect();
    paths.sort();
    paths
}

/// The files under `path` that have this text in them.
pub fn files_with(path: &Path, text: &str) -> Vec<PathBuf> {
    let has_it = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).contains(text);
    tree(path)
        .into_iter()
        .filter(|file| file.is_file() && std::fs::read(file).is_ok_and(has_it))
        .collect()
}

/// `porthole serve` on a free port, in a workspace of its own. Dropping it kills it.
pub struct TestServer {
    pub workspace: TempDir,
    pub url: String,
    pub token: String,
    flags: Vec<String>,
    process: Child,
    nats: Option<Nats>,
}

impl TestServer {
    pub fn start(flags: &[&str]) -> Self {
        Self::start_in(TempDir::new().unwrap(), flags)
    }

    pub fn start_in(workspace: TempDir, flags: &[&str]) -> Self {
        Self::logging_to(Stdio::inherit(), workspace, flags)
    }

    /// The server's stderr is `log`, until it is restarted.
    pub fn logging_to(log: Stdio, workspace: TempDir, flags: &[&str]) -> Self {
        let nats = Nats::if_wanted(flags);
        let store = nats.iter().flat_map(|nats| ["--nats", &nats.url]);
        let flags: Vec<_> = store.chain(flags.iter().copied()).map(str::to_owned).collect();
        let (process, Address { url, token }) = serve(workspace.path(), "127.0.0.1:0", &flags, log);
        Self { workspace, url, token, flags, process, nats }
    }

    pub fn is_on_nats(&self) -> bool {
        self.nats.is_some()
    }

    /// The workspace whose journal is served: on NATS, the server's copy.
    pub fn served(&self) -> PathBuf {
        self.workspace.path().join(if self.is_on_nats() { "state/cluster/replica" } else { "" })
    }

    pub fn pid(&self) -> Pid {
        Pid::from_child(&self.process)
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(self.pid(), signal).unwrap();
    }

    /// Waits for it to exit by itself.
    pub fn exit_status(&mut self) -> std::process::ExitStatus {
        wait_for("the server to exit", || self.process.try_wait().unwrap())
    }

    /// SIGKILL.
    pub fn kill(&mut self) {
        let _ = self.process.kill();
        self.process.wait().unwrap();
    }

    /// Kills it if it lives, and starts it again on the same port.
    pub fn restart(&mut self) {
        self.kill();
        (self.process, _) =
            serve(self.workspace.path(), self.host(), &self.flags, Stdio::inherit());
    }

    /// `127.0.0.1:PORT`.
    pub fn host(&self) -> &str {
        self.url.trim_start_matches("http://")
    }

    /// The binary, in this server's workspace.
    pub fn porthole(&self) -> Command {
        porthole(self.workspace.path())
    }

    /// What the binary prints with these arguments; it must succeed.
    #[track_caller]
    pub fn stdout_of(&self, arguments: &[&str]) -> String {
        let output = self.porthole().args(arguments).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    /// The exit code, stdout and stderr of the binary with these arguments.
    pub fn outcome_of(&self, arguments: &[&str]) -> (i32, String, String) {
        let output = self.porthole().args(arguments).output().unwrap();
        let [out, err] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
        (output.status.code().unwrap(), out, err)
    }

    /// The matches of `porthole search` with these arguments.
    #[track_caller]
    pub fn search(&self, arguments: &[&str]) -> Vec<Value> {
        let (code, out, err) = self.outcome_of(&[&["search", "--json"], arguments].concat());
        assert_eq!(code, i32::from(out.is_empty()), "{err}");
        out.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// The workspace's files and the cluster's subjects that have this text.
    pub fn traces_of(&self, text: &str) -> Vec<String> {
        let files =
            files_with(self.workspace.path(), text).into_iter().map(|it| it.display().to_string());
        files.chain(self.nats.iter().flat_map(|nats| nats.subjects_with(text))).collect()
    }

    /// Right after a deletion. A cluster first lets attached viewers have the end of the output.
    #[track_caller]
    pub fn assert_no_trace(&self, text: &str) {
        let deadline = Instant::now() + PATIENCE * u32::from(self.is_on_nats());
        while let [trace, ..] = &self.traces_of(text)[..] {
            assert!(Instant::now() < deadline, "{text} is still in {trace}");
            std::thread::sleep(Duration::from_millis(200));
        }
    }

    /// `porthole token` with these flags.
    pub fn mint(&self, flags: &[&str]) -> String {
        self.stdout_of(&[&["token"], flags].concat()).trim().to_owned()
    }

    /// A request with exactly these headers. Gives the status and the body.
    pub fn request(
        &self,
        method: &str,
        path: &str,
        headers: &[(&str, &str)],
        body: &[u8],
    ) -> (u16, String) {
        let config = ureq::Agent::config_builder().http_status_as_error(false).proxy(None);
        let agent = config.max_redirects(0).timeout_global(Some(PATIENCE)).build().new_agent();
        let request =
            ureq::http::Request::builder().method(method).uri(format!("{}{path}", self.url));
        let request =
            headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        let mut response = match body {
            [] => agent.run(request.body(()).unwrap()),
            body => agent.run(request.body(body).unwrap()),
        }
        .unwrap();
        (response.status().as_u16(), response.body_mut().with_config().read_to_string().unwrap())
    }

    /// A JSON request under `token`; a null `body` is none. An answer that is no JSON is a string.
    pub fn call_as(&self, token: &str, method: &str, path: &str, body: Value) -> (u16, Value) {
        let body = if body.is_null() { String::new() } else { body.to_string() };
        let bearer = format!("Bearer {token}");
        let (status, text) =
            self.request(method, path, &[("authorization", &bearer)], body.as_bytes());
        (status, serde_json::from_str(&text).unwrap_or(Value::String(text)))
    }

    /// A JSON request under the workspace's token.
    pub fn call(&self, method: &str, path: &str, body: Value) -> (u16, Value) {
        self.call_as(&self.token, method, path, body)
    }

    /// The same; it must succeed.
    #[track_caller]
    pub fn ok(&self, method: &str, path: &str, body: Value) -> Value {
        let (status, answer) = self.call(method, path, body);
        assert!((200..300).contains(&status), "{method} {path}: {status} {answer}");
        answer
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.ok("GET", path, Value::Null)
    }

    /// Opens a `bash` activity with these further fields, and gives its row.
    pub fn open(&self, mut fields: Value) -> Value {
        fields["kind"] = "bash".into();
        fields["label"] = fields["label"].as_str().unwrap_or("job").into();
        self.ok("POST", "/api/activities", fields)
    }

    pub fn append(&self, id: &str, text: &str) {
        self.ok("POST", &format!("/api/activities/{id}/output"), json!({ "text": text }));
    }

    pub fn end(&self, id: &str) {
        self.ok("POST", &format!("/api/activities/{id}/end"), json!({ "status": "completed" }));
    }

    /// All the text that the server holds of an activity.
    pub fn text(&self, id: &str) -> String {
        text_of(&self.get(&format!("/api/activities/{id}/output?from=0")))
    }

    /// One figure of `/metrics`, by its name after `porthole_`.
    pub fn metric(&self, name: &str) -> u64 {
        let (text, name) = (self.get("/metrics"), format!("porthole_{name} "));
        let figure = text.as_str().unwrap().lines().find_map(|line| line.strip_prefix(&name));
        figure.unwrap().parse().unwrap()
    }

    /// Waits for a row of which `wanted` holds.
    /// Its patience starts again whenever output arrives, since a courier gives way to other tests.
    #[track_caller]
    pub fn wait_for_row(&self, wanted: impl Fn(&Value) -> bool) -> Value {
        let mut most = 0;
        loop {
            let found = wait_for("a row", || {
                let rows = self.get("/api/activities").as_array()?.clone();
                let total: u64 = rows.iter().filter_map(|row| row["outputTotal"].as_u64()).sum();
                let (found, before) = (rows.into_iter().find(&wanted), most);
                most = most.max(total);
                (found.is_some() || most > before).then_some(found)
            });
            if let Some(row) = found {
                return row;
            }
        }
    }

    /// A socket on `/api/watch`, in the JSON form.
    pub fn watch(&self, token: &str) -> Socket {
        Socket::connect(self, "/api/watch", &[("authorization", &format!("Bearer {token}"))])
            .unwrap()
    }
}

impl Drop for TestServer {
    fn drop(&mut self) {
        self.kill();
    }
}

fn serve(workspace: &Path, listen: &str, flags: &[String], log: Stdio) -> (Child, Address) {
    let mut command = porthole(workspace);
    command
        .args(["serve", "--listen", listen])
        .args(flags)
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(log);
    let mut process = command.spawn().unwrap();
    let mut greeting = String::new();
    BufReader::new(process.stdout.as_mut().unwrap()).read_line(&mut greeting).unwrap();
    assert!(greeting.contains("#token="), "the server did not start");
    (process, Address::of_workspace(workspace).unwrap())
}

/// The text of a read or an output frame.
pub fn text_of(output: &Value) -> String {
    output["chunks"]
        .as_array()
        .unwrap()
        .iter()
        .map(|chunk| chunk["text"].as_str().unwrap())
        .collect()
}
