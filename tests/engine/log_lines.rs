//! The `log-lines` preset in the engine.

use super::hosts::fold;

const PRESET: &str = "presets = [\"log-lines\"]";

fn lines(pattern: &str, seconds: std::ops::Range<u32>) -> Vec<String> {
    seconds.map(|second| pattern.replace("SS", &format!("{second:02}"))).collect()
}

const FORMATS: [&str; 8] = [
    "2026/03/17 18:36:SS [INFO] waiting for \"etcd\" in zoné a",
    "2026/03/17 18:36:SS.123456 main.go:10: waiting",
    "I0317 18:36:SS.123456       1 controller.go:120] waiting",
    "time=\"2026-03-17T18:36:SSZ\" level=info msg=\"waiting\"",
    "level=info msg=\"a \\\" ts=1\" ts=2026-03-17T18:36:SS.5+01:00 caller=main.go:10",
    "2026-03-17T18:36:SS.000Z\tINFO\tcontroller\twaiting",
    "{\"level\":\"info\",\"ts\":17737725SS.25,\"msg\":\"waiting\"}",
    "{\"time\":\"2026-03-17T18:36:SSZ\",\"message\":\"waiting\"}",
];

#[test]
fn each_format_folds_with_or_without_a_runtime_prefix() {
    for format in FORMATS {
        for prefix in ["", "2026-03-17T18:36:SS.123456789Z stderr F "] {
            let input = lines(&format!("{prefix}{format}"), 0..5);
            let folded = fold(PRESET, &input);
            assert_eq!(folded.untouched(), [0], "{}", input[0]);
            let marker =
                if format.starts_with('{') { r#"{"folded":{"count":4,"# } else { r#" folded={"count":4,"# };
            assert!(folded.lines.len() == 2 && folded.lines[1].contains(marker), "{:?}", folded.lines);
            assert_eq!(fold(PRESET, &[folded.lines.clone(), folded.lines.clone()].concat()).lines.len(), 4);
            assert_eq!(fold("", &input).lines, input);
        }
    }
}

#[test]
fn a_bare_line_gets_its_count_as_a_suffix() {
    let input = lines("I0317 18:36:SS.000000 1 a.go:1] waiting", 0..3);
    let suffix = r#" folded={"count":2,"bytes":78,"first":"--03-17T18:36:01.000000","last":"--03-17T18:36:02.000000","rule":"log-lines","policy":"DIGEST"}"#;
    let suffix = &suffix.replace("DIGEST", &auditfold_engine::Policy::parse(PRESET).unwrap().digest());
    assert_eq!(fold(PRESET, &input).lines[1], input[1].clone() + suffix);
}

#[test]
fn a_number_in_the_message_makes_a_new_line() {
    assert_eq!(fold(PRESET, &lines("2026/03/17 18:36:00 attempt SS", 0..3)).untouched(), [0, 1, 2]);
}

fn error_with_trace(second: u32) -> Vec<String> {
    [
        lines("2026/03/17 18:36:SS failed", second..second + 1),
        vec!["main.run()".into(), "\t/src/main.go:10".into()],
    ]
    .concat()
}

#[test]
fn a_line_that_a_stack_trace_follows_is_not_folded() {
    let input: Vec<String> = (0..3).flat_map(error_with_trace).collect();
    assert_eq!(fold(PRESET, &input).lines, input);
}

#[test]
fn a_dropped_line_comes_out_after_all_when_a_stack_trace_follows_it() {
    let input = [lines("2026/03/17 18:36:SS failed", 0..3), error_with_trace(3)].concat();
    let folded = fold(PRESET, &input);
    assert!(
        folded.lines[1].starts_with(r#"2026/03/17 18:36:03 failed folded={"count":3,"#),
        "{:?}",
        folded.lines
    );
    assert_eq!(folded.lines[2..], input[4..]);
}

#[test]
fn a_line_folds_again_once_it_comes_without_its_trace() {
    let input = [error_with_trace(0), lines("2026/03/17 18:36:SS failed", 1..9)].concat();
    assert_eq!(fold(PRESET, &input).untouched(), [0, 1, 2, 3]);
}

#[test]
fn a_line_that_the_runtime_split_passes() {
    let parts = [
        "2026-03-17T18:36:00.1Z stdout P 2026/03/17 18:36:00 a long",
        "2026-03-17T18:36:00.1Z stdout F  line",
    ]
    .map(String::from);
    let input = [parts.clone(), parts].concat();
    assert_eq!(fold(PRESET, &input).lines, input);
}
