//! The `log-lines` preset.

use std::fs;

use serde_json::Value;

use super::{assert_says, file, filtered, suggested};
use crate::support::recordings::reference;

const PRESET: &str = "presets = [\"log-lines\"]";

/// How many lines each line of the output stands for.
fn weights(output: &str) -> Vec<u64> {
    let folded = |line: &str| {
        let (_, json) = line.rsplit_once(" folded=").or(line.split_once("\"folded\":"))?;
        serde_json::Deserializer::from_str(json).into_iter::<Value>().next()?.ok()?["count"].as_u64()
    };
    output.lines().map(|line| folded(line).unwrap_or(1)).collect()
}

/// Twenty lines, in which `SS` is the second.
fn repeated(line: &str) -> String {
    (10..30).map(|second| line.replace("SS", &second.to_string()) + "\n").collect()
}

const FORMS: [&str; 4] = [
    "2026/03/01 10:00:SS [INFO] waiting for node-a",
    "I0301 10:00:SS.123456       1 controller.go:42] waiting for node-a",
    "time=\"2026-03-01T10:00:SSZ\" level=info msg=\"waiting for node-a\"",
    r#"{"level":"info","ts":"2026-03-01T10:00:SSZ","msg":"waiting for node-a"}"#,
];

#[test]
#[ignore = "needs ../shared"]
fn the_rancher_log_becomes_three_lines_and_its_error_is_untouched() {
    let log = fs::read_to_string(reference("public/rancher-server.log")).unwrap();
    let output = filtered(PRESET, log.clone());
    assert_eq!(weights(&output), [1, 1, 21]);
    assert_eq!(output.lines().next(), log.lines().next());
    assert_eq!(output.lines().nth(1), log.lines().find(|line| line.contains("[ERROR]")));
    assert_says(&output, &[" folded={\"count\":21,"]);
}

#[test]
fn repeats_fold_in_every_form_with_or_without_a_runtimes_prefix() {
    for prefix in ["", "2026-03-01T10:00:SS.123456789Z stderr F "] {
        for form in FORMS.map(|form| format!("{prefix}{form}")) {
            let other = form.replace("node-a", "node-b").replace("SS", "30");
            let output = filtered(PRESET, repeated(&form) + &other + "\n");
            assert_eq!(weights(&output), [1, 1, 19], "{output}");
            assert_eq!(output.lines().nth(1), Some(&*other));
        }
    }
}

#[test]
fn without_the_preset_log_lines_are_untouched() {
    let log = FORMS.map(repeated).concat();
    assert_eq!(filtered("", log.clone()), log);
}

#[test]
fn a_stack_trace_stays_together_however_often_it_comes() {
    let trace = "goroutine 1 [running]:\nmain.reconcile(0xc000010000)\n\t/src/main.go:42 +0x1d\n";
    let log = repeated(&format!(
        "E0301 10:00:SS.000000       1 runtime.go:79] Observed a panic: oops\n{}",
        trace.trim_end()
    ));
    let output = filtered(PRESET, log);
    let pieces: Vec<&str> = output.split_inclusive(trace).collect();
    assert_eq!(weights(&output).iter().sum::<u64>(), 80);
    assert!(pieces.iter().all(|piece| piece.starts_with("E0301")), "a trace lost its first line:\n{output}");
}

#[test]
fn suggest_turns_the_preset_on_for_a_controllers_log() {
    let log = repeated(FORMS[1]);
    let policy = suggested("", file(&log).path());
    assert_eq!(weights(&filtered(&policy, log)), [1, 19]);
}
