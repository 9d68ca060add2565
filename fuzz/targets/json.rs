//! The JSON scanner, bare and quoted, against serde_json.

#![no_main]

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    auditfold_engine::oracles::json(text);
    let (earlier, later) = text.split_at(text.len() / 2);
    auditfold_engine::oracles::json_after(earlier, later);
});
