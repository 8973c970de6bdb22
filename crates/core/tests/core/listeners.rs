//! Who hears of what, and in which order.

use std::sync::Arc;

use porthole_core::*;

use crate::support::{Notes, World, test};

/// Both sorts of listener in `scope`, which note `name` and what they were given.
fn listen(world: &World, scope: &Scope, name: &'static str, heard: &Notes<String>) -> Subscription {
    let (changed, output) = (heard.clone(), heard.clone());
    let on_changed = move |owner: Option<&str>| changed.push(format!("{name}: {owner:?}"));
    let on_output = move |id: &str| output.push(format!("{name}: {id}"));
    let both = (
        world.registry.on_changed(scope, Arc::new(on_changed)),
        world.registry.on_output(scope, Arc::new(on_output)),
    );
    Subscription::new(move || drop(both))
}

#[test]
fn listeners_run_from_the_outermost_scope_in_and_then_by_age() {
    let (world, heard, global) = (World::default(), Notes::default(), Scope::global());
    let (outer, beside) = (global.child(), global.child());
    let (inner, below) = (outer.child(), outer.child().child());
    let _all = [
        (&inner, "inner"),
        (&outer, "outer 1"),
        (&beside, "beside"),
        (&global, "global"),
        (&below, "below"),
        (&outer, "outer 2"),
    ]
    .map(|(scope, name)| listen(&world, scope, name, &heard));
    world.registry.add_owner("alice", &inner).unwrap();
    let order = ["global", "outer 1", "outer 2", "inner"];

    let job = world.open_in("alice");
    assert_eq!(heard.take(), order.map(|name| format!("{name}: Some(\"alice\")")));
    job.append("x", None, false);
    assert_eq!(heard.take(), order.map(|name| format!("{name}: bash-1")));
    world.open();
    assert_eq!(heard.take(), ["global: None"]);
}

#[test]
fn a_listener_goes_with_its_subscription() {
    let (world, heard) = (World::default(), Notes::default());
    drop(listen(&world, &Scope::global(), "gone", &heard));
    world.open().append("x", None, false);
    assert!(heard.take().is_empty());
}

#[test]
fn a_listener_reads_the_state_that_it_was_told_of() {
    let (world, seen) = (World::default(), Notes::default());
    let (registry, notes) = (world.registry.clone(), seen.clone());
    let read = move |id: &str| notes.push(registry.get(id, &Caller::Everyone)?.output_total);
    let _listening = world.registry.on_output(&Scope::global(), Arc::new(read));
    world.open().append("好", None, false);
    assert_eq!(seen.take(), [3]);
}

#[test]
fn a_failing_listener_is_logged_and_stops_nobody() {
    let (world, heard) = (World::default(), Notes::default());
    let _failing = world.registry.on_output(&Scope::global(), Arc::new(|_| Err("no disk".into())));
    let job = world.open();
    let _later = listen(&world, &Scope::global(), "later", &heard);
    job.append("x", None, false);
    assert_eq!(heard.take(), ["later: bash-1"]);
    assert_eq!(world.host.warnings.take(), ["a listener failed: no disk"]);
}

#[cfg(panic = "unwind")] // In a browser a panic ends the module, and nothing can contain it.
#[test]
fn a_panic_in_a_listener_or_a_disposer_is_contained() {
    let (world, heard) = (World::default(), Notes::default());
    let panicking = world.registry.on_changed(&Scope::global(), Arc::new(|_| panic!("a bug")));
    let later = listen(&world, &Scope::global(), "later", &heard);
    world.open();
    assert_eq!(heard.take(), ["later: None"]);
    assert_eq!(world.host.warnings.take(), ["a listener panicked"]);

    drop([Subscription::new(|| panic!("another")), panicking, later]);
    world.open();
    assert!(heard.take().is_empty());
}

#[test]
fn disposing_of_the_registry_ends_everything_and_tells_each_owner_once() {
    let (world, heard) = (World::default(), Notes::default());
    world.open_in("alice").end(Status::Completed, None);
    let (running, _unowned) = (world.open_in("alice"), world.open());
    let mut viewer = world.watch(&running, None);
    let _listening = listen(&world, &Scope::global(), "", &heard);

    world.registry.dispose();
    let (alice, nobody) = (": Some(\"alice\")", ": None");
    assert_eq!(heard.take(), [alice, ": bash-2", nobody, ": bash-3", alice, nobody]);
    let Some(frames::Frame::Status(ending)) = viewer.drain().pop() else { panic!("no status") };
    assert_eq!(ending.detail.as_deref(), Some("activity registry disposed"));
    assert!(world.ids().is_empty());
    assert!(world.registry.open(OpenSpec::new("bash", "late")).is_err());
}
