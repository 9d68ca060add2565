//! Takes a foldable input through its key's window: it is the first, joins a count, or carries one.

use alloc::vec::Vec;

use super::{Decision, Folder, Input};
use crate::bytes::is_plain;
use crate::policy::{Rule, RuleAction, Writes};
use crate::reading::{Foldable, Layout, Time};
use crate::state::{Carrier, Count, KEY_BYTES, Key, Packer, Slot, Totals};
use crate::timestamp::{DAY, Micros};
use crate::verdict::{Action, Reason};

/// A time this far past the end of its key's window is a clock's fault until a second one confirms it.
const MAX_LEAP: Micros = 30 * DAY;

/// Clients can set an `auditID`. A longer one is not kept, so records after it keep their bodies.
const MAX_AUDIT_ID_BYTES: usize = 64;

impl Folder {
    #[inline(always)]
    pub(super) fn fold(
        &mut self,
        input: &Input,
        event: &Foldable,
        rule: &Rule,
        out: &mut Vec<u8>,
    ) -> Decision {
        if let Some(reason) = self.paused {
            return self.pass(input, reason);
        }
        let time = match event.time {
            Time::At(place) => self.times.read(place.of(input.text)),
            Time::Known(time) => Some(time),
        };
        let Some(slot) = self.keys.find_again(event.digest, &input.reading.memo.key) else {
            return self.admit(input, event, rule, time);
        };
        let written = input.reading.written;
        let ordered_write = written.filter(|_| rule.writes.is_ordered());
        if let Some(object) = ordered_write.filter(|_| rule.writes == Writes::Cycle) {
            self.keys.follow_cycle(object, slot);
        }
        let Some(key) = self.keys.get_mut(slot) else { return self.pass(input, Reason::NoRoom) };
        key.note_repeat(self.now_ms);
        if ordered_write.is_some_and(|object| is_interrupted(key, object, event, rule, time)) {
            return self.resume(input, event, slot, time);
        }
        let decision = match (time, &mut key.count) {
            (None, _) => Decision::pass(Reason::BadTime),
            (Some(time), Some(count))
                if rule.is_in_window(time - key.window_start) && !completes_sample(rule, Some(count)) =>
            {
                key.stray = None;
                self.ledger.add(count, Totals::of_one(input.reading.size, time));
                Decision { action: Action::Dropped, count_id: count.id, record_size: 0 }
            }
            (Some(time), _) => self.start_or_end_count(input, event, rule, slot, time, out),
        };
        if let Some(object) = written.filter(|_| ordered_write.is_none()) {
            self.keys.note_write(object, None);
        }
        decision
    }

    /// The first event of its key.
    #[inline(never)]
    fn admit(&mut self, input: &Input, event: &Foldable, rule: &Rule, time: Option<Micros>) -> Decision {
        let Some(time) = time else { return self.pass(input, Reason::BadTime) };
        while self.keys.len() >= input.policy.max_keys && self.evict() {}
        if !self.make_room(KEY_BYTES) {
            return self.pass(input, Reason::NoRoom);
        }
        let mut key = Key::new(event.digest, time, self.now_ms, rule.release_after_ms);
        note_whole(&mut key, input, &event.layout, time);
        let slot = self.keys.insert(key);
        if let Some(object) = input.reading.written {
            if rule.writes == Writes::Cycle {
                self.keys.follow_cycle(object, slot);
            }
            self.keys.note_write(object, rule.writes.is_ordered().then_some(slot));
        }
        Decision::pass(Reason::First)
    }

    /// A write whose key is known, after another write to its object or a silence that may hide one. The count
    /// before it is closed.
    #[inline(never)]
    fn resume(&mut self, input: &Input, event: &Foldable, slot: Slot, time: Option<Micros>) -> Decision {
        let Some(time) = time else { return self.pass(input, Reason::BadTime) };
        if let Some(key) = self.keys.get_mut(slot) {
            key.window_start = time;
            note_whole(key, input, &event.layout, time);
        }
        self.release(slot);
        input.reading.written.inspect(|&object| self.keys.note_write(object, Some(slot)));
        Decision::pass(Reason::Interrupted)
    }

    /// A repeat that does not simply join a count.
    #[inline(never)]
    fn start_or_end_count(
        &mut self,
        input: &Input,
        event: &Foldable,
        rule: &Rule,
        slot: Slot,
        time: Micros,
        out: &mut Vec<u8>,
    ) -> Decision {
        let Some(key) = self.keys.get_mut(slot) else { return Decision::pass(Reason::NoRoom) };
        let stray = key.stray.take();
        let mut has_window_ended = false;
        if let Some(window) = rule.window {
            let is_near = |start: Micros| (-window..window + MAX_LEAP).contains(&(time - start));
            if !is_near(key.window_start) {
                let Some(stray) = stray.filter(|&stray| is_near(stray)) else {
                    key.stray = Some(time);
                    return Decision::pass(Reason::BadTime);
                };
                key.window_start = stray;
                key.count.take().into_iter().for_each(|count| self.ledger.make_due(count));
            }
            has_window_ended = time - key.window_start >= window;
        }

        let are_bodies_recent = (time - key.bodies_at).abs() < input.policy.full_body_every;
        let carrier = match are_bodies_recent && event.layout.has_bodies() && !key.bodies.is_empty() {
            true => Carrier::bodiless(input.text, &event.layout, &input.reading.memo, &key.bodies),
            false => Carrier::whole(input.text, &event.layout, input.reading.size),
        };
        let own = Totals::of_one(input.reading.size, time);
        if !has_window_ended && !completes_sample(rule, key.count.as_deref()) {
            return self.start_count(input, rule, event, carrier, own);
        }

        key.window_start = time;
        if carrier.bodies.is_empty() {
            note_whole(key, input, &event.layout, time);
        }
        let count = key.count.take();
        if count.is_none() && carrier.bodies.is_empty() {
            return Decision::pass(Reason::Window);
        }
        let totals = count.as_ref().map_or(own, |count| count.totals.plus(own));
        let record_size = carrier.push_record(out, &rule.label, totals);
        let count_id = count.map_or(0, |count| self.close(count, Some(input.text)));
        Decision { action: Action::Carried(Reason::Window), count_id, record_size }
    }

    fn start_count(
        &mut self,
        input: &Input,
        rule: &Rule,
        event: &Foldable,
        mut carrier: Carrier,
        totals: Totals,
    ) -> Decision {
        if self.ledger.pending_counts >= Packer::WORTH_IT_FROM as u64 {
            self.packer
                .pack(&mut carrier.text, input.reading.caller.as_ref().map_or(0, |caller| caller.hash));
        }
        let (tag, label) = (input.tag.name.clone(), rule.label.clone());
        let count = Count { id: 0, tag, label, carrier, totals, is_dry_run: input.policy.dry_run };
        // Making room can evict this very key.
        let slot = self.make_room(count.memory()).then(|| self.keys.find(event.digest)).flatten();
        let Some((slot, key)) = slot.and_then(|slot| Some((slot, self.keys.get_mut(slot)?))) else {
            return Decision::pass(Reason::NoRoom);
        };
        let count_id = key.count.insert(self.ledger.open(count)).id;
        self.keys.start_timer(slot);
        Decision { action: Action::Dropped, count_id, record_size: 0 }
    }
}

/// Whether another write to `object` came, or may have come, since the last one of this key.
#[inline(always)]
fn is_interrupted(key: &mut Key, object: u64, event: &Foldable, rule: &Rule, time: Option<Micros>) -> bool {
    let silence = time.filter(|_| !event.layout.has_bodies()).and_then(|time| key.rhythm.beat(time));
    // After a silence of a whole window the event comes out anyway.
    !key.wrote_last(object) || silence.is_some_and(|silence| Some(silence) < rule.window)
}

/// Whether the next event is the one in N that a sample lets out.
#[inline(always)]
fn completes_sample(rule: &Rule, count: Option<&Count>) -> bool {
    matches!(rule.action, RuleAction::Sample { one_in, .. } if count.map_or(0, |count| count.totals.events) + 1 >= one_in)
}

/// Notes that the input comes out with its bodies, so that later records can point at it.
fn note_whole(key: &mut Key, input: &Input, layout: &Layout, time: Micros) {
    let audit_id = layout.audit_id.of(input.text);
    let can_point = layout.has_bodies() && audit_id.len() <= MAX_AUDIT_ID_BYTES && is_plain(audit_id);
    (key.bodies, key.bodies_at) = (if can_point { audit_id.to_vec() } else { Vec::new() }, time);
}
