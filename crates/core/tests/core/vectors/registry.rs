use super::replay::{Replay, cases, config};
use crate::support::test;

#[test]
fn every_recorded_registry_case_matches() {
    for case in cases(include_str!("../../../../../tests/fixtures/activities/registry.jsonl")) {
        Replay::new(&case, config(&case)).check(&case["name"], &case["steps"]);
    }
}
