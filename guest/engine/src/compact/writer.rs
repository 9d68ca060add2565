//! Writes JSON in either spelling.

use alloc::vec::Vec;

use crate::json::Spelling;

pub(super) struct Writer {
    pub text: Vec<u8>,
    spelling: Spelling,
}

impl Writer {
    pub fn new(spelling: Spelling) -> Self {
        Self { text: Vec::new(), spelling }
    }

    /// JSON that is in this spelling already.
    pub fn copy(&mut self, json: &[u8]) -> &mut Self {
        self.text.extend_from_slice(json);
        self
    }

    /// Bare JSON.
    #[inline(never)]
    pub fn syntax(&mut self, json: &[u8]) -> &mut Self {
        if self.spelling == Spelling::Bare {
            return self.copy(json);
        }
        for &byte in json {
            if matches!(byte, b'"' | b'\\') {
                self.text.push(b'\\');
            }
            self.text.push(byte);
        }
        self
    }

    /// A string with the fewest and shortest escapes.
    #[inline(never)]
    pub fn string(&mut self, mut text: &[u8]) -> &mut Self {
        self.syntax(b"\"");
        while let Some(at) = text.iter().position(|&byte| byte < b' ' || matches!(byte, b'"' | b'\\'))
            && let Some((plain, [special, rest @ ..])) = text.split_at_checked(at)
        {
            self.copy(plain);
            match *special {
                b'"' | b'\\' => self.syntax(&[b'\\', *special]),
                0x08 => self.syntax(br"\b"),
                0x0c => self.syntax(br"\f"),
                b'\n' => self.syntax(br"\n"),
                b'\r' => self.syntax(br"\r"),
                b'\t' => self.syntax(br"\t"),
                control => self.syntax(br"\u00").copy(&hex(control)),
            };
            text = rest;
        }
        self.copy(text).syntax(b"\"")
    }
}

pub(super) fn hex(byte: u8) -> [u8; 2] {
    [byte >> 4, byte & 15].map(|digit| if digit < 10 { b'0' + digit } else { b'a' + digit - 10 })
}
