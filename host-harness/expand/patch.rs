//! Applies the JSON Patch of a difference, and leaves all that it does not touch as it was written.
//!
//! A general library would respell strings and numbers, and put a new member last.

use serde_json::value::RawValue;

use crate::envelope::Members;

/// The engine reads no deeper JSON.
const MOST_DEPTH: usize = 128;

type Children<'j> = Vec<(String, Node<'j>)>;

enum Node<'j> {
    /// Not opened yet.
    Written(&'j str),
    Object(Children<'j>),
    /// With empty keys.
    Array(Children<'j>),
}

/// An error says which operation does not fit.
pub fn apply(base: &str, patch: &str) -> Result<String, String> {
    let operations: Vec<Members> =
        serde_json::from_str(patch).map_err(|_| "its patch is no list of operations")?;
    let mut body = Node::Written(base);
    for (number, operation) in (1..).zip(&operations) {
        body.apply(operation).ok_or_else(|| format!("operation {number} does not fit its base"))?;
    }
    let mut text = String::with_capacity(base.len());
    body.write(&mut text);
    Ok(text)
}

impl<'j> Node<'j> {
    fn apply(&mut self, operation: &Members<'j>) -> Option<()> {
        let (path, value) = (operation.text("path")?, operation.get("value").map(Node::Written));
        let name = operation.text("op")?;
        if path.is_empty() && name == "replace" {
            *self = value?;
            return Some(());
        }
        let (parent, key) = path.rsplit_once('/')?;
        let container = self.descend(parent)?;
        let added = match &*name {
            "replace" => return container.member(key).zip(value).map(|(old, new)| *old = new),
            "remove" => return container.remove(key).map(drop),
            "add" => value?,
            // Within one container only, so that no patch can nest values ever deeper.
            "move" => container
                .remove(operation.text("from")?.rsplit_once('/').filter(|from| from.0 == parent)?.1)?,
            _ => return None,
        };
        container.insert(key, operation.get("at"), added)
    }

    fn descend(&mut self, path: &str) -> Option<&mut Self> {
        let mut steps = path.split('/');
        steps.next().filter(|before| before.is_empty() && steps.clone().count() <= MOST_DEPTH)?;
        steps.try_fold(self, Self::member)
    }

    /// The members, and the place among them that a step of a JSON Pointer names.
    fn find(&mut self, step: &str) -> Option<(&mut Children<'j>, Option<usize>)> {
        if let Self::Written(json) = *self {
            let entries = || serde_json::from_str::<Vec<&RawValue>>(json).ok();
            *self = match Members::of(json) {
                Some(members) => Self::Object(
                    members.0.iter().map(|(key, json)| (key.to_string(), Self::Written(json))).collect(),
                ),
                None => Self::Array(
                    entries()?.iter().map(|json| (String::new(), Self::Written(json.get()))).collect(),
                ),
            };
        }
        match self {
            Self::Object(members) => {
                let key = key_of(step);
                let place = members.iter().position(|(other, _)| *other == key);
                Some((members, place))
            }
            Self::Array(entries) => Some((entries, Some(step.parse().ok()?))),
            Self::Written(_) => None,
        }
    }

    fn member(&mut self, step: &str) -> Option<&mut Self> {
        let (members, place) = self.find(step)?;
        members.get_mut(place?).map(|(_, member)| member)
    }

    fn remove(&mut self, step: &str) -> Option<Self> {
        let (members, place) = self.find(step)?;
        place.filter(|&place| place < members.len()).map(|place| members.remove(place).1)
    }

    fn insert(&mut self, step: &str, at: Option<&str>, value: Self) -> Option<()> {
        let (_, place) = self.find(step)?;
        match (self, place) {
            (Self::Array(entries), Some(place)) if place <= entries.len() => {
                entries.insert(place, (String::new(), value));
            }
            (Self::Object(members), None) => {
                let at = at.and_then(|at| at.parse().ok()).unwrap_or(usize::MAX);
                members.insert(at.min(members.len()), (key_of(step), value));
            }
            _ => return None,
        }
        Some(())
    }

    fn write(&self, out: &mut String) {
        let (members, [open, close]) = match self {
            Self::Written(json) => return out.push_str(json),
            Self::Object(members) => (members, ['{', '}']),
            Self::Array(entries) => (entries, ['[', ']']),
        };
        out.push(open);
        for (index, (key, member)) in members.iter().enumerate() {
            out.extend((index > 0).then_some(','));
            if open == '{' {
                out.push_str(&serde_json::Value::from(&**key).to_string());
                out.push(':');
            }
            member.write(out);
        }
        out.push(close);
    }
}

fn key_of(step: &str) -> String {
    step.replace("~1", "/").replace("~0", "~")
}
