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
    version: Option<u64>,
    /// Whether a later write is known that does not show the object.
    is_stale: bool,
}

impl Seen {
    fn new(body: &RawValue, event: &Event, version: Option<u64>) -> Self {
        Self { json: body.get().into(), time: event.stage_timestamp.to_string(), version, is_stale: false }
    }

    fn changes_to(&self, after: Value, sent_against: Option<u64>) -> Effect {
        let before = serde_json::from_str(&self.json).ok().map(content);
        let has_gap = sent_against.zip(self.version).map_or(self.is_stale, |(sent, seen)| sent != seen);
        let fields = between(before.as_ref(), Some(&content(after)));
        Effect::Changed { fields, since: has_gap.then(|| self.time.clone()) }
    }
}

impl Known {
    pub fn bytes(&self) -> usize {
        [&self.returned, &self.sent].into_iter().flatten().map(|seen| seen.json.len()).sum()
    }

    /// Nothing for a read.
    pub fn follow(&mut self, event: &Event) -> Option<Effect> {
        // A count stands at its start, so its bodies would come too early.
        if event.folded.as_ref().is_some_and(|folded| folded.count > 1 || folded.bodies.is_some()) {
            return event.is_write().then(|| {
                self.go_stale();
                Effect::Repeated
            });
        }
        let answer = parsed(event.response_object);
        let version = answer.as_ref().and_then(version_of);
        // Events are logged when they end, so a later one can show an older object.
        let is_overtaken = version.is_some() && version < self.version;
        let is_whole = |answer: &Value| {
            answer["metadata"]["name"].is_string() && answer["kind"] != "PartialObjectMetadata"
        };
        let answer = answer.filter(|answer| is_whole(answer) && is_about_itself(event) && !is_overtaken);
        let shows_object = answer.is_some();

        let effect = event.is_write().then(|| self.effect(event, answer, version));
        match effect {
            Some(Effect::Deleted) => {
                *self = Self { is_deleted: true, version: self.version, ..Self::default() };
                return effect;
            }
            Some(Effect::Unchanged) | None => {}
            Some(_) => self.go_stale(),
        }
        self.version = self.version.max(version);
        self.written = self.written.max(version.filter(|_| event.is_write()));
        if shows_object {
            self.returned = event.response_object.map(|body| Seen::new(body, event, version));
        }
        let sends_all =
            is_about_itself(event) && event.succeeded() && matches!(&*event.verb, "create" | "update");
        if let Some(body) = event.request_object.filter(|_| sends_all && !is_overtaken) {
            self.sent = Some(Seen::new(body, event, version));
        }
        effect
    }

    fn go_stale(&mut self) {
        self.is_deleted = false;
        [&mut self.returned, &mut self.sent].into_iter().flatten().for_each(|seen| seen.is_stale = true);
    }

    /// `version` is the one that the write returned.
    fn effect(&self, event: &Event, answer: Option<Value>, version: Option<u64>) -> Effect {
        let request = parsed(event.request_object);
        let sent_against =
            event.object_ref.resource_version.parse().ok().or(request.as_ref().and_then(version_of));
        let sent_against = sent_against.filter(|&version| version != 0);
        let is_new = event.verb == "create" || event.code() == Some(201);
        match &*event.verb {
            _ if !event.succeeded() => return Effect::MaybeWritten,
            "delete" => return Effect::Deleted,
            _ if is_new && event.object_ref.subresource.is_empty() => return Effect::Created,
            _ if version.is_some() && (version == sent_against || version == self.written) => {
                return Effect::Unchanged;
            }
            _ => {}
        }
        // A read of this very version may have been logged first, and says nothing of what came before.
        let earlier = self.returned.as_ref().filter(|seen| version.is_none() || seen.version != version);
        let is_overtaken = version.is_some() && version < self.written;
        match (answer.zip(earlier), request) {
            (Some((answer, earlier)), _) => earlier.changes_to(answer, sent_against),
            (None, Some(request)) if event.verb == "update" && is_about_itself(event) && !is_overtaken => {
                self.sent
                    .as_ref()
                    .map_or(Effect::FirstSeen, |earlier| earlier.changes_to(request, sent_against))
            }
            (None, Some(Value::Array(operations))) => {
                Effect::Set(operations.iter().filter_map(operation).collect())
            }
            (None, Some(request)) => Effect::Set(between(None, Some(&content(request)))),
            (None, None) => Effect::NotLogged,
        }
    }
}

/// Other subresources, such as `scale`, send and answer an object of another kind.
fn is_about_itself(event: &Event) -> bool {
    matches!(&*event.object_ref.subresource, "" | "status")
}

fn parsed(body: Option<&RawValue>) -> Option<Value> {
    serde_json::from_str(body?.get()).ok()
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
