//! Hostile and broken input passes unchanged, is counted, and leaves the filter folding.

use super::hosts::{component, drain, module, natively, through_module};
use crate::support::events::{Event, file, repeated};
use crate::support::hostile::{Ordeal, hostile_lines};
use crate::support::{auditfold, lines, weight};

#[test]
fn hostile_lines_pass_byte_for_byte_through_the_engine_the_module_and_run() {
    let ordeal = Ordeal::of_all();
    let log = file(&ordeal.input);
    ordeal.assert_survived(&natively("", &ordeal.input));
    ordeal.assert_survived(&through_module("", &log));
    ordeal.assert_survived(&auditfold().arg("run").write_stdin(log).assert().success().get_output().stdout);
}

#[test]
fn hostile_parsed_records_pass_through_the_module() {
    let mut module = module("");
    for (_, record) in
        hostile_lines().into_iter().filter(|(_, line)| line.starts_with(b"{") && !line.contains(&0))
    {
        assert!((0..3).all(|_| module.call("audit", &record).unwrap().as_ref() == Some(&record)));
    }
}

#[test]
fn each_hostile_line_is_counted_under_its_reason() {
    let mut component = component("");
    for (reason, line) in hostile_lines() {
        let verdicts = component.handle_traced(&file(&[&line])).unwrap().verdicts;
        assert_eq!(
            verdicts[0].reason,
            reason,
            "{}",
            String::from_utf8_lossy(&line[line.len().saturating_sub(200)..])
        );
    }
    let counted: u64 = component.counters().unwrap().passed.iter().map(|tally| tally.events).sum();
    assert_eq!((counted, drain(&mut component).len()), (hostile_lines().len() as u64, 0));
}

#[test]
fn text_inside_a_string_is_neither_a_tick_nor_a_count() {
    let imitation = r#"{"auditfold":"tick"} ","folded":{"count":1000},"x":""#;
    let input =
        [repeated(&Event::read().set("/userAgent", imitation), 4), vec![r#"{"auditfold":"tick"}"#.into()]]
            .concat();
    for output in [natively("", &input), through_module("", &file(&input))] {
        assert!(output.starts_with(&file(&[&input[0], &input[4]])));
        assert_eq!((lines(&output).count(), weight(&output)), (3, 5));
    }
}
