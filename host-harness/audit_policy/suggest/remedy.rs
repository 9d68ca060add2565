//! The ways in which a rule can write less, and what each gives up.

use crate::audit_policy::language::{Level, Setting, Stage};

/// From the one that removes most, which is also the order of the rules.
#[derive(Clone, Copy, PartialEq)]
pub enum Remedy {
    /// Level None.
    Omit,
    WritesAtMetadata,
    ReadsAtMetadata,
    WritesAtRequest,
    /// The same level. Every remedy leaves out RequestReceived and managedFields.
    Trim,
}

impl Remedy {
    pub const ALL: [Self; 5] =
        [Self::Omit, Self::WritesAtMetadata, Self::ReadsAtMetadata, Self::WritesAtRequest, Self::Trim];

    pub fn highest_level(self) -> Level {
        match self {
            Self::Omit => Level::None,
            Self::WritesAtMetadata | Self::ReadsAtMetadata => Level::Metadata,
            Self::WritesAtRequest => Level::Request,
            Self::Trim => Level::RequestResponse,
        }
    }

    /// Never writes anything that `current` does not.
    pub fn applied_to(self, current: &Setting) -> Setting {
        if self == Self::Omit {
            return Setting::default();
        }
        let omit_stages = current.omit_stages.iter().copied().chain([Stage::RequestReceived]).collect();
        Setting { level: current.level.min(self.highest_level()), omit_stages, omit_managed_fields: true }
    }

    /// Whether a request, or what it changed, can no longer be seen. Such a rule selects only what the log shows.
    pub fn blinds(self) -> bool {
        matches!(self, Self::Omit | Self::WritesAtMetadata)
    }

    pub fn gives_up(self, has_writes: bool) -> &'static str {
        match self {
            Self::Omit if has_writes => {
                "every trace of these requests. A takeover or another change looks like a renewal to a Policy, \
                 and so does the same request with a stolen credential or from a new address"
            }
            Self::Omit => {
                "every trace of these reads, also of one with a stolen credential, from a new address or with \
                 a new user agent, and of one that is denied"
            }
            Self::WritesAtMetadata => {
                "what these writes contain. A real change then looks like the rest, and only who wrote which \
                 object, and when, is known"
            }
            Self::ReadsAtMetadata => "the answers to these reads. Who read what, when and from where stays",
            Self::WritesAtRequest => {
                "the responses to these writes, which hold the object as it was stored, and managedFields. Each \
                 request stays with its body"
            }
            Self::Trim => "managedFields in the bodies. Each outcome stays at its level",
        }
    }

    pub fn against_folding(self) -> &'static str {
        match self {
            Self::Omit => {
                "Folding is the safer way: it counts these requests, and passes each one that differs. Keep this \
                 rule only if the log is a burden before it reaches the shipper"
            }
            Self::WritesAtMetadata => {
                "Folding is the safer way: it passes each change with its bodies, and needs them to prove that \
                 the rest changed nothing. Keep this rule only if the log is a burden before it reaches the shipper"
            }
            Self::ReadsAtMetadata | Self::WritesAtRequest => {
                "Folding is safer only if you need the responses: a takeover or a stolen credential shows either way"
            }
            Self::Trim => "Folding is no safer: a takeover or a stolen credential shows either way",
        }
    }
}
