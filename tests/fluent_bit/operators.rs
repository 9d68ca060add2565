//! The recipes for Rancher's logging operator and the Fluent Operator fit their CRDs, and their pipelines fold.

use std::fs;

use serde::Deserialize;
use serde_json::{Value, json};

use super::node::Node;
use crate::support::programs;
use crate::support::recordings::{Recording, repository};

const RANCHER: &str = "configs/rancher-logging/agent.yaml";
const FLUENT_OPERATOR: &str = "configs/fluent-operator/auditfold.yaml";
const TO_FILE: &str = "[OUTPUT]\n    name file\n    match kube-audit\n    file ../out.log\n";

fn documents(path: impl AsRef<std::path::Path>) -> Vec<Value> {
    let text = fs::read_to_string(path).unwrap();
    serde_norway::Deserializer::from_str(&text)
        .map(|document| Value::deserialize(document).unwrap())
        .collect()
}

/// A real API server with the CRDs in the folder that `variable` names takes each object, and no unknown field.
fn assert_fits(recipe: &str, variable: &str) {
    let mut objects = documents(repository(recipe));
    let files = fs::read_dir(programs::named_by(variable)).unwrap().map(|entry| entry.unwrap().path());
    let is_used = |definition: &Value| {
        let spec = &definition["spec"];
        let is_of_group =
            |it: &Value| it["apiVersion"].as_str().unwrap().split('/').next() == spec["group"].as_str();
        objects.iter().any(|object| object["kind"] == spec["names"]["kind"] && is_of_group(object))
    };
    let definitions: Vec<Value> = files.flat_map(documents).filter(is_used).collect();
    let mut misspelt = objects[0].clone();
    misspelt["spec"]["nodeSelectors"] = json!({});
    objects.push(misspelt);
    let mut script = assert_cmd::Command::new(repository("recordings/recorder/try_objects.py"));
    let ran = script
        .write_stdin(json!({"definitions": definitions, "objects": objects}).to_string())
        .assert()
        .success();
    let said = String::from_utf8_lossy(&ran.get_output().stdout).into_owned();
    let complaint = said.strip_prefix(&"ok\n".repeat(objects.len() - 1));
    assert!(complaint.is_some_and(|it| it.contains(r#"unknown field "spec.nodeSelectors""#)), "{said}");
}

#[test]
#[ignore = "needs LOGGING_OPERATOR_CRDS, kube-apiserver, etcd"]
fn the_rancher_recipe_fits_the_crds() {
    assert_fits(RANCHER, "LOGGING_OPERATOR_CRDS");
}

#[test]
#[ignore = "needs FLUENT_OPERATOR_CRDS, kube-apiserver, etcd"]
fn the_fluent_operator_recipe_fits_the_crds() {
    assert_fits(FLUENT_OPERATOR, "FLUENT_OPERATOR_CRDS");
}

/// A node whose folder stands for each of the pod's mounts, and whose Fluent Bit runs `config`.
fn node_with(config: &str, module_mount: &str) -> Node {
    let mut node = Node::to_file();
    node.config = "recipe.conf";
    let folder = node.path("folder");
    fs::copy(repository("configs/fluent-bit/fit-cloudwatch.lua"), folder.join("fit-cloudwatch.lua")).unwrap();
    fs::write(folder.join("parsers.conf"), "[PARSER]\n    name json\n    format json\n").unwrap();
    let mounts = [module_mount, "/auditfold/work", "/fluent-bit/etc"];
    let config = mounts
        .iter()
        .fold(config.to_owned(), |config, mount| config.replace(mount, folder.to_str().unwrap()));
    fs::write(folder.join(node.config), config.replace("/audit/audit.log", "../audit.log")).unwrap();
    node
}

#[test]
#[ignore = "needs fluent-bit"]
fn the_rancher_pipeline_gives_parsed_and_folded_events() {
    let config = fs::read_to_string(repository("configs/rancher-logging/fluent-bit.conf")).unwrap();
    let (pipeline, _) = config.split_once("[OUTPUT]").unwrap();
    let node = node_with(&format!("{pipeline}{TO_FILE}    format plain\n"), "/fluent-bit/etc-operator");
    let steady = Recording::steady();
    node.append(steady.read());
    steady.assert_accounted_for(&node.finish(&mut node.start()), 3.0);
}

/// The lines that the Fluent Operator writes for a plugin's fields.
fn settings(fields: &Value) -> String {
    let mut lines = String::new();
    for (key, value) in fields.as_object().unwrap() {
        let name = match key.trim_end_matches("Seconds") {
            "storageType" => "storage.type".into(),
            "schedulerCap" => "scheduler.cap".into(),
            key => key
                .chars()
                .map(|it| if it.is_uppercase() { format!("_{it}") } else { it.into() })
                .collect::<String>(),
        };
        let line = |value: &Value| {
            format!("    {name} {}\n", value.as_str().map_or(value.to_string(), String::from))
        };
        lines += &match (key.as_str(), value) {
            ("customPlugin", _) => {
                value["config"].as_str().unwrap().lines().map(|it| format!("    {it}\n")).collect()
            }
            ("storage", _) => format!("    storage.path {}\n", value["path"].as_str().unwrap()),
            (_, Value::Object(_)) => format!("    name {key}\n{}", settings(value)),
            (_, Value::Array(values)) => values.iter().map(line).collect(),
            _ => line(value),
        };
    }
    lines
}

#[test]
#[ignore = "needs fluent-bit"]
fn the_fluent_operator_pipeline_folds() {
    let mut config = String::new();
    for object in documents(repository(FLUENT_OPERATOR)) {
        let spec = &object["spec"];
        let filter =
            |it| format!("[FILTER]\n{}    match {}\n", settings(it), spec["match"].as_str().unwrap());
        config += &match object["kind"].as_str().unwrap() {
            "ClusterFluentBitConfig" => format!("[SERVICE]\n{}", settings(&spec["service"])),
            "ClusterInput" => format!("[INPUT]\n{}", settings(spec)),
            "ClusterFilter" => spec["filters"].as_array().unwrap().iter().map(filter).collect(),
            _ => String::new(),
        };
    }
    config.extend([TO_FILE, "    format template\n    template {log}\n"]);
    let node = node_with(&config, "/auditfold/module");
    let steady = Recording::steady();
    node.append(steady.read());
    steady.assert_accounted_for(&node.finish(&mut node.start()), 3.0);
}
