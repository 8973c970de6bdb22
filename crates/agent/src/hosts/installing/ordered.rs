//! A JSON object that can be edited without disturbing the rest of it.

use std::fmt;

use serde::de::{DeserializeOwned, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

/// The fields in their order, each with its value exactly as the user wrote it.
#[derive(Default)]
pub struct Object(Vec<(String, String)>);

impl Object {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn names(&self) -> Vec<String> {
        self.0.iter().map(|(name, _)| name.clone()).collect()
    }

    /// The JSON text of a field. Of two with one name the last counts, as in JavaScript.
    pub fn text(&self, name: &str) -> Option<&str> {
        self.0.iter().rfind(|(own, _)| own == name).map(|(_, json)| json.as_str())
    }

    /// A field's value; the default if it is missing or null.
    pub fn get<T: DeserializeOwned + Default>(&self, name: &str) -> serde_json::Result<T> {
        serde_json::from_str::<Option<T>>(self.text(name).unwrap_or("null"))
            .map(Option::unwrap_or_default)
    }

    /// Sets a field to a JSON text, in its place if it has one; with `None`, removes it.
    pub fn set(&mut self, name: &str, json: Option<String>) {
        match (json, self.0.iter().rposition(|(own, _)| own == name)) {
            (Some(json), Some(at)) => self.0[at].1 = json,
            (Some(json), None) => self.0.push((name.to_owned(), json)),
            (None, _) => self.0.retain(|(own, _)| own != name),
        }
    }

    /// The object as JSON, for a place `depth` levels into a file.
    pub fn to_json(&self, depth: usize) -> String {
        let field = |(name, json): &(String, String)| {
            format!("{}: {json}", serde_json::Value::from(name.as_str()))
        };
        enclose(['{', '}'], &self.0.iter().map(field).collect::<Vec<_>>(), depth)
    }
}

/// An array of JSON texts, for a place `depth` levels into a file.
pub fn array(items: &[String], depth: usize) -> String {
    enclose(['[', ']'], items, depth)
}

fn enclose([open, close]: [char; 2], items: &[String], depth: usize) -> String {
    if items.is_empty() {
        return format!("{open}{close}");
    }
    let indent = "  ".repeat(depth);
    format!("{open}\n{indent}  {}\n{indent}{close}", items.join(&format!(",\n{indent}  ")))
}

impl<'de> Deserialize<'de> for Object {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Object {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((name, value)) = map.next_entry::<String, Box<RawValue>>()? {
            self.0.push((name, value.get().to_owned()));
        }
        Ok(self)
    }
}
