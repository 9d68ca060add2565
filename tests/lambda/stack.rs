//! The template and the script that `init firehose` writes, as far as they can be checked without AWS.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::firehose::{AUDIT, GROUP, base64, gunzip, message, packed, records_of};
use super::package::{X86_64, init, static_binary};
use super::runtime::Function;
use crate::support::cloudwatch::{CloudWatch, DUMMY_CREDENTIALS, REGION};
use crate::support::recordings::repository;
use crate::support::{lines, programs, weight};
use crate::vector::rig::events::reads;
use crate::vector::rig::vector::read_yaml;

const SPLUNK: &str = "--splunk-url=https://splunk.example.com:8088/services/collector/event";
const DESTINATIONS: [&[&str]; 3] = [&[], &["--bucket=siem-inbox", "--region=us-east-1"], &[SPLUNK]];

fn folder_for(flags: &[&str]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    init(folder.path(), &static_binary(X86_64), flags).success();
    folder
}

fn resources_of(folder: &TempDir) -> serde_json::Map<String, Value> {
    read_yaml(&folder.path().join("out/template.yaml"))["Resources"].as_object().unwrap().clone()
}

fn of_type<'r>(resources: &'r serde_json::Map<String, Value>, kind: &str) -> Vec<&'r Value> {
    resources
        .values()
        .filter(|resource| resource["Type"] == kind)
        .map(|resource| &resource["Properties"])
        .collect()
}

#[track_caller]
fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let [said, complaint] = [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
    assert!(output.status.success(), "{said}{complaint}");
    said
}

/// A program whose AWS clients reach moto and nothing else.
fn against(moto: &CloudWatch, program: impl AsRef<Path>) -> Command {
    let mut command = Command::new(program.as_ref());
    command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).envs(DUMMY_CREDENTIALS);
    command.env("AWS_ENDPOINT_URL", moto.endpoint()).env("AWS_DEFAULT_REGION", REGION);
    command
}

#[test]
fn no_role_has_a_wildcard_for_an_action_or_for_a_whole_resource() {
    for flags in DESTINATIONS {
        let resources = resources_of(&folder_for(flags));
        let roles = of_type(&resources, "AWS::IAM::Role");
        assert!(roles.len() >= 3 && roles.iter().all(|role| role.get("ManagedPolicyArns").is_none()));
        for statement in
            roles.iter().flat_map(|it| it["Policies"][0]["PolicyDocument"]["Statement"].as_array().unwrap())
        {
            assert!(!statement["Action"].to_string().contains('*'), "{statement}");
            assert!(statement["Resource"].to_string().contains("Fn::"), "{statement}");
        }
    }
}

#[test]
fn the_function_understands_its_settings_and_writes_the_metrics_that_the_alarms_watch() {
    for (flags, start) in [(&[][..], &b"\x1f\x8b"[..]), (&[SPLUNK], b"{\"time\":")] {
        let resources = resources_of(&folder_for(flags));
        let variables = resources["Function"]["Properties"]["Environment"]["Variables"].as_object().unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_auditfold"));
        command.arg("lambda").envs(variables.iter().map(|(name, value)| (name, value.as_str().unwrap())));
        let mut function = Function::start_as(&mut command);
        assert!(function.call(&records_of(&reads(0..9), 9)).delivered().starts_with(start));

        let is_ours = |alarm: &&Value| alarm["Dimensions"][0]["Value"] == json!({"Ref": "Function"});
        let alarms = of_type(&resources, "AWS::CloudWatch::Alarm").into_iter().filter(is_ours);
        let values: Vec<u64> =
            alarms.map(|alarm| function.metric(alarm["MetricName"].as_str().unwrap())).collect();
        assert!(values.ends_with(&[0, 0, 9]), "{values:?}");
    }
}

#[test]
#[ignore = "needs cfn-lint, shellcheck"]
fn every_template_and_script_passes_its_linter() {
    let folders = DESTINATIONS.map(folder_for);
    let files = |name| folders.iter().map(move |folder| folder.path().join("out").join(name));
    let mut cfn_lint = Command::new(programs::find("CFN_LINT", "cfn-lint"));
    output_of(cfn_lint.envs(DUMMY_CREDENTIALS).args(files("template.yaml")));
    output_of(Command::new(programs::find("SHELLCHECK", "shellcheck")).args(files("deploy.sh")));
}

#[test]
#[ignore = "needs moto_server, aws, boto3"]
fn the_script_deploys_what_moto_can_create_and_the_function_reads_what_its_subscription_sends() {
    let moto = CloudWatch::start();
    let folders = [folder_for(&["--stack-name=folding"]), folder_for(&[SPLUNK, "--region=us-east-1"])];
    for folder in &folders {
        let said =
            output_of(against(&moto, "sh").arg(folder.path().join("out/deploy.sh")).arg("BufferSeconds=900"));
        assert!(said.contains("Successfully created"), "{said}");
    }

    let folder = folders[0].path();
    fs::write(folder.join("resources.json"), Value::from(resources_of(&folders[0])).to_string()).unwrap();
    fs::write(folder.join("log"), reads(0..9)).unwrap();
    let mut python = against(&moto, programs::find("PYTHON", "python3"));
    output_of(python.current_dir(folder).arg(repository("tests/lambda/subscribe.py")).arg("folding"));
    let delivered =
        Function::start(&[]).call(&[base64(&fs::read(folder.join("record")).unwrap())]).delivered();
    assert_eq!(lines(&delivered).map(weight).collect::<Vec<_>>(), [1, 8]);
}

#[test]
#[ignore = "needs moto_server, boto3"]
fn failed_records_are_sent_again_in_pieces_until_they_have_come_back_too_often() {
    let moto = CloudWatch::start();
    let folder = folder_for(&[SPLUNK]);
    let code = resources_of(&folder)["Resend"]["Properties"]["Code"]["ZipFile"].as_str().unwrap().to_owned();
    fs::write(folder.path().join("index.py"), code).unwrap();
    let log = reads(0..5000);
    let mut tired = message(GROUP, AUDIT, &["tired"]);
    tired["auditfoldResends"] = json!(10);
    let records = [records_of(&log, 4500), vec![base64(b"broken"), packed(&tired)]].concat();
    let failures: String =
        records.iter().map(|data| format!("{}\r\n", json!({"attemptsMade": 1, "rawData": data}))).collect();
    fs::write(folder.path().join("failures"), failures).unwrap();

    let mut python = against(&moto, programs::find("PYTHON", "python3"));
    let said = output_of(python.current_dir(&folder).arg(repository("tests/lambda/resend.py")));
    assert_eq!(serde_json::from_str::<Value>(&said).unwrap()["RecordsLeft"], 2);
    let resent = gunzip(&fs::read(folder.path().join("resent")).unwrap());
    let messages: Vec<Value> =
        serde_json::Deserializer::from_slice(&resent).into_iter().map(Result::unwrap).collect();
    assert!(messages.len() > 2 && messages.iter().all(|message| message["auditfoldResends"] == 1));
    let mut function = Function::start(&["--audit-streams=none"]);
    let delivered = function.call(&messages.iter().map(packed).collect::<Vec<_>>()).delivered();
    // moto gives each record an object with a random name.
    let [delivered, log] = [&delivered, &log].map(|text| {
        let mut lines: Vec<&[u8]> = lines(text).collect();
        lines.sort_unstable();
        lines
    });
    assert!(delivered == log);
}
