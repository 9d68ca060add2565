//! Takes the events out of a body that is one JSON document: an array, an `EventList` or an indented object.

use super::list;

/// One line for each event, if the whole body is one JSON document that holds events.
pub fn lines_of_document(body: &[u8]) -> Option<Vec<u8>> {
    let document = body.strip_prefix(b"\xef\xbb\xbf").unwrap_or(body).trim_ascii();
    if document.starts_with(b"[") {
        return lines_of_array(document);
    }
    if let Some(events) = list::Object::parse(document)?.events() {
        return lines_of_array(events.as_bytes());
    }
    document.contains(&b'\n').then(|| {
        let mut line = Vec::with_capacity(document.len());
        push_as_line(document, &mut line);
        line
    })
}

/// Nothing for an array without any object, such as the log line `[1]`.
fn lines_of_array(array: &[u8]) -> Option<Vec<u8>> {
    let (mut lines, mut has_object) = (Vec::with_capacity(array.len()), false);
    let split = list::for_each_entry(array, |entry| {
        has_object |= entry.starts_with('{');
        push_as_line(entry.as_bytes(), &mut lines);
    });
    (split.is_ok() && (has_object || lines.is_empty())).then_some(lines)
}

/// Valid JSON has no line feed inside a string, so one is always layout, like the blanks around it.
fn push_as_line(json: &[u8], lines: &mut Vec<u8>) {
    for part in json.split(|&byte| byte == b'\n') {
        lines.extend_from_slice(part.trim_ascii());
    }
    lines.push(b'\n');
}
