//! One input that was read, against which later ones are compared.

use alloc::sync::Arc;
use alloc::vec::Vec;

use super::clock::Clock;
use super::hole::Stamps;
use crate::bytes::{Span, after, common_length, same, same_long};
use crate::reading::{Hole, Leeway, Reading};
use crate::tag::Tag;
use crate::timestamp::TimeReader;

/// What a template takes beside its text and holes.
pub(super) const OVERHEAD_BYTES: usize = 512;

pub(super) struct Template {
    tag: Arc<Vec<u8>>,
    pub text: Vec<u8>,
    stamps: Option<Stamps>,
    other_holes: Vec<Hole>,
    clock: Option<Clock>,
    pub reading: Reading,
}

impl Template {
    pub fn new(tag: &Tag, input: &[u8], leeway: Leeway, reading: &Reading) -> Self {
        let stamps = Stamps::among(leeway.holes, input);
        let stamped = stamps.map(Stamps::places).unwrap_or_default();
        let mut other_holes = leeway.holes.to_vec();
        other_holes.retain(|hole| !stamped.contains(&hole.place));
        Self {
            tag: tag.name.clone(),
            text: input.to_vec(),
            stamps,
            other_holes,
            clock: Clock::of(leeway),
            reading: reading.clone(),
        }
    }

    /// Copies the input's holes into the template, so that one wide comparison does the rest.
    #[inline(always)]
    pub fn matches(&mut self, tag: &Tag, input: &[u8], times: &mut TimeReader) -> bool {
        let text = self.text.as_mut_slice();
        text.len() == input.len()
            && (Arc::ptr_eq(&self.tag, &tag.name) || same(&self.tag, &tag.name))
            && self.stamps.is_none_or(|stamps| stamps.fill(input, text).is_some())
            && self.other_holes.iter().all(|hole| hole.fill(input, text).is_some())
            && same_long(text, input)
            && self.clock.as_ref().is_none_or(|clock| clock.agrees_with(input, times))
    }

    /// The first place where the input differs, outside the holes of both.
    pub fn first_difference(&self, input: &[u8], input_holes: &[Hole]) -> Option<usize> {
        let stamped = self.stamps.map(Stamps::places).unwrap_or_default();
        let mut at = 0;
        loop {
            at += common_length(after(&self.text, at), after(input, at));
            let mut holes = self.other_holes.iter().chain(input_holes).map(|hole| hole.place);
            let is_around = |place: &Span| (place.start()..place.end()).contains(&at);
            match stamped.into_iter().find(is_around).or_else(|| holes.find(is_around)) {
                Some(place) => at = place.end(),
                None => return (at < input.len()).then_some(at),
            }
        }
    }

    pub fn bytes(&self) -> usize {
        self.text.len()
            + self.other_holes.capacity() * size_of::<Hole>()
            + self.clock.as_ref().map_or(0, Clock::bytes)
            + OVERHEAD_BYTES
    }
}
