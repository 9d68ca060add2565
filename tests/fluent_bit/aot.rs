//! `init fluent-bit --aot`, and the compiled module in a real Fluent Bit.

use std::fs;
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use assert_cmd::assert::Assert;
use flate2::read::GzDecoder;
use tempfile::TempDir;

use super::node::{Node, RELEASE_LATE};
use crate::support::events::file;
use crate::support::hostile::Ordeal;
use crate::support::recordings::Recording;
use crate::support::{auditfold, lines, programs};

const TO_FILE: [&str; 4] = ["--audit-log", "audit.log", "--to-file", "out.log"];

/// Writes an AOT header and then its own arguments to the file after `-o`.
pub const COMPILES: &str =
    r#"all=$*; while [ "$1" != -o ]; do shift; done; printf '\000aot\005\000\000\000%s' "$all" >"$2""#;

pub fn write_program(path: &Path, script: &str) {
    // Through a shell, because a file that this process has open for writing cannot be run by any of its threads.
    let mut shell = assert_cmd::Command::new("sh");
    shell
        .args(["-c", r#"cat >"$0""#])
        .arg(path)
        .write_stdin(format!("#!/bin/sh\n{script}\n"))
        .assert()
        .success();
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

/// With nothing on the PATH but what is in `root`.
fn init(root: &TempDir, flags: &[&str]) -> Assert {
    let mut command = auditfold();
    command.current_dir(root).env("PATH", root.path()).env_remove("WAMRC");
    command.args(["init", "fluent-bit", "folder", "--aot"]).args(flags).assert()
}

#[test]
fn it_compiles_for_a_baseline_cpu_and_points_the_filter_at_the_result() {
    for (program, target, flags) in [
        ("wamrc", "amd64", "--target=x86_64 --cpu=x86-64 --disable-simd"),
        ("flb-wamrc", "ARM64", "--target=aarch64v8 --cpu=generic --disable-simd"),
    ] {
        let root = TempDir::new().unwrap();
        write_program(&root.path().join(program), COMPILES);
        init(&root, &["--audit-log", "audit.log", "--aot-target", target]).success();
        let read = |name| fs::read_to_string(root.path().join("folder").join(name)).unwrap();
        assert!(read("auditfold.aot").contains(flags));
        assert!(read("fluent-bit.yaml").contains("wasm_path: auditfold.aot\n"));
    }
}

#[test]
fn for_the_chart_it_is_packed_to_fit_a_config_map() {
    let root = TempDir::new().unwrap();
    write_program(&root.path().join("wamrc"), COMPILES);
    init(&root, &["--helm", "--distribution", "rke2"]).success();
    let (packed, mut unpacked) = (fs::read(root.path().join("folder/auditfold.aot.gz")).unwrap(), Vec::new());
    GzDecoder::new(&*packed).read_to_end(&mut unpacked).unwrap();
    assert!(unpacked.starts_with(b"\0aot"));
    let values = fs::read_to_string(root.path().join("folder/values.yaml")).unwrap();
    assert!(values.contains("--from-file=auditfold.aot.gz"));
    assert_eq!(
        values.matches(" /auditfold/tools/auditfold.aot\n").count(),
        2,
        "unpacked to, and loaded from"
    );
}

#[test]
fn without_a_compiler_that_works_it_says_why_and_writes_nothing() {
    for (script, cause) in [
        (None, "neither wamrc nor flb-wamrc is on the PATH"),
        (Some("echo Invalid target.; exit 255".into()), "Invalid target."),
        (Some("true".into()), "wrote no file"),
        (Some(COMPILES.replace("005", "003")), "AOT format 3"),
    ] {
        let root = TempDir::new().unwrap();
        script.inspect(|script: &String| write_program(&root.path().join("wamrc"), script));
        let said = String::from_utf8(init(&root, &TO_FILE).code(2).get_output().stderr.clone()).unwrap();
        assert!(said.contains(cause), "{said}");
        assert!(!root.path().join("folder").exists());
    }
}

fn records_of(log: &[u8], compiled: Option<&[u8]>) -> Vec<Vec<u8>> {
    let node = Node::to_file();
    node.set_policy(RELEASE_LATE);
    node.edit_config(|config| config.replace("250", "5000"));
    if let Some(compiled) = compiled {
        fs::write(node.path("folder/auditfold.aot"), compiled).unwrap();
        node.edit_config(|config| config.replace("auditfold.wasm", "auditfold.aot"));
    }
    let mut records: Vec<Vec<u8>> = lines(&node.ship_with_a_restart(log)).map(Vec::from).collect();
    records.sort();
    records
}

#[test]
#[ignore = "needs fluent-bit, wamrc"]
fn the_compiled_module_gives_the_same_records_on_every_recording_and_hostile_line() {
    let folder = TempDir::new().unwrap();
    let mut init = auditfold();
    init.env("WAMRC", programs::find("WAMRC", "wamrc")).args(["init", "fluent-bit"]).arg(folder.path());
    init.args(["--aot", "--distribution", "kubeadm"]).assert().success();
    let compiled = fs::read(folder.path().join("auditfold.aot")).unwrap();

    let names = ["steady", "operators", "live-full", "live-eks", "live-metadata"];
    let recordings = names.map(Recording::named).into_iter().chain([Recording::storm()]);
    let logs = recordings.map(|recording| (recording.path.display().to_string(), recording.read()));
    for (name, log) in logs.chain([("hostile lines".into(), file(&Ordeal::of_all().input))]) {
        let [interpreted, compiled] = [None, Some(&*compiled)].map(|compiled| records_of(&log, compiled));
        println!("{name}: {} records", compiled.len());
        assert!(
            interpreted == compiled,
            "{name}: {} records, and {} compiled",
            interpreted.len(),
            compiled.len()
        );
    }
}
