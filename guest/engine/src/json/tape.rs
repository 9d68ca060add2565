//! The index that a scan leaves: every value of a JSON text, in order, with its place.

use alloc::borrow::Cow;
use alloc::vec::Vec;

use super::marks::Marks;
use super::node::{JsonType, Node, NodeId};
use super::recall::Recall;
use super::{Spelling, Unescaped};
use crate::bytes::{Span, same};

/// An object or array that a scan is inside.
#[derive(Clone, Copy, Default)]
pub(super) struct Container {
    pub id: NodeId,
    /// The byte that ends it; 0 outside the root.
    pub closer: u32,
    /// One bit for each key so far, so that most keys are known to be new without a search.
    pub key_bits: u64,
    /// Searches left before the keys are checked in one go at the end instead.
    pub searches_left: i32,
    /// The quoting of the text before it.
    pub quoting: u32,
    /// How many levels of containers are inside it so far.
    pub levels: u32,
}

/// After a failed scan it holds the values up to the fault.
#[derive(Default)]
pub(crate) struct Tape {
    pub(super) nodes: Vec<Node>,
    pub(super) marks: Marks,
    pub(super) open: Vec<Container>,
    pub(super) spelling: Spelling,
    pub(super) recall: Recall,
}

impl Tape {
    #[inline(always)]
    pub fn over<'a>(&'a self, text: &'a [u8]) -> Json<'a> {
        Json { text, nodes: &self.nodes, marks: &self.marks, spelling: self.spelling }
    }

    #[cfg(feature = "oracles")]
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    pub fn clear(&mut self) {
        self.nodes.clear();
    }
}

/// A text with its tape.
#[derive(Clone, Copy)]
pub(crate) struct Json<'a> {
    pub text: &'a [u8],
    nodes: &'a [Node],
    pub marks: &'a Marks,
    pub spelling: Spelling,
}

impl<'a> Json<'a> {
    #[inline(always)]
    pub fn node(&self, id: NodeId) -> Option<&'a Node> {
        self.nodes.get(id as usize)
    }

    /// The members of an object or the elements of an array.
    #[inline(always)]
    pub fn children(&self, parent: NodeId) -> impl Iterator<Item = (NodeId, &'a Node)> + use<'a> {
        let nodes = self
            .node(parent)
            .map_or(&[][..], |node| self.nodes.get(..node.next as usize).unwrap_or(self.nodes));
        let mut next = parent.saturating_add(1);
        core::iter::from_fn(move || {
            let node = nodes.get(next as usize)?;
            Some((core::mem::replace(&mut next, node.next), node))
        })
    }

    /// The member with this key, which needs no escapes.
    pub fn member(&self, object: NodeId, key: &[u8]) -> Option<(NodeId, &'a Node)> {
        self.children(object)
            .find(|(_, node)| node.key.len() == key.len() && same(node.key.of(self.text), key))
    }

    /// The strings and numbers that a value is or holds, each with its place without quotes.
    pub fn scalars(self, id: NodeId) -> impl Iterator<Item = (NodeId, Span)> + use<'a> {
        let nodes = self.node(id).and_then(|node| self.nodes.get(id as usize..node.next as usize));
        (id..).zip(nodes.unwrap_or_default()).filter_map(move |(id, node)| match node.kind {
            JsonType::String => Some((id, self.content(node))),
            JsonType::Number => Some((id, node.value)),
            _ => None,
        })
    }

    /// A string's place without its quotes.
    #[inline(always)]
    pub fn content(&self, string: &Node) -> Span {
        let quote = self.spelling.quote_width();
        Span { start: string.value.start + quote, end: string.value.end.wrapping_sub(quote) }
    }

    /// A member's place from its key on, or an element's.
    #[inline(always)]
    pub fn extent(&self, node: &Node) -> Span {
        let quote = if node.key.start == node.value.start { 0 } else { self.spelling.quote_width() };
        Span { start: node.key.start.wrapping_sub(quote), end: node.value.end }
    }

    #[inline]
    pub fn key(&self, node: &Node) -> Cow<'a, [u8]> {
        self.unescape_if(node.key_has_escapes, node.key)
    }

    #[inline]
    pub fn string(&self, node: &Node) -> Option<Cow<'a, [u8]>> {
        (node.kind == JsonType::String).then(|| self.unescape_if(node.value_has_escapes, self.content(node)))
    }

    /// A string's text, with the way back to places in the input.
    pub fn traced_string(&self, string: &Node) -> Unescaped<'a> {
        let content = self.content(string);
        Unescaped::new(
            self.text,
            content,
            if string.value_has_escapes { self.spelling.quote_width() } else { 0 },
        )
    }

    #[inline(always)]
    fn unescape_if(&self, has_escapes: bool, content: Span) -> Cow<'a, [u8]> {
        match has_escapes {
            true => Unescaped::new(self.text, content, self.spelling.quote_width()).text,
            false => Cow::Borrowed(content.of(self.text)),
        }
    }
}
