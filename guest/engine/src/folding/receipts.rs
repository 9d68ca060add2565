//! Follows each write from its `RequestReceived`, its receipt, to its end.
//!
//! If the API server dies in between, the receipt is the only trace of a write that may have happened. So a receipt
//! that repeats is held, and joins its key's count only when the same request is seen to end.

use alloc::collections::VecDeque;
use alloc::sync::Arc;
use alloc::vec::Vec;

use super::keys::Slot;
use super::window::LONGEST_WRITE;
use super::{Decision, Folding, Input};
use crate::bytes::word;
use crate::digest::Digest;
use crate::policy::Rule;
use crate::reading::{Foldable, WriteStage};
use crate::record::{Carrier, Count, Reason, Totals};
use crate::timestamp::Micros;

/// An API server takes 200 writes at a time by default. Beyond this the oldest receipt is given up.
const MAX_OPEN: usize = 256;

const MAX_WAIT_MS: u64 = LONGEST_WRITE as u64 / 1000;

/// Names a request by both ends of its `auditID`, and, since clients can choose that, by the time that it began.
type Ticket = (u64, u64, u64, u64);

#[derive(Clone)]
pub(super) struct Receipt {
    ticket: Option<Ticket>,
    object: u64,
    given_up_at_ms: u64,
    /// Whether a heartbeat of its object has passed because of it.
    has_interrupted: bool,
    /// If it was dropped: its key, and itself as a count of one.
    held: Option<(Digest, Arc<Count>)>,
}

/// The writes that have not ended.
#[derive(Clone, Default)]
pub(super) struct Receipts {
    /// The oldest first.
    open: VecDeque<Receipt>,
    /// How many of them fall into each bucket, which spares most searches that would find nothing.
    in_bucket: Vec<u16>,
}

impl Receipts {
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.open.is_empty()
    }

    fn bucket(&mut self, ticket: Option<Ticket>) -> Option<&mut u16> {
        const BITS: u32 = 12;
        if self.in_bucket.is_empty() {
            self.in_bucket = alloc::vec![0; 1 << BITS];
        }
        let (id, _, _, fraction) = ticket?;
        self.in_bucket.get_mut(((id ^ fraction).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - BITS)) as usize)
    }

    fn push(&mut self, receipt: Receipt) {
        self.bucket(receipt.ticket).into_iter().for_each(|count| *count += 1);
        self.open.push_back(receipt);
    }

    fn take(&mut self, place: usize) -> Option<Receipt> {
        let receipt = self.open.remove(place)?;
        self.bucket(receipt.ticket).into_iter().for_each(|count| *count -= 1);
        Some(receipt)
    }

    fn take_with(&mut self, ticket: Option<Ticket>) -> Option<Receipt> {
        self.bucket(ticket).filter(|count| **count > 0)?;
        self.take(self.open.iter().rposition(|receipt| receipt.ticket == ticket)?)
    }
}

#[inline(always)]
fn ticket(stage: &WriteStage, text: &[u8]) -> Option<Ticket> {
    let (id, began) = (stage.audit_id.of(text), stage.received.of(text));
    let ([minute, fraction], _) = began.last_chunk::<16>()?.as_chunks() else { return None };
    let short = || id.iter().fold(0, |word, &byte| word << 8 | u64::from(byte));
    Some((
        id.first_chunk().map_or_else(short, word),
        id.last_chunk().map_or(0, word),
        word(minute),
        word(fraction),
    ))
}

impl Folding {
    #[inline(never)]
    pub(super) fn note_write_stage(&mut self, stage: &WriteStage, text: &[u8]) {
        let ticket = ticket(stage, text);
        if let Some(object) = stage.announced {
            if self.receipts.open.len() >= MAX_OPEN {
                self.give_up_oldest_receipt();
            }
            let given_up_at_ms = self.now_ms.saturating_add(MAX_WAIT_MS);
            self.receipts.push(Receipt {
                ticket,
                object,
                given_up_at_ms,
                has_interrupted: false,
                held: None,
            });
        } else if let Some(Receipt { held: Some((digest, held)), .. }) = self.receipts.take_with(ticket) {
            self.count_receipt(digest, held);
        }
    }

    fn count_receipt(&mut self, digest: Digest, held: Arc<Count>) {
        let Some((slot, key)) =
            self.keys.find(digest).and_then(|slot| Some((slot, self.keys.get_mut(slot)?)))
        else {
            return self.ledger.make_due(held);
        };
        match &mut key.count {
            Some(count) => self.ledger.merge(count, &held),
            None => {
                key.count = Some(held);
                self.keys.start_timer(slot);
            }
        }
    }

    /// Drops the receipt that was last noted, but keeps it whole. `ends_window` releases its key's count.
    #[inline(never)]
    pub(super) fn hold_receipt(
        &mut self,
        input: &Input,
        event: &Foldable,
        rule: &Rule,
        slot: Slot,
        time: Micros,
        ends_window: bool,
    ) -> Decision {
        if ends_window {
            if self.keys.get(slot).is_none_or(|key| key.count.is_none()) {
                return Decision::pass(Reason::Window);
            }
            self.release(slot);
        }
        let carrier = Carrier::whole(input.text, &event.layout, input.reading.size);
        let count = self.new_count(input, &rule.label, carrier, Totals::of_one(input.reading.size, time));
        if !self.make_room(count.memory()) {
            return Decision::pass(Reason::NoRoom);
        }
        let Some(receipt) = self.receipts.open.back_mut().filter(|receipt| receipt.ticket.is_some()) else {
            return Decision::pass(Reason::BadTime);
        };
        receipt.given_up_at_ms = self.now_ms.saturating_add(MAX_WAIT_MS.min(rule.release_after_ms));
        Decision::drop_into(receipt.held.insert((event.digest, self.ledger.open(count))).1.id)
    }

    /// Whether a write to `object` has begun and not ended, and no heartbeat has passed for it yet.
    #[inline(never)]
    pub(super) fn take_open_write(&mut self, object: u64) -> bool {
        let mut is_open = false;
        for receipt in self.receipts.open.iter_mut().filter(|receipt| receipt.object == object) {
            is_open |= !core::mem::replace(&mut receipt.has_interrupted, true);
        }
        is_open
    }

    pub(super) fn give_up_overdue_receipts(&mut self) {
        while self.receipts.open.front().is_some_and(|receipt| receipt.given_up_at_ms <= self.now_ms) {
            self.give_up_oldest_receipt();
        }
    }

    fn give_up_oldest_receipt(&mut self) {
        let Some(receipt) = self.receipts.take(0) else { return };
        if !receipt.has_interrupted {
            self.note_write(receipt.object, None);
        }
        if let Some((_, held)) = receipt.held {
            self.ledger.make_due(held);
        }
    }

    pub(super) fn release_receipts(&mut self) {
        for (_, held) in self.receipts.open.iter_mut().filter_map(|receipt| receipt.held.take()) {
            self.ledger.make_due(held);
        }
    }

    pub(super) fn held_receipts(&self) -> impl Iterator<Item = &Arc<Count>> {
        self.receipts.open.iter().filter_map(|receipt| Some(&receipt.held.as_ref()?.1))
    }
}
