//! An agent's signals, and the lines of a turn.

use porthole_agent::hosts::any::{Input, Listener};
use porthole_core::Piece;
use porthole_core::events::Event;
use porthole_core::turn::{Fold, without_step};
use porthole_eventlog::Journal;

/// Whatever signals are accepted can be taken, and leave a journal of which every line is an event.
pub fn signals(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let inputs = Vec::from_iter(text.lines().filter_map(|line| Input::parse(line).ok()));
    if inputs.is_empty() {
        return;
    }
    let workspace = tempfile::tempdir().expect("a folder");
    let journal = Journal::new(workspace.path());
    let mut listener = Listener::new(&journal);
    for input in inputs {
        listener.take(&input.session.clone(), &[input]).expect("it is taken");
    }
    listener.finish().expect("the rest is written");
    let log = std::fs::read_to_string(workspace.path().join("state/agent-activity.jsonl"))
        .unwrap_or_default();
    assert!(log.lines().all(|line| Event::parse(line.as_bytes()).is_some()), "{log}");
}

/// A turn is the same wherever its lines are cut, and any step can be erased from it.
pub fn turns(input: &[u8]) {
    let folded = |pieces: &mut dyn Iterator<Item = &str>| {
        let mut fold = Fold::new("turn", "", 0);
        pieces
            .filter(|text| !text.is_empty())
            .for_each(|text| fold.play(Piece::Text { text, channel: None, size: None }));
        fold.into_turn()
    };
    let text = String::from_utf8_lossy(input);
    let whole = folded(&mut [&*text].into_iter());
    assert_eq!(folded(&mut text.split_inclusive(['"', '\n'])), whole);
    whole.time_at(u64::MAX);
    for erased in whole.steps.iter().take(4).filter_map(|step| without_step(&text, &step.id)) {
        folded(&mut [&*erased].into_iter());
    }
}
