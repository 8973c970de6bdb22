//! Each of OpenCode's events as signals. A subagent is a session with a parent.

use std::collections::{HashMap, HashSet};

use porthole_core::limits::MAX_NAME_BYTES;
use porthole_core::signal::Act;
use porthole_core::turn::Usage;
use serde_json::Value;

use super::Occasion;
use super::tools::Tools;
use crate::hosts::desk::END;

/// The starts of the names of events that say nothing of a turn.
const UNNEEDED: [&str; 10] = [
    "command.",
    "message.part.delta",
    "message.part.removed",
    "message.removed",
    "question.",
    "session.deleted",
    "session.diff",
    "session.status",
    "session.updated",
    "tui.",
];

/// The sessions of one OpenCode.
#[derive(Default)]
pub struct Sessions {
    /// By a subagent's id, its parent's and its name.
    subagents: HashMap<String, (String, String)>,
    /// The last thing that each session or subagent has said.
    last_words: HashMap<String, String>,
    each: HashMap<String, Session>,
}

#[derive(Default)]
struct Session {
    /// The messages from a person whose text has yet to come.
    unread: HashSet<String>,
    /// Those whose text has come, which are told of again and again.
    read: HashSet<String>,
    /// Prompts that were typed while the agent worked, by their messages.
    queued: Vec<(String, String)>,
    /// The first prompt since the agent was last idle.
    busy_with: Option<String>,
    error: Option<Value>,
    usage: Usage,
    tools: Tools,
}

fn text<'a>(value: &'a Value, name: &str) -> &'a str {
    value[name].as_str().unwrap_or_default()
}

impl Sessions {
    /// Gives the name of an event that is not known.
    pub fn take(&mut self, event: &Value, occasion: &Occasion) -> Option<String> {
        let (name, about) = (text(event, "type"), &event["properties"]);
        if name == "dispose" {
            self.end(occasion, true);
        }
        let own =
            about["sessionID"].as_str().filter(|id| (1..=MAX_NAME_BYTES).contains(&id.len()))?;
        if let Some(parent) = about["info"]["parentID"]
            .as_str()
            .filter(|_| name == "session.created" || name == "session.updated")
        {
            let root = self.subagents.get(parent).map_or(parent, |(root, _)| root).to_owned();
            self.subagents.insert(own.to_owned(), (root, text(&about["info"], "agent").to_owned()));
        }
        let (id, subagent_name) =
            self.subagents.get(own).map_or((own, None), |(root, name)| (root, Some(name)));
        let (session, subagent) =
            (self.each.entry(id.to_owned()).or_default(), subagent_name.map(|_| own));
        let part = &about["part"];
        match (name, text(part, "type")) {
            ("session.created", _) => {
                _ = occasion.at_desk(id, |desk| desk.note_version(&about["info"]["version"]))
            }
            ("message.updated", _) if subagent.is_none() => {
                session.message(&about["info"], id, occasion)
            }
            ("message.part.updated", "text")
                if part["time"]["end"].is_number()
                    && !session.unread.contains(text(part, "messageID")) =>
            {
                self.last_words.insert(own.to_owned(), text(part, "text").to_owned());
                subagent.is_none().then(|| {
                    occasion.at_desk(id, |desk| desk.say(text(part, "text"), text(part, "id")))
                });
            }
            ("message.part.updated", "text") if part["synthetic"] != true => {
                session.prompt(part, id, occasion)
            }
            ("message.part.updated", "tool") => session.tools.update(part, id, subagent, occasion),
            ("message.part.updated", "step-finish") => {
                session.count(part, subagent.is_none(), id, occasion)
            }
            ("todo.updated", _) if subagent.is_none() => {
                _ = occasion.at_desk(id, |desk| desk.plan(&about["todos"]))
            }
            ("permission.asked", _) => session.tools.ask(about, id, occasion),
            ("permission.replied", _) => session.tools.reply(about, id, occasion),
            ("session.compacted", _) => {
                _ = occasion.at_desk(id, |desk| desk.take(Act::Compact { is_done: true }))
            }
            ("session.error", _) if subagent.is_none() => {
                session.error = Some(about["error"].clone())
            }
            ("session.idle", _) => match (subagent_name, self.last_words.remove(own)) {
                (Some(name), words) => {
                    occasion.at_desk(id, |desk| {
                        desk.end_subagent(own, name, words.as_deref().unwrap_or_default())
                    });
                }
                (None, words) => session.idle(&words.unwrap_or_default(), id, occasion),
            },
            ("message.updated" | "message.part.updated" | "todo.updated" | "session.error", _) => {}
            _ => {
                return UNNEEDED
                    .iter()
                    .all(|start| !name.starts_with(start))
                    .then(|| format!("the event {name}"));
            }
        }
        None
    }

    /// OpenCode has left, and has said so or not.
    pub fn end(&mut self, occasion: &Occasion, has_said_so: bool) {
        for (id, mut session) in self.each.drain() {
            session.tools.end(&id, occasion);
            occasion.at_desk(&id, |desk| {
                desk.take(if has_said_so { END } else { desk.notes.farewell(desk.conversation()) })
            });
        }
    }
}

impl Session {
    fn message(&mut self, info: &Value, id: &str, occasion: &Occasion) {
        if info["role"] == "user" && !self.read.contains(text(info, "id")) {
            self.unread.insert(text(info, "id").to_owned());
        }
        // The model's first message about a queued prompt begins its turn.
        if let Some(last) = self.queued.iter().position(|(message, _)| info["parentID"] == *message)
        {
            Vec::from_iter(self.queued.drain(..=last))
                .iter()
                .for_each(|(message, words)| self.begin(message, words, id, occasion));
        }
    }

    fn prompt(&mut self, part: &Value, id: &str, occasion: &Occasion) {
        let Some(message) = self.unread.take(text(part, "messageID")) else { return };
        self.read.insert(message.clone());
        match self.busy_with {
            Some(_) => self.queued.push((message, text(part, "text").to_owned())),
            None => self.begin(&message, text(part, "text"), id, occasion),
        }
    }

    fn begin(&mut self, message: &str, words: &str, id: &str, occasion: &Occasion) {
        (self.usage, self.error) = Default::default();
        let first = self.busy_with.get_or_insert_with(|| message.to_owned());
        occasion.at_desk(id, |desk| desk.prompt(words, Some(first)));
    }

    fn count(&mut self, part: &Value, is_own: bool, id: &str, occasion: &Occasion) {
        let sum = |places: &[&str]| {
            places
                .iter()
                .filter_map(|place| part["tokens"].pointer(place)?.as_u64())
                .fold(0, u64::saturating_add)
        };
        let (usage, read) = (&mut self.usage, sum(&["/input", "/cache/read", "/cache/write"]));
        usage.input_tokens = usage.input_tokens.saturating_add(read);
        usage.output_tokens = usage.output_tokens.saturating_add(sum(&["/output", "/reasoning"]));
        usage.context_tokens = is_own.then_some(read).or(usage.context_tokens);
        usage.cost_usd = Some(usage.cost_usd.unwrap_or(0.0) + part["cost"].as_f64().unwrap_or(0.0))
            .filter(|cost| *cost > 0.0);
        // The model has answered, so any error before has been got over.
        self.error.take_if(|error| is_own && error["name"] != "MessageAbortedError");
        occasion.at_desk(id, |desk| desk.usage(*usage));
    }

    /// It comes twice after an error.
    fn idle(&mut self, words: &str, id: &str, occasion: &Occasion) {
        let (error, _) = (self.error.take(), self.busy_with.take());
        occasion.at_desk(id, |desk| match &error {
            Some(error) if error["name"] == "MessageAbortedError" => desk.take(Act::Interrupt),
            Some(error) => {
                desk.error(error["data"]["message"].as_str().unwrap_or(text(error, "name")))
            }
            None => desk.answer(words),
        });
    }
}
