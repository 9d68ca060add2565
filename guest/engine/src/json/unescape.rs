//! Turns the escapes of a JSON string into the text that they stand for.

use alloc::borrow::Cow;
use alloc::vec::Vec;

use crate::bytes::{Span, after, bytes_equal_to, head, position, word};

/// A string's text, and where each part of it was written.
#[derive(Default)]
pub(crate) struct Unescaped<'a> {
    pub text: Cow<'a, [u8]>,
    start: usize,
    /// From this place in the text on, its source is ahead by so much.
    shifts: Vec<(usize, usize)>,
}

impl<'a> Unescaped<'a> {
    /// Unescapes `content` of `input`, which is escaped up to two times. The scan has validated its escapes.
    #[inline(always)]
    pub fn new(input: &'a [u8], content: Span, rounds: u32) -> Self {
        let mut string =
            Self { text: Cow::Borrowed(content.of(input)), start: content.start(), shifts: Vec::new() };
        if rounds > 0 {
            string.text = Cow::Owned(unescape(content.of(input), rounds > 1, &mut string.shifts));
        }
        string
    }

    /// The place in the input of a place in `text`.
    pub fn source_of(&self, at: usize) -> usize {
        let passed = self.shifts.partition_point(|&(from, _)| from <= at);
        self.start + at + self.shifts.get(passed.wrapping_sub(1)).map_or(0, |&(_, ahead)| ahead)
    }

    /// Where `span` of `text` is in the input, if it is written there without escapes.
    pub fn literal_source_of(&self, span: Span) -> Option<Span> {
        let source = Span::new(self.source_of(span.start()), self.source_of(span.end()));
        (source.len() == span.len()).then_some(source)
    }
}

#[inline(never)]
fn unescape(source: &[u8], is_twice: bool, shifts: &mut Vec<(usize, usize)>) -> Vec<u8> {
    let mut text = Vec::with_capacity(source.len());
    let mut rest = source;
    while let Some(at) = position(rest, b'\\') {
        text.extend_from_slice(head(rest, at));
        let (character, length) = match after(rest, at) {
            [_, b'\\', inner @ ..] if is_twice => {
                inner_escape(inner).map(|(character, length)| (character, 2 + length))
            }
            written => escape(written),
        }
        .unwrap_or(('\\', 1));
        match u8::try_from(character) {
            Ok(byte @ ..0x80) => text.push(byte),
            _ => text.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes()),
        }
        rest = after(rest, at + length);
        shifts.push((text.len(), source.len() - rest.len() - text.len()));
    }
    text.extend_from_slice(rest);
    text
}

/// `escape`, from after its backslash, for one whose own characters are escaped again.
#[inline(always)]
fn inner_escape(text: &[u8]) -> Option<(char, usize)> {
    match text {
        // Go writes each `&` of a query so.
        [b'u', digits @ ..] if digits.first_chunk() == Some(b"0026") => Some(('&', 5)),
        [b'u', digits @ ..] => {
            unicode_escape(digits, b"\\\\u").map(|(character, length)| (character, 1 + length))
        }
        [b'\\', letter, ..] => short_escape(*letter).map(|character| (character, 2)),
        _ => short_escape(*text.first()?).map(|character| (character, 1)),
    }
}

pub(crate) fn unescaped_length(source: &[u8]) -> usize {
    let (mut at, mut saved) = (0, 0);
    while at < source.len() {
        // Nearly every escape is that of a quote, and a word that has only those is counted in one go.
        if let Some(bytes) = after(source, at).first_chunk::<8>().map(word) {
            let backslashes = bytes_equal_to(bytes, b'\\');
            if (backslashes << 8) & !bytes_equal_to(bytes, b'"') == 0 {
                let ends_in_one = (backslashes >> 63) as usize;
                saved += backslashes.count_ones() as usize - ends_in_one;
                at += 8 - ends_in_one;
                continue;
            }
        }
        let Some(distance) = position(after(source, at), b'\\') else { break };
        let (character, length) = escape(after(source, at + distance)).unwrap_or(('\\', 1));
        saved += length - character.len_utf8();
        at += distance + length;
    }
    source.len() - saved
}

/// The character that the escape at the start of `text` stands for, and the escape's length.
#[inline(always)]
pub(super) fn escape(text: &[u8]) -> Option<(char, usize)> {
    match text.get(1)? {
        b'"' => Some(('"', 2)),
        b'u' => unicode_escape(after(text, 2), b"\\u").map(|(character, length)| (character, 2 + length)),
        &letter => short_escape(letter).map(|character| (character, 2)),
    }
}

pub(super) fn short_escape(letter: u8) -> Option<char> {
    Some(match letter {
        b'"' | b'\\' | b'/' => char::from(letter),
        b'b' => '\u{8}',
        b'f' => '\u{c}',
        b'n' => '\n',
        b'r' => '\r',
        b't' => '\t',
        _ => return None,
    })
}

/// Reads from the hex digits on. The second half of a surrogate pair follows `introducer`.
pub(super) fn unicode_escape(digits: &[u8], introducer: &[u8]) -> Option<(char, usize)> {
    let first = hex_unit(digits)?;
    if let Some(character) = char::from_u32(first) {
        return Some((character, 4));
    }
    let second = hex_unit(after(digits, 4).strip_prefix(introducer)?)?;
    if !(0xd800..0xdc00).contains(&first) || !(0xdc00..0xe000).contains(&second) {
        return None;
    }
    Some((char::from_u32(0x1_0000 + ((first - 0xd800) << 10) + (second - 0xdc00))?, 8 + introducer.len()))
}

fn hex_unit(text: &[u8]) -> Option<u32> {
    text.first_chunk::<4>()?
        .iter()
        .try_fold(0, |unit, &digit| Some(unit * 16 + char::from(digit).to_digit(16)?))
}
