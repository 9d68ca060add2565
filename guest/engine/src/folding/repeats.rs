//! Finds an input's key, and carries out what its window decides.

use alloc::sync::Arc;
use alloc::vec::Vec;

use super::key::Key;
use super::keys::{KEY_BYTES, Slot};
use super::order::Versions;
use super::window::{Fate, Order, Repeat, SURGE_WINDOW, Window};
use super::{Decision, Folding, Input};
use crate::policy::{Rule, RuleAction, Writes};
use crate::reading::{Evidence, Foldable, Time};
use crate::record::{Action, Carrier, Count, Label, Minutes, Packer, Reason, Totals};
use crate::timestamp::Micros;

impl Folding {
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
        let evidence = &event.evidence;
        let known = self.keys.find_again(event.digest, &input.reading.memo.key);
        let Some(slot) = known.or_else(|| self.take_over_key(input, event, time)) else {
            return self.admit(input, event, rule, time);
        };
        let client_surges = evidence.client != 0 && self.note_client(input, evidence, time);
        let mut order = Order::Any;
        if let Some(object) = input.reading.written {
            match rule.writes {
                Writes::SameVersion => return self.fold_update(input, event, rule, slot, time),
                Writes::Consecutive | Writes::Proven | Writes::Lock | Writes::Cycle => {
                    order = self.follow(object, slot, Versions::of(evidence, input.text), rule);
                }
                Writes::Unchanged
                    if evidence.sent.is_empty() && self.overlaps_first(input, event, slot, time) =>
                {
                    return self.pass(input, Reason::First);
                }
                Writes::Unchanged | Writes::Any => self.note_unordered_write(object, evidence, input.text),
            }
        }
        if let Some(time) = time.filter(|_| evidence.is_paced) {
            self.note_read(slot, time, client_surges);
        }
        let Some(key) = self.keys.get_mut(slot) else { return self.pass(input, Reason::NoRoom) };
        key.note_repeat(self.now_ms);
        if evidence.answer != key.window.answer() {
            key.window.note_other_answer(rule, input.policy.full_body_every);
        }
        let (has_bodies, binding) = (event.layout.has_bodies(), evidence.binding);
        let counted = key.count.as_ref().map(|count| &count.totals);
        let fate = key.window.fate_of(&Repeat { rule, time, has_bodies, binding, order, counted });
        match (fate, &mut key.count) {
            (Fate::Join(time), _) if is_held_receipt(input, rule) => {
                self.hold_receipt(input, event, rule, slot, time, false)
            }
            (Fate::Join(time), Some(count)) => {
                if evidence.answer != key.counted_answer
                    && let Some(label) = &rule.label_for_other_answers
                    && !Arc::ptr_eq(label, &count.label)
                {
                    self.ledger.relabel(count, label);
                }
                let (has_grown, id) =
                    (self.ledger.add(count, Totals::of_one(input.reading.size, time)), count.id);
                if has_grown {
                    self.make_room(0);
                }
                Decision::drop_into(id)
            }
            (Fate::Pass(reason), _) if order == Order::Interrupted => self.pass(input, reason),
            (fate, _) => self.carry_out(fate, input, event, rule, slot, out),
        }
    }

    #[inline(never)]
    fn overlaps_first(&mut self, input: &Input, event: &Foldable, slot: Slot, time: Option<Micros>) -> bool {
        let began = || self.times.read(event.evidence.received.of(input.text));
        self.keys.get(slot).zip(time).is_some_and(|(key, time)| key.window.overlaps_first(time, began))
    }

    /// For an event that has a key. Returns whether it is a read by a client that reads much more than before.
    #[inline(always)]
    fn note_client(&mut self, input: &Input, evidence: &Evidence, time: Option<Micros>) -> bool {
        let read_at = time.filter(|_| evidence.is_paced);
        let knows_the_past = read_at.is_some_and(|time| self.clients.knows_the_past(time));
        let Some(client) = self.clients.get(evidence.client, self.now_ms) else { return false };
        client.note_credential(evidence.credential, || self.times.read(evidence.received.of(input.text)));
        read_at.is_some_and(|time| client.note_read(time)) && knows_the_past
    }

    /// A surge of reads must not wait for the end of a long window.
    #[inline(always)]
    fn note_read(&mut self, slot: Slot, time: Micros, client_surges: bool) {
        let Some(key) = self.keys.get_mut(slot) else { return };
        if key.window.note_read(time, client_surges) && key.due_ms.is_none() {
            // A minute after the window ends, so that the next read usually carries the count before.
            key.due_ms = Some(self.now_ms.saturating_add(SURGE_WINDOW as u64 / 1000 + 60_000));
            self.keys.start_timer(slot);
        }
    }

    /// The first event of its key.
    #[inline(never)]
    fn admit(&mut self, input: &Input, event: &Foldable, rule: &Rule, time: Option<Micros>) -> Decision {
        let Some(time) = time else { return self.pass(input, Reason::BadTime) };
        while self.keys.len() >= input.policy.max_keys && self.evict() {}
        if !self.make_room(KEY_BYTES) {
            return self.pass(input, Reason::NoRoom);
        }
        let mut window = Window::starting_at(time, rule, event.evidence.binding);
        window.note_whole(owner_of_bodies(input, event), time, event.evidence.answer);
        let slot = self.keys.insert(Key::new(event.digest, window, self.now_ms, rule));
        if let Some(object) = input.reading.written {
            self.note_first_write(object, slot, input, &event.evidence, rule);
        } else if event.evidence.is_paced {
            self.note_client(input, &event.evidence, Some(time));
        }
        Decision::pass(Reason::First)
    }

    #[inline(never)]
    fn carry_out(
        &mut self,
        mut fate: Fate,
        input: &Input,
        event: &Foldable,
        rule: &Rule,
        slot: Slot,
        out: &mut Vec<u8>,
    ) -> Decision {
        if matches!(fate, Fate::Leap(_) | Fate::Restart(..)) {
            self.release(slot);
        }
        let Some(key) = self.keys.get_mut(slot) else { return Decision::pass(Reason::NoRoom) };
        if let Fate::Leap(time) = fate {
            fate = key.window.fate_at_edge(rule, time, None);
        }
        let time = match fate {
            Fate::Start(time) | Fate::Carry(time) => time,
            Fate::Restart(time, reason) => {
                key.window.note_whole(owner_of_bodies(input, event), time, event.evidence.answer);
                if let Some(object) = input.reading.written.filter(|_| rule.writes.is_ordered()) {
                    self.note_write(object, Some(slot));
                }
                return Decision::pass(reason);
            }
            Fate::Pass(reason) => return Decision::pass(reason),
            Fate::Join(_) | Fate::Leap(_) => return Decision::pass(Reason::BadTime),
        };
        if is_held_receipt(input, rule) {
            return self.hold_receipt(input, event, rule, slot, time, matches!(fate, Fate::Carry(_)));
        }
        let bodies = key.window.recent_bodies(time, input.policy.full_body_every);
        let carrier = match bodies.filter(|_| event.layout.has_bodies()) {
            Some(bodies) => {
                Carrier::bodiless(input.text, &event.layout, &input.reading.memo.bodiless_size, bodies)
            }
            None => Carrier::whole(input.text, &event.layout, input.reading.size),
        };
        let own = Totals::of_one(input.reading.size, time);
        let answer = event.evidence.answer;
        let answers_differ = !carrier.bodies.id.is_empty() && answer != key.window.answer()
            || key
                .count
                .as_ref()
                .is_some_and(|count| answer != key.counted_answer || !Arc::ptr_eq(&count.label, &rule.label));
        let label = rule.label_for_other_answers.as_ref().filter(|_| answers_differ).unwrap_or(&rule.label);
        if let Fate::Start(_) = fate {
            key.counted_answer = answer;
            return self.start_count(input, rule, label, event, carrier, own);
        }
        key.due_ms = None;
        if carrier.bodies.id.is_empty() {
            key.window.note_whole(owner_of_bodies(input, event), time, event.evidence.answer);
        }
        let count = key.count.take();
        if count.is_none() && carrier.bodies.id.is_empty() {
            return Decision::pass(Reason::Window);
        }
        let totals = count.as_ref().map_or(own, |count| count.totals.plus(own));
        let mut minutes = count.as_ref().map(|count| count.minutes.clone()).unwrap_or_default();
        count.iter().for_each(|count| minutes.add(&count.totals, time));
        let record_size = carrier.push_record(out, label, totals, &minutes);
        let count_id = count.map_or(0, |count| self.close(count, Some(input.text)));
        Decision { action: Action::Carried(Reason::Window), count_id, record_size }
    }

    pub(super) fn new_count(
        &mut self,
        input: &Input,
        label: &Arc<Label>,
        mut carrier: Carrier,
        totals: Totals,
    ) -> Count {
        if self.ledger.pending_counts >= Packer::WORTH_IT_FROM as u64 {
            self.packer.pack(&mut carrier.text);
        }
        // Due counts wait in a queue for each tag. Where a note says whose a count is, tags can be very many.
        let tag = if self.note.is_empty() { input.tag.name.clone() } else { Default::default() };
        Count {
            id: 0,
            tag,
            label: label.clone(),
            carrier,
            totals,
            minutes: Minutes::default(),
            note: self.note.clone(),
            is_dry_run: input.policy.dry_run,
        }
    }

    pub(super) fn start_count(
        &mut self,
        input: &Input,
        rule: &Rule,
        label: &Arc<Label>,
        event: &Foldable,
        carrier: Carrier,
        totals: Totals,
    ) -> Decision {
        let count = self.new_count(input, label, carrier, totals);
        // Making room can evict this very key.
        let slot = self.make_room(count.memory()).then(|| self.keys.find(event.digest)).flatten();
        let Some((slot, key)) = slot.and_then(|slot| Some((slot, self.keys.get_mut(slot)?))) else {
            return Decision::pass(Reason::NoRoom);
        };
        let is_held = rule.writes == Writes::SameVersion && input.reading.written.is_some();
        let count_id =
            (if is_held { &mut key.held } else { &mut key.count }).insert(self.ledger.open(count)).id;
        self.keys.start_timer(slot);
        Decision::drop_into(count_id)
    }
}

/// The event's `auditID` if it has bodies, and otherwise nothing.
fn owner_of_bodies<'a>(input: &Input<'a>, event: &Foldable) -> &'a [u8] {
    if event.layout.has_bodies() { event.layout.audit_id.of(input.text) } else { b"" }
}

/// A sample gives up single events by choice, so its receipts are not held.
#[inline(always)]
fn is_held_receipt(input: &Input, rule: &Rule) -> bool {
    input.reading.write_stage.is_some_and(|stage| stage.announced.is_some())
        && rule.action == RuleAction::Fold
}
