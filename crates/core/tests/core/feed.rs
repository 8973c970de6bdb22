//! The viewer's side: shared streams, resuming, and failures.

use porthole_core::feed::{Allowance, Claim, Feed, RECONNECT};
use porthole_core::frames::watch::{ClientMessage, OBSERVE, ObserveRequest, ServerMessage};
use porthole_core::frames::{Fault, Frame};
use porthole_core::*;

use crate::support::{Viewer, World, shown, test};

fn connected() -> Feed {
    let mut feed = Feed::new(1 << 20);
    feed.connected();
    feed
}

/// The observe streams that the feed has asked to open, and the streams that it has cancelled.
fn asked(feed: &mut Feed) -> (Vec<(String, ObserveRequest)>, Vec<String>) {
    let (mut opened, mut cancelled) = (Vec::new(), Vec::new());
    for message in feed.take_outbox() {
        match message {
            ClientMessage::Open { stream_id, endpoint, payload } if endpoint == OBSERVE => {
                opened.push((
                    stream_id,
                    ObserveRequest::from_payload(&serde_json::json!(payload)).unwrap(),
                ));
            }
            ClientMessage::Cancel { stream_id } => cancelled.push(stream_id),
            _ => {}
        }
    }
    (opened, cancelled)
}

fn only_stream(feed: &mut Feed) -> (String, ObserveRequest) {
    let [stream] = asked(feed).0.try_into().unwrap();
    stream
}

fn deliver(feed: &mut Feed, stream: &str, mut viewer: Viewer) {
    for value in viewer.drain() {
        feed.receive(ServerMessage::Item { stream_id: stream.into(), value });
    }
}

fn text(feed: &Feed, claim: &Claim) -> String {
    shown(feed.view(claim.view()).unwrap().output())
}

#[test]
fn one_stream_opens_with_the_first_claim_and_closes_with_the_last() {
    let (world, mut feed) = (World::default(), connected());
    let job = world.open();
    let value = Frame::Baseline { activities: vec![world.row(&job)] };
    feed.receive(ServerMessage::Item { stream_id: "1".into(), value });
    assert!(feed.roster().is_ready());
    assert_eq!(asked(&mut feed), (vec![], vec![]), "a listed row costs no stream");

    let (by_id, by_key) = (feed.observe(job.id()), feed.observe(job.key()));
    let (stream, view) = (only_stream(&mut feed).0, by_id.view());
    assert_eq!(by_key.view(), view);
    feed.release(by_id);
    assert_eq!(asked(&mut feed), (vec![], vec![]));
    feed.release(by_key);
    assert_eq!(asked(&mut feed), (vec![], vec![stream]));
    assert!(feed.view(view).is_none());
}

#[test]
fn a_new_socket_resumes_by_key_from_the_offset_and_a_resend_repeats_nothing() {
    let (world, mut feed) = (World::default(), connected());
    let (job, claim) = (world.open(), feed.observe("bash-1"));
    job.append("one 好", None, false);
    let (stream, _) = only_stream(&mut feed);
    deliver(&mut feed, &stream, world.watch(&job, Some(0)));

    feed.disconnected();
    job.append(" two", None, false);
    feed.connected();
    let (stream, request) = only_stream(&mut feed);
    assert_eq!(request, ObserveRequest { activity: job.key().into(), from: Some(7), resume: true });
    deliver(&mut feed, &stream, world.watch(&job, Some(0)));
    assert_eq!(text(&feed, &claim), "one 好 two");
}

#[test]
fn a_finished_stream_keeps_its_text_and_is_not_opened_again() {
    let (world, mut feed) = (World::default(), connected());
    let (job, first) = (world.open(), feed.observe("bash-1"));
    job.append("all", None, false);
    job.end(Status::Failed, Some("exit code: 3"));
    let (stream, _) = only_stream(&mut feed);
    deliver(&mut feed, &stream, world.watch(&job, Some(0)));

    let second = feed.observe(job.key());
    feed.release(first);
    feed.connected();
    assert_eq!(asked(&mut feed), (vec![], vec![]));
    assert_eq!(text(&feed, &second), "all");
    let view = feed.view(second.view()).unwrap();
    assert_eq!((view.status(), view.detail()), (Status::Failed, Some("exit code: 3")));
}

#[test]
fn a_failure_before_the_first_frame_shows_and_an_old_claim_cannot_wipe_the_next_try() {
    let (world, mut feed) = (World::default(), connected());
    let old = feed.observe("bash-1");
    let error = Fault::from(RegistryError::UnknownActivity("bash-1".into()));
    let (stream_id, _) = only_stream(&mut feed);
    feed.receive(ServerMessage::Error { stream_id, error: error.clone() });
    assert_eq!(feed.view(old.view()).unwrap().error(), Some(&error));

    let (job, new) = (world.open(), feed.observe("bash-1"));
    job.append("here now", None, false);
    let (stream, _) = only_stream(&mut feed);
    deliver(&mut feed, &stream, world.watch(&job, Some(0)));
    feed.release(old);
    assert_eq!(text(&feed, &new), "here now");
}

#[test]
fn frames_of_a_cancelled_stream_do_not_reach_its_successor() {
    let (world, mut feed) = (World::default(), connected());
    let (job, first) = (world.open(), feed.observe("bash-1"));
    job.append("in flight", None, false);
    let (cancelled, _) = only_stream(&mut feed);
    feed.release(first);
    let second = feed.observe("bash-1");
    deliver(&mut feed, &cancelled, world.watch(&job, Some(3)));
    assert_eq!(text(&feed, &second), "");
}

#[test]
fn a_paused_stream_is_acknowledged_only_when_its_last_pause_ends() {
    let (world, mut feed) = (World::default(), connected());
    let (job, claim) = (world.open(), feed.observe("bash-1"));
    let (stream_id, _) = only_stream(&mut feed);
    job.append(&"x".repeat(200_000), None, false);
    feed.pause(claim.view());
    feed.pause(claim.view());
    deliver(&mut feed, &stream_id, world.watch(&job, Some(0)));
    feed.resume(claim.view());
    assert_eq!((feed.take_outbox(), feed.streaming()), (vec![], 1));
    feed.resume(claim.view());
    assert_eq!(feed.take_outbox(), [ClientMessage::Ack { stream_id, next: 200_000 }]);
}

#[test]
fn an_allowance_lets_a_burst_through_and_then_five_windows_a_second() {
    let (mut allowance, now) = (Allowance::default(), 1e6);
    allowance.spend(16 << 20, now);
    assert_eq!(allowance.overdrawn_ms(now + 1.0), None);
    allowance.spend(512 << 10, now);
    assert_eq!(allowance.overdrawn_ms(now).map(f64::round), Some(200.0));
    allowance.spend(u64::MAX, now);
    assert_eq!(allowance.overdrawn_ms(now).map(f64::round), Some(400.0), "no debt lasts longer");
    allowance.spend(16 << 20, now + 7e3);
    assert_eq!(allowance.overdrawn_ms(now + 7e3 + 1.0), None);
}

#[test]
fn the_back_off_doubles_from_half_a_second_to_ten() {
    let mut backoff = RECONNECT;
    assert_eq!(
        [(); 7].map(|()| backoff.next_ms(1.0)),
        [500, 1000, 2000, 4000, 8000, 10_000, 10_000]
    );
    backoff.reset();
    assert_eq!(backoff.next_ms(0.0), 250);
}
