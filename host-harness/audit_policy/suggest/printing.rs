//! Prints the suggested Policy, with its figures and what it gives up in comments.

use super::choice::Chosen;
use super::remedy::Remedy;
use super::{Saved, Suggestion};
use crate::audit_policy::file::{AuditPolicyFile, indent};
use crate::audit_policy::language::{AuditPolicy, Stage};
use crate::audit_policy::parse::parse;
use crate::audit_policy::spelling::comment;

use crate::envelope::Platform;
use crate::words::{counted, percent, percent_of, size};

const WHERE_IT_GOES: [&str; 6] = [
    "Put it on every control-plane node, and restart the API servers one at a time:",
    "  kubeadm: /etc/kubernetes/audit-policy.yaml. Name it as audit-policy-file in apiServer.extraArgs, and mount \
     it with apiServer.extraVolumes.",
    "  RKE2: /etc/rancher/rke2/audit-policy.yaml. Name it as audit-policy-file in /etc/rancher/rke2/config.yaml, \
     and restart rke2-server.",
    "  k3s: /var/lib/rancher/k3s/server/audit.yaml. Add audit-policy-file=PATH to kube-apiserver-arg in \
     /etc/rancher/k3s/config.yaml, and restart k3s.",
    "  kOps: add it to spec.fileAssets, name its path as spec.kubeAPIServer.auditPolicyFile, and roll the control \
     plane.",
    "EKS, AKS and GKE take no Policy, and OpenShift only one of its own profiles.",
];

const MANAGED: &str = "This log comes from a managed control plane, which takes no Policy of yours. There, only a fix of \
    the caller makes the API server write less.";

const STAND_IN: &str = "A stand-in for your current Policy, which was not given: it writes what this log shows. It \
    cannot know what yours leaves out or treats specially. Before you use this file, print it again with \
    --audit-policy CURRENT.yaml.";

impl Suggestion {
    pub(super) fn print(&self, current: Option<&AuditPolicyFile>, platform: Option<Platform>) -> String {
        let new = self.chosen.iter().zip(&self.saved).map(|(chosen, saved)| self.new_rule(chosen, *saved));
        let new: String = new.collect();
        let policy = current.and_then(|file| self.spliced(file, &new)).unwrap_or_else(|| {
            let title = comment(if current.is_some() { "The current rules." } else { STAND_IN });
            let rules = self.policy.rules[self.chosen.len()..].iter().map(|rule| self.policy.spell(rule));
            [self.policy.head(), new, title, rules.collect()].concat()
        });
        let is_managed = platform.is_some_and(Platform::is_managed);
        let place = if is_managed { &[MANAGED][..] } else { &WHERE_IT_GOES };
        let paragraphs =
            [self.summary(current), place.iter().map(|&it| it.into()).collect()].join(&String::new());
        paragraphs.iter().map(|paragraph| comment(paragraph)).collect::<String>() + &policy
    }

    /// The file as its author wrote it, with the new rules in front. Nothing if its layout is not a plain block.
    fn spliced(&self, file: &AuditPolicyFile, new: &str) -> Option<String> {
        let lines: Vec<&str> = file.text.lines().collect();
        let first = file.rule_lines.first()? - 1;
        let margin = " ".repeat(indent(lines[first]));
        let after_key = lines[..first].iter().rposition(|line| line.trim_start().starts_with("rules:"))? + 1;
        let title = if new.is_empty() { String::new() } else { comment("The current rules.") };
        let new =
            new.lines().chain(title.lines()).map(|line| format!("{margin}{line}").trim_end().to_owned());
        let old = |lines: &[&str]| Vec::from_iter(lines.iter().map(|&line| String::from(line)));
        let text =
            [old(&lines[..after_key]), new.collect(), old(&lines[after_key..])].concat().join("\n") + "\n";
        let spelled = |policy: &AuditPolicy| Vec::from_iter(policy.rules.iter().map(|it| policy.spell(it)));
        parse(&text).is_ok_and(|read| spelled(&read) == spelled(&self.policy)).then_some(text)
    }

    fn summary(&self, current: Option<&AuditPolicyFile>) -> Vec<String> {
        let (before, after) = (self.before, self.written.bytes);
        let times = |bytes: u64| match bytes {
            0 => "nothing".into(),
            _ => format!("{} ({:.1}x smaller)", size(bytes), before as f64 / bytes as f64),
        };
        let mut paragraphs = vec![match self.chosen.len() {
            0 => "auditfold suggests no new rule: none would remove 2% of this log and leave its protected events \
                  alone."
                .into(),
            rules => format!(
                "An audit Policy from auditfold suggest: {} in front of the current ones. Of this log's {}, the API \
                 server would write {}. Folded, that is {}; folding alone gives {}.",
                counted(rules as u64, "new rule"),
                size(before),
                times(after),
                times(self.folded.bytes),
                times(self.folded_before.bytes),
            ),
        }];
        if let Some(file) = current.filter(|_| before < self.recorded.bytes) {
            paragraphs.push(format!(
                "This log was not written under {}, which by itself would remove {} of it. The figures here start \
                 from what is left.",
                file.name,
                size(self.recorded.bytes - before),
            ));
        }
        if !self.chosen.is_empty() {
            paragraphs.push(
                "No new rule touches a protected event of this log. But a Policy sees only the caller, the verb and \
                 the object, so read what each rule gives up, and try the file with auditfold replay LOG \
                 --audit-policy FILE."
                    .into(),
            );
        }
        paragraphs
    }

    fn new_rule(&self, chosen: &Chosen, saved: Saved) -> String {
        let Chosen { rule, remedy, has_writes, given_up, shortened, answered_changes, folded_share } = chosen;
        let stage = if saved.has_stages && rule.setting.writes(Stage::ResponseComplete) {
            " Without the stage RequestReceived, a request that never ends leaves no event."
        } else {
            ""
        };
        let mut paragraphs = vec![
            format!(
                "Saves {} ({}) on {}.",
                size(saved.bytes),
                percent(percent_of(saved.bytes, self.before)),
                rule.selector.describe(),
            ),
            format!("Gives up {}.{stage}", remedy.gives_up(*has_writes)),
        ];
        if *remedy == Remedy::WritesAtRequest && *answered_changes > 0 {
            paragraphs.push(format!(
                "In this log that is the response to {}.",
                counted(*answered_changes, "real change")
            ));
        }
        for (title, examples) in [
            ("Given up in this log, by auditID:", given_up),
            (
                "These stand out from a flood in this log. They are still written, and their responses given up:",
                shortened,
            ),
        ] {
            paragraphs.extend((!examples.is_empty()).then(|| title.into()));
            paragraphs.extend(examples.iter().map(|example| format!("  {}", example.sentence())));
        }
        let share = percent(100.0 * folded_share);
        paragraphs.push(format!(
            "{}. By itself it removes {share} of these requests' bytes.",
            remedy.against_folding()
        ));
        paragraphs.iter().map(|paragraph| comment(paragraph)).collect::<String>()
            + &self.policy.spell(rule)
            + "\n"
    }
}
