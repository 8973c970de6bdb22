//! A NATS server for one test, so that the tests of a single server can run on the cluster's store.

use std::process::{Child, Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

use super::wait_for;

/// Dropping it kills it.
pub struct Nats {
    pub url: String,
    process: Child,
    _folder: TempDir,
}

impl Nats {
    /// One with JetStream, if `PORTHOLE_TEST_NATS` asks for it and the server is to have history.
    pub fn if_wanted(flags: &[&str]) -> Option<Self> {
        std::env::var_os("PORTHOLE_TEST_NATS").filter(|_| !flags.contains(&"--no-history"))?;
        let folder = TempDir::new().unwrap();
        let mut command = Command::new("nats-server");
        command.args(["-js", "--addr", "127.0.0.1", "--port", "-1"]).stderr(Stdio::null());
        command.arg("--store_dir").arg(folder.path()).arg("--ports_file_dir").arg(folder.path());
        let process = command.spawn().expect("nats-server must be on PATH");
        let file = folder.path().join(format!("nats-server_{}.ports", process.id()));
        let url = wait_for("nats-server", || {
            let ports: Value = serde_json::from_slice(&std::fs::read(&file).ok()?).ok()?;
            Some(ports["nats"][0].as_str()?.to_owned())
        });
        Some(Self { url, process, _folder: folder })
    }

    /// The subjects of the stored messages that have this text.
    pub fn subjects_with(&self, text: &str) -> Vec<String> {
        tokio::runtime::Runtime::new().unwrap().block_on(async {
            let (context, mut found) = (
                async_nats::jetstream::new(async_nats::connect(&self.url).await.unwrap()),
                Vec::new(),
            );
            for name in ["ROWS", "OUTPUT", "EVENTS", "CLAIMS"] {
                let stream = context.get_stream(format!("PORTHOLE_{name}")).await.unwrap();
                for seq in 1..=stream.cached_info().state.last_sequence {
                    let message = stream.get_raw_message(seq).await.ok();
                    let message =
                        message.filter(|it| String::from_utf8_lossy(&it.payload).contains(text));
                    found.extend(message.map(|it| it.subject.to_string()));
                }
            }
            found
        })
    }
}

impl Drop for Nats {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
