//! The fields of an audit event that decisions rest on.

use alloc::borrow::Cow;
use alloc::vec::Vec;

use super::form::{Present, is_duration};
use super::patch;
use super::query::{self, Parameter};
use crate::bytes::{Span, head, is, is_one_of, is_plain, parse_decimal, position, same, starts_with};
use crate::json::{Json, JsonType, Node, NodeId, ROOT, Unescaped};
use crate::timestamp::{self, has_apiserver_shape};

pub(crate) const STAGES: [&str; 4] = ["RequestReceived", "ResponseStarted", "ResponseComplete", "Panic"];

pub(crate) const VERBS: [&str; 14] = [
    "get",
    "list",
    "watch",
    "create",
    "update",
    "patch",
    "delete",
    "deletecollection",
    "proxy",
    "connect",
    "head",
    "options",
    "post",
    "put",
];

/// One bit for each of `VERBS`, and one more for all others.
pub(crate) fn verb_bit(verb: &[u8]) -> u16 {
    1 << VERBS.iter().position(|known| same(known.as_bytes(), verb)).unwrap_or(VERBS.len())
}

/// Clients can set an `auditID`. A longer one could carry data, so it is compared.
const MAX_AUDIT_ID_BYTES: usize = 64;

type Text<'a> = Cow<'a, [u8]>;

#[derive(Default)]
pub(crate) struct ObjectRef<'a> {
    pub group: Text<'a>,
    pub resource: Text<'a>,
    pub subresource: Text<'a>,
    pub namespace: Text<'a>,
    pub name: Text<'a>,
}

impl ObjectRef<'_> {
    fn is_delegated_review(&self) -> bool {
        is(&self.resource, b"tokenreviews") && is(&self.group, b"authentication.k8s.io")
            || is_one_of!(&self.resource, b"subjectaccessreviews" | b"localsubjectaccessreviews")
                && is(&self.group, b"authorization.k8s.io")
    }
}

pub(crate) struct Event<'a> {
    pub user: Text<'a>,
    pub impersonated: Option<Text<'a>>,
    pub user_agent: Text<'a>,
    /// The last of the addresses, the only one that a client cannot set.
    pub source_ip: Text<'a>,
    pub verb: Text<'a>,
    pub verb_bit: u16,
    pub stage: Text<'a>,
    pub level: Text<'a>,
    pub uri: Unescaped<'a>,
    pub object: Option<ObjectRef<'a>>,
    pub code: Option<u16>,
    /// Why the request was refused.
    pub message: Text<'a>,
    pub present: Present<'a>,
    /// The keys of its annotations, except those about latency and authorization.
    pub annotation_keys: Vec<Text<'a>>,
    pub is_read: bool,
    /// Whether it only says that the request came in.
    pub is_receipt: bool,
    /// Whether a server asks about its own caller.
    pub is_delegated_review: bool,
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
    /// Empty if it has not the usual form.
    pub audit_id: Span,
    pub received_time: Span,
    pub stage_time: Span,
    pub uri: Option<NodeId>,
    pub request: Option<NodeId>,
    pub response: Option<NodeId>,
    pub object_version: Option<NodeId>,
    /// The ID of the token or certificate that the caller presented.
    pub credential: Option<NodeId>,
    /// Whether `objectRef` is there to its end.
    pub has_whole_object: bool,
    /// The annotation in which RBAC names the binding that allowed the request.
    pub binding: Option<NodeId>,
    /// The annotation that ends with the seconds by which a token is overdue.
    pub stale_token: Option<NodeId>,
    /// The annotations that the API server adds to a slow request.
    pub latencies: Vec<NodeId>,
    /// The fields that are not the API server's.
    pub foreign: Vec<NodeId>,
    /// The values that no comparison looks at.
    pub always_ignored: Vec<NodeId>,
    /// Values that choose the rule. Even if that rule ignores one, a template must not leave it open.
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
            verb_bit: 0,
            stage: Text::default(),
            level: Text::default(),
            uri: Unescaped::default(),
            object: None,
            code: None,
            message: Text::default(),
            present: Present::new(b""),
            annotation_keys: Vec::new(),
            is_read: false,
            is_receipt: false,
            is_delegated_review: false,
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
        let (mut has_user, mut has_id) = (false, false);
        for (id, node) in json.children(ROOT) {
            // The length of a key finds its arm in one step.
            let key = node.key.of(json.text);
            match key.len() {
                4 if is(key, b"kind") => {
                    let kind = event.decisive_text(json, node);
                    event.require(is(&kind, b"Event"));
                }
                5 if is(key, b"level") => event.level = event.decisive_text(json, node),
                7 if is(key, b"auditID") => {
                    has_id = !json.content(node).is_empty();
                    event.places.audit_id = event.ignored_text(json, id, node, is_usual_id)
                }
                5 if is(key, b"stage") => event.stage = event.text(json, node),
                10 if is(key, b"requestURI") => {
                    event.require(node.kind == JsonType::String);
                    event.places.decisive.push(node.value);
                    if node.kind == JsonType::String {
                        (event.uri, event.places.uri) = (json.traced_string(node), Some(id))
                    }
                }
                4 if is(key, b"verb") => event.verb = event.text(json, node),
                4 if is(key, b"user") => {
                    (event.user, has_user) = (event.read_user(json, id, node, true), true)
                }
                16 if is(key, b"impersonatedUser") => {
                    event.impersonated = Some(event.read_user(json, id, node, false))
                }
                9 if is(key, b"sourceIPs") => event.read_source_ips(json, id, node),
                9 if is(key, b"userAgent") => event.user_agent = event.decisive_text(json, node),
                9 if is(key, b"objectRef") => event.read_object(json, id, node),
                14 if is(key, b"responseStatus") => event.read_status(json, id, node),
                13 if is(key, b"requestObject") => event.places.request = Some(id),
                14 if is(key, b"responseObject") => event.places.response = Some(id),
                24 if is(key, b"requestReceivedTimestamp") => {
                    event.places.received_time = event.ignored_text(json, id, node, is_time)
                }
                14 if is(key, b"stageTimestamp") => {
                    // Whatever it holds: an event whose time cannot be read passes.
                    event.places.stage_time = event.ignored_text(json, id, node, |_| true)
                }
                11 if is(key, b"annotations") => event.read_annotations(json, id, node),
                6 if is(key, b"folded") => event.is_already_folded = true,
                10 if is(key, b"apiVersion") => {}
                22 if is(key, b"authenticationMetadata") => {}
                // Another filter's compact record, which would look like an event without bodies.
                17 | 18 if is(key, b"requestObjectDiff") || is(key, b"responseObjectDiff") => {
                    event.is_already_folded = true
                }
                _ => event.places.foreign.push(id),
            }
        }
        let has_stage = STAGES.iter().any(|stage| same(stage.as_bytes(), &event.stage));
        event.require(has_user && has_id && has_stage && !event.verb.is_empty());
        event.require(!query::has_too_many_parameters(&event.uri.text));
        event.present = Present::new(event.places.stage_time.of(json.text));
        for operation in patch::operations(json, event.places.request) {
            event.places.decisive.extend(operation.places);
        }
        event.path_length = position(&event.uri.text, b'?').unwrap_or(event.uri.text.len());
        event.verb_bit = verb_bit(&event.verb);
        event.is_read = is_one_of!(&event.verb, b"get" | b"list" | b"watch" | b"head");
        event.is_receipt = is(&event.stage, b"RequestReceived");
        event.is_delegated_review = event.object.as_ref().is_some_and(ObjectRef::is_delegated_review);
        event.may_have_written = !event.is_read && !event.verb.is_empty() && !event.is_write_without_effect();
        event
    }

    #[inline(always)]
    fn require(&mut self, condition: bool) {
        self.is_well_formed &= condition;
    }

    fn text(&mut self, json: Json<'a>, node: &Node) -> Text<'a> {
        self.require(node.kind == JsonType::String);
        json.string(node).unwrap_or_default()
    }

    fn decisive_text(&mut self, json: Json<'a>, node: &Node) -> Text<'a> {
        self.places.decisive.push(node.value);
        self.text(json, node)
    }

    #[inline(always)]
    fn ignored_text(&mut self, json: Json, id: NodeId, node: &Node, has_form: fn(&[u8]) -> bool) -> Span {
        self.require(node.kind == JsonType::String);
        if node.kind != JsonType::String || !has_form(json.content(node).of(json.text)) {
            return Span::default();
        }
        self.places.always_ignored.push(id);
        json.content(node)
    }

    fn read_user(&mut self, json: Json<'a>, id: NodeId, node: &Node, is_caller: bool) -> Text<'a> {
        self.require(node.kind == JsonType::Object);
        let mut name = Text::default();
        for (id, node) in json.children(id) {
            match node.key.of(json.text) {
                key if is(key, b"username") => name = self.text(json, node),
                key if is_caller && is(key, b"groups") => {
                    self.require(node.kind == JsonType::Array);
                    self.places.decisive.push(node.value);
                    self.groups = Some(id);
                }
                key if is_caller && is(key, b"extra") => {
                    let ids = json.member(id, b"authentication.kubernetes.io/credential-id");
                    self.places.credential = ids.map(|(id, _)| id);
                }
                _ => {}
            }
        }
        name
    }

    fn read_source_ips(&mut self, json: Json<'a>, id: NodeId, node: &Node) {
        self.require(node.kind == JsonType::Array);
        if let Some((_, last)) = json.children(id).last() {
            self.source_ip = self.decisive_text(json, last);
        }
    }

    fn read_object(&mut self, json: Json<'a>, id: NodeId, node: &Node) {
        self.require(node.kind == JsonType::Object);
        let mut object = ObjectRef::default();
        for (id, node) in json.children(id) {
            match node.key.of(json.text) {
                key if is(key, b"resourceVersion") => self.places.object_version = Some(id),
                key if is(key, b"apiGroup") => object.group = self.text(json, node),
                key if is(key, b"resource") => object.resource = self.text(json, node),
                key if is(key, b"subresource") => object.subresource = self.text(json, node),
                key if is(key, b"namespace") => object.namespace = self.decisive_text(json, node),
                key if is(key, b"name") => object.name = self.decisive_text(json, node),
                _ => {}
            }
        }
        self.object = Some(object);
        self.places.has_whole_object = node.is_closed();
    }

    fn read_status(&mut self, json: Json<'a>, id: NodeId, node: &Node) {
        self.require(node.kind == JsonType::Object);
        if let Some((_, code)) = json.member(id, b"code") {
            self.code = parse_decimal(code.value.of(json.text)).and_then(|code| u16::try_from(code).ok());
            self.require(self.code.is_some());
        }
        if self.code != Some(200)
            && let Some((_, message)) = json.member(id, b"message")
        {
            self.places.decisive.push(message.value);
            self.message = json.string(message).unwrap_or_default();
        }
    }

    fn read_annotations(&mut self, json: Json<'a>, id: NodeId, node: &Node) {
        self.require(node.kind == JsonType::Object);
        for (id, node) in json.children(id) {
            let key = json.key(node);
            if is(&key, b"authorization.k8s.io/reason") {
                let is_rbac = node.kind == JsonType::String
                    && starts_with(json.content(node).of(json.text), b"RBAC: allowed by ");
                self.places.binding = is_rbac.then_some(id);
            } else if starts_with(&key, b"apiserver.latency.k8s.io/") {
                if json.string(node).is_some_and(|text| is_duration(&text)) {
                    self.places.latencies.push(id);
                }
            } else if is(&key, b"authentication.k8s.io/stale-token") {
                self.places.stale_token = (node.kind == JsonType::String).then_some(id);
            } else if !starts_with(&key, b"authorization.k8s.io/") {
                self.annotation_keys.push(key);
            }
        }
    }

    pub fn path(&self) -> &[u8] {
        head(&self.uri.text, self.path_length)
    }

    pub fn parameters(&self) -> impl Iterator<Item = Parameter<'_>> {
        query::parameters(&self.uri.text, self.path_length)
    }

    pub fn groups(&self, json: Json<'a>) -> impl Iterator<Item = Text<'a>> {
        json.children(self.groups.unwrap_or(NodeId::MAX)).filter_map(move |(_, node)| json.string(node))
    }
}

fn is_usual_id(text: &[u8]) -> bool {
    text.len() <= MAX_AUDIT_ID_BYTES && is_plain(text)
}

fn is_time(text: &[u8]) -> bool {
    text.try_into().is_ok_and(has_apiserver_shape) || timestamp::parse(text).is_some()
}
