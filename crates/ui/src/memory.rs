//! What a reader has folded and unfolded, so that a reload or Back finds it as it was.

use std::collections::HashSet;

use leptos::prelude::*;

use crate::boxed::effect;

/// In context, it keeps choices by name. A host page has none, and its storage is left alone.
#[derive(Clone, Copy)]
pub struct Memory {
    pub recall: fn(&str) -> Option<String>,
    pub keep: fn(&str, Option<&str>),
}

/// A signal that starts as it was last left. `write` gives `None` for what is not worth keeping.
fn remembered<T: Default + Send + Sync + 'static>(
    name: String,
    read: fn(String) -> T,
    write: fn(&T) -> Option<String>,
) -> RwSignal<T> {
    let Some(memory) = use_context::<Memory>() else { return RwSignal::default() };
    let signal = RwSignal::new((memory.recall)(&name).map(read).unwrap_or_default());
    effect(move || (memory.keep)(&name, write(&signal.read()).as_deref()));
    signal
}

/// Whether the reader has opened or closed something; `None` while they have done neither.
pub fn choice(name: String) -> RwSignal<Option<bool>> {
    remembered(name, |word| word.parse().ok(), |chosen| chosen.map(|it| it.to_string()))
}

/// The ids of what is open in one list.
pub fn ids(name: String) -> RwSignal<HashSet<String>> {
    remembered(
        name,
        |ids| ids.lines().map(str::to_owned).collect(),
        |ids| (!ids.is_empty()).then(|| ids.iter().map(|id| format!("{id}\n")).collect()),
    )
}

/// How many more than at first the reader has asked to see.
pub fn more(name: String) -> RwSignal<usize> {
    remembered(
        name,
        |count| count.parse().unwrap_or(0),
        |count| (*count > 0).then(|| count.to_string()),
    )
}
