//! The events that no rule folds unless it names their protection.
//!
//! Published detection rules watch these, several by counting records, and none of them reads our counts.

use super::audit::{Event, ObjectRef};
use crate::bytes::{find, head, is, is_one_of, starts_with};
use crate::glob::{Glob, any_matches};

macro_rules! protections {
    ($($(#[$doc:meta])* $variant:ident = $name:literal,)+) => {
        /// Why an event is protected. Where several apply, the first one is reported.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum Protection {
            $($(#[$doc])* $variant,)+
        }

        impl Protection {
            pub(crate) const ALL: [Self; [$($name),+].len()] = [$(Self::$variant),+];

            /// The name that `reach_protected` takes.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)+ }
            }

            pub(crate) fn reason(self) -> &'static str {
                match self { $(Self::$variant => concat!("protected:", $name),)+ }
            }
        }
    };
}

protections! {
    Panic = "panic",
    Truncated = "truncated",
    /// Answered 401.
    Unauthenticated = "unauthenticated",
    Anonymous = "anonymous",
    Impersonation = "impersonation",
    /// Any identity that is not known to be a machine.
    Person = "person",
    /// Sent by kubectl, curl or the like.
    CliClient = "cli-client",
    /// Answered 403.
    Forbidden = "forbidden",
    /// exec, attach, portforward, proxy, log, ephemeral containers, and any upgraded connection.
    Interactive = "interactive",
    TokenRequest = "token-request",
    Secret = "secret",
    SelfReview = "self-review",
    SensitiveWrite = "sensitive-write",
    PolicyViolation = "policy-violation",
    /// A write answered 5xx, which may have happened all the same.
    ServerError = "server-error",
    CreateOrDelete = "create-or-delete",
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Protections(u32);

impl Protections {
    pub const NONE: Self = Self(0);
    pub const ALL: Self = Self((1 << Protection::ALL.len()) - 1);

    #[inline(always)]
    pub fn with(self, protection: Protection) -> Self {
        self.with_if(true, protection)
    }

    #[inline(always)]
    fn with_if(self, applies: bool, protection: Protection) -> Self {
        Self(self.0 | u32::from(applies) << protection as u32)
    }

    #[inline(always)]
    pub fn includes(self, other: Self) -> bool {
        other.0 & !self.0 == 0
    }

    pub fn iter(self) -> impl Iterator<Item = Protection> {
        Protection::ALL.into_iter().filter(move |&protection| self.includes(Self::NONE.with(protection)))
    }

    pub fn first(self) -> Option<Protection> {
        Protection::ALL.get(self.0.trailing_zeros() as usize).copied()
    }

    pub fn of(event: &Event, machines: &[Glob]) -> Self {
        let verb = &*event.verb;
        let anonymous = is_one_of!(&event.user, b"system:anonymous" | b"system:unsecured");
        let is_refused = event.is_refused() || event.code >= Some(500);
        let creates_or_deletes = is_one_of!(verb, b"create" | b"delete") || event.code == Some(201);
        let protections = event
            .annotation_keys
            .iter()
            .fold(Self::NONE, |all, key| all.with_annotation(key))
            .with_if(is(&event.stage, b"Panic"), Protection::Panic)
            .with_if(event.code == Some(401), Protection::Unauthenticated)
            .with_if(event.code == Some(403), Protection::Forbidden)
            .with_if(anonymous && !is_health_probe(event), Protection::Anonymous)
            .with_if(event.impersonated.is_some(), Protection::Impersonation)
            .with_if(!anonymous && !any_matches(machines, &event.user), Protection::Person)
            .with_if(!anonymous && is_cli_client(&event.user_agent), Protection::CliClient)
            .with_if(
                is_one_of!(verb, b"proxy" | b"connect") || event.code == Some(101),
                Protection::Interactive,
            )
            .with_if(is_denial_by_admission(&event.message), Protection::PolicyViolation)
            // It may have deleted some objects before it was refused.
            .with_if(is(verb, b"deletecollection"), Protection::CreateOrDelete)
            .with_if(!event.is_read && event.code.is_some_and(|code| code >= 500), Protection::ServerError)
            .with_if(
                creates_or_deletes && !is_refused && !event.is_delegated_review,
                Protection::CreateOrDelete,
            );
        match &event.object {
            Some(object) => protections.with_those_of(object, event),
            None => protections.with_if(starts_with(event.path(), b"/logs"), Protection::Interactive),
        }
    }

    fn with_those_of(self, object: &ObjectRef, event: &Event) -> Self {
        let (resource, subresource) = (&*object.resource, &*object.subresource);
        let interactive = is_one_of!(
            subresource,
            b"exec" | b"attach" | b"portforward" | b"proxy" | b"log" | b"ephemeralcontainers"
        );
        self.with_if(interactive, Protection::Interactive)
            .with_if(is(subresource, b"token") || is(resource, b"tokenrequests"), Protection::TokenRequest)
            .with_if(is(resource, b"secrets") && !event.is_resumed_watch(), Protection::Secret)
            .with_if(starts_with(resource, b"selfsubject"), Protection::SelfReview)
            .with_if(!event.is_read && is_sensitive(object), Protection::SensitiveWrite)
    }

    /// Adds what the key of one of the event's annotations says.
    fn with_annotation(self, key: &[u8]) -> Self {
        let signs: [&[u8]; 5] = [
            b"violation",
            b"validation_failure",
            b"failed-open",
            b"break-glass",
            b"pod-security.kubernetes.io/error",
        ];
        self.with_if(is(key, b"audit.k8s.io/truncated"), Protection::Truncated)
            .with_if(signs.iter().any(|sign| find(key, sign).is_some()), Protection::PolicyViolation)
    }
}

/// A webhook or an admission policy chooses its own code, so only the API server's words tell.
fn is_denial_by_admission(message: &[u8]) -> bool {
    let signs: [&[u8]; 3] = [b"admission webhook", b"AdmissionPolicy", b"violates PodSecurity"];
    !message.is_empty() && signs.iter().any(|sign| find(message, sign).is_some())
}

fn is_health_probe(event: &Event) -> bool {
    let is_under =
        |root: &[u8]| event.path().strip_prefix(root).is_some_and(|rest| matches!(rest, [] | [b'/', ..]));
    event.is_read
        && event.object.is_none()
        && (is_under(b"/healthz") || is_under(b"/livez") || is_under(b"/readyz"))
}

fn is_cli_client(user_agent: &[u8]) -> bool {
    let starts = |name: &[u8]| head(user_agent, name.len()).eq_ignore_ascii_case(name);
    match user_agent.first().map(u8::to_ascii_lowercase) {
        Some(b'k') => starts(b"kubectl") || starts(b"k9s"),
        Some(b'c') => starts(b"curl"),
        Some(b'o') => starts(b"oc/") || starts(b"oc.exe"),
        Some(b'w') => starts(b"wget"),
        Some(b'h') => starts(b"httpie"),
        _ => false,
    }
}

fn is_sensitive(object: &ObjectRef) -> bool {
    match (&*object.group, &*object.resource) {
        (b"rbac.authorization.k8s.io" | b"authorization.openshift.io", _)
        | (b"admissionregistration.k8s.io" | b"certificates.k8s.io" | b"apiregistration.k8s.io", _)
        | (b"", b"serviceaccounts") => true,
        (b"coordination.k8s.io", _) => false,
        _ => match &*object.namespace {
            b"kube-system" => {
                is_one_of!(&object.name, b"aws-auth" | b"kube-dns")
                    || find(&object.name, b"coredns").is_some()
            }
            b"openshift-dns" => is(&object.name, b"dns-default"),
            _ => false,
        },
    }
}
