//! Finds an input's key, and carries out what its window decides.

use alloc::vec::Vec;

use super::key::Key;
use super::keys::{KEY_BYTES, Slot};
use super::order::Versions;
use super::window::{Fate, Repeat, Window};
use super::{Decision, Folding, Input};
use crate::policy::{Rule, Writes};
use crate::reading::{Foldable, Time};
use crate::record::{Action, Carrier, Count, Minutes, Packer, Reason, Totals};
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
        let Some(slot) = self.keys.find_again(event.digest, &input.reading.memo.key) else {
            return self.admit(input, event, rule, time);
        };
        let written = input.reading.written;
        let mut follows_own_write = None;
        if let Some(object) = written {
            match rule.writes {
                Writes::SameVersion => return self.fold_update(input, event, rule, slot, time),
                Writes::Consecutive | Writes::Cycle => {
                    follows_own_write =
                        Some(self.follow(object, slot, Versions::of(&event.evidence, input.text), rule));
                }
                Writes::Unchanged | Writes::Any => {
                    self.note_unordered_write(object, &event.evidence, input.text)
                }
            }
        }
        let Some(key) = self.keys.get_mut(slot) else { return self.pass(input, Reason::NoRoom) };
        key.note_repeat(self.now_ms);
        let (has_bodies, binding) = (event.layout.has_bodies(), event.evidence.binding);
        let counted = key.count.as_ref().map(|count| &count.totals);
        let repeat = Repeat { rule, time, has_bodies, binding, follows_own_write, counted };
        match (key.window.judge(&repeat), &mut key.count) {
            (Fate::Join(time), Some(count)) => {
                let (has_grown, id) =
                    (self.ledger.add(count, Totals::of_one(input.reading.size, time)), count.id);
                if has_grown {
                    self.make_room(0);
                }
                Decision::drop_into(id)
            }
            (Fate::Pass(reason), _) if follows_own_write == Some(false) => self.pass(input, reason),
            (fate, _) => self.carry_out(fate, input, event, rule, slot, out),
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
        window.note_whole(owner_of_bodies(input, event), time);
        let slot = self.keys.insert(Key::new(event.digest, window, self.now_ms, rule));
        if let Some(object) = input.reading.written {
            self.note_first_write(object, slot, input, &event.evidence, rule);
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
            fate = key.window.judge_at_edge(rule, time, None);
        }
        let time = match fate {
            Fate::Start(time) | Fate::Carry(time) => time,
            Fate::Restart(time, reason) => {
                key.window.note_whole(owner_of_bodies(input, event), time);
                if let Some(object) = input.reading.written.filter(|_| rule.writes.is_ordered()) {
                    self.note_write(object, Some(slot));
                }
                return Decision::pass(reason);
            }
            Fate::Pass(reason) => return Decision::pass(reason),
            Fate::Join(_) | Fate::Leap(_) => return Decision::pass(Reason::BadTime),
        };
        let bodies = key.window.recent_bodies(time, input.policy.full_body_every);
        let carrier = match bodies.filter(|_| event.layout.has_bodies()) {
            Some(bodies) => {
                Carrier::bodiless(input.text, &event.layout, &input.reading.memo.bodiless_size, bodies)
            }
            None => Carrier::whole(input.text, &event.layout, input.reading.size),
        };
        let own = Totals::of_one(input.reading.size, time);
        if let Fate::Start(_) = fate {
            return self.start_count(input, rule, event, carrier, own);
        }
        if carrier.bodies.id.is_empty() {
            key.window.note_whole(owner_of_bodies(input, event), time);
        }
        let count = key.count.take();
        if count.is_none() && carrier.bodies.id.is_empty() {
            return Decision::pass(Reason::Window);
        }
        let totals = count.as_ref().map_or(own, |count| count.totals.plus(own));
        let mut minutes = count.as_ref().map(|count| count.minutes.clone()).unwrap_or_default();
        count.iter().for_each(|count| minutes.add(&count.totals, time));
        let record_size = carrier.push_record(out, &rule.label, totals, &minutes);
        let count_id = count.map_or(0, |count| self.close(count, Some(input.text)));
        Decision { action: Action::Carried(Reason::Window), count_id, record_size }
    }

    pub(super) fn start_count(
        &mut self,
        input: &Input,
        rule: &Rule,
        event: &Foldable,
        mut carrier: Carrier,
        totals: Totals,
    ) -> Decision {
        if self.ledger.pending_counts >= Packer::WORTH_IT_FROM as u64 {
            self.packer.pack(&mut carrier.text);
        }
        // Due counts wait in a queue for each tag. Where a note says whose a count is, tags can be very many.
        let tag = if self.note.is_empty() { input.tag.name.clone() } else { Default::default() };
        let label = rule.label.clone();
        let count = Count {
            id: 0,
            tag,
            label,
            carrier,
            totals,
            minutes: Minutes::default(),
            note: self.note.clone(),
            is_dry_run: input.policy.dry_run,
        };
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
