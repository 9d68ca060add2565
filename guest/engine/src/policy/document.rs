//! Takes typed values out of a TOML text, with errors that name the place and the nearest valid word.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use toml::Spanned;
use toml::de::{DeTable, DeValue};
use toml_parser::lexer::{Token, TokenKind};

use super::Remark;
use crate::timestamp::{DAY, Micros, SECOND};

/// A policy needs three levels. The TOML library recurses, and Fluent Bit gives it little stack.
const MAX_NESTING: usize = 4;

const MAX_POLICY_BYTES: usize = 1 << 20;

/// A value, with the key that it was given for.
#[derive(Clone, Copy)]
pub(super) struct Entry<'a> {
    text: &'a str,
    pub key: &'a str,
    key_at: usize,
    pub value: &'a Spanned<DeValue<'a>>,
}

pub(super) fn parse(text: &str) -> Result<DeTable<'_>, Remark> {
    if text.len() > MAX_POLICY_BYTES {
        return Err(Remark::at(text, 0, "the policy is larger than 1 MiB".into()));
    }
    refuse_deep_nesting(text)?;
    DeTable::parse(text).map(Spanned::into_inner).map_err(|error| {
        let span = error.span().unwrap_or_default();
        let is_word =
            |word: &&str| word.starts_with(char::is_alphanumeric) && word.len() < 60 && !word.contains('\n');
        if let Some((at, cause)) = look_alike(text, span.start) {
            return Remark::at(text, at, cause.into());
        }
        let message = match text.get(span.clone()).filter(is_word) {
            Some(word) => format!("{} (at `{word}`)", error.message()),
            None => error.message().into(),
        };
        Remark::at(text, span.start, message)
    })
}

/// A character that came with a copy from a page or a chat, on the line of the error at `offset`.
fn look_alike(text: &str, offset: usize) -> Option<(usize, &'static str)> {
    let start = text.get(..offset)?.rfind('\n').map_or(0, |at| at + 1);
    let line = text.get(start..)?.lines().next()?;
    let is_outside_text = |token: &Token| {
        !matches!(token.kind(), TokenKind::Comment | TokenKind::BasicString | TokenKind::LiteralString)
    };
    toml_parser::Source::new(line).lex().filter(is_outside_text).find_map(|token| {
        let at = token.span().start();
        line.get(at..token.span().end())?.char_indices().find_map(|(within, character)| {
            let cause = match character {
                '\u{a0}' | '\u{202f}' => "this is a no-break space; type a plain space",
                '\u{2000}'..='\u{200d}' | '\u{2060}' | '\u{3000}' | '\u{feff}' => {
                    "this is an invisible character; delete it, or type a plain space"
                }
                '‘' | '’' | '“' | '”' | '„' => "this is a typographic quote; type a straight one",
                _ => return None,
            };
            Some((start + at + within, cause))
        })
    })
}

fn refuse_deep_nesting(text: &str) -> Result<(), Remark> {
    let (mut brackets, mut dots) = (0_usize, 0);
    for token in toml_parser::Source::new(text).lex() {
        match token.kind() {
            TokenKind::LeftSquareBracket | TokenKind::LeftCurlyBracket => brackets += 1,
            TokenKind::RightSquareBracket | TokenKind::RightCurlyBracket => {
                brackets = brackets.saturating_sub(1)
            }
            TokenKind::Dot => dots += 1,
            TokenKind::Newline if brackets == 0 => dots = 0,
            _ => {}
        }
        if brackets > MAX_NESTING || dots > MAX_NESTING {
            let message =
                "this is nested deeper than any policy is; a bracket may be unclosed, or quotes missing";
            return Err(Remark::at(text, token.span().start(), message.into()));
        }
    }
    Ok(())
}

/// The entries of a table, in the order in which they are written.
pub(super) fn entries<'a>(text: &'a str, table: &'a DeTable<'a>) -> Vec<Entry<'a>> {
    let mut entries: Vec<Entry> = Vec::new();
    for (key, value) in table {
        let entry = Entry { text, key: key.get_ref(), key_at: key.span().start, value };
        entries.insert(entries.partition_point(|other| other.key_at < entry.key_at), entry);
    }
    entries
}

impl<'a> Entry<'a> {
    pub fn remark(&self, message: String) -> Remark {
        Remark::at(self.text, self.value.span().start, message)
    }

    pub fn offset(&self) -> usize {
        self.value.span().start
    }

    pub fn remark_on_key(&self, message: String) -> Remark {
        Remark::at(self.text, self.key_at, message)
    }

    pub fn expected(&self, what: &str) -> Remark {
        self.remark(format!("`{}` takes {what}", self.key))
    }

    pub fn unknown_key(&self, valid: &[&str]) -> Remark {
        self.remark_on_key(format!("unknown key `{}`; {}", self.key.escape_debug(), hint(self.key, valid)))
    }

    pub fn string(&self) -> Result<&'a str, Remark> {
        self.value.get_ref().as_str().ok_or_else(|| self.expected("text in quotes"))
    }

    pub fn boolean(&self) -> Result<bool, Remark> {
        self.value.get_ref().as_bool().ok_or_else(|| self.expected("true or false, without quotes"))
    }

    pub fn whole_number(&self) -> Option<u64> {
        let number = self.value.get_ref().as_integer()?;
        u64::from_str_radix(number.as_str(), number.radix()).ok()
    }

    pub fn positive_number(&self) -> Result<u64, Remark> {
        self.whole_number()
            .filter(|&number| number > 0)
            .ok_or_else(|| self.expected("a whole number above 0"))
    }

    pub fn table(&self) -> Option<Vec<Self>> {
        self.value.get_ref().as_table().map(|table| entries(self.text, table))
    }

    /// For a value that need not be a list. An error would cost a pass over the text, to find its line.
    pub fn items(&self) -> Option<Vec<Self>> {
        Some(self.value.get_ref().as_array()?.iter().map(|value| Self { value, ..*self }).collect())
    }

    pub fn list(&self) -> Result<Vec<Self>, Remark> {
        self.items().ok_or_else(|| self.expected("a list in square brackets"))
    }

    /// Reads a string with `parse`, whose error is the cause.
    pub fn parsed<T>(&self, parse: fn(&str) -> Result<T, &'static str>) -> Result<T, Remark> {
        let text = self.string()?;
        parse(text)
            .map_err(|cause| self.remark(format!("`{}` in `{}`: {cause}", text.escape_debug(), self.key)))
    }

    /// The place in `words` of this string, whatever its case.
    pub fn word(&self, words: &[&str]) -> Result<usize, Remark> {
        let text = self.string()?;
        words.iter().position(|word| word.eq_ignore_ascii_case(text.trim())).ok_or_else(|| {
            self.remark(format!(
                "unknown value `{}` for `{}`; {}",
                text.escape_debug(),
                self.key,
                hint(text, words)
            ))
        })
    }

    pub fn choice<T: Copy>(&self, choices: &[(&str, T)]) -> Result<T, Remark> {
        let words: Vec<&str> = choices.iter().map(|&(word, _)| word).collect();
        choices
            .get(self.word(&words)?)
            .map(|&(_, choice)| choice)
            .ok_or_else(|| self.expected("another word"))
    }

    pub fn duration(&self) -> Result<Micros, Remark> {
        let micros = self.string().ok().and_then(|text| quantity(text, &TIME_UNITS));
        let micros = micros.filter(|&micros| micros <= 366 * DAY as u64);
        Ok(micros.ok_or_else(|| self.expected("a time up to a year, such as \"30s\", \"5m\" or \"1h30m\""))?
            as Micros)
    }

    pub fn window(&self) -> Result<Micros, Remark> {
        Some(self.duration()?)
            .filter(|&window| window > 0)
            .ok_or_else(|| self.expected("a time longer than 0"))
    }

    pub fn size(&self, least: u64, most: u64) -> Result<usize, Remark> {
        let bytes = self.whole_number().or_else(|| quantity(self.string().ok()?, &SIZE_UNITS));
        let range = || {
            format!("a size from \"{}\" to \"{}\"", in_units(least, &SIZE_UNITS), in_units(most, &SIZE_UNITS))
        };
        Ok(bytes.filter(|bytes| (least..=most).contains(bytes)).ok_or_else(|| self.expected(&range()))?
            as usize)
    }
}

pub(super) const TIME_UNITS: [(&str, u64); 5] = [
    ("d", DAY as u64),
    ("h", 3600 * SECOND as u64),
    ("m", 60 * SECOND as u64),
    ("s", SECOND as u64),
    ("ms", 1000),
];

pub(super) const SIZE_UNITS: [(&str, u64); 10] = [
    ("GB", 1_000_000_000),
    ("GiB", 1 << 30),
    ("Gi", 1 << 30),
    ("MB", 1_000_000),
    ("MiB", 1 << 20),
    ("Mi", 1 << 20),
    ("KB", 1000),
    ("KiB", 1 << 10),
    ("Ki", 1 << 10),
    ("B", 1),
];

/// The sum of numbers with units, such as `1h30m`.
fn quantity(text: &str, units: &[(&str, u64)]) -> Option<u64> {
    let (mut rest, mut total) = (text.trim(), 0_u64);
    loop {
        let (number, tail) =
            rest.split_at_checked(rest.find(|character: char| !character.is_ascii_digit())?)?;
        let (unit, tail) = tail.split_at_checked(
            tail.find(|character: char| character.is_ascii_digit()).unwrap_or(tail.len()),
        )?;
        let (_, factor) = units.iter().find(|(name, _)| name.eq_ignore_ascii_case(unit.trim()))?;
        total = total.checked_add(number.parse::<u64>().ok()?.checked_mul(*factor)?)?;
        rest = tail;
        if rest.is_empty() {
            return Some(total);
        }
    }
}

/// `value` in the largest unit that divides it.
pub(super) fn in_units(value: u64, units: &[(&str, u64)]) -> String {
    let (unit, factor) = units.iter().find(|(_, factor)| value.is_multiple_of(*factor)).unwrap_or(&("", 1));
    format!("{}{unit}", value.checked_div(*factor).unwrap_or(value))
}

fn hint(wrong: &str, valid: &[&str]) -> String {
    let nearest =
        valid.iter().map(|word| (edit_distance(wrong, word), *word)).min_by_key(|&(distance, _)| distance);
    match nearest {
        Some((distance, word)) if distance <= 2.max(word.len() / 2) => format!("did you mean `{word}`?"),
        _ => format!("the nearest is `{}`, of: {}", nearest.unwrap_or_default().1, valid.join(", ")),
    }
}

/// Levenshtein's, blind to case and to the ways of joining words.
fn edit_distance(a: &str, b: &str) -> usize {
    let letters = |text: &str| -> Vec<u8> {
        text.bytes()
            .take(64)
            .filter(u8::is_ascii_alphanumeric)
            .map(|letter| letter.to_ascii_lowercase())
            .collect()
    };
    let (a, b) = (letters(a), letters(b));
    let mut row: Vec<usize> = (1..=b.len()).collect();
    for (index, letter) in a.iter().enumerate() {
        let (mut diagonal, mut left) = (index, index + 1);
        for (above, other) in row.iter_mut().zip(&b) {
            left = (diagonal + usize::from(letter != other)).min(left.min(*above) + 1);
            diagonal = core::mem::replace(above, left);
        }
    }
    row.last().copied().unwrap_or(a.len())
}
