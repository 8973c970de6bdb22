//! Reads recorded cases, and plays their steps on a registry.

use std::collections::BTreeMap;
use std::sync::Arc;

use porthole_core::*;
use serde_json::{Value, from_value, json};

use crate::support::{Notes, World};

pub fn cases(file: &str) -> Vec<Value> {
    let cases: Vec<_> =
        file.lines().map(|line| spelled_out(serde_json::from_str(line).unwrap())).collect();
    assert_eq!(cases.len(), 60);
    cases
}

/// Long texts are recorded as `{"repeat", "times"}`.
fn spelled_out(value: Value) -> Value {
    match value {
        Value::Object(fields) if fields.contains_key("repeat") => {
            let times = fields["times"].as_u64().unwrap() as usize;
            fields["repeat"].as_str().unwrap().repeat(times).into()
        }
        Value::Object(fields) => fields.into_iter().map(|(k, v)| (k, spelled_out(v))).collect(),
        Value::Array(items) => items.into_iter().map(spelled_out).collect(),
        value => value,
    }
}

pub fn items(list: &Value) -> &[Value] {
    list.as_array().unwrap()
}

pub fn setting(case: &Value, name: &str) -> Option<usize> {
    case["config"][name].as_u64().map(|number| number as usize)
}

pub fn config(case: &Value) -> Config {
    let default = Config::default();
    Config {
        retain_bytes: setting(case, "retainBytes").unwrap_or(default.retain_bytes),
        settled_retain_bytes: setting(case, "settledRetainBytes")
            .unwrap_or(default.settled_retain_bytes),
        ..default
    }
}

pub fn caller(name: &Value) -> Caller {
    name.as_str().map_or(Caller::anonymous(), Caller::owner)
}

pub struct Replay {
    pub world: World,
    handles: BTreeMap<String, Handle>,
    signals: Notes<Value>,
    _listening: [Subscription; 3],
}

impl Replay {
    /// A registry with the case's owners, under the invariant checker.
    pub fn new(case: &Value, config: Config) -> Self {
        let (world, signals) = (World::new(config), Notes::default());
        let (registry, all) = (&world.registry, Scope::global());
        for owner in items(&case["owners"]) {
            registry.add_owner(owner.as_str().unwrap(), &all).unwrap();
        }
        let (changed, output, broken) = (signals.clone(), signals.clone(), signals.clone());
        let checked: Arc<dyn Registry> = Arc::new(registry.clone());
        let checking = invariants::watch(&checked, move |it| drop(broken.push(json!(it.rule))));
        let _listening = [
            registry.on_changed(&all, Arc::new(move |id| changed.push(json!({ "changed": id })))),
            registry.on_output(&all, Arc::new(move |id| output.push(json!({ "output": id })))),
            Subscription::new(move || drop((checking, checked))),
        ];
        Self { world, handles: BTreeMap::new(), signals, _listening }
    }

    /// Plays each step, and checks its result, error, signals and warning against the record.
    pub fn check(&mut self, name: &Value, steps: &Value) {
        for step in items(steps) {
            let outcome = self.play(step).map_err(|error| json!(error.code()));
            let recorded = step.get("error").cloned().map_or(Ok(step["result"].clone()), Err);
            assert_eq!(outcome, recorded, "{name}: {step}");
            let signals = step.get("signals").map_or(&[][..], items);
            assert_eq!(self.signals.take(), signals, "{name}: {step}");
            let warned = !self.world.host.warnings.take().is_empty();
            assert_eq!(warned, step["warned"] == true, "{name}: {step}");
        }
    }

    pub fn play(&mut self, step: &Value) -> Result<Value, RegistryError> {
        let registry = &self.world.registry;
        let text = |field: &str| step[field].as_str();
        let (id, caller) = (text("id").unwrap_or_default(), caller(&step["caller"]));
        match text("op").unwrap() {
            "open" => {
                let handle = registry.open(OpenSpec {
                    session: text("owner").map(str::to_owned),
                    correlation: from_value(step["correlation"].clone()).unwrap(),
                    ..OpenSpec::new(text("kind").unwrap(), text("label").unwrap())
                })?;
                self.handles.insert(handle.id().to_owned(), handle.clone());
                return Ok(handle.id().into());
            }
            "list" => return Ok(registry.list(&caller).into_iter().map(as_recorded).collect()),
            "get" => return registry.get(id, &caller).map(as_recorded),
            "read" => {
                // What is no offset becomes one that is too large, which the registry refuses last.
                let from = check_offset(step["from"].as_f64().unwrap()).unwrap_or(u64::MAX);
                return Ok(json!(registry.read(id, from..u64::MAX, &caller)?));
            }
            "append" => {
                let channel = from_value(step["channel"].clone()).unwrap();
                self.handles[id].append(text("text").unwrap(), channel, step["gapBefore"] == true);
            }
            "updateDetail" => self.handles[id].update_detail(text("detail").unwrap()),
            "end" => {
                self.handles[id].end(from_value(step["status"].clone()).unwrap(), text("detail"));
            }
            "disposeOwner" => _ = registry.dispose_owner(text("owner").unwrap()),
            op => panic!("unknown op {op}"),
        }
        Ok(Value::Null)
    }
}

/// The record has no times and no keys, and another name for the session.
fn as_recorded(row: Row) -> Value {
    let Value::Object(mut fields) = json!(row) else { unreachable!() };
    for unrecorded in ["key", "startedAt", "finishedAt", "lastOutputAt"] {
        fields.remove(unrecorded);
    }
    let session = fields.remove("sessionId");
    fields.extend(session.map(|id| ("ownerSession".to_owned(), id)));
    fields.into()
}
