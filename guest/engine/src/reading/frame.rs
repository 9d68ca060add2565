//! Finds the logged text in an input: all of it, or a wrapper's `log` string, less a container runtime's prefix.

use super::comparison::Comparison;
use super::holes::{Filling, push_hole};
use crate::bytes::{Span, after, head, starts_with};
use crate::json::{Json, Kind, Mark, ROOT, Spelling};
use crate::timestamp::{self, Micros};

/// How Fluent Bit hands over a line that it has not parsed.
const WRAPPER_START: &[u8] = br#"{"log":""#;
const WRAPPER_END: &[u8] = br#""}"#;

#[derive(Clone, Copy)]
pub(super) struct Frame {
    pub spelling: Spelling,
    /// What is shipped and billed.
    pub line: Span,
    pub prefix: Option<RuntimePrefix>,
}

/// The CRI's `2026-01-02T03:04:05.678901234Z stdout F `.
#[derive(Clone, Copy)]
pub(super) struct RuntimePrefix {
    pub time: Micros,
    time_length: usize,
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
    pub fn of_wrapper(json: Json, comparison: &mut Comparison) -> Option<Self> {
        let (log_id, log) = json.member(ROOT, b"log").filter(|(_, log)| log.kind == Kind::String)?;
        if json.member(ROOT, b"auditID").or(json.member(ROOT, b"folded")).is_some() {
            return None;
        }
        for (id, node) in json.children(ROOT) {
            if matches!(node.key.of(json.text), b"time" | b"date" | b"timestamp" | b"@timestamp" | b"offset")
            {
                json.mark(id, Mark::Ignored);
            }
        }
        json.mark(log_id, Mark::PartlyIgnored);
        comparison.push_json(json);
        Some(Self::new(json.text, json.content(log), Spelling::Quoted))
    }

    fn new(input: &[u8], line: Span, spelling: Spelling) -> Self {
        Self { spelling, line, prefix: RuntimePrefix::read(line.of(input)) }
    }

    /// The line without the runtime's prefix.
    pub fn message(&self) -> Span {
        Span::new(self.line.start() + self.prefix.map_or(0, |prefix| prefix.length), self.line.end())
    }

    /// Adds the runtime's prefix, but for its time, to what is compared.
    pub fn push_prefix(&self, input: &[u8], comparison: &mut Comparison) {
        let Some(prefix) = self.prefix else { return };
        let line = self.line.of(input);
        comparison.compared.extend_from_slice(after(head(line, prefix.length), prefix.time_length));
        let time = Span::new(self.line.start(), self.line.start() + prefix.time_length);
        push_hole(&mut comparison.holes, time, Filling::Time, time.of(input));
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
        Some(Self { time, time_length, length: line.len() - message.len(), is_partial })
    }
}
