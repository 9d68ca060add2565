//! Copies a JSON text without some of its values.

use alloc::vec::Vec;
use core::ops::Range;

use crate::bytes::{Span, after, between};
use crate::json::{Json, Mark, Node, NodeId};

/// Copies a JSON text up to each marked value. An ignored value goes with its key and its comma, so that
/// an event that lacks it compares equal.
pub(super) struct Copier<'a> {
    json: Json<'a>,
    /// The values that are still to come.
    values: Range<NodeId>,
    /// The text that is still to come.
    rest: Span,
}

impl<'a> Copier<'a> {
    /// Copies the value `root`, whatever its own mark.
    pub fn new(json: Json<'a>, root: NodeId) -> Self {
        let (end, rest) = json.node(root).map(|node| (node.next, node.value)).unwrap_or_default();
        Self { json, values: root + 1..end, rest }
    }

    /// Returns nothing once it has copied the rest.
    pub fn next_marked(&mut self, out: &mut Vec<u8>) -> Option<(NodeId, &'a Node)> {
        let json = &self.json;
        let marked = json.marks.first_among(self.values.clone()).and_then(|id| Some((id, json.node(id)?)));
        let mut copied = self.rest;
        if let Some((id, node)) = marked {
            let cut = match json.marks.of(id) {
                Mark::Ignored => with_comma(*json, node, self.rest.start()),
                _ => node.value,
            };
            (copied.end, self.rest.start, self.values.start) = (cut.start, cut.end, node.next);
        }
        out.extend_from_slice(copied.of(json.text));
        marked
    }
}

/// What to cut to remove a member: with the comma before it, or, if none is left from `from` on, the one after.
pub(super) fn with_comma(json: Json, node: &Node, from: usize) -> Span {
    let extent = json.extent(node);
    // Between a member and the comma or bracket before it there is only white space.
    let before =
        between(json.text, from, extent.start()).iter().rposition(|byte| matches!(byte, b',' | b'{' | b'['));
    if let Some(comma) = before.map(|at| from + at).filter(|&at| json.text.get(at) == Some(&b',')) {
        return Span::new(comma, extent.end());
    }
    let past_space = |at| at + json.spelling.space_length(after(json.text, at));
    let next = past_space(extent.end());
    Span::new(
        extent.start(),
        if json.text.get(next) == Some(&b',') { past_space(next + 1) } else { extent.end() },
    )
}
