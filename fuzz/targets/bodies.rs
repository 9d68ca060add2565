//! The sidecar's splitting of a body into lines, against serde_json: it loses and changes no value.

#![no_main]

include!("readers.rs");

use serde_json::Value;

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    let Some(lines) = envelope::lines_of_document(body) else { return };
    let body = body.strip_prefix(b"\xef\xbb\xbf").unwrap_or(body).trim_ascii();
    // The splitter also takes what is too deep or too large for a value.
    let Ok(whole) = serde_json::from_slice::<Value>(body) else { return };
    let expected = match &whole {
        Value::Array(events) => events.clone(),
        list if list["kind"] == "EventList" => match &list["items"] {
            Value::Null => Vec::new(),
            items => items.as_array().unwrap().clone(),
        },
        event => vec![event.clone()],
    };
    let line_of = |line: &[u8]| serde_json::from_slice::<Value>(line.strip_suffix(b"\n").unwrap()).unwrap();
    assert_eq!(Vec::from_iter(lines.split_inclusive(|&byte| byte == b'\n').map(line_of)), expected);
});
