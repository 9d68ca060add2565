//! One value of a JSON text, as the tape has it.

use crate::bytes::Span;

pub(crate) type NodeId = u32;

pub(crate) const ROOT: NodeId = 0;

/// The `next` of a container whose end was never reached.
pub(super) const UNCLOSED: NodeId = NodeId::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum JsonType {
    Object,
    Array,
    String,
    Number,
    Boolean,
    Null,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Node {
    /// Without its quotes. For an array element it is empty, at the start of the value.
    pub key: Span,
    /// With its quotes or brackets.
    pub value: Span,
    /// The first node after this one and its descendants.
    pub next: NodeId,
    pub kind: JsonType,
    pub key_has_escapes: bool,
    pub value_has_escapes: bool,
}

impl Node {
    /// False for an object or array in which a scan failed.
    pub fn is_closed(&self) -> bool {
        self.next != UNCLOSED
    }
}
