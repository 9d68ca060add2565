//! What the current Policy writes of a whole kind of request, seen in the log or not.
//!
//! A new rule stands in front, so it must know this: else it could log a body that is left out today, or lower
//! an exception that the log happens not to show.

use std::collections::BTreeSet;

use super::kind::{Caller, Kind};
use crate::audit_policy::language::{AuditPolicy, Selector, Setting};

/// The groups of a caller.
#[derive(Default)]
pub struct Membership<'s> {
    pub always: BTreeSet<&'s str>,
    pub ever: BTreeSet<&'s str>,
}

/// Nothing if the Policy treats some of these requests differently from others.
pub fn setting(
    policy: &AuditPolicy,
    kind: &Kind,
    groups: &Membership,
    requests: &Selector,
) -> Option<Setting> {
    let mut found: Option<Setting> = None;
    let mut agrees = |setting: &Setting| found.get_or_insert_with(|| setting.clone()) == setting;
    for rule in &policy.rules {
        let Selector { users, user_groups, .. } = &rule.selector;
        let (is_named, may_be_named) = match &kind.caller {
            Caller::User(name) => (users.contains(name), users.contains(name)),
            Caller::Nodes => {
                (false, users.iter().any(|name| name.starts_with("system:node:") || name == "kubelet"))
            }
        };
        let selects = |is_named: bool, groups: &BTreeSet<&str>| {
            (users.is_empty() || is_named)
                && (user_groups.is_empty() || user_groups.iter().any(|group| groups.contains(&**group)))
        };
        if selects(may_be_named, &groups.ever) && rule.selector.meets_requests(requests) {
            if !agrees(&rule.setting) {
                return None;
            }
            if selects(is_named, &groups.always) && rule.selector.covers_requests(requests) {
                return found;
            }
        }
    }
    agrees(&Setting::default()).then(Setting::default)
}
