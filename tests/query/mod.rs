//! Tests of `auditfold query`.

mod history;
mod records;
mod totals;

use serde_json::Value;

use crate::support::auditfold;
use crate::support::events::file;

/// What the command prints for a log, on standard output and then on standard error.
fn query(log: &[u8], flags: &[&str]) -> (String, String) {
    let done = auditfold().args(["query", "-"]).args(flags).write_stdin(log).assert().success();
    let text = |bytes: &[u8]| String::from_utf8(bytes.into()).unwrap();
    (text(&done.get_output().stdout), text(&done.get_output().stderr))
}

fn answer(log: &[u8], flags: &[&str]) -> Value {
    serde_json::from_str(&query(log, &[flags, &["--json"]].concat()).0).unwrap()
}

fn refusal(lines: &[String], flags: &[&str]) -> String {
    let failed =
        auditfold().args(["query", "-"]).args(flags).write_stdin(file(lines)).assert().code(2).stdout("");
    String::from_utf8_lossy(&failed.get_output().stderr).into()
}

fn folded(log: &[u8]) -> Vec<u8> {
    auditfold().arg("run").write_stdin(log).assert().success().get_output().stdout.clone()
}
