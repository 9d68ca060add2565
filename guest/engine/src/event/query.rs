//! The query parameters of a request's URI, as they are written.

use crate::bytes::{Span, after, digit_count, split_at_byte};

#[derive(Clone, Copy)]
pub(crate) struct Parameter<'a> {
    pub name: &'a [u8],
    pub value: &'a [u8],
    /// `name=value` in the URI.
    pub place: Span,
}

impl Parameter<'_> {
    pub fn value_place(&self) -> Span {
        Span::new(self.place.end() - self.value.len(), self.place.end())
    }
}

pub(crate) fn parameters(uri: &[u8], path_length: usize) -> impl Iterator<Item = Parameter<'_>> {
    let mut at = path_length + 1;
    core::iter::from_fn(move || {
        let rest = Some(after(uri, at)).filter(|rest| !rest.is_empty())?;
        let (written, _) = split_at_byte(rest, b'&');
        let (name, value) = split_at_byte(written, b'=');
        let place = Span::new(at, at + written.len());
        at = place.end() + 1;
        Some(Parameter { name, value, place })
    })
}

/// Whether a `resourceVersion` names a moment. An absent one and `0` mean other things.
pub(crate) fn is_later_version(version: &[u8]) -> bool {
    matches!(version, [b'1'..=b'9', ..]) && digit_count(version) == version.len()
}

/// Whether the API server takes this `resourceVersion` for none at all.
pub(crate) fn is_zero(version: &[u8]) -> bool {
    version.iter().all(|&byte| byte == b'0')
}
