//! The query parameters of a request's URI, as they are written.

use crate::bytes::{Span, after, digit_count, head, split_at_byte};

const MAX_PARAMETERS: usize = 1000;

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

/// Go reads no parameter of a query that has over 10,000, and a server can be set to fewer.
pub(crate) fn has_too_many_parameters(uri: &[u8]) -> bool {
    uri.len() > MAX_PARAMETERS && uri.iter().filter(|&&byte| byte == b'&').count() >= MAX_PARAMETERS
}

/// Where the version stands in a list's `continue` token, and what of the token's next key shares that place.
/// A token is `{"v":"meta.k8s.io/v1","rv":123,"start":"…"}` in Base64, which writes three bytes as four.
pub(crate) fn version_in_token(token: &[u8]) -> Option<(Span, &'static [u8])> {
    const UP_TO_VERSION: &[u8] = b"eyJ2IjoibWV0YS5rOHMuaW8vdjEiLCJydiI6";
    const MAX_GROUPS: usize = 7;
    let groups = token.strip_prefix(UP_TO_VERSION)?.as_chunks::<4>().0;
    for (index, group) in groups.iter().take(MAX_GROUPS).enumerate() {
        let bits = group.iter().try_fold(0, |bits, &letter| Some(bits << 6 | u32::from(sextet(letter)?)))?;
        let [_, bytes @ ..] = u32::to_be_bytes(bits);
        let rest = after(&bytes, digit_count(&bytes));
        if !rest.is_empty() {
            let place = Span::new(UP_TO_VERSION.len(), UP_TO_VERSION.len() + 4 * (index + 1));
            let expected = head(br#","s"#, rest.len());
            return (rest == expected).then_some((place, expected));
        }
    }
    None
}

fn sextet(letter: u8) -> Option<u8> {
    match letter {
        b'A'..=b'Z' => Some(letter - b'A'),
        b'a'..=b'z' => Some(letter - b'a' + 26),
        b'0'..=b'9' => Some(letter - b'0' + 52),
        _ => None,
    }
}

/// Whether the API server takes this `resourceVersion` for none at all.
pub(crate) fn is_zero(version: &[u8]) -> bool {
    version.iter().all(|&byte| byte == b'0')
}
