//! A controller's log lines are matched with their counts as events are.

use serde_json::json;

use super::pair::{Verdict, run, text, verify};

const POLICY: &str = "presets = ['log-lines']";

fn log(form: impl Fn(u32) -> String) -> String {
    text(&(0..21).map(form).collect::<Vec<_>>())
}

fn verified(raw: &str, filtered: &str, flags: &str) -> Verdict {
    verify(&[("raw", raw), ("filtered", filtered)], flags)
}

#[test]
fn folded_log_lines_must_add_up() {
    let forms: [fn(u32) -> String; 7] = [
        |n| format!("2023/03/17 18:36:{n:02} [INFO] waiting"),
        |n| format!("2023/03/17 18:36:{:02} [INFO] ends in spaces  ", n / 4),
        |n| format!("Mar 17 18:36:{n:02} node-a kubelet[812]: waiting"),
        |n| format!("I0317 18:36:{n:02}.000001       1 main.go:7] sent id, message, and time"),
        |n| format!(r#"{{"level":"info","ts":"2023-03-17T18:36:{n:02}Z","msg":"waiting"}}"#),
        |n| {
            format!(
                "2023-03-17T18:36:{n:02}.5Z stderr F I0317 18:36:{n:02}.000001       1 main.go:7] waiting"
            )
        },
        |n| {
            json!({"log": format!("2023/03/17 18:36:{n:02} [INFO] \"waiting\"\n"), "stream": "stderr"})
                .to_string()
        },
    ];
    for raw in forms.map(log) {
        let records = run(&raw, POLICY);
        assert_eq!(verified(&raw, &records, "").accepted().0["records_out"], 2);
        let changed = verified(&raw, &records.replacen(":20,", ":19,", 1), "");
        changed.mentions("filtered:2").mentions("the counts stand for 19 events, the raw log has 20");
    }
}

#[test]
fn a_line_with_another_number_in_it_is_no_repeat() {
    let raw = log(|n| format!("2023/03/17 18:36:{n:02} [INFO] node-1 is ready"));
    let records = run(&raw, POLICY);
    assert_eq!(
        verified(&raw.replace(":09 [INFO] node-1", ":09 [INFO] node-2"), &records, "").faults(),
        ["counts"]
    );
}

#[test]
fn lines_before_one_that_looks_like_a_header_must_arrive() {
    let line = |n| {
        format!(
            "2023/03/17 18:36:{n:02} node-{n} {}",
            if n < 10 { "is ready" } else { "sent id, message, time" }
        )
    };
    let (raw, tail) = (log(line), text(&(10..21).map(line).collect::<Vec<_>>()));
    assert_eq!(verified(&raw, &tail, "").0["faults"][0]["count"], 10);
}

#[test]
fn fields_that_a_user_ignores_take_the_policy() {
    let policy = format!("{POLICY}\nignore_log_fields = ['try']");
    let raw = log(|n| format!("time=2023-03-17T18:36:{n:02}Z msg=waiting try={n}"));
    let files = [("raw", &*raw), ("filtered", &run(&raw, &policy)), ("policy", &policy)];
    assert_eq!(verify(&files, "--policy policy").accepted().0["records_out"], 2);
    assert!(verify(&files, "").mentions("give --policy").faults().contains(&"counts".into()));
}

#[test]
fn a_shipper_may_add_fields_to_a_json_line() {
    let raw = log(|n| format!(r#"{{"ts":"2023-03-17T18:36:{n:02}Z","msg":"waiting"}}"#));
    verified(&raw, &run(&raw, POLICY).replace(r#""msg""#, r#""pod":"a","msg""#), "").accepted();
}

#[test]
fn lines_without_a_year_can_be_sliced() {
    let raw = log(|n| format!("I0317 18:{n:02}:00.000001       1 main.go:7] waiting"));
    let verdict =
        verified(&raw, &run(&raw, POLICY), "--since 2023-03-17T18:03:00Z --until 2023-03-17T18:13:00Z");
    assert_eq!(verdict.accepted().0["events_in"], 10);
}

#[test]
fn a_log_with_stack_traces_verifies() {
    let error = |n| format!("2023/03/17 18:36:{n:02} [ERROR] sync failed\n");
    let trace = "goroutine 7 [running]:\nmain.sync()\n\t/src/main.go:12 +0x1d\n";
    let raw: String = (0..30).map(|n| error(n) + if n % 10 == 9 { trace } else { "" }).collect();
    let records = run(&raw, POLICY);
    assert!(verified(&raw, &records, "").accepted().0["records_out"].as_u64().unwrap() < 20);
    assert_eq!(verified(&raw, &records.replacen("main.sync()\n", "", 1), "").faults(), ["counts"]);
}
