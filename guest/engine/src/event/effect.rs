//! What an event proves about the effect of its request.

use super::audit::Event;
use super::patch;
use super::query::{self, Parameter};
use crate::bytes::{Span, is, is_one_of, position, same, starts_with};
use crate::json::{Json, Node, NodeId};

impl<'a> Event<'a> {
    pub(super) fn is_write_without_effect(&self) -> bool {
        // It deletes one object after another, and stops at the first error.
        let may_be_partial = is(&self.verb, b"deletecollection");
        self.is_receipt
            || self.is_refused() && !may_be_partial
            || self.is_delegated_review
            || self.is_honoured_dry_run()
    }

    /// Not 400 or 406: the API server also answers those after a write, if it cannot put the object into the
    /// form that the client asked for.
    pub(super) fn is_refused(&self) -> bool {
        matches!(self.code, Some(401..=405 | 407..500))
    }

    fn is_honoured_dry_run(&self) -> bool {
        let asks = |parameter: Parameter| matches!((parameter.name, parameter.value), (b"dryRun", b"All"));
        // A delete's options come from its body if it has one, so its query proves nothing.
        !starts_with(&self.verb, b"delete") && self.parameters().any(asks) && self.was_served_here()
    }

    /// Whether the API server handled the request itself. It passes one for an aggregated API on unread.
    fn was_served_here(&self) -> bool {
        self.places.request.is_some()
            || self.places.object_version.is_some()
            || self.object.as_ref().is_some_and(|object| is_built_in(&object.group))
    }

    /// Whether this is a watch that only goes on from a version, and so does not list what exists.
    pub fn is_resumed_watch(&self) -> bool {
        // The API server takes the first value of a parameter, and decodes names, which we do not.
        let version = self.parameters().find(|parameter| is(parameter.name, b"resourceVersion"));
        let may_list = |parameter: Parameter| match parameter.name {
            b"sendInitialEvents" => !is(parameter.value, b"false"),
            name => position(name, b'%').is_some(),
        };
        is(&self.verb, b"watch")
            && version.is_some_and(|version| super::form::is_number(version.value))
            && !self.parameters().any(may_list)
    }

    /// Whether a repeat of this write proves that it changed nothing: the object had the same version
    /// afterwards, or the same update was accepted twice against one version.
    pub fn pins_a_version(&self, json: Json<'a>) -> bool {
        self.returned_version(json).is_some()
            || is(&self.verb, b"update") && version_in(json, self.places.request).is_some()
    }

    /// Whether this is an update whose content is not logged, and that the API server accepted only because
    /// the object had the version in `objectRef`.
    pub fn is_update_against_a_version(&self, json: Json<'a>) -> bool {
        is(&self.verb, b"update")
            && self.code == Some(200)
            && self.places.request.or(self.places.response).is_none()
            && self.sent_version(json).is_some()
    }

    /// The version that the write was made against.
    pub fn sent_version(&self, json: Json<'a>) -> Option<&'a Node> {
        version_in(json, self.places.request)
            .or_else(|| unless_zero(json, json.node(self.places.object_version?)?))
    }

    pub fn returned_version(&self, json: Json<'a>) -> Option<&'a Node> {
        version_in(json, self.places.response)
    }

    /// Where the write has the version that it was made against and the one that it returned, if it has both.
    pub fn version_places(&self, json: Json<'a>) -> Option<[Span; 2]> {
        Some([self.sent_version(json)?, self.returned_version(json)?].map(|node| json.content(node)))
    }

    /// Nothing unless both versions are logged.
    pub fn keeps_the_version(&self, json: Json<'a>) -> Option<bool> {
        self.version_places(json).map(|[sent, returned]| same(sent.of(json.text), returned.of(json.text)))
    }

    /// Whether sending the request again leaves the object as the first one left it.
    pub fn is_idempotent(&self, json: Json) -> bool {
        patch::operations(json, self.places.request).all(|operation| operation.is_idempotent())
    }
}

fn version_in<'a>(json: Json<'a>, body: Option<NodeId>) -> Option<&'a Node> {
    unless_zero(json, json.member(json.member(body?, b"metadata")?.0, b"resourceVersion")?.1)
}

fn unless_zero<'a>(json: Json, version: &'a Node) -> Option<&'a Node> {
    json.string(version).is_some_and(|text| !query::is_zero(&text)).then_some(version)
}

/// The API groups that kube-apiserver serves itself.
fn is_built_in(group: &[u8]) -> bool {
    const BEFORE_K8S_IO: &[u8] = b"admissionregistration apiextensions apiregistration certificates coordination \
        discovery events flowcontrol.apiserver internal.apiserver networking node rbac.authorization resource \
        scheduling storage storagemigration";
    match group.strip_suffix(b".k8s.io") {
        Some(name) => BEFORE_K8S_IO.split(|&byte| byte == b' ').any(|known| known == name),
        None => is_one_of!(group, b"" | b"apps" | b"autoscaling" | b"batch" | b"policy"),
    }
}
