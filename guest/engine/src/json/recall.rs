//! Remembers the objects and arrays of recent texts, so that a scan can copy their part of the tape.
//!
//! Even an event that repeats no other has the same caller, owner or pod template as an earlier one, and most of a
//! write's response is in its request. Comparing those bytes and copying their nodes takes a sixth of the steps of
//! scanning them. The tape is the same.

use alloc::vec;
use alloc::vec::Vec;

use super::{Node, NodeId, Spelling};
use crate::bytes::{Span, same_long, word};

/// A shorter value is not worth looking up.
pub(super) const MIN_BYTES: usize = 96;

/// When either is full, all is forgotten. With 24 bytes to a node, that is under 3 MB.
const MAX_TEXT_BYTES: usize = 1 << 20;
const MAX_NODES: usize = 1 << 16;

const TABLE_BITS: u32 = 12;

#[derive(Clone, Copy, Default)]
pub(super) struct Known {
    /// In the remembered texts. It is empty in a free entry.
    place: Span,
    /// In the remembered nodes.
    first_node: u32,
    /// Its ID in the tape that it came from.
    id: NodeId,
    pub quoting: u32,
    /// Of containers, itself included.
    pub levels: u32,
    spelling: Spelling,
}

/// A value that was scanned, and is long enough to be remembered.
#[derive(Clone, Copy)]
pub(super) struct Fresh {
    pub id: NodeId,
    pub quoting: u32,
    pub levels: u32,
}

#[derive(Default)]
pub(super) struct Recall {
    texts: Vec<u8>,
    nodes: Vec<Node>,
    /// By a hash of how each value starts.
    table: Vec<Known>,
    /// Those since the last `remember`.
    pub fresh: Vec<Fresh>,
}

impl Known {
    pub fn len(&self) -> usize {
        self.place.len()
    }
}

impl Recall {
    /// The remembered value that `text` starts with.
    #[inline(always)]
    pub fn find(&self, text: &[u8], spelling: Spelling) -> Option<Known> {
        let known = self.table.get(entry_for(text)?)?;
        let (former, candidate) = (known.place.of(&self.texts), text.get(..known.len())?);
        let ends_alike = word(former.last_chunk()?) == word(candidate.last_chunk()?);
        (ends_alike && known.spelling == spelling && same_long(former, candidate)).then_some(*known)
    }

    /// Appends the value's nodes as if it had been scanned where `opened` is, unless `tape` has no room for them.
    #[inline(never)]
    pub fn copy(&self, known: Known, opened: Node, tape: &mut Vec<Node>) -> Option<()> {
        let nodes = self.nodes.get(known.first_node as usize..)?;
        let root = nodes.first()?;
        let nodes = nodes.get(..root.next.wrapping_sub(known.id) as usize)?;
        let id = Some(tape.len()).filter(|&id| nodes.len() <= tape.capacity() - id)?;
        let (by, by_nodes) =
            (opened.value.start.wrapping_sub(root.value.start), (id as NodeId).wrapping_sub(known.id));
        let moved = |span: Span| Span { start: span.start.wrapping_add(by), end: span.end.wrapping_add(by) };
        tape.extend(nodes.iter().map(|node| Node {
            key: moved(node.key),
            value: moved(node.value),
            next: node.next.wrapping_add(by_nodes),
            ..*node
        }));
        let root = tape.get_mut(id)?;
        (root.key, root.key_has_escapes) = (opened.key, opened.key_has_escapes);
        Some(())
    }

    /// Keeps the fresh values. The last of them holds the others, and ends the tape.
    #[inline(never)]
    pub fn remember(&mut self, text: &[u8], tape: &[Node], spelling: Spelling) -> Option<()> {
        let first_id = self.fresh.last()?.id;
        let nodes = tape.get(first_id as usize..).filter(|nodes| nodes.len() <= MAX_NODES / 16)?;
        let whole = Some(nodes.first()?.value).filter(|whole| whole.len() <= MAX_TEXT_BYTES / 16)?;
        let is_full =
            self.texts.len() + whole.len() > MAX_TEXT_BYTES || self.nodes.len() + nodes.len() > MAX_NODES;
        if is_full || self.table.is_empty() {
            self.table = vec![Known::default(); 1 << TABLE_BITS];
            self.texts.clear();
            self.nodes.clear();
        }
        let (text_at, nodes_at) = (self.texts.len(), self.nodes.len() as u32);
        self.texts.extend_from_slice(whole.of(text));
        self.nodes.extend_from_slice(nodes);
        for &Fresh { id, quoting, levels } in &self.fresh {
            let value = tape.get(id as usize)?.value;
            let start = text_at + value.start() - whole.start();
            let (place, first_node) = (Span::new(start, start + value.len()), nodes_at + id - first_id);
            *self.table.get_mut(entry_for(value.of(text))?)? =
                Known { place, first_node, id, quoting, levels, spelling };
        }
        Some(())
    }
}

#[inline(always)]
fn entry_for(text: &[u8]) -> Option<usize> {
    let words = text.first_chunk::<MIN_BYTES>()?.as_chunks::<8>().0;
    let [a, _, b, _, _, c, _, d, e, _, _, f] = words else { return None };
    let mix = |hash: u64, bytes| (hash ^ word(bytes)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    Some(([b, c, d, e, f].into_iter().fold(word(a).rotate_left(29), mix) >> (64 - TABLE_BITS)) as usize)
}
