//! The readers of events, wrappers, queries and log lines, with the fast path against the slow one.

#![no_main]

use std::sync::LazyLock;

use auditfold_engine::{Policy, oracles};

const POLICY: &str = r#"
presets = ["log-lines", "forbidden-loops"]
ignore_log_fields = ["id"]
compact = true
window = "10s"

[[rule]]
verbs = ["list"]
action = "sample"
one_in = 2
exact = ["caller", "uri"]

[[rule]]
verbs = ["patch"]
action = "fold"
writes = "cycle"
ignore = ["*Object.**.time", "*Object.status", "objectRef.name", "parameters.f*", "userAgent"]
"#;

static PARSED: LazyLock<Policy> = LazyLock::new(|| Policy::parse(POLICY).unwrap());

// The input is some lines, after 12 bytes that say how to change copies of them in place. A change that keeps
// the length is the one that a template could miss.
libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((changes, text)) = bytes.split_first_chunk::<12>().filter(|(_, text)| !text.is_empty()) else {
        return;
    };
    let mut copies = vec![text.to_vec(); 2];
    for &[low, high, byte] in changes.as_chunks().0 {
        let mut copy = text.to_vec();
        copy[usize::from(u16::from_le_bytes([low, high])) % text.len()] = byte;
        copies.push(copy);
    }
    let lines: Vec<&[u8]> = copies.iter().flat_map(|copy| copy.split(|&byte| byte == b'\n')).collect();
    oracles::folding(&PARSED, &lines);
});
