//! What is valid in a policy but deserves a second look.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use super::document::{self, Entry};
use super::parse::{rule_tables, without_bom};
use super::parse_rule::reaches;
use super::path::{Path, Step};
use super::{Policy, Remark, Rule, RuleAction, Writes, builtin::PRESETS};
use crate::event::Protections;
use crate::glob::Glob;

/// The top-level fields of an event.
const EVENT_FIELDS: &str = r#"{"kind":"","apiVersion":"","level":"","auditID":"","requestURI":"","user":"",
    "sourceIPs":"","userAgent":"","objectRef":"","responseStatus":"","requestObject":"","responseObject":"",
    "requestReceivedTimestamp":"","stageTimestamp":"","annotations":"","authenticationMetadata":""}"#;

const ORIGIN_FIELDS: &str = r#"{"sourceIPs":[0],"userAgent":0,"user":{"extra":""}}"#;

impl Policy {
    /// The warnings about the policy in `text`, or its error.
    pub fn warnings(text: &str) -> Result<Vec<Remark>, Remark> {
        let policy = Self::parse(text)?;
        let text = without_bom(text);
        let table = document::parse(text)?;
        let entries = document::entries(text, &table);
        let mut warnings = Vec::new();
        for entry in &entries {
            match entry.key {
                "presets" => warnings.extend(entry.list()?.iter().flat_map(preset_warnings)),
                "machines" => warnings.extend(entry.list()?.iter().filter_map(machine_warning)),
                _ => {}
            }
        }
        for (index, (table, rule)) in rule_tables(&entries)?.iter().zip(&policy.rules).enumerate() {
            let about =
                |entry: &Entry, what: String| entry.remark(format!("rule `{}` {what}", rule.label.name()));
            if let Some(earlier) = policy.rules.iter().take(index).find(|earlier| shadows(earlier, rule)) {
                let what = format!(
                    "is shadowed by rule `{}`, which comes first and matches all its events",
                    earlier.label.name()
                );
                warnings.push(about(table, what));
            }
            for entry in table.table().unwrap_or_default() {
                match entry.key {
                    "reach_protected" => warnings.extend(reach_warning(rule).map(|what| about(&entry, what))),
                    "action" if samples_writes(rule) => {
                        warnings.push(about(&entry, "samples writes, so real changes can be dropped".into()));
                    }
                    "ignore" => {
                        let items = entry.list()?;
                        warnings
                            .extend(items.iter().filter_map(|item| Some(about(item, ignore_warning(item)?))));
                    }
                    _ => {}
                }
            }
        }
        Ok(warnings)
    }
}

fn shadows(earlier: &Rule, later: &Rule) -> bool {
    // A keep rule after a fold rule still decides the protected events, but those pass anyway.
    let later_reach = if later.action == RuleAction::Keep { Protections::NONE } else { later.reach };
    earlier.matcher.covers(&later.matcher)
        && earlier.reach.includes(later_reach)
        && (earlier.writes != Writes::Unchanged || later.writes == Writes::Unchanged)
}

fn reach_warning(rule: &Rule) -> Option<String> {
    let names: Vec<&str> = rule.reach.iter().map(|protection| protection.name()).collect();
    let names = if rule.reach == Protections::ALL { "all of them".into() } else { names.join(", ") };
    (rule.action != RuleAction::Keep && !names.is_empty())
        .then(|| format!("reaches protected events: {names}"))
}

fn samples_writes(rule: &Rule) -> bool {
    let matcher = &rule.matcher;
    let is_write =
        |verb: &Glob| !["get", "list", "watch", "head"].iter().any(|read| verb.matches(read.as_bytes()));
    matches!(rule.action, RuleAction::Sample { .. })
        && (matcher.verbs.is_empty() || matcher.verbs.iter().any(is_write))
        && (matcher.codes.is_empty() || matcher.codes.iter().any(|codes| *codes.start() < 400))
}

fn preset_warnings(entry: &Entry) -> Vec<Remark> {
    let (Ok(name), Ok(source)) = (entry.string(), entry.choice(&PRESETS)) else { return Vec::new() };
    let warnings = rules_of(source).into_iter().filter_map(|rule| {
        Some(format!("preset `{name}`: rule `{}` {}", rule.label.name(), reach_warning(&rule)?))
    });
    warnings.map(|message| entry.remark(message)).collect()
}

fn rules_of(source: &str) -> Vec<Rule> {
    let mut policy = Policy::without_rules();
    policy.add(source).map(|()| policy.rules).unwrap_or_default()
}

fn machine_warning(entry: &Entry) -> Option<Remark> {
    let pattern = entry.string().ok()?;
    let people = ["system:admin", "kubernetes-admin", "someone@example.com"];
    let person = people.into_iter().find(|person| Glob::new(pattern).matches(person.as_bytes()))?;
    Some(entry.remark(format!("`machines` matches `{person}`, so a person's requests lose their protection")))
}

fn ignore_warning(entry: &Entry) -> Option<String> {
    let text = entry.string().ok()?.escape_debug();
    let path = entry.parsed(Path::parse).ok().filter(|path| path.parameter().is_none())?;
    let enters = |field: &str| {
        reaches(&path, &format!(r#"{{"requestObject":{{"{field}":""}},"responseObject":{{"{field}":""}}}}"#))
    };
    let any_depth = path.steps.iter().take(2).any(|step| *step == Step::AnyDepth);
    Some(if any_depth || enters("spec") {
        format!("ignores `{text}`, which reaches into `spec`: a real change there can be dropped")
    } else if enters("data") {
        format!("ignores `{text}`, which reaches into `data`: a real change there can be dropped")
    } else if reaches(&path, r#"{"objectRef":{"name":0,"namespace":0}}"#) {
        format!("ignores `{text}`, so its counts are not exact for each object")
    } else if reaches(&path, ORIGIN_FIELDS) {
        format!("ignores `{text}`, so a stolen credential can look like a repeat")
    } else if !reaches(&path, EVENT_FIELDS) {
        format!(
            "ignores `{text}`, which is not in an audit event; paths into a body start with `requestObject.` or `responseObject.`"
        )
    } else {
        return None;
    })
}
