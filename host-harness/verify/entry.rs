//! One line of either log, as the checks see it.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::fingerprint::{Digest, Fingerprint, digest};
use super::group::Group;
use crate::event::{Event, LogLine, Time};
use crate::input::Line;

/// What became of a raw event.
#[derive(Clone, Copy, PartialEq)]
pub enum Fate {
    Whole,
    /// It came out with a count, and with whatever bodies it had.
    Carried,
    /// It did not come out, or came out with a count and without its bodies.
    Hidden,
}

pub struct Entry<'a> {
    pub line: Line<'a>,
    pub event: Option<Event<'a>>,
    pub group: Group,
    /// The event, or the message of a log line.
    text: Cow<'a, [u8]>,
    folded: Option<String>,
    line_end: usize,
}

impl<'a> Entry<'a> {
    pub fn read(line: Line<'a>) -> Self {
        #[derive(Deserialize)]
        struct Marked<'a> {
            #[serde(borrow)]
            folded: &'a RawValue,
        }

        let Some(event) = Event::parse(line.bytes) else {
            let LogLine { message, folded, line_end } = LogLine::parse(line.bytes);
            return Self {
                line,
                event: None,
                group: Group::of_message(&message),
                text: message,
                folded,
                line_end,
            };
        };
        let marked = event.folded.as_ref().and_then(|_| serde_json::from_slice::<Marked>(line.bytes).ok());
        let folded = marked.map(|marked| marked.folded.get().into());
        Self {
            line,
            group: Group::of_event(&event),
            event: Some(event),
            text: line.bytes.into(),
            folded,
            line_end: 0,
        }
    }

    /// The JSON of the `folded` field.
    pub fn folded(&self) -> Option<&str> {
        self.folded.as_deref()
    }

    /// Cheap, and equal for an event and its record. A log line has none.
    pub fn name(&self) -> Option<Digest> {
        self.event.as_ref().map(|event| digest([&*event.audit_id, &*event.stage]))
    }

    pub fn fingerprint(&self) -> Fingerprint {
        Fingerprint::of(&self.text, self.folded())
    }

    pub fn time(&self) -> Option<Time> {
        self.event.as_ref()?.time()
    }

    /// What the line adds to `folded.bytes`.
    pub fn size(&self) -> u64 {
        (self.text.len() + self.line_end) as u64
    }
}
