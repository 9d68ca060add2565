//! Chooses the places in an ignored value that a template may leave open.

use alloc::vec::Vec;

use crate::bytes::{Span, after, digit_count, head, is_plain, same_but_for_digits};
use crate::event::form::Form;
use crate::event::query;
use crate::json::{Json, JsonType, NodeId};
use crate::timestamp;

/// An input with more holes gets no more of them, which only makes its template match less often.
pub(super) const MAX_HOLES: usize = 1024;

#[derive(Default)]
pub(super) struct Holes {
    pub found: Vec<Hole>,
    pub limit: usize,
}

impl Holes {
    #[inline(always)]
    pub fn are_wanted(&self) -> bool {
        self.found.len() < self.limit
    }
}

/// A place where any text of the same length and filling leaves the reading as it is.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Hole {
    pub place: Span,
    pub filling: Filling,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Filling {
    /// ASCII that needs no escape.
    Text,
    /// Letters, digits and `-._`, which cannot end a query parameter.
    Word,
    /// Digits, the first of them not 0.
    Number,
    Digits,
    Time,
    /// The same text with other digits.
    Shape,
    /// That, and a time that has this form.
    Stamp(Form),
}

impl Filling {
    /// Whether `text` may take the place of `former`. Whether a stamp is near is for the caller to check.
    #[inline(always)]
    pub fn allows(self, text: &[u8], former: &[u8]) -> bool {
        match self {
            Self::Shape | Self::Stamp(_) => same_but_for_digits(text, former),
            Self::Text => is_plain(text),
            Self::Word => {
                text.iter().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'.' | b'_'))
            }
            Self::Time => timestamp::parse(text).is_some(),
            Self::Number if text.first() == Some(&b'0') => false,
            Self::Number | Self::Digits => text.iter().all(u8::is_ascii_digit),
        }
    }
}

pub(super) fn overlaps(places: &[Span], other: Span) -> bool {
    places.iter().any(|place| place.start < other.end && other.start < place.end)
}

/// Makes holes of an ignored value. Of a container only the times and numbers become holes, because a hole
/// costs more to check than a constant.
pub(super) fn push_holes(
    holes: &mut Holes,
    json: Json,
    id: NodeId,
    decisive: &[Span],
    source: impl Fn(Span) -> Option<Span>,
) {
    let Some(ignored) = json.node(id) else { return };
    if !holes.are_wanted() || overlaps(decisive, ignored.value) {
        return;
    }
    let mut push = |place: Span, filling| {
        source(place).map(|source| push_hole(holes, source, filling, place.of(json.text)))
    };
    for node in (id..ignored.next).filter_map(|id| json.node(id)) {
        let value = node.value.of(json.text);
        match node.kind {
            JsonType::String => {
                let text = json.content(node).of(json.text);
                // A zero version decides whether a write is proven to change nothing.
                if (ignored.kind == JsonType::String || digit_count(head(text, 1)) == 1)
                    && !query::is_zero(text)
                {
                    push(json.content(node), Filling::Text);
                }
            }
            JsonType::Number => {
                let point = node.value.start() + digit_count(value);
                push(Span::new(node.value.start(), point), Filling::Number);
                if let [b'.', fraction @ ..] = after(json.text, point) {
                    push(Span::new(point + 1, point + 1 + digit_count(fraction)), Filling::Digits);
                }
            }
            _ => {}
        }
    }
}

/// Makes a hole of a value that has `form`.
pub(super) fn push_holes_of_form(holes: &mut Holes, place: Span, form: Form, text: &[u8]) {
    let filling = match form {
        Form::Number => Filling::Number,
        // With a unit it is a string. Without, it may be a JSON number, which cannot start with 0.
        Form::Duration if text.last().is_some_and(u8::is_ascii_digit) => Filling::Number,
        Form::Duration => Filling::Shape,
        _ => Filling::Stamp(form),
    };
    push_hole(holes, place, filling, text);
}

pub(super) fn push_hole(holes: &mut Holes, place: Span, filling: Filling, text: &[u8]) {
    let fits = || match filling {
        Filling::Shape => true,
        Filling::Text | Filling::Stamp(_) => is_plain(text),
        // These allow only plain bytes.
        _ => filling.allows(text, text),
    };
    if holes.are_wanted() && !text.is_empty() && fits() {
        holes.found.push(Hole { place, filling });
    }
}
