//! `compact = true`, and `auditfold expand`.

mod bases;
mod expand;
mod property;
mod whole;

use serde_json::{Value, json};

use super::hosts::{Folded, fold, through_component, through_module};
use crate::support::auditfold;
use crate::support::events::{Event, file, log};
use crate::support::recordings::Recording;

const COMPACT: &str = "compact = true\n";

/// Each step of it is a real change.
fn widget(step: usize) -> Value {
    json!({"kind": "Widget", "metadata": {"name": "thing"}, "spec": {"size": step, "notes": "n".repeat(400)}})
}

fn change(resource: &str, step: usize) -> Event {
    Event::write("update", resource, widget(step), [100 + step, 101 + step])
}

fn changes(steps: usize, seconds_apart: f64) -> Vec<String> {
    log((0..steps).map(|step| change("example.com/widgets", step)), seconds_apart)
}

#[track_caller]
fn expanded(compact: &[u8]) -> Vec<u8> {
    auditfold().arg("expand").write_stdin(compact).assert().success().stderr("").get_output().stdout.clone()
}

/// Folds on every host, and insists that `expand` gives the bytes that come out without `compact`.
#[track_caller]
fn compacted(policy: &str, input: &[String]) -> Folded {
    let compact = fold(&format!("{COMPACT}{policy}"), input);
    let [found, expected] = [expanded(&file(&compact.lines)), through_component(policy, &file(input))];
    assert_eq!(String::from_utf8(found).unwrap(), String::from_utf8(expected).unwrap());
    compact
}

/// For each record, how its request and its response are written: `w`hole, as a difference from the `r`equest or
/// from an `e`arlier body, or not at all.
fn forms(records: &[impl AsRef<[u8]>]) -> Vec<String> {
    let form = |record: &Value, body: &str| match record[format!("{body}Diff")]["base"].as_str() {
        Some("request") => 'r',
        Some(_) => 'e',
        None if record.get(body).is_some() => 'w',
        None => '-',
    };
    let records = records.iter().map(|record| serde_json::from_slice(record.as_ref()).unwrap());
    records
        .map(|record| ["requestObject", "responseObject"].map(|body| form(&record, body)).iter().collect())
        .collect()
}

#[test]
fn a_response_differs_from_its_request_and_a_request_from_the_objects_last_body() {
    let folded = compacted("", &changes(2, 1.0));
    assert_eq!(forms(&folded.lines), ["wr", "er"]);
    // The digest is that of `jq -cSj .responseObject | sha256sum` on the first event.
    insta::assert_snapshot!(folded.record(1)["requestObjectDiff"], @r#"{"base":"44e5cb7e19ae9414d59547a0cf8841e5","patch":[{"op":"replace","path":"/spec/size","value":1}]}"#);
    insta::assert_snapshot!(folded.record(1)["responseObjectDiff"], @r#"{"base":"request","patch":[{"op":"replace","path":"/metadata/resourceVersion","value":"102"}]}"#);
}

#[test]
fn it_is_off_by_default() {
    assert_eq!(fold("", &changes(3, 1.0)).untouched(), [0, 1, 2]);
}

#[test]
#[ignore = "needs time"]
fn real_controllers_shrink_further_and_expand_to_the_same_bytes() {
    for (recording, least) in [(Recording::live_full(), 6.3), (Recording::live_eks(), 4.3)] {
        let log = recording.read();
        let compact = through_component(COMPACT, &log);
        let whole = expanded(&compact);
        assert!(whole == through_component("", &log));
        recording.assert_accounted_for(&whole, 1.0);
        let ratio = log.len() as f64 / compact.len() as f64;
        println!("{}: {ratio:.2}x", recording.path.display());
        assert!(ratio >= least, "{ratio:.2}x is under {least}x");
    }
}

#[test]
fn the_fluent_bit_module_is_as_exact() {
    let log = Recording::named("operators").read();
    let (compact, whole) = (through_module(COMPACT, &log), through_module("", &log));
    assert!(compact.len() < whole.len() && expanded(&compact) == whole);
}
