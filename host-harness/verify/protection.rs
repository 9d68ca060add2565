//! The events that must arrive whole, stated a second time so that a slip in the engine's list shows.

use std::collections::BTreeMap;
use std::fmt;
use std::net::IpAddr;

use clap::ValueEnum;
use serde::de::IgnoredAny;

use crate::event::Event;

/// The names are those of a rule's `reach_protected`.
#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Protection {
    Person,
    Impersonation,
    CliClient,
    Unauthenticated,
    Forbidden,
    Anonymous,
    Interactive,
    TokenRequest,
    Secret,
    SelfReview,
    SensitiveWrite,
    CreateOrDelete,
    ServerError,
    PolicyViolation,
    Panic,
    Truncated,
}

impl fmt::Display for Protection {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.to_possible_value().map_or(Ok(()), |value| formatter.write_str(value.get_name()))
    }
}

const MACHINES: [&str; 19] = [
    "system:serviceaccount:*",
    "system:node:*",
    "system:apiserver",
    "system:kube-controller-manager",
    "system:kube-scheduler",
    "system:kube-proxy",
    "system:cloud-controller-manager",
    "system:aggregator",
    "system:kube-aggregator",
    "system:konnectivity-server",
    "system:node-problem-detector",
    "eks:*",
    "system:k3s-*",
    "system:rke2-*",
    "k3s-cloud-controller-manager",
    "rke2-cloud-controller-manager",
    "system:openshift-aggregator",
    "system:ovn-node:*",
    "system:multus:*",
];

const SENSITIVE_GROUPS: [&str; 4] = [
    "rbac.authorization.k8s.io",
    "admissionregistration.k8s.io",
    "certificates.k8s.io",
    "apiregistration.k8s.io",
];

pub fn covering(event: &Event, more_machines: &[String]) -> Vec<Protection> {
    let reference = &event.object_ref;
    let (group, resource, subresource) =
        (&*reference.api_group, &*reference.resource, &*reference.subresource);
    let user = &*event.user.username;
    let code = event.code().unwrap_or(0);
    let is_core = |name| group.is_empty() && resource == name;
    let is_anonymous = matches!(user, "system:anonymous" | "system:unsecured");
    let is_machine = MACHINES
        .into_iter()
        .chain(more_machines.iter().map(String::as_str))
        .any(|pattern| matches(pattern, user));
    let is_review = group.ends_with(".k8s.io") && resource.ends_with("reviews");
    let is_system_config = is_core("configmaps")
        && reference.namespace == "kube-system"
        && matches!(&*reference.name, "aws-auth" | "coredns");
    let is_resumed_watch = event.verb == "watch"
        && event.parameter("resourceVersion").is_some_and(|version| !matches!(&*version, "" | "0"));
    let annotations: BTreeMap<String, IgnoredAny> =
        event.annotations.and_then(|json| serde_json::from_str(json.get()).ok()).unwrap_or_default();
    let is_annotated = |key| annotations.contains_key(key);

    let applies = |protection: &Protection| match protection {
        Protection::Person => !is_machine && !is_anonymous && !user.is_empty() && !is_server_lock(event),
        Protection::Impersonation => event.impersonated_user.is_some(),
        Protection::CliClient => {
            !is_anonymous && ["kubectl", "curl/"].iter().any(|client| event.user_agent.starts_with(client))
        }
        Protection::Unauthenticated => code == 401,
        Protection::Forbidden => code == 403,
        Protection::Anonymous => is_anonymous && !is_health_probe(event),
        Protection::Interactive => {
            group.is_empty()
                && matches!(
                    subresource,
                    "exec" | "attach" | "portforward" | "proxy" | "log" | "ephemeralcontainers"
                )
        }
        Protection::TokenRequest => is_core("serviceaccounts") && subresource == "token",
        Protection::Secret => is_core("secrets") && !is_resumed_watch,
        Protection::SelfReview => is_review && resource.starts_with("selfsubject"),
        Protection::SensitiveWrite => {
            let is_account = is_core("serviceaccounts") && subresource.is_empty();
            event.is_write() && (SENSITIVE_GROUPS.contains(&group) || is_account || is_system_config)
        }
        Protection::CreateOrDelete => {
            let is_created_or_deleted =
                code == 201 || matches!(&*event.verb, "create" | "delete" | "deletecollection");
            event.is_write() && is_created_or_deleted && event.succeeded() && !is_review
        }
        Protection::ServerError => event.is_write() && code >= 500,
        Protection::PolicyViolation => {
            is_annotated("pod-security.kubernetes.io/audit-violations")
                || is_annotated("validation.policy.admission.k8s.io/validation_failure")
        }
        Protection::Panic => event.stage == "Panic",
        Protection::Truncated => is_annotated("audit.k8s.io/truncated"),
    };
    Protection::value_variants().iter().copied().filter(applies).collect()
}

fn is_health_probe(event: &Event) -> bool {
    matches!(event.path().split('/').nth(1), Some("healthz" | "livez" | "readyz"))
}

/// RKE2 and k3s servers hold their own locks under the administrator's name.
fn is_server_lock(event: &Event) -> bool {
    let reference = &event.object_ref;
    let address = event.address().parse::<IpAddr>().ok();
    event.user.username == "system:admin"
        && address.is_some_and(|address| address.to_canonical().is_loopback())
        && matches!(&*event.verb, "get" | "update")
        && matches!(&*reference.resource, "configmaps" | "leases")
        && reference.namespace == "kube-system"
        && matches!(&*reference.name, "rke2" | "rke2-etcd" | "k3s" | "k3s-etcd" | "cattle-controllers")
}

/// `*` stands for any text.
fn matches(pattern: &str, text: &str) -> bool {
    let Some((first, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, last) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inner = text.strip_prefix(first).and_then(|text| text.strip_suffix(last));
    let after = |text, part: &str| str::split_once(text, part).map(|(_, after)| after);
    inner.and_then(|inner| middle.split('*').try_fold(inner, after)).is_some()
}
