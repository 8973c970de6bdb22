//! Which shelf work stands on, and what is told of it.

use porthole_core::board::Evidence;
use porthole_core::events::{AgentStatus, Room};
use porthole_core::inbox::{Phase, Reading, Scene, Shelf};
use porthole_core::{Correlation, Row, SessionState, Status, continuation_key};

use crate::support::test;

const MINUTE: u64 = 60_000;
const DAY: u64 = 24 * 60 * MINUTE;
const NOW: u64 = 100 * DAY;

fn ended(key: &str, status: Status, ago: u64) -> Row {
    let (key, label) = (key.to_owned(), "make".to_owned());
    Row {
        key,
        label,
        status,
        started_at: NOW - ago - 1,
        finished_at: Some(NOW - ago),
        ..Row::default()
    }
}

fn scene<'a>(activities: &'a [Row], room: Option<&'a Room>, now: u64) -> Scene<'a> {
    let evidence = Evidence { activities, room, ..Evidence::default() };
    Scene { id: Some("s"), evidence, turn: None, additions: &|_| None, now }
}

fn shelves(rows: &[Row], reading: &Reading, now: u64) -> Vec<Shelf> {
    scene(rows, None, now).items().iter().map(|item| reading.shelf(item, now)).collect()
}

#[test]
fn a_failure_needs_you_until_it_is_dismissed_mended_or_both_seen_and_old() {
    let (rows, fresh) = ([ended("a", Status::Failed, MINUTE)], Reading::new(NOW));
    assert_eq!(shelves(&rows, &fresh, NOW + 3 * DAY), [Shelf::NeedsYou]);
    let (mut read, mut dismissed) = (fresh.clone(), fresh.clone());
    read.read("a", NOW - MINUTE);
    dismissed.dismiss("a", NOW - MINUTE);
    assert_eq!(shelves(&rows, &read, NOW), [Shelf::NeedsYou]);
    assert_eq!(shelves(&rows, &read, NOW + DAY), [Shelf::Earlier]);
    assert_eq!(shelves(&rows, &dismissed, NOW), [Shelf::Earlier]);
    let mended = [rows[0].clone(), ended("b", Status::Completed, 0)];
    assert_eq!(shelves(&mended, &fresh, NOW), [Shelf::Unread, Shelf::Unread]);
    let other = [rows[0].clone(), Row { label: "ls".into(), ..mended[1].clone() }];
    assert_eq!(shelves(&other, &fresh, NOW), [Shelf::NeedsYou, Shelf::Unread]);
}

#[test]
fn a_newcomer_has_a_day_of_news_and_marks_stay_within_their_limit() {
    let rows = [ended("old", Status::Failed, 2 * DAY), ended("new", Status::Completed, MINUTE)];
    let mut reading = Reading::new(NOW);
    assert_eq!(shelves(&rows, &reading, NOW), [Shelf::Earlier, Shelf::Unread]);
    (0..5_000).for_each(|number| reading.read(&number.to_string(), NOW - 10 * MINUTE + number));
    assert!(
        reading.has_read("0", NOW - 10 * MINUTE)
            && serde_json::to_string(&reading).unwrap().len() < 50_000
    );
    assert_eq!(shelves(&rows, &reading, NOW), [Shelf::Earlier, Shelf::Unread]);
    reading.read_all(NOW - MINUTE);
    assert_eq!(shelves(&rows, &reading, NOW), [Shelf::Earlier, Shelf::Earlier]);
}

#[test]
fn a_dismissed_silence_is_back_after_the_next_output_and_the_next_silence() {
    let wrote = |at| [Row { key: "a".into(), last_output_at: Some(at), ..Row::default() }];
    let mut reading = Reading::new(NOW);
    assert_eq!(shelves(&wrote(NOW), &reading, NOW + 2 * MINUTE), [Shelf::Running]);
    assert_eq!(shelves(&wrote(NOW), &reading, NOW + 3 * MINUTE), [Shelf::NeedsYou]);
    reading.dismiss("a", NOW);
    assert_eq!(shelves(&wrote(NOW), &reading, NOW + 9 * MINUTE), [Shelf::Running]);
    assert_eq!(shelves(&wrote(NOW + 1), &reading, NOW + 9 * MINUTE), [Shelf::NeedsYou]);
}

#[test]
fn an_agents_steps_are_one_line_with_it_and_a_continued_job_is_one_line_too() {
    let seconds = (NOW / 1000) as f64;
    let agent = AgentStatus {
        title: "t".into(),
        state: SessionState::Working,
        reason: "r".into(),
        since: seconds,
    };
    let room = Room { ts: seconds, agent: Some(agent), ..Room::default() };
    let correlation = Some(Correlation { call_id: Some("1".into()), job_id: None });
    let rows = [
        Row { correlation, ..ended("step", Status::Failed, 0) },
        Row { detail: Some("producer lost".into()), ..ended("lost", Status::Killed, 0) },
        ended(&continuation_key("lost"), Status::Failed, 0),
    ];
    let items = scene(&rows, Some(&room), NOW).items();
    let lines = Vec::from_iter(items.iter().map(|item| (item.id(), item.phase)));
    assert_eq!(lines, [("s", Phase::Running), (&*rows[2].key, Phase::Failed)]);
}

#[test]
fn jobs_that_fail_together_are_told_apart_and_the_first_has_its_released_name() {
    let rows = [ended("a", Status::Failed, 0), ended("b", Status::Failed, 0)];
    let scene = scene(&rows, None, NOW);
    let names = Vec::from_iter(scene.alerts(None).into_iter().map(|alert| alert.occasion));
    assert_eq!(names[0], scene.standing().unwrap().occasion(scene.evidence));
    assert_ne!(names[0], names[1]);
}
