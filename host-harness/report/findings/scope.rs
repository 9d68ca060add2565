//! Which of a caller's events a finding is about.

use crate::event::Event;

#[derive(Clone)]
pub enum Scope {
    /// No fix is known to remove any of them.
    Unknown,
    Requests {
        verbs: &'static [&'static str],
        resources: Vec<String>,
    },
    Answered(u16),
}

impl Scope {
    pub const WRITES: &[&str] = &["create", "update", "patch", "delete", "deletecollection"];

    /// `resources` are without group and subresource.
    pub fn requests<'r>(
        verbs: &'static [&'static str],
        resources: impl IntoIterator<Item = &'r str>,
    ) -> Self {
        Self::Requests { verbs, resources: resources.into_iter().map(String::from).collect() }
    }

    pub fn covers(&self, event: &Event) -> bool {
        match self {
            Self::Unknown => false,
            Self::Requests { verbs, resources } => {
                verbs.contains(&&*event.verb) && resources.iter().any(|it| *it == *event.object_ref.resource)
            }
            Self::Answered(code) => event.code() == Some(*code),
        }
    }
}
