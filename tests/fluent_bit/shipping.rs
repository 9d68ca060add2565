//! What a real Fluent Bit ships when nothing goes wrong.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::time::Instant;

use super::logs::{read_of, reads_of, records};
use super::node::{Node, stop, with_settings};
use crate::support::recordings::Recording;
use crate::support::{auditfold, lines, weight};

#[test]
#[ignore = "needs fluent-bit"]
fn storm_ships_much_smaller_and_with_every_needle() {
    let node = Node::to_file();
    let storm = Recording::storm();
    node.append(storm.read());
    let start = Instant::now();
    let mut fluent_bit = node.start();
    node.drain(&mut fluent_bit);
    println!("drained after {:.1?}, peak memory {:?} bytes", start.elapsed(), fluent_bit.peak_memory());
    stop(&mut fluent_bit);
    storm.assert_accounted_for(&node.output(), storm.figure(15.0, 7.0));
}

#[test]
#[ignore = "needs fluent-bit"]
fn two_api_servers_through_one_filter_save_what_run_does() {
    let (node, live) = (Node::to_file(), Recording::live_eks());
    let raw = live.read();
    let by_run = auditfold().arg("run").write_stdin(&*raw).assert().success().get_output().stdout.len();
    node.set_policy("");
    let output = node.ship_with_a_restart(&raw);
    let [ours, theirs] = [output.len(), by_run].map(|bytes| raw.len() as f64 / bytes as f64);
    println!("Fluent Bit saves {ours:.2}x, and run {theirs:.2}x");
    assert!((0.9..1.1).contains(&(ours / theirs)));
    live.assert_accounted_for(&output, 0.9 * theirs);
}

fn parse_records(node: &Node) {
    node.edit_config(|config| {
        let config = with_settings(&config, "tail", &[("parser", "audit")]);
        // Without this, the outputs of 4.1.2 overflow their stack on a parsed CRD, with or without a filter.
        let config = config.replace("service:\n", "service:\n  coro_stack_size: 262144\n");
        config.replace("format: template", "format: plain") + "\nparsers:\n  - {name: audit, format: json}\n"
    });
}

#[test]
#[ignore = "needs fluent-bit"]
fn parsed_records_fold_as_well() {
    let node = Node::to_file();
    parse_records(&node);
    let storm = Recording::storm();
    node.append(storm.read());
    storm.assert_accounted_for(&node.finish(&mut node.start()), storm.figure(15.0, 7.0));
}

#[test]
#[ignore = "needs fluent-bit"]
fn compact_records_expand_whether_or_not_they_were_parsed() {
    for is_parsed in [false, true] {
        let (node, live) = (Node::to_file(), Recording::live_eks());
        node.set_policy("compact = true\nrelease_after = \"2s\"");
        if is_parsed {
            parse_records(&node);
        }
        node.append(live.read());
        let compact = node.finish(&mut node.start());
        let whole =
            auditfold().arg("expand").write_stdin(&*compact).assert().success().get_output().stdout.clone();
        assert!(compact.len() + 500_000 < whole.len());
        live.assert_accounted_for(&whole, 2.0);
    }
}

#[test]
#[ignore = "needs fluent-bit"]
fn a_line_that_passes_keeps_its_bytes() {
    let node = Node::to_file();
    let agents = ["é 日本 🦀", r"\u0026 \u00e9 \ud83e\udd80", r#"\"\\\/\n\t"#, "{log} %s \u{7f} \u{2028}"];
    let log = agents.map(|agent| read_of("a", 0).replace("kubelet/", agent)).concat();
    node.append(&log);
    assert_eq!(String::from_utf8_lossy(&node.finish(&mut node.start())), log);
}

#[test]
#[ignore = "needs fluent-bit"]
fn a_thousand_idle_counts_are_released_by_ticks_alone() {
    let node = Node::to_file();
    node.append(
        (0..3000).map(|serial| read_of(&format!("node-{}", serial % 1000), serial)).collect::<String>(),
    );
    let mut fluent_bit = node.start();
    let start = Instant::now();
    fluent_bit.wait_until("every count is out", || weight(&node.output()) >= 3000);
    println!("released after {:.1?}, of which 2 s are release_after", start.elapsed());
    let output = node.finish(&mut fluent_bit);
    assert_eq!(weight(&output), 3000);
    assert_eq!(records(&output).filter(|record| record["folded"]["count"] == 2).count(), 1000);
}

#[test]
#[ignore = "needs fluent-bit"]
fn records_of_different_tags_never_fold_together() {
    let node = Node::to_file();
    node.edit_config(|config| {
        let other = node.path("other.log");
        let inputs = format!(
            "  inputs:\n    - {{name: tail, tag: kube-other, path: {other:?}, read_from_head: on}}\n    \
             - {{name: dummy, tag: kube-other, dummy: '{{\"auditfold\":\"tick\"}}'}}\n"
        );
        // Without `file`, each tag has a file of its name.
        config
            .replace("  inputs:\n", &inputs)
            .replace("match: kube-audit", "match: kube-*")
            .replace("file: out.log", "")
    });
    let logs = [("kube-audit", reads_of("a", 0..10)), ("kube-other", reads_of("a", 10..40))];
    node.append(&logs[0].1);
    node.append_to("other.log", &logs[1].1);
    let mut fluent_bit = node.start();
    let output = |tag| fs::read(node.path(tag)).unwrap_or_default();
    fluent_bit
        .wait_until("both are out", || logs.iter().map(|(tag, _)| weight(&output(tag))).sum::<u64>() >= 40);
    stop(&mut fluent_bit);
    for (tag, log) in &logs {
        let output = output(tag);
        assert_eq!(lines(&output).next(), lines(log.as_bytes()).next());
        assert_eq!((lines(&output).count(), weight(&output)), (2, log.lines().count() as u64));
    }
}

#[test]
#[ignore = "needs fluent-bit"]
fn an_invalid_policy_is_reported_and_everything_passes() {
    let node = Node::to_file();
    node.set_policy("strict = true\nwindwo = \"1m\"\n");
    let log = reads_of("a", 0..10);
    node.append(&log);
    let mut fluent_bit = node.start();
    node.wait_until_read(&mut fluent_bit, &log);
    stop(&mut fluent_bit);
    assert_eq!(node.output(), log.as_bytes());
    assert_eq!(node.metric("auditfold_folding"), Some(0));
    assert!(fluent_bit.said().contains("auditfold.toml:2:"), "{}", fluent_bit.said());
}

#[test]
#[ignore = "needs fluent-bit"]
fn without_a_state_folder_it_warns_and_still_folds() {
    let node = Node::to_file();
    node.edit_config(|config| config.replace("'.,state'", "."));
    node.append(reads_of("a", 0..10));
    let mut fluent_bit = node.start();
    fluent_bit.wait_until("the count is out", || weight(&node.output()) >= 10);
    assert_eq!(lines(&node.output()).count(), 2);
    assert!(fluent_bit.said().contains("no state folder"), "{}", fluent_bit.said());
}

#[test]
#[ignore = "needs fluent-bit"]
fn only_its_owner_can_read_the_state() {
    let node = Node::to_file();
    node.append(reads_of("a", 0..10));
    node.finish(&mut node.start());
    let mode = |path| fs::metadata(node.path("folder").join(path)).unwrap().permissions().mode() & 0o777;
    assert_eq!(["state", "buffers"].map(mode), [0o700; 2]);
    // Where the file system has no ACLs, the folders' modes are all that guards the files.
    let acl = rustix::fs::getxattr(node.path("folder/state"), "system.posix_acl_default", &mut [0_u8; 64]);
    if acl.is_ok() {
        assert_eq!(["state/journal", "state/metrics.prom", "buffers/offsets.db"].map(mode), [0o600; 3]);
    }
}

#[test]
#[ignore = "needs fluent-bit"]
fn odd_paths_reach_fluent_bit_as_they_were_given() {
    let (folder, log, out) = (r#"it's [a] "l*g" #1: é\"#, "a?.log", "new folder/100% {x} #'.jsonl");
    for (syntax, config) in [(None, "fluent-bit.yaml"), (Some("--classic"), "fluent-bit.conf")] {
        let mut node = Node::bare();
        node.config = config;
        fs::create_dir(node.path(folder)).unwrap();
        let (log, out) = (format!("./{folder}/{log}"), format!("{folder}/{out}"));
        node.append_to(&log, reads_of("a", 0..10));
        node.append_to(&format!("{folder}/ab.log"), reads_of("unwanted", 0..20));
        node.run_init(&[&["--audit-log", &log, "--to-file", &out], syntax.as_slice()].concat());
        let output = || fs::read(node.path(&out)).unwrap_or_default();
        let mut fluent_bit = node.start();
        fluent_bit.wait_until("the count is out", || weight(&output()) >= 10);
        stop(&mut fluent_bit);
        assert_eq!((lines(&output()).count(), weight(&output())), (2, 10));
    }
}
