//! Matches the dropped events of each key with the counts of that key.
//!
//! A count offers slots: room for so many events in a span of time. Where the counts of one key overlap, as those
//! of several servers do, they form one cluster. The ends of its slots cut its time into cells, and all events in
//! a cell are interchangeable. So only a tally of each cell is kept, whatever the number of events.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use super::count::{Count, Slot};
use super::digest::Digest;
use super::faults::{Check, Faults};
use super::slice::{Edges, Excuse, JITTER};
use crate::amount::Amount;
use crate::event::Time;

struct Cluster {
    key: Digest,
    first: Time,
    last: Time,
    /// In `members` and in `cells`.
    members: Range<u32>,
    cells: Range<u32>,
    bytes: u64,
}

/// It ends where the next one starts.
#[derive(Clone, Copy)]
struct Cell {
    start: Time,
    events: u64,
}

pub struct Matching<'c> {
    /// The counts with their keys, sorted by key and time.
    members: Vec<(Digest, &'c Count)>,
    clusters: Vec<Cluster>,
    cells: Vec<Cell>,
    /// One filter's counts of a key follow each other, so only the first and the last can be beyond the logs' edge.
    pub has_several_filters: bool,
}

/// Events that the counts around them have no room for, and that a count beyond the logs' edge may hold.
pub struct Surplus<'c> {
    pub beside: &'c Count,
    pub excuse: Excuse,
    pub events: u64,
}

impl<'c> Matching<'c> {
    pub fn new(mut members: Vec<(Digest, &'c Count)>, has_several_servers: bool, edges: &Edges) -> Self {
        members.sort_unstable_by_key(|(key, count)| (*key, count.first, count.record));
        let overlap =
            |pair: &[(Digest, &Count)]| pair[0].0 == pair[1].0 && pair[1].1.first + JITTER < pair[0].1.last;
        let has_several_filters = has_several_servers || members.windows(2).any(overlap);
        let mut clusters: Vec<Cluster> = Vec::new();
        for (&(key, &Count { first, last, .. }), at) in members.iter().zip(0..) {
            match clusters.last_mut().filter(|open| open.key == key && first <= open.last) {
                Some(open) => (open.last, open.members.end) = (open.last.max(last), at + 1),
                None => {
                    clusters.push(Cluster { key, first, last, members: at..at + 1, cells: 0..0, bytes: 0 })
                }
            }
        }
        let mut cells = Vec::new();
        for cluster in &mut clusters {
            let slots = slots_of(part(&members, &cluster.members));
            let ends = slots.iter().flat_map(|slot| [slot.from, slot.to + 1]);
            let rims =
                [cluster.first + JITTER, cluster.last - JITTER].into_iter().filter(|_| edges.is_open());
            let mut starts: Vec<Time> = ends
                .chain(rims)
                .chain([cluster.first])
                .filter(|start| (cluster.first..=cluster.last).contains(start))
                .collect();
            starts.sort_unstable();
            starts.dedup();
            cluster.cells = cells.len() as u32..(cells.len() + starts.len()) as u32;
            cells.extend(starts.into_iter().map(|start| Cell { start, events: 0 }));
        }
        Self { members, clusters, cells, has_several_filters }
    }

    /// The key's count that starts last.
    pub fn latest_count(&self, key: Digest) -> Option<&'c Count> {
        let end = self.members.partition_point(|(other, _)| *other <= key);
        self.members[..end].last().filter(|(other, _)| *other == key).map(|&(_, count)| count)
    }

    /// Whether a count of the key spans the time. If so, the event is tallied.
    pub fn tally(&mut self, key: Digest, time: Time, size: u64) -> bool {
        let end = self.clusters.partition_point(|cluster| (cluster.key, cluster.first) <= (key, time));
        let Some(cluster) = self.clusters[..end].last_mut().filter(|it| it.key == key && time <= it.last)
        else {
            return false;
        };
        let within = part(&self.cells, &cluster.cells).partition_point(|cell| cell.start <= time) - 1;
        self.cells[cluster.cells.start as usize + within].events += 1;
        cluster.bytes += size;
        true
    }

    /// `wait` tells how long a filter may hold such a count. `is_size` tells whether a claim of bytes fits events.
    pub fn judge(
        &self,
        edges: &Edges,
        wait: impl Fn(&Count) -> Time,
        is_size: impl Fn(u64, Amount) -> bool,
        faults: &mut Faults,
    ) -> Vec<Surplus<'c>> {
        let mut surpluses = Vec::new();
        for (at, cluster) in
            self.clusters.iter().enumerate().filter(|(_, it)| edges.slice.overlaps((it.first, it.last)))
        {
            let (members, cells) = (part(&self.members, &cluster.members), part(&self.cells, &cluster.cells));
            let (count, slots) = (members[0].1, slots_of(members));
            let excuse = |cell: &Cell| self.excuse(at, cell.start, edges, wait(count));
            let is_inside = |slot: &Slot| edges.slice.contains(slot.from) && edges.slice.contains(slot.to);
            let needed: Vec<Slot> = slots.iter().copied().filter(is_inside).collect();
            let unexcused: Vec<Cell> = cells.iter().copied().filter(|cell| excuse(cell).is_none()).collect();
            let claimed = total(needed.iter().map(|slot| slot.events));
            let actual = total(cells.iter().map(|cell| cell.events));
            // Where one matching fills these slots and another places these events, a third does both.
            let is_filled = most_placed(cells, &needed) == claimed;
            let is_placed =
                most_placed(&unexcused, &slots) == total(unexcused.iter().map(|cell| cell.events));
            let surplus = actual - most_placed(cells, &slots);
            let carriers = members.len() as u64;
            let bytes = total(members.iter().map(|(_, count)| count.bytes));
            if members.iter().any(|(_, count)| count.slots().is_none()) {
                // Its flaw is reported already.
            } else if !(is_filled && is_placed) && claimed == actual {
                let problem = "the events that it counts lie at other times than it says";
                faults.in_record(Check::Times, count.record, problem);
            } else if !(is_filled && is_placed) {
                let (claimed, actual) = (claimed.saturating_add(carriers), actual + carriers);
                let problem = format!("the counts stand for {claimed} events, the raw log has {actual}");
                faults.in_record(Check::Counts, count.record, problem);
            } else if let Some(excuse) = cells.iter().rev().find_map(excuse).filter(|_| surplus > 0) {
                surpluses.push(Surplus { beside: count, excuse, events: surplus });
            } else if needed.len() == slots.len() {
                let own = total(members.iter().map(|(_, count)| count.own_size.into()));
                let actual = Amount { events: actual + carriers, bytes: cluster.bytes + own };
                if !is_size(bytes, actual) {
                    let problem =
                        format!("the counts stand for {bytes} bytes, the raw log has {}", actual.bytes);
                    faults.in_record(Check::Bytes, count.record, problem);
                }
            }
        }
        surpluses
    }

    /// For an event that the cluster at `at` spans.
    fn excuse(&self, at: usize, time: Time, edges: &Edges, wait: Time) -> Option<Excuse> {
        let Cluster { key, first, last, .. } = self.clusters[at];
        let is_other_key = |at: usize| self.clusters.get(at).is_none_or(|other| other.key != key);
        let is_last = self.has_several_filters || time >= last - JITTER && is_other_key(at + 1);
        let is_first = self.has_several_filters || time < first + JITTER && is_other_key(at.wrapping_sub(1));
        let pending = (is_last && edges.is_near_end(time, wait)).then_some(Excuse::Pending);
        pending.or((is_first && edges.is_near_start(time, wait)).then_some(Excuse::Earlier))
    }
}

fn part<'l, T>(list: &'l [T], range: &Range<u32>) -> &'l [T] {
    &list[range.start as usize..range.end as usize]
}

/// A count in a log can be any number.
fn total(numbers: impl Iterator<Item = u64>) -> u64 {
    numbers.fold(0, u64::saturating_add)
}

/// Sorted by their start.
fn slots_of(members: &[(Digest, &Count)]) -> Vec<Slot> {
    let mut slots: Vec<Slot> = members.iter().filter_map(|(_, count)| count.slots()).flatten().collect();
    slots.sort_unstable();
    slots
}

/// The size of the largest matching, which is found by giving each event the open slot that ends first.
fn most_placed(cells: &[Cell], slots: &[Slot]) -> u64 {
    let (mut slots, mut open, mut placed) = (slots.iter().peekable(), BinaryHeap::new(), 0);
    for &Cell { start, mut events } in cells {
        while let Some(slot) = slots.next_if(|slot| slot.from <= start) {
            open.push(Reverse((slot.to, slot.events)));
        }
        while events > 0
            && let Some(Reverse((to, room))) = open.pop()
        {
            let taken = if to < start { 0 } else { room.min(events) };
            (events, placed) = (events - taken, placed + taken);
            if to >= start && room > taken {
                open.push(Reverse((to, room - taken)));
            }
        }
    }
    placed
}
