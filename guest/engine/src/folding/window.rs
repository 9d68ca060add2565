//! The one place where a drop is decided.
//!
//! An event gets here only if a rule that folds matched it, and an earlier event had the same key: the two are
//! equal in all that the rule does not ignore. Every other input passes. `judge` says what becomes of the event,
//! and the rest of `folding` carries that out. Where it cannot, the event passes.

use alloc::vec::Vec;

use super::rhythm::Rhythm;
use crate::bytes::is_plain;
use crate::policy::{Rule, RuleAction};
use crate::record::Reason;
use crate::timestamp::{DAY, Micros};

/// A time this far past the end of its key's window is a clock's fault until a second one confirms it.
const MAX_LEAP: Micros = 30 * DAY;

/// Clients can set an `auditID`. A longer one is not kept, so records after it keep their bodies.
const MAX_AUDIT_ID_BYTES: usize = 64;

/// What a decision rests on.
pub(super) struct Repeat<'a> {
    pub rule: &'a Rule,
    pub time: Option<Micros>,
    pub has_bodies: bool,
    /// For a write whose order matters: whether the last write to its object had the same key.
    pub follows_own_write: Option<bool>,
    /// The events in the key's count so far.
    pub counted: u64,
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
    Resume(Micros),
    /// The key's clock has leapt. Its count is released, and the event is judged again.
    Leap(Micros),
}

/// What one key remembers of the events that came out.
#[derive(Clone, Debug)]
pub(super) struct Window {
    /// The event time of the key's last record.
    start: Micros,
    /// The time of its last event, if that was far from the window. A second one near it moves the window.
    unconfirmed_leap: Option<Micros>,
    rhythm: Rhythm,
    /// The `auditID` of its last record with bodies, and that record's time.
    bodies: Vec<u8>,
    bodies_at: Micros,
}

impl Window {
    pub fn starting_at(time: Micros) -> Self {
        let rhythm = Rhythm::starting_at(time);
        Self { start: time, unconfirmed_leap: None, rhythm, bodies: Vec::new(), bodies_at: time }
    }

    #[inline(always)]
    pub fn judge(&mut self, repeat: &Repeat) -> Fate {
        let Some(time) = repeat.time else { return Fate::Pass(Reason::BadTime) };
        if self.is_interrupted(repeat, time) {
            self.start = time;
            return Fate::Resume(time);
        }
        let is_inside =
            repeat.rule.window.is_none_or(|window| (-window..window).contains(&(time - self.start)));
        if is_inside && repeat.counted > 0 && !completes_sample(repeat.rule, repeat.counted) {
            self.unconfirmed_leap = None;
            return Fate::Join(time);
        }
        self.judge_at_edge(repeat.rule, time, repeat.counted)
    }

    /// Whether another write to the object came, or may have come, since the last one of this key.
    #[inline(always)]
    fn is_interrupted(&mut self, repeat: &Repeat, time: Micros) -> bool {
        let Some(follows_own_write) = repeat.follows_own_write else { return false };
        let silence = if repeat.has_bodies { None } else { self.rhythm.beat(time) };
        // After a silence of a whole window the event comes out anyway.
        !follows_own_write || silence.is_some_and(|silence| Some(silence) < repeat.rule.window)
    }

    /// For a repeat that does not simply join a count.
    #[inline(never)]
    pub fn judge_at_edge(&mut self, rule: &Rule, time: Micros, counted: u64) -> Fate {
        let leap = self.unconfirmed_leap.take();
        let is_near =
            |start| rule.window.is_none_or(|window| (-window..window + MAX_LEAP).contains(&(time - start)));
        if !is_near(self.start) {
            let Some(leap) = leap.filter(|&leap| is_near(leap)) else {
                self.unconfirmed_leap = Some(time);
                return Fate::Pass(Reason::BadTime);
            };
            self.start = leap;
            return Fate::Leap(time);
        }
        if rule.window.is_some_and(|window| time - self.start >= window) || completes_sample(rule, counted) {
            self.start = time;
            return Fate::Carry(time);
        }
        Fate::Start(time)
    }

    /// The `auditID` of a record whose bodies a record at `time` may point at instead of repeating them.
    pub fn recent_bodies(&self, time: Micros, full_body_every: Micros) -> Option<&[u8]> {
        (!self.bodies.is_empty() && (time - self.bodies_at).abs() < full_body_every).then_some(&self.bodies)
    }

    /// Notes that an event comes out whole. `audit_id` is empty if it has no bodies.
    pub fn note_whole(&mut self, audit_id: &[u8], time: Micros) {
        let can_point = audit_id.len() <= MAX_AUDIT_ID_BYTES && is_plain(audit_id);
        (self.bodies, self.bodies_at) = (if can_point { audit_id.to_vec() } else { Vec::new() }, time);
    }
}

/// Whether the next event is the one in N that a sample lets out.
#[inline(always)]
fn completes_sample(rule: &Rule, counted: u64) -> bool {
    matches!(rule.action, RuleAction::Sample { one_in, .. } if counted + 1 >= one_in)
}
