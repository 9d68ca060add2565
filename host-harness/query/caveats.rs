//! What a reader of an answer should know about it.

use std::io::{self, Write};

use anyhow::Result;

use super::field::Field;
use super::spread::Guess;
use crate::event::Event;
use crate::input::{Line, Log};
use crate::words::counted;

#[derive(Default)]
pub struct Caveats {
    unreadable: u64,
    unknown_minutes: u64,
    parts_of_minutes: u64,
    samples: u64,
    pub(super) missing_bodies: u64,
    /// The writes that a history leaves out.
    pub(super) unchanged: u64,
}

impl Caveats {
    /// The line's event. A line that has none is counted.
    pub(super) fn read<'l>(&mut self, line: Line<'l>) -> Option<Event<'l>> {
        let event = Event::parse(line.bytes);
        self.unreadable += u64::from(event.is_none());
        event
    }

    /// Fails if no line of the log was an event.
    pub(super) fn unless_all_unreadable(self, log: &Log) -> Result<Self> {
        if self.unreadable == log.lines() { Err(log.no_events()) } else { Ok(self) }
    }

    pub(super) fn note_guess(&mut self, guess: Option<Guess>) {
        self.unknown_minutes += u64::from(guess == Some(Guess::UnknownMinutes));
        self.parts_of_minutes += u64::from(guess == Some(Guess::PartOfAMinute));
    }

    /// Counts the record if it is a sample whose events may differ in one of `fields`.
    pub(super) fn note_sample(&mut self, event: &Event, fields: &[Field]) {
        let is_inexact = |folded| fields.iter().any(|field| !field.is_exact_in(folded));
        self.samples += u64::from(event.folded.as_ref().is_some_and(is_inexact));
    }

    /// Closes a JSON answer whose `rows` have been written.
    pub(super) fn end_json(&self, out: &mut impl Write) -> io::Result<()> {
        let is_estimate = self.unknown_minutes + self.parts_of_minutes + self.samples > 0;
        writeln!(out, "],\"estimate\":{is_estimate},\"notes\":{}}}", serde_json::json!(self.notes()))
    }

    pub fn notes(&self) -> Vec<String> {
        let notes = [
            (
                self.unknown_minutes,
                "record",
                "This is an estimate: the minutes of a count are not known in {}, as in a log from an earlier \
                 release. Its events are spread evenly from its first to its last.",
            ),
            (
                self.parts_of_minutes,
                "record",
                "This is an estimate: --since or --until falls inside a minute of the count in {}. Whole minutes \
                 give exact numbers.",
            ),
            (self.samples, "record", "This is an estimate: a sample is not exact by these fields, in {}."),
            (
                self.missing_bodies,
                "record",
                "The bodies of {} are not in this log. They are in earlier records: add the files before it.",
            ),
            (self.unchanged, "write", "Left out, as no field changed: {}."),
            (self.unreadable, "line", "Left out, as no audit event: {}."),
        ];
        let worded = |(count, noun, text): (u64, &str, &str)| text.replace("{}", &counted(count, noun));
        notes.into_iter().filter(|(count, ..)| *count > 0).map(worded).collect()
    }
}
