//! Tells what a successful write did to its object, from the writes that came before it.

use serde::Deserialize;
use serde_json::Value;

use crate::event::fields::{hash, identity};
use crate::event::{Event, Text};
use crate::report::bounded::Weighed;

const STATES_REMEMBERED: usize = 12;

#[derive(Clone, Copy, PartialEq)]
pub enum Effect {
    /// The version stayed as it was.
    Nothing,
    /// The content is that of the write before, but for times.
    OnlyTimes,
    /// The content is one that the object had a little earlier.
    Return,
    Change,
    /// The audit level does not show the content.
    Unknown,
}

#[derive(Default)]
pub struct History {
    writes: u64,
    sent_version: Option<u64>,
    stored_version: Option<u64>,
    /// Latest last.
    states: Vec<u64>,
}

impl Weighed for History {
    fn weight(&self) -> u64 {
        self.writes
    }
}

impl History {
    pub fn is_new(&self) -> bool {
        self.writes == 0
    }

    pub fn add(&mut self, event: &Event) -> Effect {
        self.writes += 1;
        let sent = Some(&*event.object_ref.resource_version)
            .filter(|it| event.verb == "update" && !matches!(*it, "" | "0"));
        let (sent, stored) = (sent.map(hash), stored_version(event));
        let is_unchanged = match stored {
            Some(_) => stored == sent || stored == self.stored_version,
            // Had the earlier update changed the version, this one would have met a conflict.
            None => sent.is_some() && sent == self.sent_version,
        };
        self.sent_version = sent;
        self.stored_version = stored;
        if is_unchanged {
            return Effect::Nothing;
        }
        // AKS puts a string in the place of a large body.
        let body = event.response_object.or(event.request_object).filter(|body| !body.get().starts_with('"'));
        let Some(body) = body else { return Effect::Unknown };
        let state = state_of(body.get());
        if self.states.last() == Some(&state) {
            return Effect::OnlyTimes;
        }
        let effect = if self.states.contains(&state) { Effect::Return } else { Effect::Change };
        if self.states.len() == STATES_REMEMBERED {
            self.states.remove(0);
        }
        self.states.push(state);
        effect
    }
}

fn stored_version(event: &Event) -> Option<u64> {
    #[derive(Deserialize)]
    struct Object<'a> {
        #[serde(borrow)]
        metadata: Metadata<'a>,
    }
    #[derive(Deserialize)]
    struct Metadata<'a> {
        #[serde(borrow, rename = "resourceVersion")]
        version: Text<'a>,
    }

    serde_json::from_str::<Object>(event.response_object?.get())
        .ok()
        .map(|object| hash(&*object.metadata.version))
}

/// A hash of a body without its times and counters of versions. It decides no drop, so it may be rough.
fn state_of(json: &str) -> u64 {
    let Ok(body) = serde_json::from_str(json) else { return hash(json) };
    identity(Some(&body), |change| {
        let text = change.after.and_then(Value::as_str).unwrap_or_default();
        let is_time = matches!(text.as_bytes(), [b'2', _, _, _, b'-', _, _, b'-', _, _, b'T', ..]);
        let key = change.path.rsplit('.').next();
        !is_time && !matches!(key, Some("resourceVersion" | "generation" | "observedGeneration"))
    })
}
