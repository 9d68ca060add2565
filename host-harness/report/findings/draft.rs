//! A finding before it is priced.

use super::finding::{Finding, Kind, Severity};
use super::fix::Fix;
use super::load::Load;
use super::scope::Scope;
use crate::report::scale::{Scale, rounded};
use crate::report::words::percent_of;

pub struct Draft {
    pub kind: Kind,
    pub severity: Severity,
    pub user: String,
    pub subject: String,
    pub title: String,
    pub evidence: String,
    pub fix: Fix,
    pub load: Load,
    pub scope: Scope,
}

impl Draft {
    pub fn priced(self, scale: &Scale) -> Finding {
        let Self { kind, severity, user, subject, title, evidence, fix, load, scope } = self;
        let (brief_fix, fix) = fix.on(scale.platform, &user, severity != Severity::Normal);
        Finding {
            kind,
            severity,
            trend: None,
            user,
            subject,
            title,
            evidence,
            fix,
            brief_fix,
            part: scale.part(load.amount),
            requests_per_hour: load.per_hour(),
            percent_of_events_folded: rounded(percent_of(load.folded, load.amount.events), 3),
            scope,
        }
    }
}
