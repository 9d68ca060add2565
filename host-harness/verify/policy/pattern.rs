//! The patterns of a policy: for text, for resources and for addresses.

use std::net::IpAddr;

use crate::event::ObjectRef;

/// `*` stands for any text.
pub fn matches(pattern: &str, text: &str) -> bool {
    let Some((first, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, last) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inner = text.strip_prefix(first).and_then(|text| text.strip_suffix(last));
    let after = |text, part: &str| str::split_once(text, part).map(|(_, after)| after);
    inner.and_then(|inner| middle.split('*').try_fold(inner, after)).is_some()
}

/// `pattern` is in lower case, and in any of the spellings of `docs/policy.md`.
pub fn matches_resource(pattern: &str, object: &ObjectRef) -> bool {
    let fits = |group: &str, resource: &str, subresource: Option<&str>| {
        let subresource = subresource.unwrap_or(if resource == "*" { "*" } else { "" });
        matches(resource, &object.resource)
            && matches(subresource, &object.subresource)
            && matches(if group == "core" { "" } else { group }, &object.api_group)
    };
    let is_group = |name: &str| {
        name.contains('.')
            || matches!(name, "" | "core" | "apps" | "autoscaling" | "batch" | "extensions" | "policy")
    };
    let mut parts = pattern.split('/');
    match (parts.next().unwrap_or_default(), parts.next(), parts.next()) {
        (name, None, _) => match name.split_once('.') {
            Some((resource, group)) => fits(group, resource, None),
            None => fits("*", name, None),
        },
        ("*", Some(name), None) => fits("*", name, None) || fits("*", "*", Some(name)),
        (resource, subresource, None) if !is_group(resource) => fits("*", resource, subresource),
        (group, Some(resource), subresource) => fits(group, resource, subresource),
    }
}

/// `pattern` is an address, a network such as `10.0.0.0/8`, or text with a `*`.
pub fn matches_address(pattern: &str, address: &str) -> bool {
    let bits = |text: &str| match text.parse().ok()? {
        IpAddr::V4(address) => Some((address.to_ipv6_mapped().to_bits(), 32)),
        IpAddr::V6(address) => Some((address.to_bits(), 128_u32)),
    };
    let is_in_network = || {
        let (base, prefix) = pattern.split_once('/').map_or((pattern, None), |(base, it)| (base, Some(it)));
        let (base, width) = bits(base)?;
        let free = width.checked_sub(prefix.map_or(Ok(width), str::parse).ok()?)?;
        Some((base ^ bits(address)?.0).checked_shr(free).unwrap_or(0) == 0)
    };
    is_in_network().unwrap_or_else(|| matches(pattern, address))
}
