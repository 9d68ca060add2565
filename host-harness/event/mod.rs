//! A borrowed view of an audit event's envelope. The bodies stay unparsed.

mod canonical;
mod cut_short;
pub mod diff;
pub mod difference;
pub mod fields;
mod folded;
pub mod form;
mod log_fields;
mod log_line;
mod log_time;
pub mod novelty;
pub mod path;
mod prefix;
pub mod repeated_keys;
mod text;
mod time;
pub mod write;

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::value::RawValue;

pub use canonical::canonical;
pub use cut_short::before_the_cut;
pub use folded::Folded;
pub use log_line::{LogLine, starts_log_entry, without_numbers};
pub use log_time::TIME_KEYS;
pub use prefix::split_prefix;
pub use text::{Text, is_unprintable, printable};
pub use time::{
    MINUTE, SECOND, Time, format_time, has_year, minute_of, parse_moment, parse_stored_time, parse_time,
};

/// The top-level fields of `audit.k8s.io/v1`, which no shipper adds.
pub const AUDIT_FIELDS: [&str; 19] = [
    "kind",
    "apiVersion",
    "level",
    "auditID",
    "stage",
    "requestURI",
    "verb",
    "user",
    "impersonatedUser",
    "authenticationMetadata",
    "sourceIPs",
    "userAgent",
    "objectRef",
    "responseStatus",
    "requestObject",
    "responseObject",
    "requestReceivedTimestamp",
    "stageTimestamp",
    "annotations",
];

pub const ALL_NODES: &str = "system:node:*";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Event<'a> {
    #[serde(borrow)]
    pub folded: Option<Folded<'a>>,
    #[serde(rename = "auditID")]
    pub audit_id: Text<'a>,
    pub level: Text<'a>,
    pub stage: Text<'a>,
    #[serde(rename = "requestURI")]
    pub request_uri: Text<'a>,
    pub verb: Text<'a>,
    #[serde(deserialize_with = "null_as_default")]
    pub user: User<'a>,
    pub impersonated_user: Option<User<'a>>,
    #[serde(rename = "sourceIPs", deserialize_with = "null_as_default")]
    pub source_ips: Vec<Text<'a>>,
    pub user_agent: Text<'a>,
    #[serde(deserialize_with = "null_as_default")]
    pub object_ref: ObjectRef<'a>,
    pub response_status: Option<Status>,
    pub request_object: Option<&'a RawValue>,
    pub response_object: Option<&'a RawValue>,
    pub request_received_timestamp: Text<'a>,
    pub stage_timestamp: Text<'a>,
    pub annotations: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct User<'a> {
    #[serde(borrow)]
    pub username: Text<'a>,
    #[serde(deserialize_with = "null_as_default")]
    pub groups: Vec<Text<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ObjectRef<'a> {
    #[serde(borrow)]
    pub api_group: Text<'a>,
    pub resource: Text<'a>,
    pub subresource: Text<'a>,
    pub namespace: Text<'a>,
    pub name: Text<'a>,
    pub resource_version: Text<'a>,
}

#[derive(Deserialize)]
pub struct Status {
    pub code: Option<u16>,
}

fn null_as_default<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: serde::Deserializer<'de>,
    T: Deserialize<'de> + Default,
{
    Ok(Option::deserialize(deserializer)?.unwrap_or_default())
}

/// Whether a path into an event leads to the ID of the caller's token or certificate, which changes when that is renewed.
pub fn is_credential_id(path: &str) -> bool {
    path.starts_with(r#"user.extra."authentication.kubernetes.io/credential-id""#)
}

/// Whether installers hand this name to people. Such a caller is never offered as a machine.
pub fn is_administrator(user: &str) -> bool {
    ["system:admin", "kubernetes-admin", "kubernetes-super-admin", "kube:admin", "admin", "masterclient"]
        .contains(&user)
}

impl<'a> Event<'a> {
    /// Nothing if the line is not an audit event, by itself or behind a prefix.
    pub fn parse(line: &'a [u8]) -> Option<Self> {
        Self::parse_json(line).or_else(|| match split_prefix(line) {
            ([], _) => None,
            (_, json) => Self::parse_json(json),
        })
    }

    fn parse_json(line: &'a [u8]) -> Option<Self> {
        // serde would also fill a struct from an array.
        if !line.trim_ascii_start().starts_with(b"{") {
            return None;
        }
        let event: Self = serde_json::from_str(str::from_utf8(line).ok()?).ok()?;
        let has_id_or_stage = !event.audit_id.is_empty() || !event.stage.is_empty();
        (has_id_or_stage && !event.verb.is_empty()).then_some(event)
    }

    pub fn code(&self) -> Option<u16> {
        self.response_status.as_ref()?.code
    }

    pub fn time(&self) -> Option<Time> {
        parse_stored_time(&self.stage_timestamp)
    }

    /// The last of the source addresses, the only one that a client cannot set.
    pub fn address(&self) -> &str {
        self.source_ips.last().map_or("", |address| address)
    }

    /// The user, or `ALL_NODES` for a kubelet: each has a name of its own, and they all run the same code.
    pub fn actor(&self) -> &str {
        if self.user.username.starts_with("system:node:") { ALL_NODES } else { &self.user.username }
    }

    /// Whether the caller has an administrator's name, or is in a group that installers give all rights.
    pub fn is_by_an_administrator(&self) -> bool {
        let has_all_rights = |group: &Text| {
            ["system:masters", "kubeadm:cluster-admins", "system:cluster-admins"].contains(&&**group)
        };
        is_administrator(&self.user.username) || self.user.groups.iter().any(has_all_rights)
    }

    /// The URI without its query.
    pub fn path(&self) -> &str {
        self.request_uri.split_once('?').map_or(&self.request_uri, |(path, _)| path)
    }

    pub fn parameter(&self, name: &str) -> Option<Cow<'_, str>> {
        let (_, query) = self.request_uri.split_once('?')?;
        form_urlencoded::parse(query.as_bytes()).find(|(found, _)| found == name).map(|(_, value)| value)
    }

    /// As a policy names it: `pods`, `apps/deployments/status`. Empty for a non-resource URL.
    pub fn resource(&self) -> String {
        let ObjectRef { api_group, resource, subresource, .. } = &self.object_ref;
        joined(&[api_group, resource, subresource])
    }

    /// The object's name. One that the server generated is only in the answer to the `create`.
    pub fn name(&self) -> Cow<'_, str> {
        let generated = || {
            let answer = self.response_object.filter(|_| self.verb == "create")?;
            let answer: serde_json::Value = serde_json::from_str(answer.get()).ok()?;
            Some(answer["metadata"]["name"].as_str()?.to_owned())
        };
        match &*self.object_ref.name {
            "" => generated().unwrap_or_default().into(),
            name => name.into(),
        }
    }

    /// `namespace/name`, or the one of them that there is.
    pub fn object(&self) -> String {
        joined(&[&self.object_ref.namespace, &self.object_ref.name])
    }

    pub fn is_about_a_lease(&self) -> bool {
        self.object_ref.resource == "leases" && self.object_ref.api_group == "coordination.k8s.io"
    }

    /// Whether the API server logs it once when its answer starts, and again when it ends.
    pub fn is_long_running(&self) -> bool {
        self.verb == "watch"
            || matches!(&*self.object_ref.subresource, "attach" | "exec" | "log" | "portforward" | "proxy")
    }

    pub fn succeeded(&self) -> bool {
        self.code().is_some_and(|code| (200..300).contains(&code))
    }
}

fn joined(parts: &[&str]) -> String {
    let present: Vec<&str> = parts.iter().copied().filter(|part| !part.is_empty()).collect();
    present.join("/")
}
