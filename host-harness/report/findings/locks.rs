//! Leader election and node heartbeats, and whether their rate is normal.

use std::collections::BTreeMap;

use super::draft::Draft;
use super::finding::{Kind, Severity};
use super::load::{Load, Observation};
use crate::report::bounded::{Bounded, Weighed};
use crate::report::prices::Scale;
use crate::report::words::{count, counted, duration, list};

type NamedLock<'a> = (String, &'a Lock);

const LEADER_ANNOTATION: &str = "control-plane.alpha.kubernetes.io/leader";
const NODE_LEASES: &str = "kube-node-lease";

/// client-go renews every 2 seconds by default, and each replica that waits reads about as often.
const SHORTEST_RENEWAL: f64 = 0.8;
const SHORTEST_READ: f64 = 0.1;

#[derive(Default)]
pub struct Locks {
    /// By namespace, name, resource and caller.
    objects: Bounded<4, Lock>,
}

#[derive(Default)]
struct Lock {
    reads: Load,
    renewals: Load,
    /// A Lease is a lock. A ConfigMap or Endpoints object has to show that it is one.
    is_proven: bool,
    has_other_content: bool,
}

impl Weighed for Lock {
    fn weight(&self) -> u64 {
        self.load().amount.bytes
    }
}

impl Lock {
    fn load(&self) -> Load {
        Load::sum([&self.reads, &self.renewals])
    }

    /// Without bodies, a lock shows as one object that is read and rewritten every few seconds.
    fn is_lock(&self) -> bool {
        let is_read_first = self.reads.requests() >= self.renewals.requests() / 2;
        self.is_proven || !self.has_other_content && is_read_first && self.renewals.is_loop(10, 30.0)
    }

    fn is_too_fast(&self) -> bool {
        self.renewals.is_loop(20, SHORTEST_RENEWAL) || self.reads.is_loop(50, SHORTEST_READ)
    }
}

impl Locks {
    /// Whether the event is about a lock, as far as the log has shown.
    pub fn add(&mut self, seen: &Observation) -> bool {
        let (event, reference) = (seen.event, &seen.event.object_ref);
        let is_lease = reference.resource == "leases" && reference.api_group == "coordination.k8s.io";
        let may_be_lock =
            matches!(&*reference.resource, "configmaps" | "endpoints") && reference.api_group.is_empty();
        let is_served = event.code().is_none() || event.succeeded();
        if !(is_lease || may_be_lock) || !matches!(&*event.verb, "get" | "update" | "patch") || !is_served {
            return false;
        }
        let key = [&*reference.namespace, &reference.name, &reference.resource, event.actor()];
        self.objects.update(key, |lock| {
            let is_annotated = event.request_object.map(|body| body.get().contains(LEADER_ANNOTATION));
            lock.is_proven |= is_lease || is_annotated == Some(true);
            lock.has_other_content |= is_annotated == Some(false);
            if event.verb == "get" { &mut lock.reads } else { &mut lock.renewals }.add(seen);
            lock.is_lock()
        })
    }

    pub fn findings(&self, scale: &Scale) -> Vec<Draft> {
        let mut groups: BTreeMap<_, Vec<(String, &Lock)>> = BTreeMap::new();
        for ([namespace, name, _, user], lock) in self.objects.ranked() {
            if lock.is_lock() && lock.load().requests() >= 3 && lock.load().seconds() >= 4.0 {
                let key = (user, namespace == NODE_LEASES, lock.is_too_fast());
                groups.entry(key).or_default().push((format!("{namespace}/{name}"), lock));
            }
        }
        let describe = |((user, is_node, is_too_fast), locks): ((&str, bool, bool), Vec<NamedLock>)| {
            let load = Load::sum(locks.iter().flat_map(|(_, lock)| [&lock.reads, &lock.renewals]));
            let (kind, title, usual, fix) = match (is_node, is_too_fast) {
                (true, false) => (Kind::NodeHeartbeats, "Node heartbeats, at a normal rate", "10", NORMAL),
                (false, false) => (Kind::LeaderElection, "Leader election, at a normal rate", "2", NORMAL),
                (true, true) => {
                    (Kind::FastLeaderElection, "Node heartbeats, at an abnormal rate", "10", TOO_FAST)
                }
                (false, true) => {
                    (Kind::FastLeaderElection, "Leader election, at an abnormal rate", "2", TOO_FAST)
                }
            };
            Draft {
                kind,
                severity: if is_too_fast { load.severity(scale) } else { Severity::Normal },
                user: user.into(),
                subject: String::new(),
                title: title.into(),
                evidence: evidence(&locks, &load, usual),
                fix,
                load,
            }
        };
        groups.into_iter().map(describe).collect()
    }
}

const NORMAL: &str = "None is needed. To pay less, fold it, or lengthen the controller's retry period.";
const TOO_FAST: &str = "Raise the controller's retry period (often --leader-elect-retry-period) to 2 seconds or \
    more, and check that it is not restarting or running too many replicas.";

fn evidence(locks: &[(String, &Lock)], load: &Load, usual: &str) -> String {
    let mut names: Vec<&str> = locks.iter().map(|(name, _)| name.as_str()).collect();
    names.sort_unstable();
    names.dedup();
    let pace = |verb: &str, load: fn(&Lock) -> &Load| {
        let fastest = locks.iter().map(|(_, lock)| load(lock).interval()).fold(f64::INFINITY, f64::min);
        fastest.is_finite().then(|| format!("{verb} every {}", duration(fastest)))
    };
    let paces: Vec<String> = [pace("renewed", |lock| &lock.renewals), pace("read", |lock| &lock.reads)]
        .into_iter()
        .flatten()
        .collect();
    format!(
        "{} requests on {} ({}). The busiest is {}; the default is to renew every {usual} seconds.",
        count(load.requests()),
        counted(names.len() as u64, "lock"),
        list(&names),
        list(&paces),
    )
}
