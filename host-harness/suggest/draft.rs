//! Turns what was observed of a stream into rules to try, each with the reasons not to trust it.

use std::collections::BTreeSet;

use super::field_role::FieldRole;
use super::noise::{Judgement, Noise, NoiseKind, judge};
use super::observation::{Object, Observation};
use super::rule::{Matchers, Rule, Writes};
use super::stream::{Outcome, Stream, is_literal};
use crate::event::{SECOND, Time};

/// An object with fewer events than this is in no loop.
const MIN_REPEATS: u32 = 4;
/// A rule lists its objects when there are at most this many, or up to `MAX_NAMES` when it must.
const FEW: usize = 4;
const MAX_NAMES: usize = 64;
const MAX_IGNORED: usize = 80;

#[derive(Clone)]
pub struct Draft {
    pub rule: Rule,
    /// Why the rule should be printed commented out. Each completes "because ...".
    pub risks: Vec<String>,
    /// Whether the rule takes objects whose names differ only in a generated part as one.
    pub merges_objects: bool,
}

impl Draft {
    /// The first match wins. A rule that reaches protected events matches the others too, so it goes last;
    /// a rule for dry runs goes before the one for the same writes in earnest.
    pub fn precedence(&self) -> (usize, Outcome) {
        (self.rule.stream.protections.len(), self.rule.stream.outcome)
    }
}

/// One stream, followed by its objects' names, and by those names without their generated parts.
pub struct Evidence {
    pub by_name: Observation,
    pub by_outline: Observation,
}

/// At most five drafts, the most careful first. `span` is the length of the log.
pub fn drafts(stream: &Stream, evidence: &Evidence, span: Time) -> Vec<Draft> {
    let Evidence { by_name, by_outline } = evidence;
    let judgement = judge(by_name);
    let mut drafts = Vec::new();
    let looping = looping(by_name, &judgement);
    let trusted: Vec<&Object> = looping
        .iter()
        .copied()
        .filter(|object| !stream.lacks_content() || is_heartbeat(stream, object, span))
        .collect();
    let safe: Vec<Noise> = judgement.noise.iter().filter(|noise| risk(noise).is_none()).cloned().collect();
    let leaves_some_out = safe.len() < judgement.noise.len() || trusted.len() < looping.len();
    if !trusted.is_empty() {
        drafts.push(draft(stream, by_name, &judgement, &trusted, safe));
    }

    let events =
        |objects: &[&Object]| objects.iter().map(|object| u64::from(object.rhythm.events)).sum::<u64>();
    if events(&looping) * 2 < events(&by_name.objects.values().collect::<Vec<_>>()) {
        drafts.extend(merging_draft(stream, by_outline));
    } else if leaves_some_out {
        let mut wide = draft(stream, by_name, &judgement, &looping, judgement.noise.clone());
        wide.risks.extend((trusted.len() < looping.len()).then(|| no_content_risk(stream)));
        drafts.push(wide);
    }
    drafts.retain(|draft| draft.rule.noise.len() <= MAX_IGNORED);
    if stream.outcome != Outcome::Written {
        return drafts;
    }
    let in_each_order = |draft: &Draft| {
        let orders: &[Writes] = match draft {
            _ if draft.merges_objects => &[Writes::Any],
            _ if draft.risks.is_empty() && !stream.lacks_content() => {
                &[Writes::Consecutive, Writes::Cycle, Writes::Any]
            }
            _ => &[Writes::Consecutive, Writes::Cycle],
        };
        orders.iter().map(|&writes| with_order(draft.clone(), writes, &judgement)).collect::<Vec<_>>()
    };
    drafts.iter().flat_map(in_each_order).collect()
}

fn looping<'a>(observation: &'a Observation, judgement: &Judgement) -> Vec<&'a Object> {
    let is_quiet =
        |object: &Object| judgement.quiet.contains(&(object.namespace.clone(), object.name.clone()));
    let loops = |object: &&Object| object.rhythm.events >= MIN_REPEATS && !is_quiet(object);
    observation.objects.values().filter(loops).collect()
}

/// Without content, only an object's kind and rhythm can show that its writes are a heartbeat.
fn is_heartbeat(stream: &Stream, object: &Object, span: Time) -> bool {
    let rhythm = &object.rhythm;
    let goes_on = rhythm.events >= 20
        && rhythm.span >= (span / 10).min(300 * SECOND)
        && rhythm.longest_pause <= rhythm.span / 4;
    let on_a_timer = f64::from(rhythm.even_pauses) >= 0.7 * f64::from(rhythm.events);
    match stream.resource.as_str() {
        "coordination.k8s.io/leases" => goes_on,
        "core/configmaps" | "core/endpoints" => goes_on && on_a_timer,
        resource => goes_on && resource.ends_with("/status"),
    }
}

fn no_content_risk(stream: &Stream) -> String {
    format!(
        "at level {} the log does not show what these writes change, so a real change would be counted like \
         the rest. To tell them apart, log them at level Request and run suggest again",
        stream.level
    )
}

/// Why ignoring the field could hide a real change.
fn risk(noise: &Noise) -> Option<String> {
    let reason = match (noise.role, noise.sort) {
        (FieldRole::Caller, _) => "says who made the request",
        (FieldRole::ObjectName, _) => {
            "says which object it was, so counts by object would no longer be exact"
        }
        (FieldRole::Workload, _) => "starts or stops pods whenever it changes",
        (FieldRole::Spec, NoiseKind::Time | NoiseKind::Counter) => return None,
        (FieldRole::Spec, _) => "is part of a spec",
        (_, NoiseKind::Document) | (FieldRole::Data, NoiseKind::Message) => {
            "is a text in which a real change could hide"
        }
        (FieldRole::Parameter, _) if is_selector(noise) && selector_matchers(noise).is_none() => {
            "says what was read"
        }
        _ => return None,
    };
    Some(format!("it ignores {}, which {reason}", noise.pattern))
}

fn is_selector(noise: &Noise) -> bool {
    noise.pattern.ends_with("Selector")
}

/// Matchers for the selector's fixed start, so that a wider list by the same caller still passes.
fn selector_matchers(noise: &Noise) -> Option<Vec<String>> {
    let (start, _) = noise.outline.split_once('#')?;
    let name = noise.pattern.strip_prefix("parameters.")?;
    // Parameters are matched as the client wrote them, and client-go percent-encodes.
    let spellings = [form_urlencoded::byte_serialize(start.as_bytes()).collect(), start.to_owned()];
    (start.contains('=') && is_literal(start) && noise.sort != NoiseKind::Message)
        .then(|| spellings.map(|start| format!("{name}={start}*")).into())
}

fn draft(
    stream: &Stream,
    observation: &Observation,
    judgement: &Judgement,
    objects: &[&Object],
    noise: Vec<Noise>,
) -> Draft {
    let listed = |part, limit| match Observation::distinct(objects, part) {
        values if observation.is_partial || values.len() > limit => Vec::new(),
        values if values.iter().any(|value| value.is_empty() || !is_literal(value)) => Vec::new(),
        values => values.into_iter().map(String::from).collect(),
    };
    let must_name = stream.lacks_content() || !judgement.quiet.is_empty();
    let limit = if must_name { MAX_NAMES } else { FEW };
    let mut matchers = Matchers {
        namespaces: listed(|object| &object.namespace, limit),
        names: listed(|object| &object.name, limit),
        ..Matchers::default()
    };
    if stream.outcome == Outcome::DryRun {
        matchers.parameters.push("dryRun=All".into());
    } else {
        matchers.parameters.extend(
            noise.iter().filter(|noise| is_selector(noise)).find_map(selector_matchers).unwrap_or_default(),
        );
    }

    let mut risks = Vec::new();
    if !stream.protections.is_empty() {
        risks.push(format!("it reaches protected events ({})", stream.protections.join(", ")));
        if stream.user.is_empty() || stream.protections.iter().any(|name| name == "person") {
            matchers.source_ips = listed(|object| &object.address, FEW);
            matchers.source_ips.retain(|address| address.parse::<std::net::IpAddr>().is_ok());
            matchers.user_agents = listed(|object| &object.user_agent, FEW);
        }
    }
    // One reason of a kind is enough: the same field is often in both bodies.
    let mut roles = Vec::new();
    for one in &noise {
        if let Some(risk) = risk(one).filter(|_| !roles.contains(&one.role)) {
            roles.push(one.role);
            risks.push(risk);
        }
    }
    let allows = |matchers: &[String], value: &String| matchers.is_empty() || matchers.contains(value);
    let matches = |(namespace, name): (&String, &String)| {
        allows(&matchers.namespaces, namespace) && allows(&matchers.names, name)
    };
    if judgement.quiet.iter().any(|(namespace, name)| matches((namespace, name))) {
        risks.push(
            "it ignores a field that is noise in most of these objects, but changes rarely in some".into(),
        );
    }
    if stream.lacks_content() && matchers.names.is_empty() {
        risks.push(no_content_risk(stream));
    }
    let rule = Rule {
        name: String::new(),
        stream: stream.clone(),
        every_outcome: false,
        matchers,
        noise,
        writes: Writes::Consecutive,
        window: None,
    };
    Draft { rule, risks, merges_objects: false }
}

/// For a flood in which each event is about a new object with a generated name.
fn merging_draft(stream: &Stream, by_outline: &Observation) -> Option<Draft> {
    let judgement = judge(by_outline);
    let families = looping(by_outline, &judgement);
    if families.is_empty() || judgement.noise.iter().all(|noise| noise.role != FieldRole::ObjectName) {
        return None;
    }
    let mut draft = draft(stream, by_outline, &judgement, &families, judgement.noise.clone());
    let starts = families.iter().filter_map(|family| family.name.split('#').next());
    let names: BTreeSet<String> =
        starts.map(|start| format!("{}*", start.split('*').next().unwrap_or(""))).collect();
    draft.rule.matchers.names =
        if names.len() <= MAX_NAMES { names.into_iter().collect() } else { Vec::new() };
    draft.merges_objects = true;
    Some(draft)
}

fn with_order(mut draft: Draft, writes: Writes, judgement: &Judgement) -> Draft {
    draft.rule.writes = writes;
    let matters = |role: &FieldRole| {
        writes != Writes::Consecutive
            && matches!(role, FieldRole::Spec | FieldRole::Workload | FieldRole::Data)
    };
    if let Some((path, _)) = judgement.alternating.iter().find(|(_, role)| matters(role)) {
        draft.risks.push(format!("{path} goes back and forth, and each turn is a real change"));
    }
    draft
}
