//! Runs lines through the engine, and gathers the records that come out.

use auditfold_engine::{Engine, Output, Tags, Verdict};

use crate::{conversions, wit};

/// The lines that come without a tag are one stream.
pub const TAG: &[u8] = b"";

/// One call releases about this much, so that neither side holds every count at once.
const RELEASE_BYTES: usize = 1 << 20;

/// Is told what happens to each line. `()` does not listen.
pub trait Observer {
    fn verdict(&mut self, _: &Engine, _: &Verdict) {}
    fn record(&mut self, _count_id: u64) {}
}

impl Observer for () {}

#[derive(Default)]
pub struct Traced {
    verdicts: Vec<wit::Verdict>,
    count_ids: Vec<u64>,
}

impl Observer for Traced {
    fn verdict(&mut self, engine: &Engine, verdict: &Verdict) {
        self.verdicts.push(conversions::verdict(engine, verdict));
    }

    fn record(&mut self, count_id: u64) {
        self.count_ids.push(count_id);
    }
}

pub struct Records<O> {
    pub records: Vec<u8>,
    pub marks: Vec<wit::Mark>,
    observer: O,
}

impl From<Records<Traced>> for wit::Trace {
    fn from(Records { records, observer, .. }: Records<Traced>) -> Self {
        Self { records, verdicts: observer.verdicts, count_ids: observer.count_ids }
    }
}

impl<O: Observer> Records<O> {
    pub fn new(observer: O) -> Self {
        Self { records: Vec::new(), marks: Vec::new(), observer }
    }

    pub fn handle(mut self, engine: &mut Engine, mut lines: &[u8]) -> Self {
        while !lines.is_empty() {
            let end = memchr::memchr(b'\n', lines).unwrap_or(lines.len());
            self.handle_line(engine, TAG, None, lines.get(..end).unwrap_or_default());
            lines = lines.get(end + 1..).unwrap_or_default();
        }
        self
    }

    pub fn handle_entries(mut self, engine: &mut Engine, entries: &[wit::Entry]) -> Self {
        for (entry, index) in entries.iter().zip(0..) {
            engine.set_note(&entry.note);
            self.handle_line(engine, &entry.tag, Some(index), &entry.line);
        }
        engine.set_note(b"");
        self
    }

    #[inline(always)]
    fn handle_line(&mut self, engine: &mut Engine, tag: &[u8], entry: Option<u32>, line: &[u8]) {
        let start = self.records.len();
        let verdict = engine.handle_event(tag, line, &mut self.records);
        self.observer.verdict(engine, &verdict);
        match verdict.output {
            Output::Input => {
                self.records.extend_from_slice(line);
                self.end_record(0);
            }
            Output::Record => {
                self.end_record(verdict.count_id);
                if verdict.is_two_lines() {
                    self.observer.record(0);
                }
            }
            Output::Nothing => {}
        }
        if let Some(index) = entry.filter(|_| self.records.len() > start) {
            self.mark(start, wit::Origin::Entry(index));
        }
        // After a line rather than after a batch, so that the order does not depend on the batches.
        // A few at a time, so that a restored backlog does not swell one batch.
        if engine.has_due() && !verdict.may_continue {
            self.release_until(engine, self.records.len() + 2 * line.len());
        }
    }

    pub fn release_some(mut self, engine: &mut Engine) -> Self {
        self.release_until(engine, RELEASE_BYTES);
        self
    }

    fn release_until(&mut self, engine: &mut Engine, length: usize) {
        let tags = Tags::matching("*");
        while self.records.len() < length {
            let start = self.records.len();
            let Some(count_id) = engine.poll_release(&tags, None, &mut self.records) else { return };
            self.end_record(count_id);
            if !engine.released_note().is_empty() {
                self.mark(start, wit::Origin::Note(engine.released_note().to_vec()));
            }
        }
    }

    /// Marks the last record, which began at `start`.
    fn mark(&mut self, start: usize, origin: wit::Origin) {
        let end = self.records.len().saturating_sub(1);
        self.marks.push(wit::Mark { start: start as u32, end: end as u32, origin });
    }

    fn end_record(&mut self, count_id: u64) {
        self.records.push(b'\n');
        self.observer.record(count_id);
    }
}
