//! Stores a carrier as its differences from a similar one, once there are so many that their size matters.
//!
//! Events share most of their bytes, so this holds about five times as many counts in the same memory.

use alloc::borrow::Cow;
use alloc::sync::Arc;
use alloc::vec;
use alloc::vec::Vec;

use xxhash_rust::xxh64::xxh64;

use crate::bytes::{after, between, common_length, find, head, split_at_byte, word};

/// With `MAX_TEXT`, this bounds the memory of the bases at 1 MB.
const BASES: usize = 64;
const MAX_TEXT: usize = 8192;
const TABLE_BITS: u32 = 12;

#[derive(Clone, Debug)]
pub(crate) enum Packed {
    Whole(Vec<u8>),
    /// Steps of three 16-bit numbers: the length of the literal bytes that follow the step, then the place
    /// and length of a run of the base.
    Differences {
        base: Arc<Vec<u8>>,
        steps: Vec<u8>,
    },
}

impl Packed {
    pub fn memory(&self) -> usize {
        match self {
            Self::Whole(bytes) | Self::Differences { steps: bytes, .. } => bytes.len(),
        }
    }

    pub fn unpack(&self) -> Cow<'_, [u8]> {
        let (base, mut steps) = match self {
            Self::Whole(text) => return Cow::Borrowed(text),
            Self::Differences { base, steps } => (base, steps.as_slice()),
        };
        let mut text = Vec::with_capacity(base.len() * 2);
        while let Some((&[a, b, c, d, e, f], rest)) = steps.split_first_chunk() {
            let [literal, start, run] =
                [[a, b], [c, d], [e, f]].map(|pair| usize::from(u16::from_le_bytes(pair)));
            text.extend_from_slice(head(rest, literal));
            text.extend_from_slice(between(base, start, start + run));
            steps = after(rest, literal);
        }
        Cow::Owned(text)
    }
}

struct Base {
    text: Arc<Vec<u8>>,
    /// For the hash of eight bytes, a place where the text has them.
    places: Vec<u16>,
}

#[derive(Default)]
pub(crate) struct Packer {
    bases: Vec<Option<Base>>,
}

impl Packer {
    /// With fewer pending counts, packing them is not worth the time.
    pub const WORTH_IT_FROM: usize = 8192;

    /// One caller's events are tried against the same base.
    pub fn pack(&mut self, packed: &mut Packed) {
        let Packed::Whole(text) = packed else { return };
        let caller = find(text, b"username").map_or(&[][..], |at| split_at_byte(after(text, at), b',').0);
        let family = xxh64(caller, 0);
        self.bases.resize_with(BASES, || None);
        let Some(slot) = self.bases.get_mut(family as usize % BASES).filter(|_| text.len() <= MAX_TEXT)
        else {
            return;
        };
        let base = match slot {
            Some(base) if Arc::strong_count(&base.text) > 1 => base,
            _ => slot.insert(Base::new(text)),
        };
        let steps = base.steps_to(text);
        if steps.len() < text.len() {
            *packed = Packed::Differences { base: base.text.clone(), steps: steps.as_slice().to_vec() };
        }
    }
}

impl Base {
    fn new(text: &[u8]) -> Self {
        let mut places = vec![0; 1 << TABLE_BITS];
        for at in (0..text.len()).rev() {
            if let Some(place) = hash_at(text, at).and_then(|hash| places.get_mut(hash)) {
                *place = at as u16;
            }
        }
        Self { text: Arc::new(text.to_vec()), places }
    }

    fn steps_to(&self, text: &[u8]) -> Vec<u8> {
        let mut steps = Vec::with_capacity(text.len());
        let mut push = |literal: &[u8], start: usize, run: usize| {
            for number in [literal.len(), start, run] {
                steps.extend_from_slice(&(number as u16).to_le_bytes());
            }
            steps.extend_from_slice(literal);
        };
        let (mut covered, mut at) = (0, 0);
        while let Some(&start) = hash_at(text, at).and_then(|hash| self.places.get(hash)) {
            let (candidate, rest) = (after(&self.text, start.into()), after(text, at));
            if candidate.first_chunk::<8>().map(word) != rest.first_chunk::<8>().map(word) {
                at += 1;
                continue;
            }
            let run = common_length(candidate, rest);
            push(between(text, covered, at), start.into(), run);
            at += run;
            covered = at;
        }
        push(after(text, covered), 0, 0);
        steps
    }
}

#[inline(always)]
fn hash_at(text: &[u8], at: usize) -> Option<usize> {
    let bytes = text.get(at..)?.first_chunk::<8>()?;
    Some((word(bytes).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - TABLE_BITS)) as usize)
}
