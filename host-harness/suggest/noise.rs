//! Judges each field that changes: is it noise, does it alternate, or is it a rare change?

use std::collections::{BTreeMap, BTreeSet};

use super::field_role::FieldRole;
use super::observation::{HISTORY, MAX_DISTINCT, MovingField, Observation};
use super::shape::Kind;
use crate::event::SECOND;
use crate::event::fields::hash;
use crate::event::path::{covers, is_nameable, joined, steps, wildcard_for};

/// Fewer changes than this prove nothing.
const MIN_CHANGES: f64 = 8.0;
const NEARLY_EVERY_WRITE: f64 = 0.75;
/// What changes in fewer of an object's writes than this is rare.
const OFTEN: f64 = 0.1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum NoiseKind {
    /// What the API server keeps up by itself on every write.
    Bookkeeping,
    Time,
    Counter,
    Measurement,
    Generated,
    /// A word so random that it has no shape.
    Random,
    Message,
    Document,
}

#[derive(Clone, Debug)]
pub struct Noise {
    /// The path to ignore. It may hold wildcards.
    pub pattern: String,
    pub target: String,
    pub sort: NoiseKind,
    pub role: FieldRole,
    /// The commonest outline of its values.
    pub outline: String,
    /// The length of its values that have no outline.
    pub opaque_length: usize,
    /// For a message, one bit for each word that keeps changing.
    pub moving_words: u32,
}

#[derive(Default)]
pub struct Judgement {
    pub noise: Vec<Noise>,
    /// Fields that go back and forth among a few values.
    pub alternating: Vec<(String, FieldRole)>,
    /// Namespaces and names of objects in which a field that is noise elsewhere changes rarely.
    pub quiet: BTreeSet<(String, String)>,
}

/// One field's figures, summed over the objects that were seen often enough to tell.
#[derive(Default)]
struct Figures {
    objects: f64,
    comparisons: f64,
    changes: f64,
    changes_in_shape: f64,
    rises: f64,
    seconds: f64,
    longest_rest: f64,
    values: f64,
    /// What `values` would be if no value ever came back.
    possible_values: f64,
}

impl Figures {
    fn of(observation: &Observation, field: u64) -> Self {
        let mut sum = Self::default();
        for (object, slot, motion) in observation.motions(field).filter(|(_, slot, _)| slot.comparisons >= 3)
        {
            sum.objects += 1.0;
            sum.comparisons += f64::from(slot.comparisons);
            sum.changes += f64::from(motion.changes);
            sum.changes_in_shape += f64::from(motion.changes_in_shape);
            sum.rises += f64::from(motion.rises);
            sum.seconds += object.rhythm.span as f64 / SECOND as f64;
            sum.longest_rest = sum.longest_rest.max(motion.longest_rest.into());
            sum.values += motion.history.len() as f64;
            sum.possible_values += f64::from(motion.changes + 1).min(HISTORY as f64);
        }
        sum
    }

    fn rate(&self) -> f64 {
        self.changes / self.comparisons
    }

    fn has_few_values(&self) -> bool {
        self.values < 0.8 * self.possible_values
    }

    fn alternates(&self) -> bool {
        self.changes >= MIN_CHANGES && self.rate() >= OFTEN && self.has_few_values()
    }
}

pub fn judge(observation: &Observation) -> Judgement {
    let mut fields: Vec<_> =
        observation.moving.iter().map(|(&id, field)| (field, Figures::of(observation, id))).collect();
    fields.sort_by_key(|(field, _)| (&field.path, &field.target));
    let has_cycle = fields.iter().any(|(_, figures)| figures.alternates());

    let mut judgement = Judgement::default();
    let mut meaningful = Vec::new();
    for (field, figures) in &fields {
        let role = FieldRole::of(&field.path, &field.target);
        let Some(sort) = noise_kind(field, role, figures, has_cycle).filter(|_| is_nameable(&field.path))
        else {
            if figures.alternates() {
                judgement.alternating.push((field.path.clone(), role));
            }
            meaningful.push(field.path.as_str());
            continue;
        };
        if !matches!(sort, NoiseKind::Bookkeeping | NoiseKind::Time) {
            for (object, slot, motion) in observation.motions(hash((&field.path, &field.target))) {
                if f64::from(motion.changes) < f64::from(slot.comparisons) * figures.rate() / 4.0 {
                    judgement.quiet.insert((object.namespace.clone(), object.name.clone()));
                }
            }
        }
        judgement.noise.push(Noise::new(field, sort, role, figures));
    }
    judgement.noise = generalized(judgement.noise, &meaningful);
    judgement
}

/// Nothing if the field's changes mean something.
fn noise_kind(field: &MovingField, role: FieldRole, figures: &Figures, has_cycle: bool) -> Option<NoiseKind> {
    // One change in each of many objects is no loop.
    if figures.changes < MIN_CHANGES.max(2.0 * figures.objects) {
        return None;
    }
    let rate = figures.rate();
    let (kind, _) = field.kinds.iter().max_by_key(|(_, count)| **count)?;
    // A time in whole seconds stands still for most writes of a fast loop.
    let keeps_time =
        *kind == Kind::Time && figures.changes >= (figures.seconds / 3.0).max(5.0 * figures.objects);
    if role == FieldRole::Bookkeeping {
        return (rate >= OFTEN || keeps_time).then_some(NoiseKind::Bookkeeping);
    }
    if figures.has_few_values() && !(*kind != Kind::Constant && names_a_duration(&field.path)) {
        return None;
    }
    if *kind == Kind::Time {
        let least = if role == FieldRole::Report { OFTEN } else { 0.5 };
        return (rate >= least || keeps_time).then_some(NoiseKind::Time);
    }
    let is_counter = *kind == Kind::Number && figures.rises >= 0.95 * figures.changes;
    let least = match role {
        // In a cycle, noise may change once a round.
        FieldRole::Report if has_cycle && figures.longest_rest <= 2.0 / rate => OFTEN,
        FieldRole::Report if is_counter => 0.3,
        FieldRole::Report => 0.5,
        _ => NEARLY_EVERY_WRITE,
    };
    if rate < least {
        return None;
    }
    let keeps_shape = figures.changes_in_shape >= 0.75 * figures.changes;
    let never_repeats = field.values.len() as f64 >= (figures.changes / 2.0).min(MAX_DISTINCT as f64);
    match kind {
        Kind::Number if is_counter => Some(NoiseKind::Counter),
        Kind::Number => Some(NoiseKind::Measurement),
        Kind::Word if never_repeats && has_no_shape(field, figures) => Some(NoiseKind::Random),
        Kind::Word if keeps_shape => Some(NoiseKind::Generated),
        Kind::Message if keeps_shape => Some(NoiseKind::Message),
        Kind::Document if keeps_shape => Some(NoiseKind::Document),
        _ => None,
    }
}

fn has_no_shape(field: &MovingField, figures: &Figures) -> bool {
    let misfits = figures.changes - figures.changes_in_shape;
    misfits >= 6.0 && misfits >= 0.02 * figures.changes && field.outlines.len() >= 6
}

/// A fast operation takes one of a few whole numbers of milliseconds, which is no cycle of states.
fn names_a_duration(path: &str) -> bool {
    let key = steps(path).last().map_or_else(String::new, |key| key.to_ascii_lowercase());
    ["duration", "latency", "elapsed", "millis"].iter().any(|word| key.contains(word)) || path.ends_with("Ms")
}

impl Noise {
    fn new(field: &MovingField, sort: NoiseKind, role: FieldRole, figures: &Figures) -> Self {
        let commonest = field.outlines.iter().max_by_key(|(_, count)| **count);
        let moves = |changes: u32| f64::from(changes) >= OFTEN * figures.changes;
        Self {
            pattern: field.path.clone(),
            target: field.target.clone(),
            sort,
            role,
            outline: commonest.map(|(outline, _)| outline.clone()).unwrap_or_default(),
            opaque_length: field.opaque_length,
            moving_words: field.word_changes.iter().rev().fold(0, |bits, &n| bits << 1 | u32::from(moves(n))),
        }
    }
}

/// Puts a wildcard where it covers the same sort of noise in other elements, and nothing that means something.
fn generalized(mut noise: Vec<Noise>, meaningful: &[&str]) -> Vec<Noise> {
    for one in noise.iter_mut().filter(|one| one.role == FieldRole::Bookkeeping && one.target.is_empty()) {
        let steps = steps(&one.pattern);
        if let Some(at) = steps.iter().position(|step| *step == "managedFields") {
            // When more than the times moves, the server is reordering the managers.
            let rest = if steps.last() == Some(&"time") { "[*].time" } else { "" };
            one.pattern = joined(&steps[..=at]) + rest;
        }
    }
    let depth = noise.iter().map(|one| steps(&one.pattern).len()).max().unwrap_or(0);
    // The first two steps name a body and a part of it. An index into a JSON patch means no one field.
    for at in 2..depth {
        let mut families = BTreeMap::<(String, NoiseKind), Vec<usize>>::new();
        for (number, one) in noise.iter().enumerate().filter(|(_, one)| one.target.is_empty()) {
            let mut steps = steps(&one.pattern);
            // The last step says what the value is, so it stays.
            if at + 1 < steps.len() {
                steps[at] = wildcard_for(steps[at]);
                families.entry((joined(&steps), one.sort)).or_default().push(number);
            }
        }
        for ((pattern, sort), members) in families {
            let is_index = steps(&pattern)[at] == "[*]";
            let least = if is_index && sort == NoiseKind::Time { 1 } else { 8 };
            if members.len() >= least && !meaningful.iter().any(|path| covers(&pattern, path)) {
                members.into_iter().for_each(|number| noise[number].pattern.clone_from(&pattern));
            }
        }
    }
    noise.sort_by(|a, b| (&a.pattern, &a.target).cmp(&(&b.pattern, &b.target)));
    let mut kept: Vec<Noise> = Vec::new();
    for one in noise {
        if !kept.iter().any(|wider| wider.target == one.target && covers(&wider.pattern, &one.pattern)) {
            kept.push(one);
        }
    }
    kept
}
