//! Stands in for a service that takes alerts.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::mpsc::{self, channel};
use std::thread;
use std::time::Instant;

use serde_json::Value;

use crate::support::PATIENCE;

pub const OK: &str = "200 OK";
/// Closes the connection with no answer.
pub const NOTHING: &str = "";

pub struct Post {
    /// Such as `POST /hook HTTP/1.1`.
    pub line: String,
    /// By their names in lower case.
    pub headers: BTreeMap<String, String>,
    pub body: String,
    pub at: Instant,
}

impl Post {
    pub fn json(&self) -> Value {
        assert_eq!(self.headers["content-type"], "application/json");
        serde_json::from_str(&self.body).unwrap()
    }
}

pub struct Receiver {
    /// `127.0.0.1:PORT`.
    pub host: String,
    posts: mpsc::Receiver<Post>,
}

impl Receiver {
    /// Gives these answers in turn, and then takes everything.
    pub fn answering(answers: &'static [&'static str]) -> Self {
        let mut answers = answers.iter();
        Self::with(move |_| answers.next().unwrap_or(&OK))
    }

    /// An answer is a status, any headers, and after a blank line any body.
    pub fn with(mut answer: impl FnMut(&Post) -> &'static str + Send + 'static) -> Self {
        let (listener, (sender, posts)) = (TcpListener::bind("127.0.0.1:0").unwrap(), channel());
        let host = listener.local_addr().unwrap().to_string();
        thread::spawn(move || {
            for mut stream in listener.incoming().flatten().map(BufReader::new) {
                let mut head =
                    stream.by_ref().lines().map_while(Result::ok).take_while(|it| !it.is_empty());
                let line = head.next().unwrap_or_default();
                let header = |line: String| {
                    line.split_once(": ").map(|(a, b)| (a.to_lowercase(), b.to_owned()))
                };
                let headers: BTreeMap<_, _> = head.filter_map(header).collect();
                let length = headers.get("content-length").map_or(0, |it| it.parse().unwrap());
                let body = std::io::read_to_string(stream.by_ref().take(length)).unwrap();
                let post = Post { line, headers, body, at: Instant::now() };
                let answer = answer(&post);
                let (head, body) = answer.split_once("\r\n\r\n").unwrap_or((answer, ""));
                if answer != NOTHING {
                    let _ = write!(
                        stream.get_mut(),
                        "HTTP/1.0 {head}\r\ncontent-length: {}\r\n\r\n{body}",
                        body.len()
                    );
                }
                let _ = sender.send(post);
            }
        });
        Self { host, posts }
    }

    pub fn url(&self) -> String {
        format!("http://{}/hook", self.host)
    }

    /// Drops the posts so far.
    pub fn forget(&self) {
        self.posts.try_iter().for_each(drop);
    }

    #[track_caller]
    pub fn next(&self) -> Post {
        self.posts.recv_timeout(PATIENCE).unwrap()
    }
}
