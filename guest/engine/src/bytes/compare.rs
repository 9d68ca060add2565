//! Compares texts.

use super::word;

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

/// Whether a text is one of these names.
macro_rules! is_one_of {
    ($text:expr, $($name:literal)|+) => {{
        let text: &[u8] = $text;
        $($crate::bytes::is(text, $name))||+
    }};
}
pub(crate) use is_one_of;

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
    // In parts, since the compiler unrolls no loop over more than 128 bytes.
    let parts = block_a.as_chunks::<128>().0.iter().zip(block_b.as_chunks::<128>().0);
    parts.fold(true, |same, (a, b)| same & same_block(a, b))
}

/// Leaves out what is past the last whole word.
#[inline(always)]
fn same_block<const N: usize>(a: &[u8; N], b: &[u8; N]) -> bool {
    // Left to itself, the compiler takes each vector's result apart lane by lane.
    #[cfg(target_feature = "simd128")]
    if N.is_multiple_of(16) {
        use core::arch::wasm32::{u64x2, u64x2_splat, v128_any_true, v128_or, v128_xor};
        let vector = |[low, high]: &[[u8; 8]; 2]| u64x2(word(low), word(high));
        let pairs = a.as_chunks().0.as_chunks().0.iter().zip(b.as_chunks().0.as_chunks().0);
        let differences = pairs.map(|(a, b)| v128_xor(vector(a), vector(b)));
        return !v128_any_true(differences.fold(u64x2_splat(0), |all, one| v128_or(all, one)));
    }
    let words = a.as_chunks::<8>().0.iter().zip(b.as_chunks::<8>().0);
    words.fold(0, |difference, (a, b)| difference | (word(a) ^ word(b))) == 0
}

/// How many bytes at the start of `a` and `b` are equal.
pub(crate) fn common_length(a: &[u8], b: &[u8]) -> usize {
    let (mut rest, mut other) = (a, b);
    while let Some(((block, next), (other_block, other_next))) =
        rest.split_first_chunk::<64>().zip(other.split_first_chunk::<64>())
    {
        let words = block.as_chunks::<8>().0.iter().zip(other_block.as_chunks::<8>().0);
        for (index, (one, another)) in words.enumerate() {
            if word(one) != word(another) {
                let in_word = (word(one) ^ word(another)).trailing_zeros() as usize / 8;
                return a.len() - rest.len() + 8 * index + in_word;
            }
        }
        (rest, other) = (next, other_next);
    }
    a.len() - rest.len() + rest.iter().zip(other).take_while(|(a, b)| a == b).count()
}

#[inline(always)]
pub(crate) fn starts_with(text: &[u8], prefix: &[u8]) -> bool {
    text.get(..prefix.len()).is_some_and(|start| same_content(start, prefix))
}
