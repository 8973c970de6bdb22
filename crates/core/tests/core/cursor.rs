//! What an attached viewer is sent, and when.

use std::sync::Arc;
use std::task::{Wake, Waker};

use porthole_core::frames::{Frame, Output};
use porthole_core::limits::DRAIN_MS;
use porthole_core::*;

use crate::support::{Notes, Viewer, World, chunk, test};

fn text_due(viewer: &mut Viewer, now: u64) -> Option<String> {
    let Frame::Output(Output { chunks, .. }) = viewer.next(now)? else { panic!("no output") };
    Some(chunks.into_iter().map(|chunk| chunk.text).collect())
}

#[test]
fn the_last_burst_survives_the_settled_cap_for_a_viewer_that_was_attached() {
    let world = World::with_caps(100, 4);
    let job = world.open();
    let mut early = world.watch(&job, Some(0));
    ["first ", "second ", "last"].iter().for_each(|text| job.append(text, None, false));
    job.end(Status::Completed, None);
    assert_eq!(early.shown(), "first second last");
    assert_eq!(world.watch(&job, Some(0)).shown(), "[13 lost]last");
}

#[test]
fn a_viewer_that_never_drains_holds_the_trim_for_ten_seconds_and_then_gets_a_gap() {
    let world = World::with_caps(100, 4);
    let job = world.open();
    let mut stalled = world.watch(&job, Some(0));
    ["first ", "last"].iter().for_each(|text| job.append(text, None, false));
    job.end(Status::Completed, None);
    world.pass(DRAIN_MS - 1);
    assert_eq!(world.row(&job).output_earliest, 0);
    world.pass(1);
    assert_eq!(stalled.shown(), "[6 lost]last");
}

#[test]
fn resuming_inside_a_chunk_repeats_nothing() {
    let world = World::default();
    let job = world.open();
    job.append("abcdef", None, false);
    let output = Output { chunks: vec![chunk(4, "ef")], next: 6, lossy: false };
    assert_eq!(world.watch(&job, Some(4)).drain()[1..], [Frame::Output(output)]);
}

#[test]
fn a_viewer_that_has_come_just_as_far_as_a_trim_cut_is_shown_no_gap() {
    let world = World::with_caps(2, 2);
    let job = world.open();
    job.merge(&chunk(0, "abcdef"));
    let output = Output { chunks: vec![chunk(4, "ef")], next: 6, lossy: false };
    assert_eq!(world.watch(&job, Some(4)).drain()[1..], [Frame::Output(output)]);
}

#[test]
fn a_cursor_ahead_of_a_restarted_server_waits_where_it_is() {
    let world = World::default();
    let job = world.open();
    let mut viewer = world.watch(&job, Some(4));
    job.append("ab", None, false);
    assert_eq!(viewer.drain().len(), 1);
    job.append("cdef", None, false);
    assert_eq!(text_due(&mut viewer, 0).as_deref(), Some("ef"));
}

#[test]
fn only_a_trickle_waits_for_the_flush_interval() {
    let world = World::default();
    let job = world.open();
    let mut viewer = world.watch(&job, None);
    viewer.next(0);
    job.append("idle", None, false);
    assert_eq!(text_due(&mut viewer, 0).as_deref(), Some("idle"));

    job.append("a", None, false);
    job.append("b", None, false);
    assert_eq!(text_due(&mut viewer, 99), None);
    assert_eq!(text_due(&mut viewer, 100).as_deref(), Some("ab"));

    job.append(&"x".repeat(65_536), None, false);
    assert_eq!(text_due(&mut viewer, 100).map(|text| text.len()), Some(65_536));

    job.append("last", None, false);
    job.end(Status::Completed, None);
    assert_eq!(text_due(&mut viewer, 100).as_deref(), Some("last"));
    assert!(matches!(viewer.next(100), Some(Frame::Status(_))));
}

#[test]
fn a_late_viewer_is_told_how_much_of_the_head_is_gone() {
    let world = World::with_caps(4, 4);
    let job = world.open();
    ["abcd", "efgh"].iter().for_each(|text| job.append(text, None, false));
    assert_eq!(world.watch(&job, None).shown(), "[4 lost]efgh");
}

#[test]
fn disposal_gives_an_attached_viewer_the_last_output_and_killed() {
    let world = World::default();
    let job = world.open_in("alice");
    let mut viewer = world.watch(&job, None);
    job.append("last words", None, false);
    world.registry.dispose_owner("alice");
    assert!(world.ids().is_empty());
    let [_, Frame::Output(output), Frame::Status(ending)] = &viewer.drain()[..] else { panic!() };
    assert_eq!(output.chunks, [chunk(0, "last words")]);
    assert_eq!((ending.status, ending.detail.as_deref()), (Status::Killed, Some("owner disposed")));
}

#[test]
fn an_append_wakes_its_own_readers_only() {
    struct Named(&'static str, Notes<&'static str>);
    impl Wake for Named {
        fn wake(self: Arc<Self>) {
            self.1.push(self.0).unwrap();
        }
    }
    let (world, woken) = (World::default(), Notes::default());
    let jobs = [world.open(), world.open()];
    let _readers = ["bash-1", "bash-2"].map(|id| {
        let waker = Waker::from(Arc::new(Named(id, woken.clone())));
        world.registry.attach(id, &Caller::Everyone, waker).unwrap()
    });
    jobs[1].append("x", None, false);
    assert_eq!(woken.take(), ["bash-2"]);
}
