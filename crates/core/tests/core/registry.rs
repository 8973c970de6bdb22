//! Keys, owners, bounds and vanished producers: what the recorded cases do not reach.

use porthole_core::frames::Fault;
use porthole_core::limits::MAX_LABEL_BYTES;
use porthole_core::*;

use crate::support::{World, test};

const KEY: &str = "6f9619ff-8b86-4011-b42d-00c04fc964ff";

fn keyed(session: &str, key: &str) -> OpenSpec {
    let (session, key) = (Some(session.into()), Some(key.into()));
    OpenSpec { session, key, ..OpenSpec::new("bash", "job") }
}

#[test]
fn a_key_opens_one_activity_in_one_session_until_disposal() {
    let world = World::default();
    let live = |id| world.registry.add_owner(id, &Scope::global()).unwrap();
    let open = |id, key: &str| world.registry.open(keyed(id, key)).map(|job| job.id().to_owned());
    let _ = (live("alice"), live("bob"));
    assert_eq!(open("alice", KEY).unwrap(), "bash-1");
    world.pass(500);
    assert_eq!(open("alice", &KEY.to_uppercase()).unwrap(), "bash-1");
    assert_eq!(world.registry.get(KEY, &Caller::Everyone).unwrap().started_at, 0);
    assert_eq!(open("bob", KEY), Err(RegistryError::KeyInUse));
    assert_eq!(open("bob", "bash-1"), Err(RegistryError::InvalidKey));

    world.registry.dispose_owner("alice");
    live("alice");
    assert_eq!(open("alice", KEY), Err(RegistryError::KeyDisposed));
}

#[test]
fn after_a_restart_an_id_recurs_but_its_key_does_not() {
    let (before, restarted) = (World::default().open(), World::default());
    assert_eq!(restarted.open().id(), before.id());
    assert!(restarted.registry.get(before.key(), &Caller::Everyone).is_err());
}

#[test]
fn an_owner_that_was_replaced_cannot_open() {
    let world = World::default();
    let stale = world.registry.add_owner("alice", &Scope::global()).unwrap();
    world.registry.dispose_owner("alice");
    world.open_in("alice");
    let refusal = world.registry.open(OpenSpec::new("bash", "job").owned_by(&stale)).err();
    assert_eq!(refusal, Some(RegistryError::OwnerNotLive("alice".into())));
}

#[test]
fn on_the_wire_a_foreign_activity_is_an_unknown_one() {
    let (world, bob) = (World::default(), Caller::owner("bob"));
    let answer = || Fault::from(world.registry.get("bash-1", &bob).unwrap_err());
    let unknown = answer();
    world.open_in("alice");
    assert_eq!(answer(), unknown);
}

#[test]
fn settled_rows_do_not_pile_up_and_running_ones_are_never_pushed_out() {
    let world = World::new(Config { settled_rows: 2, ..Config::default() });
    world.open_in("alice");
    world.open_in("bob").end(Status::Completed, None);
    (0..50).for_each(|_| world.open_in("alice").end(Status::Completed, None));
    assert_eq!(world.ids(), ["bash-1", "bash-2", "bash-51", "bash-52"]);
}

#[test]
fn the_budget_takes_the_oldest_settled_output_first() {
    let world = World::new(Config { budget_bytes: 10_000, ..Config::default() });
    let jobs = [(); 4].map(|()| world.open());
    for job in &jobs[..3] {
        job.append(&"x".repeat(3000), None, false);
    }
    jobs[2].end(Status::Completed, None);
    jobs[1].end(Status::Completed, None);
    jobs[3].append(&"x".repeat(3000), None, false);
    assert_eq!(jobs.map(|job| world.row(&job).output_earliest), [0, 0, 3000, 0]);
}

#[test]
fn a_producer_is_lost_only_after_its_grace_and_never_while_connected() {
    let world = World::default();
    let job = world.open();
    let state = || {
        let row = world.row(&job);
        (row.status, row.disconnected, row.detail)
    };
    drop(job.connect(100));
    world.pass(99);
    assert_eq!(state(), (Status::Running, true, None));
    let silent = job.connect(100);
    world.pass(1_000_000);
    assert_eq!(state(), (Status::Running, false, None));
    drop(silent);
    world.pass(100);
    assert_eq!(state(), (Status::Killed, false, Some("producer lost".into())));
}

#[test]
fn any_write_renews_a_lease() {
    let world = World::default();
    let spec = OpenSpec { lease_ms: Some(100), ..OpenSpec::new("http", "job") };
    let job = world.registry.open(spec).unwrap();
    world.pass(99);
    job.update_detail("still here");
    world.pass(99);
    assert_eq!(world.row(&job).status, Status::Running);
    world.pass(1);
    assert_eq!(world.row(&job).status, Status::Killed);
}

#[test]
fn an_oversize_label_is_refused_by_name() {
    let spec = OpenSpec::new("bash", "x".repeat(MAX_LABEL_BYTES + 1));
    let refusal = World::default().registry.open(spec).err().unwrap();
    assert_eq!(refusal.to_string(), "label is longer than the limit of 16384 bytes");
}

#[test]
fn no_registry_lists_nothing_and_refuses_the_rest() {
    let registry: &dyn Registry = &NoRegistry;
    assert!(registry.list(&Caller::Everyone).is_empty());
    assert_eq!(registry.open(OpenSpec::new("bash", "job")).err(), Some(RegistryError::NoRegistry));
}

#[test]
fn the_checker_catches_each_broken_rule() {
    let world = World::default();
    let good = world.row(&world.open());
    assert_eq!(invariants::check(&good), Ok(()));
    let with = |change: fn(&mut Row)| {
        let mut row = good.clone();
        change(&mut row);
        row
    };
    for (row, word) in [
        (with(|row| row.id = "bash-0".into()), "id"),
        (with(|row| row.id = "bash-".into()), "id"),
        (with(|row| row.id = "pwsh-1".into()), "id"),
        (with(|row| row.label.clear()), "label"),
        (with(|row| row.finished_at = Some(1)), "exactly"),
        (with(|row| row.status = Status::Failed), "exactly"),
        (
            Row { status: Status::Failed, started_at: 2, finished_at: Some(1), ..good.clone() },
            "before",
        ),
        (with(|row| row.output_earliest = 1), "outputEarliest"),
    ] {
        assert!(invariants::check(&row).unwrap_err().rule.contains(word), "{row:?}");
    }
}
