//! A kind of request, as finely as a Policy can name it: the caller, the verb, and the resource or URL.

use std::collections::BTreeSet;

use serde_json::json;

use crate::audit_policy::language::{GroupResources, Selector, is_group_name};
use crate::audit_policy::request::{About, Request};

const NODES: &str = "system:nodes";

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Caller {
    User(String),
    /// Nodes come and go, so a rule names their group.
    Nodes,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Target {
    Resource {
        group: String,
        resource: String,
        subresource: String,
    },
    /// A path's first step, with `/*` if it has more.
    Url(String),
    /// A client can put anything in a URL. A Policy would refuse this, or take it as a wildcard.
    Unnameable,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Kind {
    pub caller: Caller,
    pub verb: String,
    pub target: Target,
}

impl Kind {
    pub fn of(request: &Request) -> Self {
        let is_plain = |text: &str| {
            text.len() <= 253
                && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte))
        };
        let target = match &request.about {
            &About::Object { group, resource, subresource, .. }
                if is_group_name(group) && is_plain(resource) && is_plain(subresource) =>
            {
                Target::Resource {
                    group: group.into(),
                    resource: resource.into(),
                    subresource: subresource.into(),
                }
            }
            About::Object { .. } => Target::Unnameable,
            About::Url(path) => match path.strip_prefix('/').map(|rest| (rest, rest.split_once('/'))) {
                Some((_, Some((first, _)))) if is_plain(first) => Target::Url(format!("/{first}/*")),
                Some((only, None)) if is_plain(only) => Target::Url(format!("/{only}")),
                _ => Target::Unnameable,
            },
        };
        let is_node = request.groups.iter().any(|group| *group == NODES);
        let caller = if is_node { Caller::Nodes } else { Caller::User(request.user.unwrap_or("").into()) };
        Self { caller, verb: request.verb.into(), target }
    }

    pub fn is_read(&self) -> bool {
        matches!(&*self.verb, "get" | "list" | "watch" | "head")
    }

    /// An event that stands for the kind, with which to ask the filter whether it is protected as such.
    pub fn specimen(&self) -> String {
        let user = match &self.caller {
            Caller::User(name) => name,
            Caller::Nodes => "system:node:any",
        };
        let mut event = json!({
            "auditID": "0", "stage": "ResponseComplete", "verb": self.verb, "user": {"username": user},
            "requestURI": "/", "responseStatus": {"code": 200},
        });
        match &self.target {
            Target::Resource { group, resource, subresource } => {
                // Some ConfigMaps are protected by their name.
                let name = if resource == "configmaps" { "aws-auth" } else { "any" };
                event["objectRef"] = json!({
                    "apiGroup": group, "resource": resource, "subresource": subresource,
                    "namespace": "kube-system", "name": name,
                });
            }
            Target::Url(path) => event["requestURI"] = json!(path),
            Target::Unnameable => {}
        }
        event.to_string()
    }
}

/// The values that were seen, while they are few enough to list.
#[derive(Clone, PartialEq)]
pub struct Few(Option<BTreeSet<String>>);

impl Default for Few {
    fn default() -> Self {
        Self(Some(BTreeSet::new()))
    }
}

impl Few {
    const MOST: usize = 6;

    pub fn add(&mut self, value: &str) {
        if let Some(values) = self.0.as_mut().filter(|values| !values.contains(value)) {
            values.insert(value.into());
            self.0.take_if(|values| values.len() > Self::MOST);
        }
    }

    /// As a Policy lists them: empty for all.
    pub fn list(&self) -> Vec<String> {
        self.0.iter().flatten().cloned().collect()
    }
}

/// The namespaces and names of the objects that some requests were about.
#[derive(Clone, Default)]
pub struct Objects {
    pub namespaces: Few,
    names: Few,
}

impl Objects {
    pub fn add(&mut self, request: &Request) {
        if let About::Object { namespace, name, .. } = request.about {
            self.namespaces.add(namespace);
            self.names.add(name);
        }
    }

    /// Empty for all, and so if any request had no name.
    pub fn names(&self) -> Vec<String> {
        Some(self.names.list()).filter(|names| !names.iter().any(String::is_empty)).unwrap_or_default()
    }
}

impl Selector {
    pub(super) fn add_caller(&mut self, caller: &Caller) {
        match caller {
            Caller::User(name) => self.users.push(name.clone()),
            Caller::Nodes => self.user_groups.push(NODES.into()),
        }
    }

    pub(super) fn add_target(&mut self, target: &Target, names: Vec<String>) {
        match target {
            Target::Resource { group, resource, subresource } => {
                let text = if subresource.is_empty() {
                    resource.clone()
                } else {
                    format!("{resource}/{subresource}")
                };
                match self.resources.iter_mut().find(|it| it.group == *group && it.resource_names == names) {
                    Some(entry) => entry.resources.push(text),
                    None => self.resources.push(GroupResources {
                        group: group.clone(),
                        resources: vec![text],
                        resource_names: names,
                    }),
                }
            }
            Target::Url(path) => self.non_resource_urls.push(path.clone()),
            Target::Unnameable => {}
        }
    }
}
