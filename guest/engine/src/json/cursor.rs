//! Steps over the tokens of a JSON text, in either spelling.

use core::hint::cold_path;

use super::Spelling;
use super::string::remainder;
use crate::bytes::{Span, after, byte_at, first_special, head, past_plain};

#[derive(Clone, Copy)]
pub(super) struct Cursor<'a, const QUOTED: bool> {
    rest: &'a [u8],
    /// Of the whole text.
    length: usize,
    quoting: usize,
}

impl<'a, const QUOTED: bool> Cursor<'a, QUOTED> {
    pub const QUOTE_BYTES: usize = if QUOTED { 2 } else { 1 };
    const SPELLING: Spelling = if QUOTED { Spelling::Quoted } else { Spelling::Bare };

    #[inline(always)]
    pub fn new(text: &'a [u8], start: usize) -> Option<Self> {
        Some(Self { rest: text.get(start..)?, length: text.len(), quoting: 0 })
    }

    #[inline(always)]
    pub fn rest(&self) -> &'a [u8] {
        self.rest
    }

    #[inline(always)]
    pub fn at(&self) -> usize {
        self.length - self.rest.len()
    }

    /// How much shorter the text so far is once it is taken out of the string that quotes it.
    #[inline(always)]
    pub fn quoting(&self) -> usize {
        self.quoting
    }

    #[inline(always)]
    pub fn advance(&mut self, length: usize) -> Option<()> {
        self.rest = self.rest.get(length..)?;
        Some(())
    }

    /// Moves past a value that was scanned before.
    #[inline(always)]
    pub fn skip(&mut self, length: usize, quoting: usize) -> Option<()> {
        self.quoting += quoting;
        self.advance(length)
    }

    /// Moves past `expected` if that is next, with no white space before it.
    #[inline(always)]
    pub fn take<const N: usize>(&mut self, expected: &[u8; N]) -> bool {
        match self.rest.split_first_chunk() {
            Some((found, rest)) if found == expected => {
                self.rest = rest;
                true
            }
            _ => false,
        }
    }

    #[inline(always)]
    pub fn take_quote(&mut self) -> bool {
        if QUOTED { self.take(b"\\\"") } else { self.take(b"\"") }
    }

    /// Moves past a key and its colon, if the key is short and plain and no white space is around it, as nearly always.
    /// Returns the key and its first byte.
    #[inline(always)]
    pub fn take_usual_key(&mut self) -> Option<(Span, u8)> {
        let mut ahead = Self { rest: self.rest.first_chunk::<40>()?, ..*self };
        ahead.take_quote().then_some(())?;
        let (first_byte, length) = (byte_at(ahead.rest, 0), first_special(ahead.rest.first_chunk()?)?);
        let end = u32::from_le_bytes(*after(ahead.rest, length).first_chunk()?);
        let is_closed = match QUOTED {
            true => end << 8 == u32::from_le_bytes(*b"\0\\\":"),
            false => end as u16 == u16::from_le_bytes(*b"\":"),
        };
        let start = self.at() + Self::QUOTE_BYTES;
        is_closed.then(|| self.skip(length + 2 * Self::QUOTE_BYTES + 1, 2 * (Self::QUOTE_BYTES - 1)))??;
        Some((Span::new(start, start + length), first_byte))
    }

    /// The same for any key. Returns the cursor after the colon, the key, and whether that has escapes.
    #[inline(never)]
    pub fn past_any_key(mut self) -> Option<(Self, Span, bool)> {
        (self.take_quote() || self.skip_space() && self.take_quote()).then_some(())?;
        let (start, has_escapes) = (self.at(), self.finish_string()?);
        let key = Span::new(start, self.at() - Self::QUOTE_BYTES);
        (self.take(b":") || self.skip_space() && self.take(b":")).then_some((self, key, has_escapes))
    }

    #[inline(always)]
    pub fn is_at_quote(mut self) -> bool {
        self.take_quote()
    }

    /// Returns whether there was any white space to move past.
    #[inline(always)]
    pub fn skip_space(&mut self) -> bool {
        let (length, escapes) = Self::measure_space(self.rest);
        length > 0 && self.skip(length, escapes).is_some()
    }

    #[inline(never)]
    fn measure_space(text: &[u8]) -> (usize, usize) {
        let space = head(text, Self::SPELLING.space_length(text));
        (space.len(), space.iter().filter(|&&byte| byte == b'\\').count())
    }

    /// Moves past the rest of a string whose opening quote was taken. Returns whether it has escapes.
    #[inline(always)]
    pub fn finish_string(&mut self) -> Option<bool> {
        self.rest = past_plain(self.rest);
        self.quoting += 2 * (Self::QUOTE_BYTES - 1);
        if self.take_quote() {
            return Some(false);
        }
        cold_path();
        let remainder = remainder::<QUOTED>(self.rest)?;
        self.skip(remainder.length + Self::QUOTE_BYTES, remainder.quoting)?;
        Some(remainder.has_escapes)
    }
}
