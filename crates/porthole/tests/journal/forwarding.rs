//! An agent on another machine: two workspaces, and a proxy between them that drops connections.

use std::io::{self, Read};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread;

use serde_json::{Value, json};

use crate::claude::{Claude, activity, text_of};
use crate::support::{TestServer, wait_for};

const UP: usize = 0;
const DOWN: usize = 1;
/// Requests reach the server, and the connection drops in place of the answer.
const DEAF: usize = 2;

#[derive(Default)]
struct Proxy {
    mode: AtomicUsize,
    dropped: AtomicUsize,
}

impl Proxy {
    fn start(server: &TestServer) -> (Arc<Self>, String) {
        let (proxy, host) = (Arc::<Self>::default(), server.host().to_owned());
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (url, own) = (format!("http://{}", listener.local_addr().unwrap()), proxy.clone());
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let Ok(server) = TcpStream::connect(&host) else { return };
                let (back, to) = (server.try_clone().unwrap(), client.try_clone().unwrap());
                own.clone().carry(client, server, &[DOWN]);
                own.clone().carry(back, to, &[DOWN, DEAF]);
            }
        });
        (proxy, url)
    }

    fn carry(self: Arc<Self>, mut from: TcpStream, mut to: TcpStream, cut_in: &'static [usize]) {
        thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(length @ 1..) = from.read(&mut buffer) {
                if cut_in.contains(&self.mode.load(SeqCst)) {
                    self.dropped.fetch_add(1, SeqCst);
                    break;
                }
                let _ = io::copy(&mut &buffer[..length], &mut to);
            }
            let _ = (from.shutdown(Shutdown::Both), to.shutdown(Shutdown::Both));
        });
    }

    /// Does `work` in this mode, and waits until a connection has been dropped for it.
    fn fail(&self, mode: usize, work: impl FnOnce()) {
        let before = self.dropped.load(SeqCst);
        self.mode.store(mode, SeqCst);
        work();
        wait_for("a dropped connection", || (self.dropped.load(SeqCst) > before).then_some(()));
    }
}

fn remote(url: String, token: &str) -> Claude {
    let env = vec![("PORTHOLE_URL", url), ("PORTHOLE_TOKEN", token.to_owned())];
    let claude = Claude { env, ..Claude::new() };
    claude.install();
    claude.prompt("Fix the build");
    claude
}

fn wait_for_status(claude: &Claude, words: &str) {
    wait_for(words, || {
        let output = claude.porthole(&["status"]).output().unwrap();
        let said = String::from_utf8(output.stdout).unwrap();
        said.lines()
            .any(|line| line.starts_with("forwarding") && line.contains(words))
            .then_some(())
    });
}

#[test]
fn rows_and_output_arrive_once_and_in_order_through_outages() {
    let server = TestServer::start(&[]);
    let (proxy, url) = Proxy::start(&server);
    let claude = remote(url, &server.token);
    let mut running = claude.run("c1", "echo before; read; echo during");
    activity(&server, "c1", "running");
    wait_for_status(&claude, "no events are waiting");

    let edit = |n: u32| claude.call(&n.to_string(), "Edit", json!({"file_path": n.to_string()}));
    proxy.fail(DEAF, || edit(0));
    // More than the log holds, so that some have been archived by the time that they can go.
    proxy.fail(DOWN, || {
        running.go_on();
        running.finish();
        (1..410).for_each(edit);
        claude.stop("Fixed");
    });
    wait_for_status(&claude, "events are waiting; ");
    proxy.mode.store(UP, SeqCst);

    claude.wait_until(&server, "idle");
    let (mut lines, mut query) = (Vec::new(), Some(String::new()));
    while let Some(before) = query {
        let page = server.get(&format!("/api/events{before}"));
        lines.splice(..0, page["rows"].as_array().unwrap().iter().map(|row| row["line"].clone()));
        query = page["earlier"].as_str().map(|it| format!("?before={it}"));
    }
    assert_eq!((lines.len(), Value::from(lines)), (413, claude.home.lines().into()));
    assert_eq!(text_of(&server, &activity(&server, "c1", "completed")), "before\nduring\n");
    wait_for_status(&claude, "no events are waiting");
}

#[test]
fn rows_wait_for_a_token_that_works() {
    let server = TestServer::start(&[]);
    let mut claude = remote(server.url.clone(), "wrong");
    wait_for_status(&claude, "it answered 401");
    claude.env.push(("PORTHOLE_TOKEN", server.token.clone()));
    claude.stop("Fixed");
    claude.wait_until(&server, "idle");
    assert_eq!(server.get("/api/events")["rows"].as_array().unwrap().len(), 2);
}
