//! Works out what one write did to an object, from as much as the audit level shows.

use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::event::Event;
use crate::event::difference::{Difference, between};
use crate::event::path::{push_index, push_key};

pub enum Effect {
    Created,
    Deleted,
    /// A `deletecollection`, whose selector the object may have matched.
    MaybeDeleted,
    /// Answered 5xx.
    MaybeWritten,
    /// Against the object as the log last showed it. `since` is that time, if a write that it does not show came between.
    Changed {
        fields: Vec<Difference>,
        since: Option<String>,
    },
    /// What the request asked for, where the values before it are not known.
    Set(Vec<Difference>),
    /// The whole object is logged, but nothing earlier is.
    FirstSeen,
    NotLogged,
    Unchanged,
    /// A count of writes that repeat an earlier one.
    Repeated,
}

/// What the log has shown of one object so far.
#[derive(Default)]
pub struct Known {
    /// Its JSON, and when that was logged. A request's body lacks the server's defaults, so it stays apart.
    returned: Option<Seen>,
    sent: Option<Seen>,
    /// The newest version that any answer has shown.
    version: Option<u64>,
    /// The newest version that a write has returned.
    written: Option<u64>,
    pub is_deleted: bool,
}

struct Seen {
    json: String,
    time: String,
    is_stale: bool,
}

impl Seen {
    fn new(body: &RawValue, event: &Event) -> Self {
        Self { json: body.get().into(), time: event.stage_timestamp.to_string(), is_stale: false }
    }

    fn changes_to(&self, after: &Value, follows: bool) -> Effect {
        let before = serde_json::from_str(&self.json).ok().map(content);
        let fields = between(before.as_ref(), Some(&content(after.clone())));
        Effect::Changed { fields, since: (self.is_stale || !follows).then(|| self.time.clone()) }
    }
}

impl Known {
    pub fn bytes(&self) -> usize {
        [&self.returned, &self.sent].into_iter().flatten().map(|seen| seen.json.len()).sum()
    }

    /// Nothing for a read.
    pub fn follow(&mut self, event: &Event) -> Option<Effect> {
        // Other subresources, such as `scale`, send and answer an object of another kind.
        let is_itself = matches!(&*event.object_ref.subresource, "" | "status");
        let parsed = |body: Option<&RawValue>| serde_json::from_str::<Value>(body?.get()).ok();
        let answer = parsed(event.response_object).filter(|answer| answer["metadata"]["name"].is_string());
        let version = answer.as_ref().and_then(version_of);
        // Events are logged when they end, so a later one can show an older object.
        let is_overtaken = version.is_some() && version < self.version;
        let answer = answer.filter(|_| is_itself && !is_overtaken);

        let effect = event
            .is_write()
            .then(|| self.effect(event, parsed(event.request_object), answer.as_ref(), version));
        match effect {
            Some(Effect::Deleted) => {
                *self = Self { is_deleted: true, version: self.version, ..Self::default() }
            }
            Some(Effect::Unchanged) | None => {}
            Some(_) => {
                self.is_deleted = false;
                [&mut self.returned, &mut self.sent]
                    .into_iter()
                    .flatten()
                    .for_each(|seen| seen.is_stale = true);
            }
        }
        self.version = self.version.max(version);
        self.written = self.written.max(version.filter(|_| event.is_write()));
        if answer.is_some() {
            self.returned = event.response_object.map(|body| Seen::new(body, event));
        }
        let sends_all =
            is_itself && !is_overtaken && event.succeeded() && matches!(&*event.verb, "create" | "update");
        if let Some(body) = event.request_object.filter(|_| sends_all) {
            self.sent = Some(Seen::new(body, event));
        }
        effect
    }

    fn effect(
        &self,
        event: &Event,
        request: Option<Value>,
        answer: Option<&Value>,
        version: Option<u64>,
    ) -> Effect {
        let sent_against =
            event.object_ref.resource_version.parse::<u64>().ok().filter(|&version| version != 0);
        let is_main = event.object_ref.subresource.is_empty();
        let stayed = version.is_some() && (version == sent_against || version == self.written);
        match &*event.verb {
            _ if event.folded.as_ref().is_some_and(|it| it.count > 1 || it.bodies.is_some()) => {
                return Effect::Repeated;
            }
            _ if !event.succeeded() => return Effect::MaybeWritten,
            "delete" => return Effect::Deleted,
            "create" if is_main => return Effect::Created,
            _ if event.code() == Some(201) && is_main => return Effect::Created,
            _ if stayed => return Effect::Unchanged,
            _ => {}
        }
        let is_update = event.verb == "update" && (is_main || event.object_ref.subresource == "status");
        let is_overtaken = version.is_some() && version < self.written;
        let follows = sent_against.is_none() || self.version.is_none() || sent_against == self.version;
        match (answer.zip(self.returned.as_ref()), request) {
            // A read of this very version may have been logged first, and says nothing of what came before.
            (Some((answer, before)), _) if version.is_none() || version != self.version => {
                before.changes_to(answer, follows)
            }
            (_, Some(request)) if is_update && !is_overtaken => match &self.sent {
                // With an answer whose version moved, an equal request proves nothing.
                Some(before) => before.changes_to(&request, version.is_none()),
                None => Effect::FirstSeen,
            },
            (_, Some(Value::Array(operations))) => {
                Effect::Set(operations.iter().filter_map(operation).collect())
            }
            (_, Some(request)) => Effect::Set(between(None, Some(&content(request)))),
            (_, None) => Effect::NotLogged,
        }
    }
}

fn version_of(object: &Value) -> Option<u64> {
    object["metadata"]["resourceVersion"].as_str()?.parse().ok()
}

/// An object less what the API server changes on every write, and what only some clients send.
fn content(mut object: Value) -> Value {
    let without = |object: Option<&mut Map<String, Value>>, keys: &[&str]| {
        object.into_iter().for_each(|object| object.retain(|key, _| !keys.contains(&key.as_str())));
    };
    without(object.get_mut("metadata").and_then(Value::as_object_mut), &["resourceVersion", "managedFields"]);
    let is_bare = object["metadata"].as_object().is_some_and(Map::is_empty);
    without(
        object.as_object_mut(),
        if is_bare { &["kind", "apiVersion", "metadata"] } else { &["kind", "apiVersion"] },
    );
    object
}

/// What one operation of a JSON patch sets or removes.
fn operation(operation: &Value) -> Option<Difference> {
    let after = match operation["op"].as_str()? {
        "test" => return None,
        "move" | "copy" => Some(format!("(the value at {})", operation["from"].as_str()?).into()),
        _ => operation.get("value").cloned(),
    };
    let mut path = String::new();
    for step in operation["path"].as_str()?.split('/').skip(1) {
        match step.parse() {
            Ok(index) => push_index(&mut path, index),
            Err(_) => push_key(&mut path, &step.replace("~1", "/").replace("~0", "~")),
        }
    }
    Some(Difference { path, before: None, after })
}
