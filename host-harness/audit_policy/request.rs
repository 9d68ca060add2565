//! What the API server knows of a request when it picks the rule: the caller and the URL, but not the body.

use std::borrow::Cow;

use crate::event::{Event, Text};

pub struct Request<'a> {
    /// The authenticated user, never an impersonated one. Nothing after a failed login.
    pub user: Option<&'a str>,
    pub groups: &'a [Text<'a>],
    pub verb: &'a str,
    pub about: About<'a>,
}

pub enum About<'a> {
    Object { group: &'a str, resource: &'a str, subresource: &'a str, namespace: &'a str, name: &'a str },
    Url(Cow<'a, str>),
}

impl<'a> Request<'a> {
    pub fn of(event: &'a Event) -> Self {
        let (object, path) = (&event.object_ref, event.path());
        // The server later fills the name and the namespace of `objectRef` from the body.
        let is_plain_create = event.verb == "create" && object.subresource.is_empty();
        let has_name = !is_plain_create || path.trim_end_matches('/').ends_with(&named_tail(event));
        let has_namespace = path.is_empty() || path.contains("/namespaces/");
        let about = match &*object.resource {
            "" => About::Url(decoded(path)),
            resource => About::Object {
                group: &object.api_group,
                resource,
                subresource: &object.subresource,
                namespace: if has_namespace { &object.namespace } else { "" },
                name: if has_name { &object.name } else { "" },
            },
        };
        let user = Some(&*event.user.username).filter(|name| !name.is_empty());
        Self { user, groups: &event.user.groups, verb: &event.verb, about }
    }
}

fn named_tail(event: &Event) -> String {
    format!("/{}/{}", event.object_ref.resource, event.object_ref.name)
}

fn decoded(path: &str) -> Cow<'_, str> {
    if !path.contains('%') {
        return path.into();
    }
    // These mean something in a form, and nothing in a path.
    let as_form = path.replace('+', "%2B").replace('&', "%26").replace('=', "%3D");
    form_urlencoded::parse(as_form.as_bytes()).map(|(text, _)| text).collect::<String>().into()
}
