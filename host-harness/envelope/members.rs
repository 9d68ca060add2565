//! One level of a JSON object, which is enough to tell an event from its wrappers.

use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::event::Text;

/// An object's keys, each with the JSON of its value.
pub struct Members<'j>(pub Vec<(Text<'j>, &'j str)>);

impl<'j> Members<'j> {
    pub fn of(json: &'j str) -> Option<Self> {
        serde_json::from_str(json).ok()
    }

    pub fn get(&self, wanted: &str) -> Option<&'j str> {
        self.0.iter().find(|(key, _)| *key == wanted).map(|(_, value)| *value)
    }

    pub fn text(&self, key: &str) -> Option<String> {
        serde_json::from_str(self.get(key)?).ok()
    }

    pub fn is_event(&self) -> bool {
        let has = |key| self.get(key).is_some();
        has("verb") && (has("auditID") || has("stage") && has("requestURI"))
    }

    pub fn list(&self, key: &str) -> Option<&'j str> {
        self.get(key).filter(|value| value.starts_with('['))
    }

    /// The list under `key`, if the object has nothing else but tokens for paging and the keys `beside`.
    pub fn page(&self, key: &str, beside: &[&str]) -> Option<&'j str> {
        let belongs = |found: &str| found == key || beside.contains(&found) || found.ends_with("Token");
        self.list(key).filter(|_| self.0.iter().all(|(found, _)| belongs(found)))
    }
}

impl<'j> Deserialize<'j> for Members<'j> {
    fn deserialize<D: Deserializer<'j>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::new()))
    }
}

impl<'j> Visitor<'j> for Members<'j> {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'j>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((key, value)) = map.next_entry::<Text, &RawValue>()? {
            self.0.push((key, value.get()));
        }
        Ok(self)
    }
}
