//! Fills a template's holes with what an input has there.

use crate::bytes::{Span, is_plain, non_digits, special_bytes, word};
use crate::reading::{Filling, Hole};
use crate::timestamp::{APISERVER_TIME_BYTES, has_apiserver_shape};

const UUID_BYTES: usize = 36;

impl Hole {
    /// Copies what the input has here into `text`, if it may fill this hole.
    #[inline(always)]
    pub(super) fn fill(&self, input: &[u8], text: &mut [u8]) -> Option<()> {
        // A hole that fits in a word needs no loop.
        if let length @ 1..=8 = self.place.len()
            && let Some((new, old)) = both::<8>(input, text, self.place.start)
        {
            let inside = u64::MAX >> (64 - 8 * length);
            let change = (word(new) ^ word(old)) & inside;
            let fits = || match self.filling {
                Filling::Number => non_digits(word(new)) & inside == 0 && new[0] != b'0',
                Filling::Text => special_bytes(word(new)) & inside == 0,
                _ => false,
            };
            if change == 0 || fits() {
                *old = (word(old) ^ change).to_le_bytes();
                return Some(());
            }
        }
        self.fill_any(input, text)
    }

    #[inline(never)]
    fn fill_any(&self, input: &[u8], text: &mut [u8]) -> Option<()> {
        let range = self.place.start()..self.place.end();
        let (new, old) = (input.get(range.clone())?, text.get_mut(range)?);
        self.filling.allows(new, old).then(|| old.copy_from_slice(new))
    }
}

/// The three holes that the API server leaves in every event. Their fixed lengths spare all loops.
#[derive(Clone, Copy)]
pub(super) struct Stamps {
    id: u32,
    times: [u32; 2],
}

impl Stamps {
    pub fn among(holes: &[Hole], text: &[u8]) -> Option<Self> {
        let open = || holes.iter().filter(|hole| hole.filling == Filling::Text).map(|hole| hole.place);
        let mut times = open().filter(|place| place.of(text).try_into().is_ok_and(has_apiserver_shape));
        let id = open().find(|place| place.len() == UUID_BYTES)?.start;
        Some(Self { id, times: [times.next()?.start, times.next()?.start] })
    }

    pub fn places(self) -> [Span; 3] {
        let span = |start: u32, length| Span::new(start as usize, start as usize + length);
        let [first, second] = self.times.map(|start| span(start, APISERVER_TIME_BYTES));
        [span(self.id, UUID_BYTES), first, second]
    }

    #[inline(always)]
    pub fn fill(self, input: &[u8], text: &mut [u8]) -> Option<()> {
        let (new, old) = both::<UUID_BYTES>(input, text, self.id)?;
        is_plain(new).then(|| *old = *new)?;
        for start in self.times {
            let (new, old) = both(input, text, start)?;
            has_apiserver_shape(new).then(|| *old = *new)?;
        }
        Some(())
    }
}

/// The `N` bytes at `start` of each.
#[inline(always)]
fn both<'a, const N: usize>(
    input: &'a [u8],
    text: &'a mut [u8],
    start: u32,
) -> Option<(&'a [u8; N], &'a mut [u8; N])> {
    Some((input.get(start as usize..)?.first_chunk()?, text.get_mut(start as usize..)?.first_chunk_mut()?))
}
