//! Audit events as the API server writes them, to build cases from.

use serde_json::{Value, json};

pub const CONTROLLER: &str = "system:serviceaccount:operators:controller";

const START_SECONDS: i64 = 1_767_225_600;

#[derive(Clone, Debug)]
pub struct Event(pub Value);

impl Event {
    /// `resource` is `group/resource` or `group/resource/subresource`, with no group for the core one.
    pub fn new(verb: &str, resource: &str, name: &str) -> Self {
        let mut parts = resource.split('/');
        let (group, resource, subresource) = (parts.next().unwrap(), parts.next().unwrap(), parts.next());
        let root = if group.is_empty() { "/api".into() } else { format!("/apis/{group}") };
        let path = [&root, "v1/namespaces/apps", resource, name, subresource.unwrap_or("")].join("/");
        let mut object = json!({"resource": resource, "namespace": "apps", "name": name, "apiGroup": group, "apiVersion": "v1", "subresource": subresource});
        object.as_object_mut().unwrap().retain(|_, value| !value.is_null() && value != "");
        Self(json!({
            "kind": "Event",
            "apiVersion": "audit.k8s.io/v1",
            "level": "Metadata",
            "auditID": "",
            "stage": "ResponseComplete",
            "requestURI": path.trim_end_matches('/'),
            "verb": verb,
            "user": {
                "username": CONTROLLER,
                "uid": "5467cef5-7764-48f6-8620-5feff8f0535d",
                "groups": ["system:serviceaccounts", "system:serviceaccounts:operators", "system:authenticated"],
                "extra": {"authentication.kubernetes.io/credential-id": ["JTI=e84f7b7c-3edf-4c37-8b6a-8080844be43f"]},
            },
            "sourceIPs": ["10.0.3.7"],
            "userAgent": "controller/v1.4.0 (linux/amd64) kubernetes/$Format",
            "objectRef": object,
            "responseStatus": {"metadata": {}, "code": 200},
            "requestReceivedTimestamp": "",
            "stageTimestamp": "",
            "annotations": {
                "authorization.k8s.io/decision": "allow",
                "authorization.k8s.io/reason": "RBAC: allowed by ClusterRoleBinding \"controller\" of ClusterRole \"controller\"",
            },
        }))
    }

    pub fn read() -> Self {
        Self::new("get", "/pods", "web")
    }

    pub fn lease_renewal(version: usize) -> Self {
        Self::new("update", "coordination.k8s.io/leases", "leader")
            .set("/objectRef/resourceVersion", version.to_string())
    }

    /// A write at level RequestResponse that takes the object from one version to another.
    pub fn write(verb: &str, resource: &str, body: Value, versions: [usize; 2]) -> Self {
        let at = |version: usize| Self(body.clone()).set("/metadata/resourceVersion", version.to_string()).0;
        Self::new(verb, resource, "thing")
            .set("/level", "RequestResponse")
            .set("/objectRef/resourceVersion", versions[0].to_string())
            .set("/requestObject", at(versions[0]))
            .set("/responseObject", at(versions[1]))
    }

    /// Sets the value at a JSON pointer, and makes the objects on the way.
    pub fn set(mut self, pointer: &str, value: impl Into<Value>) -> Self {
        let keys = pointer.split('/').skip(1).map(|key| key.replace("~1", "/"));
        *keys.fold(&mut self.0, |place, key| match key.parse::<usize>() {
            Ok(index) => &mut place[index],
            Err(_) => &mut place[key],
        }) = value.into();
        self
    }

    pub fn without(mut self, pointer: &str) -> Self {
        let (parent, key) = pointer.rsplit_once('/').unwrap();
        self.0.pointer_mut(parent).unwrap().as_object_mut().unwrap().shift_remove(key);
        self
    }

    pub fn by(self, user: &str) -> Self {
        self.set("/user/username", user)
    }

    pub fn in_namespace(self, namespace: &str) -> Self {
        let uri = self.0["requestURI"]
            .as_str()
            .unwrap()
            .replace("/namespaces/apps/", &format!("/namespaces/{namespace}/"));
        self.set("/requestURI", uri).set("/objectRef/namespace", namespace)
    }

    pub fn code(self, code: u16) -> Self {
        self.set("/responseStatus/code", code)
    }

    pub fn query(self, query: &str) -> Self {
        let uri = format!("{}?{query}", self.0["requestURI"].as_str().unwrap());
        self.set("/requestURI", uri)
    }

    /// The line, with an ID made from `number` and a time `seconds` into the log, unless they were set.
    pub fn line(&self, number: usize, seconds: f64) -> String {
        let mut event = self.0.clone();
        let id = format!("{number:08x}-0000-4000-8000-000000000000");
        for (key, value) in [
            ("auditID", id),
            ("requestReceivedTimestamp", time(seconds - 0.01)),
            ("stageTimestamp", time(seconds)),
        ] {
            if event[key] == "" {
                event[key] = value.into();
            }
        }
        event.to_string().replace('&', "\\u0026")
    }
}

pub fn time(seconds: f64) -> String {
    format!(
        "{:.6}",
        jiff::Timestamp::from_microsecond(START_SECONDS * 1_000_000 + (seconds * 1e6).round() as i64)
            .unwrap()
    )
}

/// The events as lines, `step` seconds apart.
pub fn log(events: impl IntoIterator<Item = Event>, step: f64) -> Vec<String> {
    events.into_iter().enumerate().map(|(number, event)| event.line(number, number as f64 * step)).collect()
}

pub fn repeated(event: &Event, times: usize) -> Vec<String> {
    log(vec![event.clone(); times], 1.0)
}

/// The lines as a file.
pub fn file<T: AsRef<[u8]>>(lines: &[T]) -> Vec<u8> {
    lines.iter().flat_map(|line| [line.as_ref(), b"\n"]).collect::<Vec<_>>().concat()
}
