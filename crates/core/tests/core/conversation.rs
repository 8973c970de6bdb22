//! What holds of the reducer for any signals, in any order, by any clock.

use std::collections::BTreeSet;

use fastrand::Rng;
use porthole_core::SessionState;
use porthole_core::conversation::Conversation;
use porthole_core::events::{Event, Kind};
use porthole_core::signal::{Act, Class, Exit, Need, NewStep, Signal, StepResult};

use crate::support::test;

const SEEDS: u64 = 400;
const CLASSES: [Class; 5] = [Class::Command, Class::Edit, Class::Read, Class::Ask, Class::Other];

/// Ids come from a small set, so that signals often speak of the same step or subagent.
fn any_act(random: &mut Rng) -> Act {
    let step = format!("step-{}", random.u8(..4));
    let subagent = (random.u8(..3) == 0).then(|| format!("agent-{}", random.u8(..2)));
    let text = ["", "Fix it", "好\n\u{1b}[31m"][random.usize(..3)].to_owned();
    let results = [
        StepResult::Completed(Exit::Code(0)),
        StepResult::Backgrounded("job".into()),
        StepResult::Failed(text.clone(), Exit::Code(1)),
        StepResult::Interrupted(text.clone()),
        StepResult::Denied,
        StepResult::NotRun(text.clone()),
    ];
    match random.u8(..22) {
        0 => Act::Begin,
        1 => Act::Title(text),
        2 | 3 => Act::Prompt { text, id: random.bool().then_some(step) },
        4 => Act::Wake(text),
        5..=8 => {
            let class = random.choice(CLASSES).unwrap();
            Act::Step(NewStep { id: step, class, title: text, subagent, ..NewStep::default() })
        }
        9 => {
            let need = if random.bool() { Need::Permission } else { Need::Attention };
            Act::Wait { step: random.bool().then_some(step), subagent, need, title: text }
        }
        10 => Act::WaitEnd(random.bool().then_some(step)),
        11 => Act::Capture { step, is_late: random.bool() },
        12 | 13 => Act::StepEnd { step, subagent, result: random.choice(results).unwrap() },
        14 => Act::BackgroundEnd { exit: Some((step, Exit::Code(4))), summary: text },
        15 => Act::SubagentEnd { subagent: "agent-0".into(), name: "helper".into(), words: text },
        16 => Act::Answer(random.bool().then_some(text)),
        17 => Act::Error { subagent, cause: text },
        18 => Act::Interrupt,
        19 => Act::Idle,
        20 => Act::End { is_unattended: random.bool() },
        _ => Act::Gone("Agent".into()),
    }
}

/// Sixty signals with keys of their own, at times that also stand still and go back.
fn any_story(random: &mut Rng) -> Vec<(Signal, f64)> {
    let mut now = 1.7e9;
    let mut next = |key: u32| {
        now += random.choice([-5.0, 0.0, 0.01, 120.0]).unwrap();
        (
            Signal { key: Some(key.to_string()), act: any_act(random), detail: Default::default() },
            now,
        )
    };
    (0..60).map(&mut next).collect()
}

/// Calls `check` after each signal, with the conversation and all its events so far.
fn in_every_story(mut check: impl FnMut(&Act, &Conversation, &[Event], u64)) {
    for seed in 0..SEEDS {
        let (mut conversation, mut events) = (Conversation::new("s"), Vec::new());
        for (signal, now) in any_story(&mut Rng::with_seed(seed)) {
            events.extend(conversation.reduce(signal.clone(), now));
            check(&signal.act, &conversation, &events, seed);
        }
    }
}

/// The turns that have events and no done event. None has an event after that one.
fn open_turns(events: &[Event]) -> BTreeSet<&str> {
    let (mut open, mut done) = (BTreeSet::new(), BTreeSet::new());
    for event in events.iter().map(|event| &event.bare) {
        let Some(turn) = event.task.as_ref().map(|task| task.id.as_str()) else { continue };
        assert!(!done.contains(turn), "{event:?} follows its turn's end");
        if event.kind == Kind::Done { &mut done } else { &mut open }.insert(turn);
    }
    &open - &done
}

#[test]
fn a_signal_with_a_repeated_key_changes_nothing() {
    for seed in 0..SEEDS {
        let mut random = Rng::with_seed(seed);
        let story = any_story(&mut random);
        let mut conversation = Conversation::new("s");
        for (told, (signal, now)) in story.iter().enumerate() {
            conversation.reduce(signal.clone(), *now);
            let (before, earlier) = (conversation.clone(), &story[random.usize(..=told)].0);
            let other = Signal {
                key: earlier.key.clone(),
                act: any_act(&mut random),
                detail: Default::default(),
            };
            for repeat in [earlier.clone(), other] {
                assert_eq!(conversation.reduce(repeat, now + 1.0), [], "seed {seed}");
                assert_eq!(conversation, before, "seed {seed}");
            }
        }
    }
}

#[test]
fn no_order_of_signals_leaves_a_turn_open_after_the_sessions_end() {
    let (mut has_ended, mut story, mut checked) = (false, 0, 0);
    in_every_story(|act, conversation, events, seed| {
        has_ended &= story == seed && !matches!(act, Act::Begin | Act::Prompt { .. });
        has_ended |= matches!(act, Act::End { .. } | Act::Gone(_));
        story = seed;
        if has_ended {
            assert_eq!((&conversation.turn, conversation.question()), (&None, None), "seed {seed}");
            assert_eq!(open_turns(events), BTreeSet::new(), "seed {seed}");
            let is_over = |state| matches!(state, SessionState::Ended | SessionState::Failed);
            assert!(conversation.state().is_none_or(is_over), "seed {seed}");
            checked += 1;
        }
    });
    assert!(checked > SEEDS);
}

#[test]
fn events_are_in_order_on_one_line_each_and_at_most_one_turn_is_open() {
    in_every_story(|_, conversation, events, seed| {
        assert!(events.is_sorted_by(|one, next| one.bare.ts < next.bare.ts), "seed {seed}");
        assert!(events.last().is_none_or(|it| !it.bare.line.contains('\n')), "seed {seed}");
        assert!(open_turns(events).len() <= conversation.turn.iter().len(), "seed {seed}");
    });
}

#[test]
fn a_conversation_is_the_same_once_stored_and_read() {
    for seed in 0..SEEDS / 10 {
        let (mut kept, mut stored) = (Conversation::new("s"), Conversation::new("s"));
        for (signal, now) in any_story(&mut Rng::with_seed(seed)) {
            stored = serde_json::from_value(serde_json::to_value(stored).unwrap()).unwrap();
            assert_eq!(stored.reduce(signal.clone(), now), kept.reduce(signal, now), "seed {seed}");
        }
    }
}
