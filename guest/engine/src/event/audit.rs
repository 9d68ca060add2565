//! The fields of an audit event that decisions rest on.

use alloc::borrow::Cow;
use alloc::vec::Vec;

use super::query::{self, Parameter};
use crate::bytes::{Span, head, is, parse_decimal, position, same, starts_with};
use crate::json::{Json, Kind, Node, NodeId, ROOT};

pub(crate) const STAGES: [&str; 4] = ["RequestReceived", "ResponseStarted", "ResponseComplete", "Panic"];

type Text<'a> = Cow<'a, [u8]>;

#[derive(Default)]
pub(crate) struct ObjectRef<'a> {
    pub group: Text<'a>,
    pub resource: Text<'a>,
    pub subresource: Text<'a>,
    pub namespace: Text<'a>,
    pub name: Text<'a>,
}

pub(crate) struct Event<'a> {
    pub user: Text<'a>,
    pub impersonated: Option<Text<'a>>,
    pub user_agent: Text<'a>,
    /// The last of the addresses, the only one that a client cannot set.
    pub source_ip: Text<'a>,
    pub verb: Text<'a>,
    pub stage: Text<'a>,
    pub level: Text<'a>,
    pub uri: Text<'a>,
    pub object: Option<ObjectRef<'a>>,
    pub code: Option<u16>,
    /// But for those of latency and of the authorizer.
    pub annotation_keys: Vec<Text<'a>>,
    pub is_read: bool,
    /// Whether its object may differ afterwards.
    pub may_have_written: bool,
    pub is_already_folded: bool,
    /// Whether every required field is there, and every known field has its type.
    pub is_well_formed: bool,
    pub places: Places,
    groups: Option<NodeId>,
    path_length: usize,
}

/// Where an event's fields are.
#[derive(Default)]
pub(crate) struct Places {
    pub audit_id: Span,
    pub stage_time: Span,
    pub uri: Option<NodeId>,
    pub request: Option<NodeId>,
    pub response: Option<NodeId>,
    /// The values that no comparison looks at.
    pub always_ignored: Vec<NodeId>,
    /// The values that can decide which rule applies, among those that a rule may ignore.
    pub decisive: Vec<Span>,
}

impl<'a> Event<'a> {
    /// Also reads what there is of a text whose scan failed.
    pub fn read(json: Json<'a>) -> Self {
        let mut event = Self {
            user: Text::default(),
            impersonated: None,
            user_agent: Text::default(),
            source_ip: Text::default(),
            verb: Text::default(),
            stage: Text::default(),
            level: Text::default(),
            uri: Text::default(),
            object: None,
            code: None,
            annotation_keys: Vec::new(),
            is_read: false,
            may_have_written: false,
            is_already_folded: false,
            is_well_formed: true,
            places: Places {
                always_ignored: Vec::with_capacity(4),
                decisive: Vec::with_capacity(8),
                ..Places::default()
            },
            groups: None,
            path_length: 0,
        };
        let mut has_user = false;
        for (id, node) in json.children(ROOT) {
            match node.key.of(json.text) {
                key if is(key, b"kind") => {
                    let kind = event.decisive_text(json, node);
                    event.require(matches!(&*kind, b"Event"));
                }
                key if is(key, b"level") => event.level = event.decisive_text(json, node),
                key if is(key, b"auditID") => event.places.audit_id = event.ignored_text(json, id, node),
                key if is(key, b"stage") => event.stage = event.text(json, node),
                key if is(key, b"requestURI") => {
                    (event.uri, event.places.uri) = (event.decisive_text(json, node), Some(id))
                }
                key if is(key, b"verb") => event.verb = event.text(json, node),
                key if is(key, b"user") => {
                    (event.user, has_user) = (event.read_user(json, id, node, true), true)
                }
                key if is(key, b"impersonatedUser") => {
                    event.impersonated = Some(event.read_user(json, id, node, false))
                }
                key if is(key, b"sourceIPs") => event.read_source_ips(json, id, node),
                key if is(key, b"userAgent") => event.user_agent = event.decisive_text(json, node),
                key if is(key, b"objectRef") => event.read_object(json, id, node),
                key if is(key, b"responseStatus") => event.read_status(json, id, node),
                key if is(key, b"requestObject") => event.places.request = Some(id),
                key if is(key, b"responseObject") => event.places.response = Some(id),
                key if is(key, b"requestReceivedTimestamp") => _ = event.ignored_text(json, id, node),
                key if is(key, b"stageTimestamp") => {
                    event.places.stage_time = event.ignored_text(json, id, node)
                }
                key if is(key, b"annotations") => event.read_annotations(json, id, node),
                key if is(key, b"folded") => event.is_already_folded = true,
                _ => {}
            }
        }
        let has_stage = STAGES.iter().any(|stage| same(stage.as_bytes(), &event.stage));
        event.require(has_user && has_stage && !event.verb.is_empty() && !event.places.audit_id.is_empty());
        event.path_length = position(&event.uri, b'?').unwrap_or(event.uri.len());
        event.is_read = matches!(&*event.verb, b"get" | b"list" | b"watch" | b"head");
        event.may_have_written = !event.is_read && !event.verb.is_empty() && !event.is_write_without_effect();
        event
    }

    #[inline(always)]
    fn require(&mut self, condition: bool) {
        self.is_well_formed &= condition;
    }

    fn text(&mut self, json: Json<'a>, node: &Node) -> Text<'a> {
        self.require(node.kind == Kind::String);
        json.string(node).unwrap_or_default()
    }

    fn decisive_text(&mut self, json: Json<'a>, node: &Node) -> Text<'a> {
        self.places.decisive.push(node.value);
        self.text(json, node)
    }

    fn ignored_text(&mut self, json: Json, id: NodeId, node: &Node) -> Span {
        self.require(node.kind == Kind::String);
        self.places.always_ignored.push(id);
        if node.kind == Kind::String { json.content(node) } else { Span::default() }
    }

    fn read_user(&mut self, json: Json<'a>, id: NodeId, node: &Node, is_caller: bool) -> Text<'a> {
        self.require(node.kind == Kind::Object);
        let mut name = Text::default();
        for (id, node) in json.children(id) {
            match node.key.of(json.text) {
                key if is(key, b"username") => name = self.text(json, node),
                key if is_caller && is(key, b"groups") => {
                    self.require(node.kind == Kind::Array);
                    self.places.decisive.push(node.value);
                    self.groups = Some(id);
                }
                _ => {}
            }
        }
        name
    }

    fn read_source_ips(&mut self, json: Json<'a>, id: NodeId, node: &Node) {
        self.require(node.kind == Kind::Array);
        if let Some((_, last)) = json.children(id).last() {
            self.source_ip = self.decisive_text(json, last);
        }
    }

    fn read_object(&mut self, json: Json<'a>, id: NodeId, node: &Node) {
        self.require(node.kind == Kind::Object);
        let mut object = ObjectRef::default();
        for (_, node) in json.children(id) {
            match node.key.of(json.text) {
                key if is(key, b"apiGroup") => object.group = self.text(json, node),
                key if is(key, b"resource") => object.resource = self.text(json, node),
                key if is(key, b"subresource") => object.subresource = self.text(json, node),
                key if is(key, b"namespace") => object.namespace = self.decisive_text(json, node),
                key if is(key, b"name") => object.name = self.decisive_text(json, node),
                _ => {}
            }
        }
        self.object = Some(object);
    }

    fn read_status(&mut self, json: Json, id: NodeId, node: &Node) {
        self.require(node.kind == Kind::Object);
        if let Some((_, code)) = json.member(id, b"code") {
            self.code = parse_decimal(code.value.of(json.text)).and_then(|code| u16::try_from(code).ok());
            self.require(self.code.is_some());
        }
    }

    fn read_annotations(&mut self, json: Json<'a>, id: NodeId, node: &Node) {
        self.require(node.kind == Kind::Object);
        for (id, node) in json.children(id) {
            let key = json.key(node);
            if starts_with(&key, b"apiserver.latency.k8s.io/") {
                self.ignored_text(json, id, node);
            } else if !starts_with(&key, b"authorization.k8s.io/") {
                self.annotation_keys.push(key);
            }
        }
    }

    fn is_write_without_effect(&self) -> bool {
        // A delete's options come from its body if it has one, so its query proves nothing.
        let is_dry_run = !starts_with(&self.verb, b"delete")
            && self
                .parameters()
                .any(|parameter| matches!((parameter.name, parameter.value), (b"dryRun", b"All")));
        matches!(&*self.stage, b"RequestReceived")
            || self.code.is_some_and(|code| (400..500).contains(&code))
            || self.is_delegated_review()
            || is_dry_run
    }

    pub fn path(&self) -> &[u8] {
        head(&self.uri, self.path_length)
    }

    pub fn parameters(&self) -> impl Iterator<Item = Parameter<'_>> {
        query::parameters(&self.uri, self.path_length)
    }

    pub fn groups(&self, json: Json<'a>) -> impl Iterator<Item = Text<'a>> {
        json.children(self.groups.unwrap_or(NodeId::MAX)).filter_map(move |(_, node)| json.string(node))
    }

    pub fn is_delegated_review(&self) -> bool {
        self.object.as_ref().is_some_and(|object| {
            matches!(
                (&*object.group, &*object.resource),
                (b"authentication.k8s.io", b"tokenreviews")
                    | (b"authorization.k8s.io", b"subjectaccessreviews" | b"localsubjectaccessreviews")
            )
        })
    }

    /// Whether this is a watch that only goes on from a version, and so does not list what exists.
    pub fn is_resumed_watch(&self) -> bool {
        // The API server takes the first value of a parameter, and decodes names, which we do not.
        let version = self.parameters().find(|parameter| matches!(parameter.name, b"resourceVersion"));
        let may_list = |parameter: Parameter| match parameter.name {
            b"sendInitialEvents" => !matches!(parameter.value, b"false"),
            name => position(name, b'%').is_some(),
        };
        matches!(&*self.verb, b"watch")
            && version.is_some_and(|version| query::is_later_version(version.value))
            && !self.parameters().any(may_list)
    }

    /// Whether a repeat of this write proves that it changed nothing: the object had the same version
    /// afterwards, or the same update was accepted twice against one version.
    pub fn pins_a_version(&self, json: Json) -> bool {
        let has_version = |body: Option<NodeId>| {
            let version =
                body.and_then(|body| json.member(json.member(body, b"metadata")?.0, b"resourceVersion"));
            version.and_then(|(_, node)| json.string(node)).is_some_and(|version| !query::is_zero(&version))
        };
        has_version(self.places.response)
            || matches!(&*self.verb, b"update") && has_version(self.places.request)
    }
}
