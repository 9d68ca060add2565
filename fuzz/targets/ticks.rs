//! The module's reader of ticks, against serde_json: it takes no logged line or event for one.

#![no_main]

#[allow(dead_code, reason = "the module uses the rest")]
#[path = "../../guest/fluent-bit/src/tick.rs"]
mod tick;

use auditfold_engine::Tags;
use serde_json::Value;
use tick::Tick;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    Tick::read(bytes);
    let Ok(Value::Object(members)) = serde_json::from_slice(bytes) else { return };
    // As Fluent Bit writes it.
    let record = serde_json::to_vec(&members).unwrap();
    let Some(tick) = Tick::may_be(&record).then(|| Tick::read(&record)).flatten() else { return };
    assert_eq!(members["auditfold"], "tick");
    assert!(["log", "auditID", "msg", "message"].iter().all(|key| !members.contains_key(*key)));

    let is_simple = |text: &str| text.bytes().all(|byte| byte >= b' ' && byte != b'"' && byte != b'\\');
    let is_flat = |value: &Value| value.is_number() || value.as_str().is_some_and(is_simple);
    if members.iter().all(|(key, value)| is_simple(key) && is_flat(value)) {
        if let Some(copies) = members.get("copies").map_or(Some(0), Value::as_u64).filter(|&n| n < 1 << 29) {
            assert_eq!(tick.copies, copies);
        }
        if members.get("tags").is_none_or(Value::is_string) {
            let tags = members.get("tags").and_then(Value::as_str).map(Tags::matching);
            assert_eq!(format!("{:?}", tick.tags), format!("{tags:?}"));
        }
    }
});
