//! Validates one JSON value and writes its tape.
//!
//! It is stricter than JSON wherever two readers could disagree on what a text means: it refuses duplicate
//! keys, keys disguised by escapes, lone surrogates and invalid UTF-8.

use core::ops::Range;

use hashbrown::HashTable;

use super::cursor::Cursor;
use super::node::UNCLOSED;
use super::recall::{self, Fresh};
use super::tape::Container;
use super::{Json, JsonType, Node, NodeId, ROOT, Spelling, Tape};
use crate::bytes::{Span, after, byte_at, digit_count, same};
use crate::digest::Seed;

/// The deepest real objects, the schemas of CRDs, nest about 50 levels.
const MAX_DEPTH: u32 = 127;

/// Where values are recalled. At each of these depths the same bytes may be compared again.
const RECALL_DEPTHS: Range<usize> = 1..16;

/// Bounds the tape at 6 MB. The densest real events have a value in every 20 bytes.
const MAX_NODES: usize = 1 << 18;

const COMMA: u32 = b',' as u32;
const END_OF_OBJECT: u32 = b'}' as u32;
const END_OF_ARRAY: u32 = b']' as u32;

/// What must follow in the text.
#[derive(PartialEq, Eq)]
enum Next {
    FirstChild,
    CommaOrEnd,
}

/// A value that was read to its end.
pub(crate) struct Scanned {
    /// After the value and the white space that follows it.
    pub end: usize,
    /// How much shorter that text is once it is taken out of the string that quotes it.
    pub quoting: usize,
}

impl Tape {
    /// Scans the value at `start` of `text`.
    pub fn scan(&mut self, text: &[u8], start: usize, spelling: Spelling, seed: Seed) -> Option<Scanned> {
        self.nodes.clear();
        self.open.clear();
        self.recall.fresh.clear();
        self.spelling = spelling;
        let scanned = match spelling {
            Spelling::Bare => self.scan_as::<false>(text, start, seed),
            Spelling::Quoted => self.scan_as::<true>(text, start, seed),
        };
        self.marks.reset(self.nodes.len());
        scanned
    }

    /// White space is looked for only where nothing else fits, since the API server writes none.
    #[inline(never)]
    fn scan_as<const QUOTED: bool>(&mut self, text: &[u8], start: usize, seed: Seed) -> Option<Scanned> {
        let (mut cursor, mut inside) = (Cursor::<QUOTED>::new(text, start)?, Container::default());
        loop {
            let key = match inside.closer {
                END_OF_OBJECT => Some(self.scan_key(text, &mut cursor, &mut inside)?),
                _ => None,
            };
            if self.scan_value(key, &mut cursor, &mut inside)? == Next::FirstChild {
                continue;
            }
            loop {
                if inside.closer == 0 {
                    cursor.skip_space();
                    return Some(Scanned { end: cursor.at(), quoting: cursor.quoting() });
                }
                match u32::from(*cursor.rest().first()?) {
                    COMMA => break cursor.advance(1)?,
                    byte if byte == inside.closer => inside = self.close(text, &mut cursor, inside, seed)?,
                    _ => cursor.skip_space().then_some(())?,
                }
            }
        }
    }

    /// Moves past a value, or into it if it is a container that cannot be recalled.
    #[inline(always)]
    fn scan_value<const QUOTED: bool>(
        &mut self,
        key: Option<(Span, bool)>,
        cursor: &mut Cursor<QUOTED>,
        inside: &mut Container,
    ) -> Option<Next> {
        loop {
            let (start, id) = (cursor.at(), self.nodes.len() as NodeId);
            let (key, key_has_escapes) = key.unwrap_or((Span::new(start, start), false));
            let node = |kind, end, value_has_escapes| Node {
                key,
                value: Span::new(start, end),
                next: id + 1,
                kind,
                key_has_escapes,
                value_has_escapes,
            };
            if cursor.take_quote() {
                let has_escapes = cursor.finish_string()?;
                self.push(node(JsonType::String, cursor.at(), has_escapes))?;
                return Some(Next::CommaOrEnd);
            }
            let first = *cursor.rest().first()?;
            if first | 0x20 == b'{' {
                let kind = if first == b'{' { JsonType::Object } else { JsonType::Array };
                return self.open(node(kind, start + 1, false), cursor, inside);
            }
            if let Some((kind, length)) = scalar(cursor.rest()) {
                cursor.advance(length)?;
                self.push(node(kind, start + length, false))?;
                return Some(Next::CommaOrEnd);
            }
            cursor.skip_space().then_some(())?;
        }
    }

    /// At the opening bracket of `node`.
    #[inline(always)]
    fn open<const QUOTED: bool>(
        &mut self,
        mut node: Node,
        cursor: &mut Cursor<QUOTED>,
        inside: &mut Container,
    ) -> Option<Next> {
        let levels_left = MAX_DEPTH.checked_sub(self.open.len() as u32).filter(|&levels| levels > 0)?;
        if cursor.take(b"{}") {
            (node.value.end, inside.levels) = (node.value.end + 1, inside.levels.max(1));
            return self.push(node).map(|()| Next::CommaOrEnd);
        }
        if RECALL_DEPTHS.contains(&self.open.len())
            && let Some(known) = self.recall.find(cursor.rest(), self.spelling)
            && known.levels <= levels_left
            && self.recall.copy(known, node, &mut self.nodes).is_some()
        {
            inside.levels = inside.levels.max(known.levels);
            return cursor.skip(known.len(), known.quoting as usize).map(|()| Next::CommaOrEnd);
        }
        cursor.advance(1)?;
        let closer = if node.kind == JsonType::Object { END_OF_OBJECT } else { END_OF_ARRAY };
        let (id, quoting) = (node.next - 1, cursor.quoting() as u32);
        self.push(Node { next: UNCLOSED, ..node })?;
        self.open.push(*inside);
        *inside = Container { id, closer, quoting, searches_left: 16, ..Container::default() };
        if !cursor.is_at_quote() {
            cursor.skip_space();
        }
        Some(if u32::from(byte_at(cursor.rest(), 0)) == closer { Next::CommaOrEnd } else { Next::FirstChild })
    }

    /// At the closing bracket of `inside`. Returns the container around it.
    #[inline(always)]
    fn close<const QUOTED: bool>(
        &mut self,
        text: &[u8],
        cursor: &mut Cursor<QUOTED>,
        inside: Container,
        seed: Seed,
    ) -> Option<Container> {
        cursor.advance(1)?;
        (inside.searches_left >= 0 || keys_are_sound(self.over(text), inside.id, seed)).then_some(())?;
        let (next, levels) = (self.nodes.len() as NodeId, inside.levels + 1);
        let node = self.nodes.get_mut(inside.id as usize)?;
        (node.next, node.value.end) = (next, cursor.at() as u32);
        if node.value.len() >= recall::MIN_BYTES && inside.id != ROOT {
            self.recall.fresh.push(Fresh {
                id: inside.id,
                quoting: cursor.quoting() as u32 - inside.quoting,
                levels,
            });
            // As each of the root's own values ends, so that the next can recall from it.
            if self.open.len() == 2 {
                self.recall.remember(text, &self.nodes, self.spelling);
                self.recall.fresh.clear();
            }
        }
        self.open.pop().map(|outer| Container { levels: outer.levels.max(levels), ..outer })
    }

    /// Moves past a key and its colon. Returns the key, and whether it has escapes.
    #[inline(always)]
    fn scan_key<const QUOTED: bool>(
        &self,
        text: &[u8],
        cursor: &mut Cursor<QUOTED>,
        inside: &mut Container,
    ) -> Option<(Span, bool)> {
        let (key, first_byte) = match cursor.take_usual_key() {
            Some(found) => found,
            None => {
                let (key, has_escapes);
                (*cursor, key, has_escapes) = cursor.past_any_key()?;
                if has_escapes {
                    inside.searches_left = -1;
                    return Some((key, true));
                }
                (key, byte_at(text, key.start()))
            }
        };
        let bit = 1 << (key.len().wrapping_mul(11).wrapping_add(first_byte.into()) % 64);
        if inside.key_bits & bit != 0 {
            inside.searches_left -= 1;
            if inside.searches_left >= 0 && self.over(text).member(inside.id, key.of(text)).is_some() {
                return None;
            }
        }
        inside.key_bits |= bit;
        Some((key, false))
    }

    #[inline(always)]
    fn push(&mut self, node: Node) -> Option<()> {
        if self.nodes.len() == self.nodes.capacity() {
            self.grow()?;
        }
        self.nodes.push(node);
        Some(())
    }

    #[cold]
    fn grow(&mut self) -> Option<()> {
        (self.nodes.len() < MAX_NODES)
            .then(|| self.nodes.try_reserve_exact(self.nodes.len().max(256)).ok())?
    }
}

#[inline(never)]
fn scalar(text: &[u8]) -> Option<(JsonType, usize)> {
    match text {
        [b't', b'r', b'u', b'e', ..] => Some((JsonType::Boolean, 4)),
        [b'f', b'a', b'l', b's', b'e', ..] => Some((JsonType::Boolean, 5)),
        [b'n', b'u', b'l', b'l', ..] => Some((JsonType::Null, 4)),
        _ => Some((JsonType::Number, number_length(text)?)),
    }
}

fn number_length(text: &[u8]) -> Option<usize> {
    let past_digits =
        |at| Some(digit_count(after(text, at))).filter(|&count| count > 0).map(|count| at + count);
    let mut at = usize::from(byte_at(text, 0) == b'-');
    at = if byte_at(text, at) == b'0' { at + 1 } else { past_digits(at)? };
    if byte_at(text, at) == b'.' {
        at = past_digits(at + 1)?;
    }
    if byte_at(text, at) | 0x20 == b'e' {
        at = past_digits(at + 1 + usize::from(matches!(byte_at(text, at + 1), b'+' | b'-')))?;
    }
    Some(at)
}

/// Whether no key of the object stands twice, and no plain name is written with escapes.
#[inline(never)]
fn keys_are_sound(json: Json, object: NodeId, seed: Seed) -> bool {
    let mut seen: HashTable<(u64, &Node)> = HashTable::new();
    json.children(object).all(|(_, node)| {
        let key = json.key(node);
        let is_name =
            || key.iter().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'-' | b'_'));
        let hash = seed.hash(&key);
        let repeated = seen.find(hash, |(_, other)| same(&json.key(other), &key)).is_some();
        seen.insert_unique(hash, (hash, node), |&(hash, _)| hash);
        !(repeated || node.key_has_escapes && is_name())
    })
}
