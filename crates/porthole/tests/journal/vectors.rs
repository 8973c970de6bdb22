//! Cases recorded from sutando's Python writer and hook.

use serde_json::{Map, Value, json};

use crate::scratch::{BINDINGS, LOG, SUMMARIES, Scratch, run_hook};

const VECTORS: &str = include_str!("../../../../tests/fixtures/events/vectors.jsonl");

fn today() -> String {
    let output = std::process::Command::new("date").args(["-u", "+%F"]).output().unwrap();
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

/// Lines as the recording has them: objects without their times and Porthole's own fields.
fn recorded(text: &str) -> Value {
    let line = |line: &str| match serde_json::from_str::<Map<_, _>>(line) {
        Ok(mut row) => {
            row.retain(|name, _| !["ts", "started", "seq", "call", "session"].contains(&&name[..]));
            Value::Object(row)
        }
        Err(_) => line.into(),
    };
    text.lines().map(line).collect()
}

fn run_step(scratch: &Scratch, step: &Value) -> Value {
    let text = |name: &str| step[name].as_str().unwrap();
    match text("op") {
        "write" => scratch.write(text("path"), text("text")),
        "append" => scratch.write(text("path"), scratch.read(text("path")) + text("text")),
        "cli" => {
            let argv = step["argv"].as_array().unwrap().iter().map(|arg| arg.as_str().unwrap());
            let output = scratch.command(&["event"]).args(argv).output().unwrap();
            let stdout = recorded(std::str::from_utf8(&output.stdout).unwrap());
            return json!({"exit": output.status.code(), "stdout": stdout});
        }
        _ => {
            let mut command = scratch.command(&["hook"]);
            for (name, value) in step["env"].as_object().into_iter().flatten() {
                command.env(name, value.as_str().unwrap());
            }
            let input = step["stdin_raw"].as_str().map_or(step["stdin"].to_string(), Into::into);
            run_hook(command, input.as_bytes());
            return json!({"exit": 0, "stdout": []});
        }
    }
    Value::Null
}

/// Where the Python code departs from its own description, Porthole follows the description.
fn expected(case: &Value) -> Value {
    let mut expect = case["expect"].clone();
    expect.as_object_mut().unwrap().remove("bindings");
    match case["name"].as_str().unwrap() {
        "marker-mid-body" => {
            expect["rows"][1]["line"] = "replied".into();
            expect["summaries"][0]["line"] = "replied".into();
        }
        "dash-leading-text" => {
            let task = json!({"id": "task-1a2b", "from": "@mira:harbor.example", "text": "--help",
                              "event": "$ev-1a2b"});
            let row = |kind, line| json!({"kind": kind, "line": line, "task": task, "room": "!deck:harbor.example"});
            let pickup = row("processing", "Your agent is working on a task from Mira: --help");
            expect["rows"] = json!([pickup, row("working", "Work anyway")]);
        }
        // Here Porthole keeps to the code: a call with no description gives no row.
        "working-skipped" => {}
        name => assert!(case["spec_differs"].is_null(), "{name} needs its own expectation"),
    }
    expect
}

fn run_case(line: &str) {
    let (scratch, day) = (Scratch::new(), today());
    let root = scratch.path("");
    let line_here = line.replace("$WS", root.to_str().unwrap().trim_end_matches('/'));
    let case: Value = serde_json::from_str(&line_here.replace("$TODAY", &day)).unwrap();
    for (name, text) in case["files"].as_object().unwrap() {
        scratch.write(name, text.as_str().unwrap());
    }
    let steps = case["steps"].as_array().unwrap().iter().map(|step| run_step(&scratch, step));
    let steps: Value = steps.collect();
    if today() != day {
        return run_case(line);
    }
    let archive = |name: String| (name.clone(), recorded(&scratch.read(&format!("state/{name}"))));
    let actual = json!({
        "steps": steps,
        "rows": recorded(&scratch.read(LOG)),
        "summaries": recorded(&scratch.read(SUMMARIES)),
        "archives": scratch.archives().into_iter().map(archive).collect::<Map<_, _>>(),
        "open_bindings": scratch.json(BINDINGS),
    });
    assert_eq!(actual, expected(&case), "{}", case["name"]);
}

#[test]
fn every_recorded_case_passes() {
    assert_eq!(VECTORS.lines().map(run_case).count(), 31);
}
