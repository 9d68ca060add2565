//! One record in, at most one out, with every count in the journal before its event is dropped.

use auditfold_engine::{Engine, Output, Tags};

use crate::clock::{Clock, Stamp};
use crate::store::Store;
use crate::tick::Tick;
use crate::wasi::say;

/// A little under a second, so that ticks a second apart each get their turn.
const HOUSEKEEPING_MS: u64 = 900;

/// No chunk takes this long to be stored, so even without ticks a record is safe by then.
const SURELY_STORED_MS: u64 = 30_000;

/// Counts that are due but go nowhere for this long lack a tick.
const STUCK_MS: u64 = 120_000;

pub struct Filter {
    engine: Engine,
    store: Option<Store>,
    clock: Clock,
    record: Vec<u8>,
    last_tick: Option<Tick>,
    ticks_in_chunk: u64,
    next_housekeeping_ms: u64,
    /// The records that went out before this are the next to be taken for stored.
    confirming_from_ms: u64,
    /// When to warn that counts are stuck, unless one is released first. Nothing once that was said.
    stuck_at_ms: Option<u64>,
}

impl Filter {
    pub fn new(engine: Engine, store: Option<Store>) -> Box<Self> {
        let mut filter = Box::new(Self {
            engine,
            store,
            clock: Clock::default(),
            record: Vec::new(),
            last_tick: None,
            ticks_in_chunk: 0,
            next_housekeeping_ms: 0,
            confirming_from_ms: 0,
            stuck_at_ms: Some(u64::MAX),
        });
        let now_ms = filter.clock.read();
        filter.keep_house(now_ms);
        filter
    }

    /// For `Output::Record`, the record.
    pub fn terminated_record(&mut self) -> &[u8] {
        self.record.push(0);
        &self.record
    }

    #[inline(always)]
    pub fn handle(&mut self, tag: &[u8], stamp: Stamp, record: &[u8]) -> Output {
        self.record.clear();
        if Tick::may_be(record) && self.read_tick(record) {
            return self.handle_tick(tag);
        }
        let now_ms = self.clock.read_for(stamp);
        self.ticks_in_chunk = 0;
        self.engine.set_clock(now_ms);
        if now_ms >= self.next_housekeeping_ms {
            self.keep_house(now_ms);
        }
        let verdict = self.engine.handle_event(tag, record, &mut self.record);
        let is_journalled = self.write_journal(now_ms);
        if verdict.output != Output::Nothing {
            return verdict.output;
        }
        // The place of a dropped record is free for a count that is due. If the drop could not be journalled,
        // it goes to that very count.
        let is_free = !is_journalled || self.engine.has_due() && !verdict.may_continue;
        if is_free
            && self.release_in_place_of(tag, record, (!is_journalled).then_some(verdict.count_id), now_ms)
        {
            return Output::Record;
        }
        Output::Nothing
    }

    #[inline(never)]
    fn release_in_place_of(&mut self, tag: &[u8], record: &[u8], first: Option<u64>, now_ms: u64) -> bool {
        first.inspect(|&count_id| self.engine.release_next(count_id));
        let is_released =
            self.engine.poll_release(&Tags::only(tag), Some(record), &mut self.record).is_some();
        if is_released {
            self.note_progress();
            self.write_journal(now_ms);
        }
        is_released
    }

    #[inline(never)]
    fn read_tick(&mut self, record: &[u8]) -> bool {
        if self.last_tick.as_ref().is_none_or(|tick| tick.text != record) {
            self.last_tick = Tick::read(record);
        }
        self.last_tick.is_some()
    }

    #[inline(never)]
    fn handle_tick(&mut self, tag: &[u8]) -> Output {
        let now_ms = self.clock.read();
        if self.ticks_in_chunk == 0 {
            // Fluent Bit stores each chunk before it filters the next.
            self.engine.confirm_records(u64::MAX);
            self.engine.handle_time(now_ms);
            if now_ms >= self.next_housekeeping_ms {
                self.keep_house(now_ms);
            }
        }
        let Some(tick) = &self.last_tick else { return Output::Input };
        self.ticks_in_chunk += 1;
        let ends_chunk = self.ticks_in_chunk >= tick.copies;
        let is_released = self.engine.has_due()
            && self
                .engine
                .poll_release(tick.tags.as_ref().unwrap_or(&Tags::only(tag)), None, &mut self.record)
                .is_some();
        if is_released {
            self.note_progress();
        }
        // A clean stop never splits a chunk, and `kill -9` loses all of it. So its counts are closed last.
        if ends_chunk {
            self.ticks_in_chunk = 0;
            self.write_journal(now_ms);
        }
        if is_released { Output::Record } else { Output::Nothing }
    }

    /// Whether all that happened is now in the journal, or there is none to keep.
    #[inline(always)]
    fn write_journal(&mut self, now_ms: u64) -> bool {
        self.store.as_mut().is_none_or(|store| store.append(&mut self.engine, now_ms))
    }

    #[inline(never)]
    fn keep_house(&mut self, now_ms: u64) {
        self.next_housekeeping_ms = now_ms + HOUSEKEEPING_MS;
        self.engine.handle_time(now_ms);
        // From one fresh reading of the clock to another, since a record's own reading can be stale.
        if now_ms >= self.confirming_from_ms + SURELY_STORED_MS {
            let from_ms = std::mem::replace(&mut self.confirming_from_ms, now_ms);
            from_ms.checked_sub(1).inspect(|&until_ms| self.engine.confirm_records(until_ms));
        }
        if let Some(store) = &mut self.store {
            store.maintain(&mut self.engine, now_ms);
        }
        self.warn_if_stuck(now_ms);
    }

    fn note_progress(&mut self) {
        self.stuck_at_ms = self.stuck_at_ms.map(|_| u64::MAX);
    }

    fn warn_if_stuck(&mut self, now_ms: u64) {
        let Some(stuck_at_ms) = self.stuck_at_ms else { return };
        let Some(tag) = self.engine.due_tags().next() else { return self.note_progress() };
        self.stuck_at_ms = Some(stuck_at_ms.min(now_ms + STUCK_MS)).filter(|&at| now_ms < at);
        if self.stuck_at_ms.is_none() {
            let tag = std::str::from_utf8(tag).unwrap_or("?");
            say(&[
                "counts of the tag `",
                tag,
                r#"` wait for a tick; add a dummy input with that tag and the record {"auditfold":"tick"}"#,
            ]);
        }
    }
}
