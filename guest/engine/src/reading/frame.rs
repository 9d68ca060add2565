//! Finds the logged text in an input: all of it, or a wrapper's `log` string, less the prefix of a
//! container runtime or a log reader.

use alloc::vec::Vec;

use super::comparison::Comparison;
use super::context::MASK;
use super::holes::{Filling, push_hole};
use super::shipper_fields::mask_shippers_values;
use crate::bytes::{Span, after, find, head, starts_with};
use crate::json::{Json, JsonType, Mark, ROOT, Spelling};
use crate::timestamp::{self, Micros};

/// How Fluent Bit hands over a line that it has not parsed.
const WRAPPER_START: &[u8] = br#"{"log":""#;
const WRAPPER_END: &[u8] = br#""}"#;

/// A log reader's prefix, such as the time and the labels that logcli prints, is no longer than this.
const MAX_LEAD_BYTES: usize = 1024;

#[derive(Clone, Copy)]
pub(super) struct Frame {
    pub spelling: Spelling,
    /// What is shipped and billed.
    pub line: Span,
    pub prefix: Option<RuntimePrefix>,
    /// The length of all that stands before the message: that prefix, or a log reader's.
    lead: usize,
}

/// The CRI's `2026-01-02T03:04:05.678901234Z stdout F `.
#[derive(Clone, Copy)]
pub(super) struct RuntimePrefix {
    pub time: Micros,
    length: usize,
    /// The line goes on in the next one.
    pub is_partial: bool,
}

impl Frame {
    pub fn bare(input: &[u8]) -> Self {
        Self::new(input, Span::new(0, input.len()), Spelling::Bare)
    }

    /// A guess that saves a scan. It holds if the line scans as quoted JSON, which has no bare quote.
    pub fn presumed_wrapper(input: &[u8]) -> Option<Self> {
        let end = input.strip_suffix(WRAPPER_END).unwrap_or(input).len().max(WRAPPER_START.len());
        starts_with(input, WRAPPER_START)
            .then(|| Self::new(input, Span::new(WRAPPER_START.len(), end), Spelling::Quoted))
    }

    pub fn is_closed_wrapper(&self, input: &[u8]) -> bool {
        after(input, self.line.end()) == WRAPPER_END
    }

    /// If `json` wraps a line, adds its other fields to what is compared.
    pub fn of_wrapper(json: Json, ignored_fields: &[Vec<u8>], comparison: &mut Comparison) -> Option<Self> {
        let (log_id, log) = json.member(ROOT, b"log").filter(|(_, log)| log.kind == JsonType::String)?;
        if json.member(ROOT, b"auditID").or(json.member(ROOT, b"folded")).is_some() {
            return None;
        }
        for (id, node) in json.children(ROOT) {
            if matches!(node.key.of(json.text), b"time" | b"date" | b"timestamp" | b"@timestamp" | b"offset")
            {
                json.marks.set(id, Mark::Ignored);
            } else if id != log_id {
                mask_shippers_values(json, id, ignored_fields, &mut comparison.holes);
            }
        }
        json.marks.set(log_id, Mark::PartlyIgnored);
        comparison.push_json(json);
        Some(Self::new(json.text, json.content(log), Spelling::Quoted))
    }

    fn new(input: &[u8], line: Span, spelling: Spelling) -> Self {
        let prefix = RuntimePrefix::read(line.of(input));
        Self { spelling, line, prefix, lead: prefix.map_or(0, |prefix| prefix.length) }
    }

    /// The same line with its message starting at the first JSON object that follows a blank, if there is one.
    pub fn behind_a_readers_prefix(&self, input: &[u8]) -> Option<Self> {
        let (opening, tab): (&[u8], &[u8]) =
            if self.spelling == Spelling::Quoted { (b"{\\\"", b"\\t") } else { (b"{\"", b"\t") };
        let message = head(self.message().of(input), MAX_LEAD_BYTES + opening.len());
        let lead = head(message, find(message, opening)?);
        let is_prefix = (lead.ends_with(b" ") || lead.ends_with(tab)) && core::str::from_utf8(lead).is_ok();
        is_prefix.then_some(Self { lead: self.lead + lead.len(), ..*self })
    }

    /// The bytes of the line before its message, as they are billed.
    pub fn lead_size(&self, input: &[u8]) -> usize {
        if self.lead == 0 { 0 } else { self.spelling.size_of(head(self.line.of(input), self.lead)) }
    }

    pub fn is_partial(&self) -> bool {
        self.prefix.is_some_and(|prefix| prefix.is_partial)
    }

    /// The line without its prefix.
    pub fn message(&self) -> Span {
        Span::new(self.line.start() + self.lead, self.line.end())
    }

    /// Adds the prefix, but for its times, to what is compared.
    pub fn push_prefix(&self, input: &[u8], comparison: &mut Comparison) {
        let (lead, mut at) = (head(self.line.of(input), self.lead), 0);
        while let Some(&byte) = lead.get(at) {
            let time = (byte == b'2').then(|| timestamp::parse_prefix(after(lead, at))).flatten();
            let length = time.map_or(1, |(_, length)| length);
            comparison.compared.push(if time.is_some() { MASK } else { byte });
            if time.is_some() {
                let place = Span::new(self.line.start() + at, self.line.start() + at + length);
                push_hole(&mut comparison.holes, place, Filling::Time, place.of(input));
            }
            at += length;
        }
    }
}

impl RuntimePrefix {
    fn read(line: &[u8]) -> Option<Self> {
        let (time, time_length) = timestamp::parse_prefix(line)?;
        let rest = after(line, time_length);
        let flag = rest.strip_prefix(b" stdout ").or(rest.strip_prefix(b" stderr "))?;
        let (is_partial, message) = match flag {
            [flag @ (b'F' | b'P'), b' ', message @ ..] => (*flag == b'P', message),
            _ => return None,
        };
        Some(Self { time, length: line.len() - message.len(), is_partial })
    }
}
