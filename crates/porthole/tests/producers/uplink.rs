//! The library's uplink, against the real server.

use crate::support::{TestServer, wait_for};
use porthole_core::{OpenSpec, Opener, Size, Status};
use porthole_producer::{Address, ConnectError, Uplink};
use rustix::process::Signal;
use serde_json::json;

fn uplink_to(server: &TestServer) -> Uplink {
    Uplink::to(Address { url: server.url.clone(), token: server.token.clone() })
}

#[test]
fn text_detail_size_and_ending_arrive() {
    let server = TestServer::start(&[]);
    let uplink = uplink_to(&server);
    let job = uplink.open(OpenSpec::new("bash", "x".repeat(100_000))).unwrap();
    job.append("one", None, false);
    job.update_detail("halfway");
    server.wait_for_row(|row| row["detail"] == "halfway" && row["outputTotal"] == 3);
    job.resize(Size { cols: 80, rows: 24 });
    job.append("two", None, true);
    job.end(Status::Failed, Some("exit code: 3"));
    let row = server.wait_for_row(|row| row["status"] == "failed");
    assert_eq!((&row["detail"], &row["key"]), (&json!("exit code: 3"), &json!(job.key())));
    let resized =
        json!({ "at": 3, "text": "two", "gapBefore": true, "size": { "cols": 80, "rows": 24 } });
    assert_eq!(
        server.get("/api/activities/bash-1/output")["chunks"],
        json!([{ "at": 0, "text": "one" }, resized])
    );
}

#[test]
fn a_restarted_server_gets_what_is_retained_and_an_exact_gap() {
    let mut server = TestServer::start(&[
        "--no-history",
        "--retain-bytes",
        "64MiB",
        "--settled-retain-bytes",
        "64MiB",
    ]);
    let uplink = uplink_to(&server);
    let job = uplink.open(OpenSpec::new("bash", "long job")).unwrap();
    job.append("early", None, false);
    let before = server.wait_for_row(|row| row["outputTotal"] == 5);
    server.kill();
    let bulk: String = (0..2_500_000).map(|line| format!("{line}\n")).collect();
    job.append(&bulk, None, false);
    server.restart();
    job.end(Status::Completed, None);

    let after = server.wait_for_row(|row| row["status"] == "completed");
    assert_eq!((&after["key"], &after["startedAt"]), (&before["key"], &before["startedAt"]));
    assert_eq!(after["outputTotal"], 5 + bulk.len());
    let lost = after["outputEarliest"].as_u64().unwrap() as usize;
    assert!((5 + bulk.len() - lost).abs_diff(16 << 20) < 2048);
    let log = server.get("/api/activities/bash-1/log");
    assert!(log == format!("\n[porthole: {lost} bytes lost]\n{}", &bulk[lost - 5..]));
}

#[test]
fn finish_gives_up_on_a_frozen_server_which_still_learns_the_ending() {
    let server = TestServer::start(&[]);
    let uplink = uplink_to(&server);
    let job = uplink.open(OpenSpec::new("bash", "job")).unwrap();
    server.wait_for_row(|_| true);
    server.signal(Signal::STOP);
    wait_for("the server to be frozen", || {
        (uplink.finish() == Err(ConnectError::Stalled)).then_some(())
    });
    job.append("unheard", None, false);
    job.end(Status::Completed, None);
    assert_eq!(uplink.finish(), Err(ConnectError::Stalled));
    drop(uplink);
    server.signal(Signal::CONT);
    assert_eq!(server.wait_for_row(|row| row["status"] == "completed")["outputTotal"], 7);
}

#[test]
fn finish_names_a_refusal() {
    let server = TestServer::start(&["--require-session"]);
    for (token, cause) in [(server.token.clone(), "sessionId"), (server.mint(&[]), "may only read")]
    {
        let uplink = Uplink::to(Address { url: server.url.clone(), token });
        uplink.open(OpenSpec::new("bash", "job")).unwrap().end(Status::Completed, None);
        let refusal = wait_for("an answer", || {
            uplink.finish().err().filter(|it| *it != ConnectError::Stalled)
        });
        assert!(refusal.to_string().contains(cause), "{refusal}");
    }
}
