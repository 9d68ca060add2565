//! What the comparison of events does with each value of a tape.

use alloc::vec::Vec;
use core::cell::Cell;
use core::ops::Range;

use super::NodeId;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mark {
    Compared,
    /// It may be anything, or absent.
    Ignored,
    /// It must be there, with any value of its form.
    Masked,
    /// A string of which parts are ignored.
    PartlyIgnored,
}

const MARKS_IN_A_WORD: u32 = 16;

/// Two bits for each value, so that a search passes over many in one step.
#[derive(Default)]
pub(crate) struct Marks(Vec<Cell<u32>>);

impl Marks {
    /// Makes so many values compared.
    pub(super) fn reset(&mut self, values: usize) {
        self.0.clear();
        self.0.resize(values.div_ceil(MARKS_IN_A_WORD as usize), Cell::new(0));
    }

    /// The word that has the value's mark, and where in it that is.
    #[inline(always)]
    fn place_of(&self, id: NodeId) -> Option<(&Cell<u32>, u32)> {
        Some((self.0.get((id / MARKS_IN_A_WORD) as usize)?, id % MARKS_IN_A_WORD * 2))
    }

    #[inline(always)]
    pub fn of(&self, id: NodeId) -> Mark {
        match self.place_of(id).map_or(0, |(word, shift)| word.get() >> shift & 3) {
            0 => Mark::Compared,
            1 => Mark::Ignored,
            2 => Mark::Masked,
            _ => Mark::PartlyIgnored,
        }
    }

    /// A value that is ignored stays so.
    #[inline(never)]
    pub fn set(&self, id: NodeId, mark: Mark) {
        if let Some((word, shift)) = self.place_of(id).filter(|_| self.of(id) != Mark::Ignored) {
            word.set(word.get() & !(3 << shift) | (mark as u32) << shift);
        }
    }

    /// The first of these values that is not simply compared.
    #[inline(always)]
    pub fn first_among(&self, Range { mut start, end }: Range<NodeId>) -> Option<NodeId> {
        while start < end {
            let (word, shift) = self.place_of(start)?;
            match word.get() >> shift {
                0 => start = (start | (MARKS_IN_A_WORD - 1)) + 1,
                marks => return Some(start + marks.trailing_zeros() / 2).filter(|&id| id < end),
            }
        }
        None
    }
}
