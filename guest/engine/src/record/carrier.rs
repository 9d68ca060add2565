//! The dropped event that a count keeps, and the record that the two become.

use alloc::vec::Vec;
use core::cell::Cell;

use super::{Label, Minutes, Packed, Totals};
use crate::bytes::{Span, after, between, head, position, push_decimal};
use crate::json::Spelling;
use crate::timestamp::{self, Micros};

/// What is needed to turn the input into a record with a count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Layout {
    pub spelling: Spelling,
    pub line: Span,
    /// Where `folded` goes.
    pub splice_at: u32,
    /// Whether it goes in as a suffix of text instead of a JSON field.
    pub is_text: bool,
    pub audit_id: Span,
    /// What to cut to leave the bodies out, in order. Both are empty if there are none.
    pub bodies: [Span; 2],
}

impl Layout {
    pub fn has_bodies(&self) -> bool {
        !self.bodies[0].is_empty()
    }
}

/// Where and how `folded` goes into a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Splice {
    pub at: u32,
    pub spelling: Spelling,
    pub is_text: bool,
}

impl Splice {
    fn of(layout: &Layout) -> Self {
        Self { at: layout.splice_at, spelling: layout.spelling, is_text: layout.is_text }
    }
}

/// Names a record that has bodies.
#[derive(Clone, Debug, Default)]
pub(crate) struct Pointer {
    /// Its `auditID`, or nothing if there is no such record.
    pub id: Vec<u8>,
    /// Its time, since clients can reuse an ID. It is 0 in a count from a journal of version 1.
    pub time: Micros,
}

/// An event that is ready to take a count.
#[derive(Clone, Debug)]
pub(crate) struct Carrier {
    pub text: Packed,
    pub splice: Splice,
    /// The bytes that it is billed for without the count.
    pub size: u64,
    /// The record that has the bodies which this one lacks.
    pub bodies: Pointer,
}

impl Carrier {
    pub fn whole(input: &[u8], layout: &Layout, size: u64) -> Self {
        Self {
            text: Packed::Whole(input.to_vec()),
            splice: Splice::of(layout),
            size,
            bodies: Pointer::default(),
        }
    }

    /// `bodies` names the record that has them.
    pub fn bodiless(input: &[u8], layout: &Layout, known_size: &Cell<Option<u64>>, bodies: &Pointer) -> Self {
        let [first, second] = layout.bodies;
        let second = if second.is_empty() { Span::new(first.end(), first.end()) } else { second };
        let mut text = Vec::with_capacity(input.len().saturating_sub(first.len() + second.len()));
        for kept in [
            head(input, first.start()),
            between(input, first.end(), second.start()),
            after(input, second.end()),
        ] {
            text.extend_from_slice(kept);
        }
        let line_end = layout.line.end().saturating_sub(first.len() + second.len());
        let measure = || layout.spelling.size_of(between(&text, layout.line.start(), line_end)) as u64;
        let size = known_size.get().unwrap_or_else(measure);
        known_size.set(Some(size));
        Self { text: Packed::Whole(text), splice: Splice::of(layout), size, bodies: bodies.clone() }
    }

    /// Appends the record, and returns the bytes that it is billed for.
    pub fn push_record(&self, out: &mut Vec<u8>, label: &Label, totals: Totals, minutes: &Minutes) -> u64 {
        let text = self.text.unpack();
        out.extend_from_slice(head(&text, self.splice.at as usize));
        let start = out.len();
        let mut field = Field { out, is_quoted: self.splice.spelling == Spelling::Quoted, escapes: 0 };
        match self.splice.is_text {
            true => field.push_either(br#" folded={"count":"#, br#" folded={\"count\":"#),
            false => field.push_either(br#""folded":{"count":"#, br#"\"folded\":{\"count\":"#),
        }
        push_decimal(field.out, totals.events, 1);
        field.push_either(br#","bytes":"#, br#",\"bytes\":"#);
        push_decimal(field.out, totals.bytes, 1);
        field.push_either(br#","first":""#, br#",\"first\":\""#);
        timestamp::push(field.out, totals.first);
        field.push_either(br#"","last":""#, br#"\",\"last\":\""#);
        timestamp::push(field.out, totals.last);
        if minutes.are_worth_writing(&totals) {
            field.push_either(br#"","minutes":""#, br#"\",\"minutes\":\""#);
            minutes.push_text(field.out, &totals);
        }
        field.push_either(br#"","rule":""#, br#"\",\"rule\":\""#);
        field.push(&label.rule);
        if !self.bodies.id.is_empty() {
            field.push_either(br#"","bodies":""#, br#"\",\"bodies\":\""#);
            field.push(&self.bodies.id);
        }
        if self.bodies.time != 0 {
            field.push_either(br#"","bodies_at":""#, br#"\",\"bodies_at\":\""#);
            timestamp::push(field.out, self.bodies.time);
        }
        field.push_either(br#"""#, br#"\""#);
        field.push(&label.suffix);
        field.out.extend_from_slice(if self.splice.is_text { b"}" } else { b"}," });
        let field_size = field.out.len() - start - field.escapes;
        out.extend_from_slice(after(&text, self.splice.at as usize));
        self.size.wrapping_add(field_size as u64)
    }
}

/// `folded`, as it is being written.
struct Field<'a> {
    out: &'a mut Vec<u8>,
    is_quoted: bool,
    /// The backslashes so far, which are not billed.
    escapes: usize,
}

impl Field<'_> {
    /// `push`, without the search for quotes.
    #[inline(always)]
    fn push_either(&mut self, bare: &[u8], quoted: &[u8]) {
        let text = if self.is_quoted { quoted } else { bare };
        self.out.extend_from_slice(text);
        self.escapes += text.len() - bare.len();
    }

    fn push(&mut self, mut text: &[u8]) {
        while self.is_quoted
            && let Some(at) = position(text, b'"')
        {
            self.out.extend_from_slice(head(text, at));
            self.push_either(br#"""#, br#"\""#);
            text = after(text, at + 1);
        }
        self.out.extend_from_slice(text);
    }
}
