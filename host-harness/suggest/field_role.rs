//! Where in an event a field lies, which decides how much its changes can mean.

use crate::event::path::steps;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FieldRole {
    /// Versions and `managedFields`.
    Bookkeeping,
    /// What a controller says about its work: a status, an annotation, an error's message.
    Report,
    /// A ConfigMap's data, and any part of a body that is not known.
    Data,
    /// What the cluster is told to do.
    Spec,
    /// A spec in which any change starts or stops pods.
    Workload,
    Parameter,
    /// Which object the request was about.
    ObjectName,
    /// Who asked, from where, and on what authority.
    Caller,
}

const SPECS: [&str; 6] = ["spec", "rules", "subjects", "webhooks", "subsets", "endpoints"];
/// With `status` and `metadata`: the parts of an error, and of an Event object.
const REPORTS: [&str; 9] =
    ["status", "metadata", "message", "details", "note", "count", "series", "lastTimestamp", "eventTime"];

impl FieldRole {
    /// `target` is where a JSON patch puts the value, if it is in one.
    pub fn of(path: &str, target: &str) -> Self {
        match steps(path).as_slice() {
            ["objectRef", "resourceVersion"] => Self::Bookkeeping,
            ["objectRef" | "requestURI", ..] => Self::ObjectName,
            ["parameters", ..] => Self::Parameter,
            ["responseStatus", ..] => Self::Report,
            ["annotations", key, ..] if key.contains(".admission.k8s.io/") => Self::Data,
            ["requestObject", _, "value", rest @ ..] if !target.is_empty() => {
                Self::in_body(&target.split('/').skip(1).chain(rest.iter().copied()).collect::<Vec<_>>())
            }
            ["responseObject", "items", _, rest @ ..] | ["requestObject" | "responseObject", rest @ ..] => {
                Self::in_body(rest)
            }
            _ => Self::Caller,
        }
    }

    fn in_body(steps: &[&str]) -> Self {
        match steps {
            ["metadata", "resourceVersion" | "generation" | "managedFields", ..] => Self::Bookkeeping,
            ["status", ..] => Self::Report,
            // An annotation may hold a spec, as kubectl's last applied configuration does.
            [first, ..] if SPECS.contains(first) || steps.contains(&"spec") => {
                let runs = |step: &&str| ["template", "jobTemplate", "containers", "replicas"].contains(step);
                if steps.iter().any(runs) { Self::Workload } else { Self::Spec }
            }
            [first, ..] if REPORTS.contains(first) => Self::Report,
            _ => Self::Data,
        }
    }
}
