//! Decides when a repeat is dropped, and when it carries the count.
//!
//! An event gets here only if a rule that folds matched it, and an earlier event had the same key. The head of
//! `folding/mod.rs` lists all that has to hold by then. `fate_of` says what becomes of the event, or
//! `fate_of_update` for `writes = "same-version"`, and the rest of `folding` carries that out. Where it cannot, the
//! event passes.

use alloc::vec::Vec;

use super::pace::Pace;
use super::rhythm::Rhythm;
use crate::policy::{Rule, RuleAction, Writes};
use crate::record::{Pointer, Reason, Totals};
use crate::timestamp::{DAY, Micros, SECOND};

/// A time this far past the end of its key's window is a clock's fault until a second one confirms it.
const MAX_LEAP: Micros = 30 * DAY;

/// Each window of a key that goes on repeating is this many times as long as the one before.
const GROWTH: Micros = 4;

/// A count of fewer events is not worth a record while its window can still grow.
const FEW_EVENTS: u64 = 16;

/// A count that has stood still for longer is not carried by the next repeat: its minutes would be mostly 0.
const MAX_PAUSE: Micros = 2 * 3600 * SECOND;

/// A key remembers so many bindings. An event that another one allowed always passes.
const MAX_BINDINGS: usize = 8;

/// An update that may be a real change waits no longer than this for the next one to prove that it was not.
const MAX_HOLD: Micros = 90 * SECOND;

/// A renewal after a gap this long may take a lock back, however slowly its holder renews.
const LONG_SILENCE: Micros = 300 * SECOND;

/// A key may be read this much more in a period than its pace allows.
const SURGE_MARGIN: u32 = 10;

/// A window ends this long after a surge was noticed in it, so that its count shows the surge.
pub(super) const SURGE_WINDOW: Micros = 240 * SECOND;

/// The API server ends a write after 60 seconds.
pub(super) const LONGEST_WRITE: Micros = 70 * SECOND;

/// How a write stands to the one before it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Order {
    /// It is no write, or its rule does not look at the order.
    Any,
    /// It was made against the version that the last write of its key returned.
    Chained,
    /// This filter saw no write in between. Another API server may have.
    NextInThisLog,
    /// Another write came in between, or may have.
    Interrupted,
}

/// What a decision rests on.
pub(super) struct Repeat<'a> {
    pub rule: &'a Rule,
    pub time: Option<Micros>,
    pub has_bodies: bool,
    /// A hash of the binding that allowed it.
    pub binding: u64,
    pub order: Order,
    /// The key's count so far.
    pub counted: Option<&'a Totals>,
}

#[derive(Clone, Copy)]
pub(super) enum Fate {
    /// The event comes out untouched.
    Pass(Reason),
    /// The event is dropped, and joins the key's count.
    Join(Micros),
    /// The event is dropped, and starts a count.
    Start(Micros),
    /// The event comes out, with the key's count if there is one, and starts a new window.
    Carry(Micros),
    /// The key's count is released, and the event comes out untouched.
    Restart(Micros, Reason),
    /// The key's clock has leapt. Its count is released, and the event is judged again.
    Leap(Micros),
}

/// What becomes of an update against the same version as the one before it, and of that one.
pub(super) struct UpdateFate {
    /// The update that is held joins the count. Otherwise it comes out whole.
    pub proves_held: bool,
    /// The count is released.
    pub ends_window: bool,
    /// Why this update comes out untouched. Otherwise it is held.
    pub passes: Option<Reason>,
}

/// What one key remembers of the events that came out.
#[derive(Clone, Debug)]
pub(super) struct Window {
    /// The event time of the key's last record, or of the first event of a count that began long after it.
    start: Micros,
    length: Micros,
    /// When the window ends whatever its length: after a surge, or when an answer is due.
    deadline: Micros,
    /// The time of the key's first event.
    first: Micros,
    pace: Pace,
    has_surge: bool,
    /// The time of its last event, if that was far from the window. A second one near it moves the window.
    unconfirmed_leap: Option<Micros>,
    rhythm: Rhythm,
    first_binding: u64,
    other_bindings: Vec<u64>,
    /// Its last record with bodies.
    bodies: Pointer,
    /// The hash of that record's answer, if repeats may have others.
    answer: u64,
}

impl Window {
    pub fn starting_at(time: Micros, rule: &Rule, binding: u64) -> Self {
        Self {
            start: time,
            length: first_length(rule),
            deadline: Micros::MAX,
            first: time,
            pace: Pace::default(),
            has_surge: false,
            unconfirmed_leap: None,
            rhythm: Rhythm::starting_at(time),
            first_binding: binding,
            other_bindings: Vec::new(),
            bodies: Pointer::default(),
            answer: 0,
        }
    }

    #[inline(always)]
    pub fn fate_of(&mut self, repeat: &Repeat) -> Fate {
        let Some(time) = repeat.time else { return Fate::Pass(Reason::BadTime) };
        let is_inside = self.includes(time);
        let gap = if is_inside || self.is_near(self.start, time) { self.rhythm.beat(time) } else { 0 };
        let is_new_binding = self.is_new_binding(repeat.binding);
        if self.is_interrupted(repeat, gap) {
            (self.start, self.length) = (time, first_length(repeat.rule));
            return Fate::Restart(time, Reason::Interrupted);
        }
        if is_new_binding {
            return Fate::Pass(Reason::First);
        }
        if is_inside
            && time < self.deadline
            && repeat.counted.is_some_and(|count| !completes_sample(repeat.rule, count.events))
        {
            self.unconfirmed_leap = None;
            return Fate::Join(time);
        }
        self.fate_at_edge(repeat.rule, time, repeat.counted)
    }

    /// For a key whose count comes out at `time` for another reason, so that the next one is a full window away.
    pub fn start_again(&mut self, time: Micros) {
        if self.includes(time) {
            self.start = time;
        }
    }

    /// Notes a read, and returns whether the key or, as the caller knows, its client reads much more than before.
    #[inline(always)]
    pub fn note_read(&mut self, time: Micros, client_surges: bool) -> bool {
        let is_surge = self.pace.note_read(time, SURGE_MARGIN) || client_surges;
        if is_surge && !self.has_surge {
            (self.deadline, self.has_surge) = (self.deadline.min(time + SURGE_WINDOW), true);
        }
        is_surge
    }

    /// Whether a write that ended at `time` may have begun before the key's first event ended. Writes are logged
    /// when they end, so this one may be the change, and the first its idle repeat.
    #[inline(always)]
    pub fn overlaps_first(&self, time: Micros, began: impl FnOnce() -> Option<Micros>) -> bool {
        time - self.first < LONGEST_WRITE && began().is_none_or(|began| began < self.first)
    }

    #[inline(always)]
    fn includes(&self, time: Micros) -> bool {
        (-self.length..self.length).contains(&(time - self.start))
    }

    fn is_near(&self, start: Micros, time: Micros) -> bool {
        (-self.length..self.length + MAX_LEAP).contains(&(time - start))
    }

    #[inline(always)]
    fn is_new_binding(&mut self, binding: u64) -> bool {
        let is_new = binding != self.first_binding && !self.other_bindings.contains(&binding);
        if is_new && self.other_bindings.len() + 1 < MAX_BINDINGS {
            self.other_bindings.push(binding);
        }
        is_new
    }

    /// Whether another write to the object came, or may have come, since the last one of this key.
    #[inline(always)]
    fn is_interrupted(&mut self, repeat: &Repeat, gap: Micros) -> bool {
        if matches!(repeat.order, Order::Any | Order::Chained) {
            return false;
        }
        let is_lock = repeat.rule.writes == Writes::Lock;
        let is_long = || {
            is_lock && gap >= LONG_SILENCE
                || repeat.rule.max_window.is_some() && gap >= first_length(repeat.rule)
        };
        let is_silence = (is_lock || !repeat.has_bodies) && (self.rhythm.was_silence(gap) || is_long());
        repeat.order == Order::Interrupted || is_silence
    }

    /// For a repeat that does not simply join a count.
    #[inline(never)]
    pub fn fate_at_edge(&mut self, rule: &Rule, time: Micros, counted: Option<&Totals>) -> Fate {
        let (leap, length) = (self.unconfirmed_leap.take(), self.length);
        if !self.is_near(self.start, time) {
            let Some(leap) = leap.filter(|&leap| self.is_near(leap, time)) else {
                self.unconfirmed_leap = Some(time);
                return Fate::Pass(Reason::BadTime);
            };
            (self.start, self.rhythm) = (leap, Rhythm::starting_at(time));
            return Fate::Leap(time);
        }
        if time >= self.deadline {
            if core::mem::take(&mut self.has_surge) {
                self.length = first_length(rule);
            }
            (self.start, self.deadline) = (time, Micros::MAX);
            return carry_or_restart(rule, time, counted, length);
        }
        if self.includes(time) && !completes_sample(rule, counted.map_or(0, |count| count.events)) {
            return self.start_count(rule, time);
        }
        self.grow(rule);
        // The key's first window grows in place and needs no record, and so does one with only a few events.
        let can_stay = length == first_length(rule) || counted.is_none_or(|count| count.events < FEW_EVENTS);
        if can_stay && self.length > length && self.includes(time) {
            return if counted.is_some() { Fate::Join(time) } else { self.start_count(rule, time) };
        }
        (self.start, self.deadline, self.has_surge) = (time, Micros::MAX, false);
        carry_or_restart(rule, time, counted, length)
    }

    /// After a long gap the window starts with the count, since no event waits before that.
    fn start_count(&mut self, rule: &Rule, time: Micros) -> Fate {
        if time - self.start >= first_length(rule) {
            self.start = time;
        }
        Fate::Start(time)
    }

    fn grow(&mut self, rule: &Rule) {
        // A count that is released between any two repeats would only make each record longer.
        let can_wait =
            rule.waits_for_slow_repeats || self.rhythm.longest_gap() < rule.release_after_ms as Micros * 1000;
        if let Some(max_window) = rule.max_window {
            self.length = if can_wait { max_window.min(self.length * GROWTH) } else { first_length(rule) };
        }
    }

    /// The API server accepts an update only while the object has the version that it was made against. So one
    /// that began after the held one had ended, and was accepted, proves that the held one changed nothing.
    pub fn fate_of_update(
        &mut self,
        repeat: &Repeat,
        began: Option<Micros>,
        held_ended: Option<Micros>,
    ) -> UpdateFate {
        let (Some(time), Some(began)) = (repeat.time, began) else {
            return UpdateFate { proves_held: false, ends_window: false, passes: Some(Reason::BadTime) };
        };
        let gap = self.rhythm.beat(time);
        let ends_window = !self.includes(time);
        if ends_window {
            self.grow(repeat.rule);
            self.start = time;
        }
        let passes = if self.is_new_binding(repeat.binding) {
            Some(Reason::First)
        } else {
            (wait_for_next(gap.abs()) > MAX_HOLD).then_some(Reason::NoRule)
        };
        UpdateFate { proves_held: held_ended.is_some_and(|ended| ended <= began), ends_window, passes }
    }

    /// How long an update is held.
    pub fn hold_ms(&self) -> u64 {
        wait_for_next(self.rhythm.longest_gap()).min(MAX_HOLD) as u64 / 1000
    }

    /// How long a count may wait for the next repeat, where the rule lets it wait for a slow one.
    pub fn wait_for_slow_repeat_ms(&self) -> u64 {
        self.length.min(GROWTH * self.rhythm.longest_gap()) as u64 / 1000
    }

    /// A record whose bodies a record at `time` may point at instead of repeating them.
    pub fn recent_bodies(&self, time: Micros, full_body_every: Micros) -> Option<&Pointer> {
        Some(&self.bodies)
            .filter(|bodies| !bodies.id.is_empty() && (time - bodies.time).abs() < full_body_every)
    }

    /// Notes that an event comes out whole. `audit_id` is empty if it has no bodies.
    pub fn note_whole(&mut self, audit_id: &[u8], time: Micros, answer: u64) {
        (self.bodies, self.answer) = (Pointer { id: audit_id.to_vec(), time }, answer);
    }

    pub fn answer(&self) -> u64 {
        self.answer
    }

    /// For a read whose answer is not the last whole one: ends the window when the next whole one is due.
    pub fn note_other_answer(&mut self, rule: &Rule, full_body_every: Micros) {
        let due = self.bodies.time + full_body_every;
        self.deadline = self.deadline.min(due.max(self.start + first_length(rule)));
    }
}

/// For the repeat that ends a window of this length.
fn carry_or_restart(rule: &Rule, time: Micros, counted: Option<&Totals>, length: Micros) -> Fate {
    match counted {
        Some(count) if rule.window.is_some() && time - count.last > MAX_PAUSE.max(length) => {
            Fate::Restart(time, Reason::Window)
        }
        _ => Fate::Carry(time),
    }
}

#[inline(always)]
fn first_length(rule: &Rule) -> Micros {
    /// Longer than all the times that are plausible.
    const ENDLESS: Micros = 1 << 60;
    rule.window.unwrap_or(ENDLESS)
}

/// When the next update is overdue, after gaps of this length.
fn wait_for_next(gap: Micros) -> Micros {
    gap + gap / 4 + 5 * SECOND
}

/// Whether the next event is the one in N that a sample lets out.
#[inline(always)]
fn completes_sample(rule: &Rule, counted: u64) -> bool {
    matches!(rule.action, RuleAction::Sample { one_in, .. } if counted + 1 >= one_in)
}
