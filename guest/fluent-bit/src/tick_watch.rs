//! Which tags get ticks. A count of any other tag might never be sent.

use auditfold_engine::Tags;

use crate::troubles::{Trouble, Troubles};

/// The first tick takes up to a second, and the outputs can be slow to start.
const FIRST_TICK_MS: u64 = 5000;

/// Ticks that once came have stopped when events come for this long without one.
const NEXT_TICK_MS: u64 = 120_000;

/// Each `dummy` input is one source. Ticks from more still release counts.
const MAX_SOURCES: usize = 1024;

#[derive(Clone, Copy, PartialEq)]
pub enum Ticks {
    Coming,
    /// The module has only just started. Counts are safe in the journal meanwhile.
    Awaited,
    Missing,
}

struct Source {
    tag: Vec<u8>,
    /// The tick itself, which may name other tags.
    text: Vec<u8>,
    covers: Tags,
    /// When it was first needed after its latest tick. A pause of the whole process is no lack of ticks.
    needed_since_ms: Option<u64>,
}

pub struct TickWatch {
    sources: Vec<Source>,
    started_ms: u64,
    /// The tag that was reported.
    lacking: Vec<u8>,
}

impl TickWatch {
    pub fn new(now_ms: u64) -> Self {
        Self { sources: Vec::new(), started_ms: now_ms, lacking: Vec::new() }
    }

    pub fn note_tick(&mut self, tag: &[u8], text: &[u8], covers: &Tags, troubles: &mut Troubles) {
        if troubles.has(Trouble::NoTicks) && covers.include(&self.lacking) {
            troubles.end(Trouble::NoTicks, "ticks arrive, so counts are sent");
        }
        if let Some(source) = self.sources.iter_mut().find(|source| source.tag == tag) {
            source.needed_since_ms = None;
            if source.text != text {
                (source.text, source.covers) = (text.to_vec(), covers.clone());
            }
        } else if self.sources.len() < MAX_SOURCES {
            let (tag, text, covers) = (tag.to_vec(), text.to_vec(), covers.clone());
            self.sources.push(Source { tag, text, covers, needed_since_ms: None });
        }
    }

    /// Reports missing ticks at once.
    pub fn ticks_of(&mut self, tag: &[u8], now_ms: u64, troubles: &mut Troubles) -> Ticks {
        let mut sources = self.sources.iter_mut().filter(|source| source.covers.include(tag));
        if sources.any(|source| now_ms < *source.needed_since_ms.get_or_insert(now_ms) + NEXT_TICK_MS) {
            return Ticks::Coming;
        }
        if now_ms < self.started_ms + FIRST_TICK_MS {
            return Ticks::Awaited;
        }
        self.report(tag, troubles);
        Ticks::Missing
    }

    #[cold]
    pub fn report(&mut self, tag: &[u8], troubles: &mut Troubles) {
        if !troubles.has(Trouble::NoTicks) {
            self.lacking = tag.to_vec();
        }
        let remedy = "` wait for a tick, and none has come. Without ticks they are not sent, and from 5 seconds \
                      after the start that tag's events pass unfolded. It needs a dummy input with that tag and the \
                      record {\"auditfold\":\"tick\"}, no earlier filter that drops or alters it, and the module \
                      under `filters`, not `processors`";
        troubles
            .begin(Trouble::NoTicks, &["counts of the tag `", str::from_utf8(tag).unwrap_or("?"), remedy]);
    }
}
