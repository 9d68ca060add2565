//! One write in a history, as JSON and as text.

use serde::Serialize;

use super::effect::Effect;
use crate::event::difference::{Difference, listed};
use crate::event::{Event, printable};

#[derive(Serialize)]
pub struct Entry {
    time: String,
    user: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    impersonated_user: Option<String>,
    verb: String,
    resource: String,
    namespace: String,
    name: String,
    #[serde(rename = "auditID")]
    audit_id: String,
    pub events: u64,
    effect: &'static str,
    fields: Vec<Difference>,
    #[serde(skip_serializing_if = "String::is_empty")]
    note: String,
}

impl Entry {
    pub fn new(event: &Event, name: &str, effect: Effect) -> Self {
        let folded = event.folded.as_ref();
        let none = |effect, note: &str| (effect, Vec::new(), note.to_owned());
        let (effect, fields, note) = match effect {
            Effect::Created => none("created", "created it"),
            Effect::Deleted => none("deleted", "deleted it, or asked for that"),
            Effect::MaybeDeleted => {
                none("unknown", &format!("deleted it if it matched {}", event.request_uri))
            }
            Effect::MaybeWritten => {
                none("unknown", "the server answered with an error, but may have written it")
            }
            Effect::FirstSeen => none("unknown", "the log has no earlier state to compare it with"),
            Effect::NotLogged => {
                none("unknown", &format!("its content is not logged at level {}", event.level))
            }
            Effect::Unchanged => none("unchanged", ""),
            Effect::Repeated => none("repeated", &repeats(event)),
            Effect::Set(fields) => ("set", fields, String::new()),
            Effect::Changed { fields, since: Some(time) } => {
                let found = if fields.is_empty() { "no field differs from" } else { "compared with" };
                (
                    "changed",
                    fields,
                    format!("{found} the object at {time}; the log does not show all writes since"),
                )
            }
            Effect::Changed { fields, .. } if fields.is_empty() => none("unchanged", ""),
            Effect::Changed { fields, .. } => ("changed", fields, String::new()),
        };
        Self {
            time: folded
                .map(|it| &it.first)
                .filter(|it| !it.is_empty())
                .unwrap_or(&event.stage_timestamp)
                .to_string(),
            user: event.user.username.to_string(),
            impersonated_user: event.impersonated_user.as_ref().map(|user| user.username.to_string()),
            verb: event.verb.to_string(),
            resource: event.resource(),
            namespace: event.object_ref.namespace.to_string(),
            name: name.into(),
            audit_id: event.audit_id.to_string(),
            events: folded.map_or(1, |folded| folded.count),
            effect,
            fields,
            note,
        }
    }

    pub fn changed_nothing(&self) -> bool {
        self.effect == "unchanged"
    }

    pub fn text(&self) -> String {
        let Self { time, user, verb, resource, namespace, name, audit_id, .. } = self;
        let user = self.impersonated_user.as_ref().map_or(user.clone(), |other| format!("{user} as {other}"));
        let slash = if namespace.is_empty() { "" } else { "/" };
        let mut lines =
            vec![format!("{time}  {user}  {verb} {resource} {namespace}{slash}{name}  {audit_id}")];
        lines.extend((!self.note.is_empty()).then(|| format!("    ({})", self.note)));
        lines.extend(listed(
            &self.fields,
            if self.effect == "set" { Difference::only_new } else { Difference::old_and_new },
        ));
        lines.iter().map(|line| printable(line) + "\n").collect()
    }
}

fn repeats(event: &Event) -> String {
    let Some(folded) = &event.folded else { return String::new() };
    let repeats = if folded.count == 1 { "repeat" } else { "repeats" };
    format!(
        "{} {repeats} of an earlier write, until {}, counted by the rule {}",
        folded.count, folded.last, folded.rule
    )
}
