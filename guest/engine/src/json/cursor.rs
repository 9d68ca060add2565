//! Steps over the tokens of a JSON text, in either spelling.

use core::hint::cold_path;

use super::Spelling;
use super::string::remainder;
use crate::bytes::{Span, byte_at, past_plain};

pub(super) struct Cursor<'a, const QUOTED: bool> {
    rest: &'a [u8],
    /// Of the whole text.
    length: usize,
    quoting: usize,
}

impl<'a, const QUOTED: bool> Cursor<'a, QUOTED> {
    /// The first byte of a quote.
    pub const QUOTE: u8 = if QUOTED { b'\\' } else { b'"' };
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

    /// Moves past white space to the next byte, and returns it; 0 at the end or at a stray escape.
    #[inline(always)]
    pub fn token(&mut self) -> u8 {
        match *self.rest {
            [b'\\', b'"', ..] if QUOTED => b'\\',
            [byte, ..] if byte > b' ' && !(QUOTED && byte == b'\\') => byte,
            _ => {
                cold_path();
                let (rest, escapes, byte) = Self::past_space(self.rest);
                self.rest = rest;
                self.quoting += escapes;
                byte
            }
        }
    }

    #[inline(never)]
    fn past_space(text: &[u8]) -> (&[u8], usize, u8) {
        let (space, rest) = text.split_at_checked(Self::SPELLING.space_length(text)).unwrap_or_default();
        let escapes = space.iter().filter(|&&byte| byte == b'\\').count();
        let is_stray = QUOTED && byte_at(rest, 0) == b'\\' && byte_at(rest, 1) != b'"';
        (rest, escapes, if is_stray { 0 } else { byte_at(rest, 0) })
    }

    /// Moves past the string whose opening quote is next. Returns its content, and whether that has escapes.
    #[inline(always)]
    pub fn string(&mut self) -> Option<(Span, bool)> {
        self.advance(Self::QUOTE_BYTES)?;
        let start = self.at();
        self.rest = past_plain(self.rest);
        let mut has_escapes = false;
        if !(if QUOTED { self.take(b"\\\"") } else { self.take(b"\"") }) {
            cold_path();
            let remainder = remainder::<QUOTED>(self.rest)?;
            self.advance(remainder.length + Self::QUOTE_BYTES)?;
            has_escapes = remainder.has_escapes;
            self.quoting += remainder.quoting;
        }
        self.quoting += if QUOTED { 2 } else { 0 };
        Some((Span::new(start, self.at() - Self::QUOTE_BYTES), has_escapes))
    }
}
