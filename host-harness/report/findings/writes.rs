//! Writes that change nothing, and objects that go round in a cycle.

use super::draft::Draft;
use super::effect::{Effect, History};
use super::finding::{Kind, Severity};
use super::fix::Fix;
use super::load::{Load, Observation};
use super::scope::Scope;
use super::trigger::{Link, Triggers};
use crate::event::ALL_NODES;
use crate::report::bounded::{Bounded, Weighed};
use crate::report::scale::Scale;
use crate::report::words::{count, counted, duration};

const LONGEST_NAME: usize = 253;

#[derive(Default)]
pub struct Writes {
    /// By caller and resource.
    writers: Bounded<2, Writer>,
    /// By resource, namespace and name.
    objects: Bounded<3, History>,
    triggers: Triggers,
}

#[derive(Default)]
struct Writer {
    /// Without its group and subresource.
    plain_resource: String,
    all: Load,
    creates: Load,
    deletes: Load,
    dry_runs: Load,
    no_ops: Load,
    only_times: Load,
    returns: Load,
    changes: Load,
    unknown: Load,
    objects: u64,
    /// Until they were recognised, its locks counted as ordinary objects.
    has_locks: bool,
}

impl Weighed for Writer {
    fn weight(&self) -> u64 {
        self.all.amount.bytes
    }
}

impl Writes {
    pub fn add(&mut self, seen: &Observation, is_lock: bool) {
        let (event, reference) = (seen.event, &seen.event.object_ref);
        // A kubelet's status reports are heartbeats by design.
        if !event.is_write() || reference.resource == "nodes" && event.actor() == ALL_NODES {
            return;
        }
        let resource = event.resource();
        let resource = resource.strip_suffix("/status").unwrap_or(&resource);
        self.writers.update([event.actor(), resource], |writer| {
            if is_lock {
                writer.has_locks = true;
                return;
            }
            if writer.plain_resource.is_empty() {
                writer.plain_resource = reference.resource.chars().take(LONGEST_NAME).collect();
            }
            writer.all.add(seen);
            let needless = writer.needless().amount.events;
            let load = match &*event.verb {
                _ if !event.succeeded() => return,
                _ if event.is_dry_run() => &mut writer.dry_runs,
                "create" => &mut writer.creates,
                "delete" | "deletecollection" => &mut writer.deletes,
                _ => {
                    let key = [resource, &reference.namespace, &reference.name];
                    let (is_new, effect) =
                        self.objects.update(key, |history| (history.is_new(), history.add(event)));
                    writer.objects += u64::from(is_new);
                    match effect {
                        Effect::Nothing => &mut writer.no_ops,
                        Effect::OnlyTimes => &mut writer.only_times,
                        Effect::Return => &mut writer.returns,
                        Effect::Change => &mut writer.changes,
                        Effect::Unknown => &mut writer.unknown,
                    }
                }
            };
            load.add(seen);
            self.triggers.add(seen, resource, writer.needless().amount.events > needless);
        });
    }

    pub fn links(&self) -> Vec<Link> {
        self.triggers.links(|key| {
            let Some(writer) = self.writers.get(key) else { return (u64::MAX, u64::MAX) };
            let served = Load::sum([&writer.updates(), &writer.creates, &writer.deletes, &writer.dry_runs]);
            (writer.needless().amount.events, served.amount.events)
        })
    }

    pub fn findings(&self, scale: &Scale) -> Vec<Draft> {
        let describe = |([user, resource], writer): ([&str; 2], &Writer)| {
            let (kind, title, evidence, fix, load) = writer
                .churn(resource)
                .or_else(|| writer.cycle(resource))
                .or_else(|| writer.idle(resource))
                .or_else(|| writer.rewriting(resource))?;
            // Pods come and go with every rollout and every job.
            let is_workload = kind == Kind::WriteCycle && matches!(resource, "pods" | "batch/jobs");
            let severity = if is_workload { Severity::Minor } else { load.severity(scale) };
            let (user, subject, title) = (user.into(), resource.into(), title.into());
            let scope = Scope::requests(Scope::WRITES, [&*writer.plain_resource]);
            Some(Draft { kind, severity, user, subject, title, evidence, fix, load, scope })
        };
        self.writers.ranked().into_iter().filter_map(describe).collect()
    }
}

/// Kind, title, evidence, fix and load.
type Pattern = (Kind, &'static str, String, Fix, Load);

const CYCLE_FIX: Fix = Fix::new(
    "Find what sets each round off, and stop that.",
    "Find what sets each round off: often another controller's needless writes, or two controllers that undo each \
     other. Stop that, or exclude those objects from this controller.",
);
const IDLE_FIX: Fix = Fix::new(
    "Upgrade it to a release that compares first, or slow its resync.",
    "Have the controller compare before it writes; look for a release that does, or lengthen its resync interval.",
)
.and_on_a_node("Until then, logging these writes at level Metadata drops their bodies.");

impl Writer {
    fn updates(&self) -> Load {
        Load::sum([&self.no_ops, &self.only_times, &self.returns, &self.changes, &self.unknown])
    }

    /// Writes that would wake whoever watches, for nothing.
    fn needless(&self) -> Load {
        Load::sum([&self.no_ops, &self.only_times, &self.returns])
    }

    fn objects(&self) -> String {
        counted(self.objects.max(1), "object")
    }

    fn churn(&self, resource: &str) -> Option<Pattern> {
        let (creates, deletes) = (self.creates.requests(), self.deletes.requests());
        let is_balanced = creates.min(deletes) >= creates.max(deletes) / 2;
        (is_balanced && self.creates.is_loop(20, 30.0) && self.deletes.is_loop(20, 30.0)).then(|| {
            let evidence = format!(
                "{} creates, {} updates and {} deletes of {resource}: a new one every {}, {} writes an hour.",
                count(creates),
                count(self.updates().requests()),
                count(deletes),
                duration(self.creates.interval()),
                count(self.all.per_hour()),
            );
            (Kind::WriteCycle, "A create, update and delete cycle", evidence, CYCLE_FIX, self.all)
        })
    }

    fn cycle(&self, resource: &str) -> Option<Pattern> {
        let (updates, returns) = (self.updates().requests(), self.returns.requests());
        (self.returns.is_loop(30, 15.0) && returns >= updates / 4).then(|| {
            let evidence = format!(
                "{} updates of {resource} on {}, {} an hour. {} of them put back content that the object had just had.",
                count(updates),
                self.objects(),
                count(self.updates().per_hour()),
                count(returns),
            );
            (Kind::WriteCycle, "Objects updated in a cycle", evidence, CYCLE_FIX, self.all)
        })
    }

    fn idle(&self, resource: &str) -> Option<Pattern> {
        let load = Load::sum([&self.no_ops, &self.only_times, &self.dry_runs]);
        load.is_loop(30, 15.0).then(|| {
            let parts = [
                (&self.no_ops, "left the object's version as it was"),
                (&self.only_times, "repeated the write before but for times"),
                (&self.dry_runs, "were dry runs"),
            ];
            let parts = parts.iter().filter(|(load, _)| load.requests() > 0);
            let share = |part: &Load| {
                if part.requests() == load.requests() { "all".into() } else { count(part.requests()) }
            };
            let parts: Vec<String> = parts.map(|(part, what)| format!("{} {what}", share(part))).collect();
            let evidence = format!(
                "{} writes of {resource} on {}, {} an hour: {}.",
                count(load.requests()),
                self.objects(),
                count(load.per_hour()),
                parts.join(", "),
            );
            (Kind::NoOpWrites, "Writes that change nothing", evidence, IDLE_FIX, load)
        })
    }

    /// Without bodies, all that shows is the same few objects being written without end.
    fn rewriting(&self, resource: &str) -> Option<Pattern> {
        let updates = self.updates();
        let each = updates.interval() * self.objects.max(1) as f64;
        let is_endless =
            updates.is_loop(100, 2.0) && updates.requests() / self.objects.max(1) >= 20 && each <= 30.0;
        (is_endless && !self.has_locks).then(|| {
            let evidence = format!(
                "{} updates of {resource} on {}, {} an hour: each object every {}.",
                count(updates.requests()),
                self.objects(),
                count(updates.per_hour()),
                duration(each),
            );
            (Kind::WriteCycle, "The same objects, updated without end", evidence, CYCLE_FIX, self.all)
        })
    }
}
