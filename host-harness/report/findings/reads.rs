//! Watches that keep restarting, and polling where a watch would do.

use std::collections::{BTreeMap, BTreeSet};

use super::draft::Draft;
use super::finding::Kind;
use super::fix::Fix;
use super::load::{Load, Observation};
use super::scope::Scope;
use crate::event::{SECOND, parse_time};
use crate::report::bounded::{Bounded, Weighed};
use crate::report::scale::Scale;
use crate::report::words::{count, counted, duration, list};

/// client-go keeps a watch for 5 to 10 minutes.
const SHORT_WATCH_SECONDS: f64 = 30.0;
const WATCH_FIX: Fix = Fix::new(
    "Upgrade it, or find out why its watches close. This is a fault.",
    "This is a fault. Look in the client's log for why its watches close: informers that are rebuilt on every \
     reconcile, or a proxy that cuts long connections. An upgrade often fixes it.",
);
const POLL_FIX: Fix = Fix::new(
    "Have it read from a cache, or poll less often.",
    "Have the client read from an informer's cache, or lengthen its polling interval.",
);

#[derive(Default)]
pub struct Reads {
    /// By caller, resource, address and what is asked for.
    watches: Bounded<4, Stream>,
    polls: Bounded<4, Stream>,
}

#[derive(Default)]
struct Stream {
    load: Load,
    /// A lock without logged bodies takes a minute to recognise, and looks like polling until then.
    is_lock: bool,
    ended: u64,
    ended_soon: u64,
}

impl Weighed for Stream {
    fn weight(&self) -> u64 {
        self.load.amount.bytes
    }
}

impl Reads {
    pub fn add(&mut self, seen: &Observation, is_lock: bool) {
        let event = seen.event;
        if event.object_ref.resource.is_empty() || event.code().is_some() && !event.succeeded() {
            return;
        }
        let streams = match &*event.verb {
            "watch" => &mut self.watches,
            "get" | "list" => &mut self.polls,
            _ => return,
        };
        // The pages of one list differ in `continue`, and are not repeats.
        let selectors = ["fieldSelector", "labelSelector", "continue"]
            .map(|name| event.parameter(name).unwrap_or_default());
        let target = blake3::hash([event.path(), &selectors.join("&")].join("?").as_bytes()).to_hex();
        let address = event.address();
        streams.update([event.actor(), &event.object_ref.resource, address, &target[..16]], |stream| {
            stream.load.add(seen);
            stream.is_lock |= is_lock;
            let times = parse_time(&event.request_received_timestamp).zip(event.time());
            if let Some((start, end)) = times.filter(|_| event.stage == "ResponseComplete") {
                stream.ended += 1;
                stream.ended_soon += u64::from(((end - start) / SECOND) < SHORT_WATCH_SECONDS as i64);
            }
        });
    }

    pub fn findings(&self, scale: &Scale) -> Vec<Draft> {
        // Many pods behind one address open many watches too, but theirs last.
        let restarts = |stream: &Stream| {
            stream.load.is_loop(10, SHORT_WATCH_SECONDS) && stream.ended_soon * 2 >= stream.ended
        };
        let watches = by_caller(&self.watches, restarts).map(|(user, resources, load, interval)| Draft {
            kind: Kind::WatchRestarts,
            severity: load.severity(scale),
            user,
            subject: String::new(),
            title: "Watches that keep restarting".into(),
            evidence: format!(
                "{} watches on {} ({}), each opened again every {}. A healthy watch lasts 5 to 10 minutes.",
                count(load.requests()),
                counted(resources.len() as u64, "resource type"),
                list(&resources),
                duration(interval),
            ),
            fix: WATCH_FIX,
            scope: Scope::requests(&["watch"], resources),
            load,
        });
        let polls = by_caller(&self.polls, |stream| !stream.is_lock && stream.load.is_loop(60, 1.0));
        let polls = polls.map(|(user, resources, load, interval)| Draft {
            kind: Kind::Polling,
            severity: load.severity(scale),
            user,
            subject: String::new(),
            title: "The same read, over and over".into(),
            evidence: format!(
                "{} reads of {}, each repeated every {}.",
                count(load.requests()),
                list(&resources),
                duration(interval)
            ),
            fix: POLL_FIX,
            scope: Scope::requests(&["get", "list"], resources),
            load,
        });
        watches.chain(polls).collect()
    }
}

/// Each caller that has such streams, with their resources, their sum and their median interval.
fn by_caller(
    streams: &Bounded<4, Stream>,
    is_wanted: impl Fn(&Stream) -> bool,
) -> impl Iterator<Item = (String, Vec<&str>, Load, f64)> {
    let mut callers: BTreeMap<&str, (BTreeSet<&str>, Vec<&Load>)> = BTreeMap::new();
    for ([user, resource, ..], stream) in streams.ranked().into_iter().filter(|(_, stream)| is_wanted(stream))
    {
        let (resources, loads) = callers.entry(user).or_default();
        resources.insert(resource);
        loads.push(&stream.load);
    }
    callers.into_iter().map(|(user, (resources, mut loads))| {
        loads.sort_by(|one, other| one.interval().total_cmp(&other.interval()));
        let interval = loads[loads.len() / 2].interval();
        (user.into(), resources.into_iter().collect(), Load::sum(loads), interval)
    })
}
