//! The slow path: reads an input in full, and tells an event from a log line from neither.

use alloc::string::String;
use alloc::vec::Vec;

use super::comparison::Comparison;
use super::context::Context;
use super::frame::Frame;
use super::hashes::Hashes;
use super::holes::MAX_HOLES;
use super::key::classify;
use super::log_lines::LogLine;
use super::{Hole, Reading, passing};
use crate::bytes::{Span, head, starts_with};
use crate::digest::Seed;
use crate::event::form::Moments;
use crate::event::{Event, Protection, Protections, log_line};
use crate::json::{Json, JsonType, ROOT, Tape};
use crate::policy::{Policy, Rule};
use crate::record::Reason;

/// Of an input that is too large, this much is read to learn who wrote to which object.
const HEAD_BYTES: usize = 16 * 1024;

/// How the policy sees one event, whatever came before it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Inspection {
    pub protections: Vec<Protection>,
    pub rule: Option<String>,
    /// The event as JSON, less what is ignored.
    pub compared: String,
}

/// How far an input may differ from the one that was read, and still be read the same.
#[derive(Clone, Copy)]
pub(crate) struct Leeway<'a> {
    pub holes: &'a [Hole],
    /// If its reading rests on its time: where that is, and what it may be.
    pub time: Option<(Span, Moments)>,
    /// The version that a stamp sent and the one that it got back, which must differ.
    pub distinct: Option<[Span; 2]>,
}

/// Holds the buffers that reading needs, so that they are allocated once.
pub(crate) struct Reader {
    tape: Tape,
    hashes: Hashes,
    comparison: Comparison,
    /// Whether the last input was an event, whose holes are known.
    has_holes: bool,
    time: Option<(Span, Moments)>,
    distinct: Option<[Span; 2]>,
}

impl Reader {
    pub fn new(seed: Seed) -> Self {
        Self {
            tape: Tape::default(),
            hashes: Hashes::new(seed),
            comparison: Comparison::default(),
            has_holes: false,
            time: None,
            distinct: None,
        }
    }

    /// Holes are of use only to a template.
    pub fn set_finds_holes(&mut self, finds_holes: bool) {
        self.comparison.holes.limit = if finds_holes { MAX_HOLES } else { 0 };
    }

    /// How far repeats may differ from the last input, if that can become a template.
    pub fn leeway(&self) -> Option<Leeway<'_>> {
        self.has_holes.then_some(Leeway {
            holes: &self.comparison.holes.found,
            time: self.time,
            distinct: self.distinct,
        })
    }

    #[inline(never)]
    pub fn read(&mut self, policy: &Policy, tag: &[u8], input: &[u8]) -> Reading {
        self.has_holes = false;
        self.comparison.clear();
        // Quoting adds about a fifth.
        let wrapped = Frame::presumed_wrapper(input);
        if input.len() > policy.max_event_bytes * if wrapped.is_some() { 2 } else { 1 } {
            let size = wrapped.map_or(input.len(), |frame| frame.spelling.size_of(frame.line.of(input)));
            return self.read_head(tag, input, size);
        }
        let (frame, size) = match self.frame_and_scan(input, wrapped, &policy.ignore_log_fields) {
            (frame, Some(size)) => (frame, size),
            (frame, None) => match self.scan_behind_prefix(policy, input, frame) {
                Some(found) => found,
                None => return self.read_text(policy, tag, input, frame),
            },
        };
        let json = self.tape.over(input);
        let event = Event::read(json);
        let reason = if size > policy.max_event_bytes {
            Reason::TooLarge
        } else if event.is_already_folded {
            Reason::AlreadyFolded
        } else if event.is_well_formed {
            frame.push_prefix(input, &mut self.comparison);
            let (rule, class) =
                classify(&event, json, frame, tag, policy, &mut self.hashes, &mut self.comparison);
            self.has_holes = !self.comparison.holes.found.is_empty();
            let needs_new_version =
                rule.and_then(|rule| policy.rules.get(rule)).is_some_and(Rule::needs_new_version);
            self.distinct =
                (needs_new_version && event.may_have_written).then(|| event.version_places(json)).flatten();
            self.time = event
                .present
                .moments_with_the_same_reading()
                .map(|moments| (event.places.stage_time, moments));
            return Reading {
                rule,
                class,
                ..passing::of_event(&event, tag, Reason::NoRule, size, &mut self.hashes)
            };
        } else if let Some(line) = LogLine::new(policy, tag, frame, size, self.hashes.seed)
            && let Some(reading) = line.read_json(json, &mut self.comparison)
        {
            return reading;
        } else {
            Reason::Unreadable
        };
        if event.is_well_formed {
            return passing::of_event(&event, tag, reason, size, &mut self.hashes);
        }
        passing::of_fragment(&event, frame.message().of(input), tag, reason, size, &mut self.hashes)
    }

    /// Reads only the start of a line of `size` bytes.
    pub fn read_head(&mut self, tag: &[u8], input: &[u8], size: usize) -> Reading {
        let input = head(input, HEAD_BYTES);
        let frame = Frame::presumed_wrapper(input).unwrap_or_else(|| Frame::bare(input));
        self.scan(input, frame);
        self.read_fragment(tag, input, frame, Reason::TooLarge, size)
    }

    /// Reads what the last scan got through before it failed.
    fn read_fragment(
        &mut self,
        tag: &[u8],
        input: &[u8],
        frame: Frame,
        reason: Reason,
        size: usize,
    ) -> Reading {
        let (event, text) = (Event::read(self.tape.over(input)), frame.message().of(input));
        Reading {
            is_partial: frame.is_partial(),
            ..passing::of_fragment(&event, text, tag, reason, size, &mut self.hashes)
        }
    }

    /// The index of a record that is a JSON object, or wraps one.
    pub fn index<'a>(&'a mut self, record: &'a [u8]) -> Option<Json<'a>> {
        self.comparison.clear();
        let (_, size) = self.frame_and_scan(record, Frame::presumed_wrapper(record), &[]);
        size.map(|_| self.tape.over(record))
    }

    #[inline(always)]
    fn frame_and_scan(
        &mut self,
        input: &[u8],
        presumed: Option<Frame>,
        ignored_fields: &[Vec<u8>],
    ) -> (Frame, Option<usize>) {
        let wrapper = presumed.filter(|frame| frame.is_closed_wrapper(input));
        match wrapper.and_then(|frame| Some((frame, self.scan(input, frame)?))) {
            Some((frame, size)) => (frame, Some(size)),
            None => self.unwrap_and_scan(input, ignored_fields),
        }
    }

    fn unwrap_and_scan(&mut self, input: &[u8], ignored_fields: &[Vec<u8>]) -> (Frame, Option<usize>) {
        let bare = Frame::bare(input);
        let size = self.scan(input, bare);
        let may_wrap = size.is_some() && bare.prefix.is_none();
        match may_wrap
            .then(|| Frame::of_wrapper(self.tape.over(input), ignored_fields, &mut self.comparison))
            .flatten()
        {
            Some(wrapper) => (wrapper, self.scan(input, wrapper)),
            None => (bare, size),
        }
    }

    /// Finds an event or a JSON log line behind a log reader's prefix. Other JSON at the end of a line is part of
    /// its text.
    #[inline(never)]
    fn scan_behind_prefix(&mut self, policy: &Policy, input: &[u8], frame: Frame) -> Option<(Frame, usize)> {
        let frame = frame.behind_a_readers_prefix(input)?;
        let (size, json) = (self.scan(input, frame)?, self.tape.over(input));
        let is_log_line = policy.log_line_rule.is_some() && log_line::time_in_json(json).is_some();
        (is_log_line || json.member(ROOT, b"auditID").is_some()).then_some((frame, size))
    }

    /// The size of the line, if its message is one JSON object.
    fn scan(&mut self, input: &[u8], frame: Frame) -> Option<usize> {
        self.tape.clear();
        let message = frame.message();
        let scanned =
            self.tape.scan(head(input, message.end()), message.start(), frame.spelling, self.hashes.seed)?;
        let is_object = self.tape.over(input).node(ROOT)?.kind == JsonType::Object;
        (is_object && scanned.end == message.end() && !frame.is_partial())
            .then(|| frame.lead_size(input) + message.len() - scanned.quoting)
    }

    /// Reads a line that is not a JSON object: a log line, or what is left of a damaged event.
    fn read_text(&mut self, policy: &Policy, tag: &[u8], input: &[u8], frame: Frame) -> Reading {
        let size = frame.spelling.size_of(frame.line.of(input));
        let is_broken_json = starts_with(frame.message().of(input), b"{");
        let is_whole = !is_broken_json && !frame.is_partial();
        match LogLine::new(policy, tag, frame, size, self.hashes.seed) {
            Some(line) if is_whole && size <= policy.max_event_bytes => {
                line.read_text(input, &mut self.comparison)
            }
            _ => self.read_fragment(tag, input, frame, Reason::Unreadable, size),
        }
    }

    pub fn inspect(&mut self, policy: &Policy, line: &[u8]) -> Option<Inspection> {
        self.scan(line, Frame::bare(line))?;
        let json = self.tape.over(line);
        let mut event = Some(Event::read(json)).filter(|event| event.is_well_formed)?;
        // Each credential has keys of its own, so it is shown as compared.
        event.places.credential = None;
        let protections = Protections::of(&event, &policy.machines);
        let rule = policy.rules.iter().find(|rule| rule.applies_to(&event, json, protections));
        self.comparison.clear();
        self.comparison
            .push_event(json, &Context { event: &event, protections, rule, policy, seed: self.hashes.seed });
        Some(Inspection {
            protections: protections.iter().collect(),
            rule: rule.map(|rule| rule.label.name().into()),
            compared: self.comparison.to_json(),
        })
    }
}
