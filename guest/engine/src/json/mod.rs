//! A JSON reader made for the interpreter: one pass, no recursion, and no copy of the text.
//!
//! It reads JSON where it lies, even inside another JSON string, which is how Fluent Bit hands over a line.

mod cursor;
mod marks;
mod node;
mod recall;
mod scan;
mod string;
mod tape;
mod unescape;

use alloc::string::String;

pub(crate) use marks::Mark;
pub(crate) use node::{JsonType, Node, NodeId, ROOT};
pub(crate) use tape::{Json, Tape};
pub(crate) use unescape::{Unescaped, unescaped_length};

/// How the JSON text is written in the input.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Spelling {
    #[default]
    Bare,
    /// As the content of a JSON string, so with its quotes and backslashes escaped.
    Quoted,
}

impl Spelling {
    #[inline(always)]
    pub fn quote_width(self) -> u32 {
        match self {
            Self::Bare => 1,
            Self::Quoted => 2,
        }
    }

    /// The length that `text` has once it is taken out of its string.
    pub fn size_of(self, text: &[u8]) -> usize {
        match self {
            Self::Bare => text.len(),
            Self::Quoted => unescaped_length(text),
        }
    }

    /// The length of the white space that `text` starts with.
    pub fn space_length(self, text: &[u8]) -> usize {
        let mut rest = text;
        loop {
            rest = match (self, rest) {
                (_, [b' ', tail @ ..])
                | (Self::Bare, [b'\t' | b'\n' | b'\r', tail @ ..])
                | (Self::Quoted, [b'\\', b't' | b'n' | b'r', tail @ ..]) => tail,
                _ => return text.len() - rest.len(),
            };
        }
    }
}

/// `text` as a string that both JSON and TOML read back.
pub(crate) fn quoted(text: &str) -> String {
    let mut quoted = String::from('"');
    for character in text.chars() {
        match character {
            '"' | '\\' => quoted.extend(['\\', character]),
            _ if character.is_ascii_control() => {
                let digit = |value| char::from(if value < 10 { b'0' + value } else { b'a' + value - 10 });
                quoted.extend([
                    '\\',
                    'u',
                    '0',
                    '0',
                    digit(character as u8 / 16),
                    digit(character as u8 % 16),
                ]);
            }
            _ => quoted.push(character),
        }
    }
    quoted + "\""
}
