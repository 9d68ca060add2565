//! Chooses the places in an ignored value that a template may leave open.

use alloc::vec::Vec;

use crate::bytes::{Span, after, digit_count, head, is_plain};
use crate::event::query;
use crate::json::{Json, Kind, Node, NodeId};
use crate::timestamp;

/// An input with more holes gets no more of them, which only makes its template match less often.
const MAX_HOLES: usize = 1024;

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
}

impl Filling {
    #[inline(always)]
    pub fn allows(self, text: &[u8]) -> bool {
        match self {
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

pub(super) fn overlaps(places: &[Span], node: &Node) -> bool {
    places.iter().any(|place| place.start < node.value.end && node.value.start < place.end)
}

/// Makes holes of an ignored value. Of a container only the times and numbers become holes, because a hole
/// costs more to check than a constant.
pub(super) fn push_holes(
    holes: &mut Vec<Hole>,
    json: Json,
    id: NodeId,
    decisive: &[Span],
    source: impl Fn(Span) -> Option<Span>,
) {
    let Some(ignored) = json.node(id) else { return };
    if overlaps(decisive, ignored) {
        return;
    }
    let mut push = |place: Span, filling| {
        source(place).map(|source| push_hole(holes, source, filling, place.of(json.text)))
    };
    for node in (id..ignored.next).filter_map(|id| json.node(id)) {
        let value = node.value.of(json.text);
        match node.kind {
            Kind::String => {
                let text = json.content(node).of(json.text);
                // A zero version decides whether a write is proven to change nothing.
                if (ignored.kind == Kind::String || digit_count(head(text, 1)) == 1) && !query::is_zero(text)
                {
                    push(json.content(node), Filling::Text);
                }
            }
            Kind::Number => {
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

pub(super) fn push_hole(holes: &mut Vec<Hole>, place: Span, filling: Filling, text: &[u8]) {
    if holes.len() < MAX_HOLES && !text.is_empty() && is_plain(text) && filling.allows(text) {
        holes.push(Hole { place, filling });
    }
}
