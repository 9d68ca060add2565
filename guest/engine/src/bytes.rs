//! Byte operations that cannot panic, and that step a word at a time because the interpreter pays for each step.

use alloc::vec::Vec;

/// A range of an input. Inputs that are read are far shorter than 4 GB.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    #[inline(always)]
    pub fn new(start: usize, end: usize) -> Self {
        Self { start: start as u32, end: end as u32 }
    }

    #[inline(always)]
    pub fn start(self) -> usize {
        self.start as usize
    }

    #[inline(always)]
    pub fn end(self) -> usize {
        self.end as usize
    }

    #[inline(always)]
    pub fn len(self) -> usize {
        self.end.wrapping_sub(self.start) as usize
    }

    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.end == self.start
    }

    #[inline(always)]
    pub fn of(self, text: &[u8]) -> &[u8] {
        between(text, self.start(), self.end())
    }
}

/// `text[start..end]`, or nothing if that is out of range.
#[inline(always)]
pub(crate) fn between(text: &[u8], start: usize, end: usize) -> &[u8] {
    text.get(start..end).unwrap_or_else(nothing)
}

#[inline(always)]
pub(crate) fn after(text: &[u8], start: usize) -> &[u8] {
    text.get(start..).unwrap_or_else(nothing)
}

/// Marked as rare, so that the usual case is one branch instead of two selections.
#[inline(always)]
fn nothing<'a>() -> &'a [u8] {
    core::hint::cold_path();
    &[]
}

/// At most the first `length` bytes.
#[inline(always)]
pub(crate) fn head(text: &[u8], length: usize) -> &[u8] {
    text.get(..length).unwrap_or(text)
}

/// The byte at `at`, or 0 past the end.
#[inline(always)]
pub(crate) fn byte_at(text: &[u8], at: usize) -> u8 {
    text.get(at).copied().unwrap_or(0)
}

#[inline(always)]
pub(crate) fn word(bytes: &[u8; 8]) -> u64 {
    u64::from_le_bytes(*bytes)
}

/// Writes `value` at `at`, if it fits there.
#[inline(always)]
pub(crate) fn put<const N: usize>(text: &mut [u8], at: usize, value: [u8; N]) {
    if let Some(place) = text.get_mut(at..).and_then(<[u8]>::first_chunk_mut) {
        *place = value;
    }
}

const ONES: u64 = 0x0101_0101_0101_0101;

/// The lowest set bit marks the first byte that is not plain; higher bits mean nothing.
#[inline(always)]
pub(crate) fn special_bytes(word: u64) -> u64 {
    // Flipping bit 1 puts the quote next to the control characters, so that one subtraction finds both.
    let quote_or_control = (word ^ (ONES * 0x02)).wrapping_sub(ONES * 0x21);
    let backslash = (word ^ (ONES * 0x5c)).wrapping_sub(ONES);
    (quote_or_control | backslash) & (ONES * 0x80)
}

/// The top bit of each byte of `word` that is `byte`.
#[inline(always)]
pub(crate) fn bytes_equal_to(word: u64, byte: u8) -> u64 {
    let zeroed = word ^ (ONES * u64::from(byte));
    !(((zeroed & (ONES * 0x7f)) + ONES * 0x7f) | zeroed) & (ONES * 0x80)
}

/// Whether a byte stands for itself in a JSON string, however many times that string is quoted again.
#[inline(always)]
pub(crate) fn is_plain_byte(byte: u8) -> bool {
    (0x20..0x80).contains(&byte) && byte != b'"' && byte != b'\\'
}

/// `text` from its first byte that is not plain.
#[inline(always)]
pub(crate) fn past_plain(mut text: &[u8]) -> &[u8] {
    while let Some((block, rest)) = text.split_first_chunk::<32>() {
        for (index, bytes) in block.as_chunks::<8>().0.iter().enumerate() {
            let special = special_bytes(word(bytes));
            if special != 0 {
                return after(text, 8 * index + (special.trailing_zeros() / 8) as usize);
            }
        }
        text = rest;
    }
    past_plain_tail(text)
}

#[inline(never)]
fn past_plain_tail(tail: &[u8]) -> &[u8] {
    after(tail, tail.iter().take_while(|&&byte| is_plain_byte(byte)).count())
}

#[inline(always)]
pub(crate) fn is_plain(text: &[u8]) -> bool {
    match text.last_chunk::<8>() {
        Some(last) => {
            let words = text.as_chunks::<8>().0.iter();
            words.fold(special_bytes(word(last)), |special, bytes| special | special_bytes(word(bytes))) == 0
        }
        None => text.iter().all(|&byte| is_plain_byte(byte)),
    }
}

/// `a == b`, which in WASM would compare a byte at a time.
#[inline(always)]
pub(crate) fn same(a: &[u8], b: &[u8]) -> bool {
    a.len() == b.len() && same_content(a, b)
}

/// `same`, for a name that is known when compiling. A `match` on it would compare a byte at a time.
#[inline(always)]
pub(crate) fn is<const N: usize>(text: &[u8], name: &[u8; N]) -> bool {
    <&[u8; N]>::try_from(text).is_ok_and(|text| match (text.last_chunk(), name.last_chunk()) {
        (Some(last), Some(last_of_name)) => word(last) == word(last_of_name) && same_block(text, name),
        _ => same_ends::<4>(text, name).unwrap_or_else(|| text == name),
    })
}

/// For texts of the same length.
#[inline]
fn same_content(a: &[u8], b: &[u8]) -> bool {
    match a.len() {
        17.. => same_ends::<8>(a, b) == Some(true) && same_words(a, b),
        8.. => same_ends::<8>(a, b) == Some(true),
        4.. => same_ends::<4>(a, b) == Some(true),
        _ => a.iter().zip(b).all(|(a, b)| a == b),
    }
}

#[inline(always)]
fn same_ends<const N: usize>(a: &[u8], b: &[u8]) -> Option<bool> {
    Some(a.first_chunk::<N>()? == b.first_chunk()? && a.last_chunk::<N>()? == b.last_chunk()?)
}

#[inline(never)]
fn same_words(a: &[u8], b: &[u8]) -> bool {
    a.as_chunks().0.iter().zip(b.as_chunks().0).all(|(a, b)| word(a) == word(b))
}

/// `same`, for texts of event size. The last block overlaps the one before it.
#[inline(never)]
pub(crate) fn same_long(mut a: &[u8], mut b: &[u8]) -> bool {
    let (Some(last_a), Some(last_b)) = (a.last_chunk::<32>(), b.last_chunk::<32>()) else {
        return same(a, b);
    };
    if a.len() != b.len() {
        return false;
    }
    while a.len() >= 512 {
        if !skip_same::<512>(&mut a, &mut b) {
            return false;
        }
    }
    skip_same::<256>(&mut a, &mut b)
        && skip_same::<128>(&mut a, &mut b)
        && skip_same::<64>(&mut a, &mut b)
        && skip_same::<32>(&mut a, &mut b)
        && same_block(last_a, last_b)
}

/// Moves past a block if there is one, and returns whether it was equal.
#[inline(always)]
fn skip_same<const N: usize>(a: &mut &[u8], b: &mut &[u8]) -> bool {
    let (Some((block_a, rest_a)), Some((block_b, rest_b))) =
        (a.split_first_chunk::<N>(), b.split_first_chunk::<N>())
    else {
        return true;
    };
    (*a, *b) = (rest_a, rest_b);
    if N <= 128 {
        return same_block(block_a, block_b);
    }
    // The compiler unrolls no longer loop than that over 128 bytes.
    let parts = block_a.as_chunks::<128>().0.iter().zip(block_b.as_chunks::<128>().0);
    parts.fold(true, |same, (a, b)| same & same_block(a, b))
}

/// Leaves out what is past the last whole word.
#[inline(always)]
fn same_block<const N: usize>(a: &[u8; N], b: &[u8; N]) -> bool {
    let words = a.as_chunks::<8>().0.iter().zip(b.as_chunks::<8>().0);
    words.fold(0, |difference, (a, b)| difference | (word(a) ^ word(b))) == 0
}

/// How many bytes at the start of `a` and `b` are equal.
pub(crate) fn common_length(a: &[u8], b: &[u8]) -> usize {
    fn equal_blocks<const N: usize>(a: &[u8], b: &[u8], from: usize) -> usize {
        let blocks = after(a, from).as_chunks::<N>().0.iter().zip(after(b, from).as_chunks::<N>().0);
        from + N * blocks.take_while(|(a, b)| same_block(a, b)).count()
    }
    let equal = equal_blocks::<8>(a, b, equal_blocks::<64>(a, b, 0));
    equal + after(a, equal).iter().zip(after(b, equal)).take_while(|(a, b)| a == b).count()
}

#[inline(always)]
pub(crate) fn starts_with(text: &[u8], prefix: &[u8]) -> bool {
    text.get(..prefix.len()).is_some_and(|start| same_content(start, prefix))
}

/// The first place of `byte` in `text`.
pub(crate) fn position(text: &[u8], byte: u8) -> Option<usize> {
    let (words, tail) = text.as_chunks::<8>();
    for (index, bytes) in words.iter().enumerate() {
        let found = bytes_equal_to(word(bytes), byte);
        if found != 0 {
            return Some(index * 8 + (found.trailing_zeros() / 8) as usize);
        }
    }
    tail.iter().position(|&other| other == byte).map(|at| words.len() * 8 + at)
}

/// The first place of `needle`, which is short, in `text`.
pub(crate) fn find(text: &[u8], needle: &[u8]) -> Option<usize> {
    let Some(&first) = needle.first() else { return Some(0) };
    let mut at = 0;
    loop {
        at += position(after(text, at), first)?;
        if starts_with(after(text, at), needle) {
            return Some(at);
        }
        at += 1;
    }
}

/// The parts of `text` before and after the first `separator`; all of it and nothing without one.
pub(crate) fn split_at_byte(text: &[u8], separator: u8) -> (&[u8], &[u8]) {
    position(text, separator).map_or((text, &[]), |at| (head(text, at), after(text, at + 1)))
}

/// The value of one to eighteen decimal digits.
pub(crate) fn parse_decimal(digits: &[u8]) -> Option<u64> {
    if digits.is_empty() || digits.len() > 18 {
        return None;
    }
    digits
        .iter()
        .try_fold(0, |value, digit| digit.is_ascii_digit().then(|| value * 10 + u64::from(digit - b'0')))
}

pub(crate) fn digit_count(text: &[u8]) -> usize {
    text.iter().take_while(|byte| byte.is_ascii_digit()).count()
}

/// Appends `value` with at least `width` digits. `core::fmt` is avoided because it can panic.
pub(crate) fn push_decimal(out: &mut Vec<u8>, mut value: u64, width: usize) {
    let mut digits = [b'0'; 20];
    let mut used = 0;
    for digit in digits.iter_mut().rev() {
        if value == 0 && used >= width {
            break;
        }
        *digit += (value % 10) as u8;
        value /= 10;
        used += 1;
    }
    out.extend_from_slice(after(&digits, digits.len() - used));
}
