//! Takes an event apart into its single values, each with the path by which a policy names it.

use std::fmt::Write;
use std::hash::Hash;
use std::sync::LazyLock;

use serde_json::Value;

pub struct Field {
    pub path: String,
    /// Inside a JSON patch, the `path` of the operation. The same index means another field in another patch.
    pub target: String,
    pub value: Value,
}

impl Field {
    pub fn id(&self) -> u64 {
        hash((&self.path, &self.target))
    }
}

/// Keyed at random for each process. It only steers advice: the engine decides every drop.
pub fn hash(value: impl Hash) -> u64 {
    static HASHER: LazyLock<ahash::RandomState> = LazyLock::new(ahash::RandomState::new);
    HASHER.hash_one(value)
}

/// The values in which two events can differ without a rule's help. Empty if the line is no JSON object.
pub fn fields(line: &[u8]) -> Vec<Field> {
    let Ok(Value::Object(event)) = serde_json::from_slice(line) else { return Vec::new() };
    let is_read = matches!(event.get("verb").and_then(Value::as_str), Some("get" | "list" | "watch"));
    let mut walk = Walk::default();
    for (key, value) in event {
        match (key.as_str(), value) {
            ("auditID" | "requestReceivedTimestamp" | "stageTimestamp", _) => {}
            ("requestURI", Value::String(uri)) => walk.uri(&uri, is_read),
            ("annotations", Value::Object(mut annotations)) => {
                annotations.retain(|name, _| !name.starts_with("apiserver.latency.k8s.io/"));
                if !annotations.is_empty() {
                    walk.member(&key, annotations.into());
                }
            }
            (_, value) => walk.member(&key, value),
        }
    }
    walk.fields
}

#[derive(Default)]
struct Walk {
    path: String,
    target: String,
    in_string: bool,
    fields: Vec<Field>,
}

impl Walk {
    fn uri(&mut self, uri: &str, is_read: bool) {
        let (path, query) = uri.split_once('?').unwrap_or((uri, ""));
        self.member("requestURI", path.into());
        self.path.push_str("parameters");
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            match pair.split_once('=').unwrap_or((pair, "")) {
                ("timeout" | "timeoutSeconds", _) => {}
                ("resourceVersion", version) if is_read && version != "0" => {
                    self.member("resourceVersion", "not 0".into());
                }
                (name, value) => self.member(name, percent_decoded(value).into()),
            }
        }
        self.path.clear();
    }

    fn member(&mut self, key: &str, value: Value) {
        let parent = self.path.len();
        if parent > 0 {
            self.path.push('.');
        }
        if !key.is_empty() && key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte)) {
            self.path.push_str(key);
        } else {
            // A star is spelled out, so that a key from the log can never act as a wildcard.
            let _ = write!(self.path, "\"{}\"", key.escape_default().to_string().replace('*', "\\u{2a}"));
        }
        self.value(value);
        self.path.truncate(parent);
    }

    // The parser's limit on nesting bounds this recursion.
    fn value(&mut self, value: Value) {
        match value {
            Value::Object(members) if !members.is_empty() => {
                members.into_iter().for_each(|(key, value)| self.member(&key, value));
            }
            Value::Array(elements) if !elements.is_empty() => self.elements(elements),
            Value::String(text) if !self.in_string && text.starts_with(['{', '[']) => {
                self.in_string = true;
                self.value(serde_json::from_str(&text).unwrap_or(Value::String(text)));
                self.in_string = false;
            }
            value => self.fields.push(Field { path: self.path.clone(), target: self.target.clone(), value }),
        }
    }

    fn elements(&mut self, elements: Vec<Value>) {
        let (parent, is_json_patch) = (self.path.len(), self.path == "requestObject");
        for (index, element) in elements.into_iter().enumerate() {
            if is_json_patch {
                self.target = element["path"].as_str().unwrap_or_default().chars().take(256).collect();
            }
            let _ = write!(self.path, "[{index}]");
            self.value(element);
            self.path.truncate(parent);
        }
        if is_json_patch {
            self.target.clear();
        }
    }
}

fn percent_decoded(text: &str) -> String {
    let text = text.replace('+', " ");
    let mut pieces = text.split('%');
    let mut bytes = pieces.next().unwrap_or_default().as_bytes().to_vec();
    for piece in pieces {
        match piece.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok()) {
            Some(byte) => bytes.extend([byte].iter().chain(&piece.as_bytes()[2..])),
            None => bytes.extend(b"%".iter().chain(piece.as_bytes())),
        }
    }
    String::from_utf8_lossy(&bytes).into_owned()
}
