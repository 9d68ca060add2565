//! Finds the end of a string that holds escapes or more than ASCII, and validates it.

use super::unescape::{escape, short_escape, unicode_escape};
use crate::bytes::{after, head, past_plain};

/// The part of a string from its first byte that is not plain.
pub(super) struct Remainder {
    /// Up to the closing quote.
    pub length: usize,
    pub has_escapes: bool,
    /// How much shorter it is once the JSON is taken out of the string that quotes it.
    pub quoting: usize,
}

#[inline(never)]
pub(super) fn remainder<const QUOTED: bool>(text: &[u8]) -> Option<Remainder> {
    let mut found = Remainder { length: 0, has_escapes: false, quoting: 0 };
    loop {
        let rest = after(text, found.length);
        found.length += match rest {
            [b'"', ..] if !QUOTED => return Some(found),
            [b'\\', b'"', ..] if QUOTED => return Some(found),
            [b'\\', ..] => {
                let (length, quoting) = if QUOTED { quoted_escape(rest)? } else { (escape(rest)?.1, 0) };
                found.has_escapes = true;
                found.quoting += quoting;
                length
            }
            [0x80..=0xff, ..] => {
                let length = rest.iter().take_while(|byte| !byte.is_ascii()).count();
                core::str::from_utf8(head(rest, length)).ok()?.len()
            }
            _ => return None,
        };
        found.length = text.len() - past_plain(after(text, found.length)).len();
    }
}

/// The length of an escape in quoted JSON, and how much of that is due to the quoting.
fn quoted_escape(text: &[u8]) -> Option<(usize, usize)> {
    match text {
        [_, b'\\', b'\\', b'"' | b'\\' | b'/', ..] => Some((4, 2)),
        // Go writes each `&` of a query so.
        [_, b'\\', b'u', rest @ ..] if rest.first_chunk() == Some(b"0026") => Some((7, 1)),
        [_, b'\\', b'u', digits @ ..] => {
            let (_, length) = unicode_escape(digits, b"\\\\u")?;
            Some((3 + length, if length > 4 { 2 } else { 1 }))
        }
        [_, b'\\', b'"' | b'\\', ..] => None,
        [_, b'\\', letter, ..] => short_escape(*letter).map(|_| (3, 1)),
        _ => {
            // Only the outer string escapes this character, so it must be one that may stand bare inside.
            let (character, length) = escape(text)?;
            (character >= ' ' && character != '"' && character != '\\')
                .then(|| (length, length - character.len_utf8()))
        }
    }
}
