//! A destination that takes less in one request than the sidecar has.

use super::rig::events::{distinct_reads, read_of, with_note};
use super::rig::receiver::{Behaviour, Limit};
use super::rig::sidecar::Sidecar;
use crate::support::programs::wait_until;
use crate::support::weight;

const MIB: usize = 1 << 20;

#[test]
fn counts_that_are_too_much_for_one_request_are_split_and_delivered() {
    for limit in [Limit::AfterReading(MIB), Limit::AtOnce(MIB)] {
        let (sidecar, receiver) = Sidecar::with_receiver();
        let events =
            |number| (0..2000).map(move |key| with_note(&read_of(&format!("worker-{key}"), number), 1100));
        sidecar.accepts((0..3).flat_map(events).collect::<String>().as_bytes());
        assert_eq!(sidecar.metric("pending_counts"), 2000);

        receiver.limit(Some(limit));
        sidecar.flush();
        assert_eq!(weight(&receiver.accepted()), 6000);
    }
}

#[test]
fn a_batch_is_split_in_order_and_the_limit_is_remembered() {
    let (sidecar, receiver) = Sidecar::with_receiver();
    receiver.limit(Some(Limit::AfterReading(20_000)));
    sidecar.accepts(&distinct_reads(0..300));
    receiver.limit(None);
    sidecar.accepts(&distinct_reads(300..600));
    assert!(receiver.accepted() == distinct_reads(0..600));
    assert!(receiver.accepted_requests().iter().all(|request| request.body.len() <= 20_000));
    assert_eq!(sidecar.errors("forward"), 0);
}

#[test]
fn a_destination_that_breaks_off_a_large_request_gets_smaller_ones() {
    let (sidecar, receiver) = Sidecar::with_receiver();
    receiver.limit(Some(Limit::AtOnce(MIB)));
    let batch: String = (0..90).map(|key| with_note(&read_of(&key.to_string(), 0), 100_000)).collect();
    wait_until("the batch is accepted", || sidecar.post(batch.as_bytes()) == 200);
    assert!(receiver.accepted() == batch.as_bytes());
}

#[test]
fn the_retry_of_a_split_batch_repeats_no_record() {
    let (sidecar, receiver) = Sidecar::with_receiver();
    receiver.limit(Some(Limit::AfterReading(20_000)));
    let (batch, mut attempts) = (distinct_reads(0..300), 0);
    wait_until("the batch is accepted", || {
        attempts += 1;
        receiver.set(Behaviour::AcceptOne);
        sidecar.post(&batch) == 200
    });
    assert!(attempts > 5 && receiver.accepted() == batch);
}

#[test]
fn one_record_over_the_limit_waits_with_its_client_and_is_named() {
    let (sidecar, receiver) = Sidecar::with_receiver();
    receiver.limit(Some(Limit::AfterReading(20_000)));
    let batch =
        [distinct_reads(0..5), with_note(&read_of("large", 0), 30_000).into(), distinct_reads(5..9)].concat();
    (0..3).for_each(|_| assert_eq!(sidecar.post(&batch), 503));
    assert_eq!(sidecar.process.said().matches("to one record of 30").count(), 1);

    receiver.limit(None);
    sidecar.accepts(&batch);
    assert!(receiver.accepted() == batch);
}
