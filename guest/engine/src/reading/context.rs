//! What the parts of one event's comparison have in common.

use crate::digest::Seed;
use crate::event::Event;
use crate::policy::{Policy, Rule};

/// Stands for a value that has the form in which it is ignored. It cannot occur in UTF-8 either.
pub(super) const MASK: u8 = 0xfe;

/// What decides how an event's partly ignored strings are compared.
pub(super) struct Context<'a> {
    pub event: &'a Event<'a>,
    pub rule: Option<&'a Rule>,
    pub policy: &'a Policy,
    pub seed: Seed,
}
