//! The files in `configs/fluent-bit/` are what `init` writes, or run in a real Fluent Bit.

use std::fs;

use tempfile::TempDir;

use super::logs::records;
use super::node::{Node, RELEASE_SOON, stop};
use crate::support::recordings::{Recording, repository};
use crate::support::{auditfold, lines};

#[test]
fn the_examples_are_what_init_writes() {
    for (example, written, flags) in [
        ("fluent-bit.yaml", "fluent-bit.yaml", "--distribution kubeadm"),
        ("fluent-bit.conf", "fluent-bit.conf", "--distribution kubeadm --classic"),
        ("helm-values.yaml", "values.yaml", "--distribution rke2 --helm --raw-to-s3 example-raw-audit"),
    ] {
        let folder = TempDir::new().unwrap();
        auditfold().args(["init", "fluent-bit"]).arg(folder.path()).args(flags.split(' ')).assert().success();
        let example = format!("configs/fluent-bit/{example}");
        assert!(
            fs::read(folder.path().join(written)).unwrap() == fs::read(repository(&example)).unwrap(),
            "{example} is stale: copy it from `auditfold init fluent-bit DIR {flags}`"
        );
    }
}

#[test]
#[ignore = "needs fluent-bit"]
fn the_classic_syntax_runs() {
    let mut node = Node::init(&["--to-file", "out.log", "--classic"]);
    node.config = "fluent-bit.conf";
    let steady = Recording::steady();
    node.append(steady.read());
    steady.assert_accounted_for(&node.finish(&mut node.start()), 3.0);
}

/// A node that runs `pipeline`, with `snippet` beside it. In both, `/opt/auditfold` is the node's folder.
fn node_with(snippet: &str, pipeline: &str) -> Node {
    let mut node = Node::to_file();
    node.config = if snippet.ends_with(".conf") { "main.conf" } else { "main.yaml" };
    let folder = node.path("folder");
    let text = fs::read_to_string(repository("configs/fluent-bit").join(snippet)).unwrap();
    fs::write(folder.join(snippet), text.replace("/opt/auditfold", folder.to_str().unwrap())).unwrap();
    fs::copy(repository("tests/data/fluent_bit").join(pipeline), folder.join(node.config)).unwrap();
    node
}

#[test]
#[ignore = "needs fluent-bit"]
fn the_snippets_join_a_pipeline_that_exists() {
    let steady = Recording::steady();
    for syntax in ["yaml", "conf"] {
        let (snippet, pipeline) = (format!("existing-pipeline.{syntax}"), format!("audit-pipeline.{syntax}"));
        let node = node_with(&snippet, &pipeline);
        node.append(steady.read());
        steady.assert_accounted_for(&node.finish(&mut node.start()), 3.0);
    }
}

#[test]
#[ignore = "needs fluent-bit"]
fn log_lines_fold_for_each_container_and_the_error_among_them_passes() {
    let node = node_with("container-logs.yaml", "container-pipeline.yaml");
    node.set_policy(&format!("{RELEASE_SOON}presets = [\"log-lines\"]\n"));
    let error = "2027/01/15 08:00:20 [ERROR] cannot sync cluster c-abc12: connection refused";
    let line = |second: usize| match second {
        20 => format!("2027-01-15T08:00:20.000000000Z stdout F {error}\n"),
        _ => format!(
            "2027-01-15T08:00:{second:02}.000000000Z stdout F 2027/01/15 08:00:{second:02} [INFO] waiting for nodes\n"
        ),
    };
    let containers = [("one.container", 30), ("two.container", 50)];
    for (name, length) in containers {
        node.append_to(name, (0..length).map(line).collect::<String>());
    }
    let mut fluent_bit = node.start();
    fluent_bit.wait_until("every count is released", || {
        node.metric("auditfold_events_in_total") == Some(80)
            && node.metric("auditfold_pending_counts") == Some(0)
    });
    stop(&mut fluent_bit);

    let output = node.output();
    assert!(lines(&output).count() <= 10, "{}", String::from_utf8_lossy(&output));
    for (name, length) in containers {
        let own = records(&output).filter(|record| record["file"].as_str().unwrap().ends_with(name));
        let texts: Vec<String> = own.map(|record| record["log"].as_str().unwrap().to_owned()).collect();
        let count = |text: &String| match text.split_once(" folded=") {
            Some((_, folded)) => records(folded.as_bytes()).next().unwrap()["count"].as_u64().unwrap(),
            None => 1,
        };
        assert_eq!(texts.iter().map(count).sum::<u64>(), length as u64, "{texts:#?}");
        assert!(texts.iter().any(|text| text == error), "{texts:#?}");
    }
}
