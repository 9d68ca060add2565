//! Takes the events out of a body that is one JSON document: an array, an `EventList` or an indented object.

use std::fmt;

use serde::de::{SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

/// One line for each event, if the whole body is one JSON document that holds events.
pub fn lines_of_document(body: &[u8]) -> Option<Vec<u8>> {
    #[derive(Deserialize)]
    struct Object<'a> {
        kind: Option<String>,
        #[serde(borrow)]
        items: Option<&'a RawValue>,
    }

    let document = body.strip_prefix(b"\xef\xbb\xbf").unwrap_or(body).trim_ascii();
    if document.starts_with(b"[") {
        return lines_of_array(document);
    }
    let object: Object = serde_json::from_slice(document).ok()?;
    if object.kind.as_deref() == Some("EventList") {
        // Go writes a list without items as `null`.
        return object.items.map_or(Some(Vec::new()), |items| lines_of_array(items.get().as_bytes()));
    }
    document.contains(&b'\n').then(|| {
        let mut line = Vec::with_capacity(document.len());
        push_as_line(document, &mut line);
        line
    })
}

/// Nothing for an array without any object, such as the log line `[1]`.
fn lines_of_array(array: &[u8]) -> Option<Vec<u8>> {
    struct Elements(Vec<u8>);

    impl<'de> Visitor<'de> for Elements {
        type Value = Option<Vec<u8>>;

        fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
            formatter.write_str("an array")
        }

        fn visit_seq<A: SeqAccess<'de>>(mut self, mut elements: A) -> Result<Self::Value, A::Error> {
            let mut has_object = false;
            while let Some(element) = elements.next_element::<&RawValue>()? {
                has_object |= element.get().starts_with('{');
                push_as_line(element.get().as_bytes(), &mut self.0);
            }
            Ok((has_object || self.0.is_empty()).then_some(self.0))
        }
    }

    let mut parser = serde_json::Deserializer::from_slice(array);
    let lines = parser.deserialize_seq(Elements(Vec::with_capacity(array.len()))).ok()?;
    parser.end().ok().and(lines)
}

/// Valid JSON has no line feed inside a string, so one is always layout, like the blanks around it.
fn push_as_line(json: &[u8], lines: &mut Vec<u8>) {
    for part in json.split(|&byte| byte == b'\n') {
        lines.extend_from_slice(part.trim_ascii());
    }
    lines.push(b'\n');
}
