//! The flags of `replay`, and `completions`.

use super::*;
use crate::support::recordings::Recording;

#[test]
#[ignore = "needs time"]
fn the_sample_is_live_eks_and_is_accounted_for() {
    let desk = Desk::new();
    let Replayed { report, out } = desk.replay("--sample --ladder off");
    assert_eq!(report["events_in"], 18_994);
    assert_eq!(report["records_out"], crate::support::lines(&out).count());
    assert_eq!(report["bytes_out"], out.iter().filter(|&&byte| byte != b'\n').count());
    Recording::live_eks().assert_accounted_for(&out, 3.8);
    insta::assert_snapshot!(desk.says("replay --sample --ladder off", 0));
}

#[test]
fn the_fluent_bit_module_gives_what_the_component_gives() {
    let desk = Desk::new().with("log", export("plain.jsonl"));
    let (component, module) = (desk.replay("log"), desk.replay("log --host fluent-bit"));
    assert_eq!(module.report["host"], "fluent-bit");
    module.assert_same_as(&component, "module");
}

#[test]
fn min_saving_fails_a_policy_that_saves_less() {
    let desk = Desk::new().with("log", export("plain.jsonl"));
    let saving = desk.replay("log").report["saving_percent"].as_f64().unwrap();
    desk.says(&format!("replay log --min-saving {}%", saving - 0.1), 0);
    assert_mentions(&desk.says(&format!("replay log --min-saving {}", saving + 0.1), 1), &["under the"]);
    desk.says("replay log --min-saving 101", 2);
}

#[test]
fn a_dry_run_passes_everything_and_reports_what_would_be_saved() {
    let desk = Desk::new().with("log", export("plain.jsonl")).with("dry.toml", "dry_run = true");
    let (real, dry) = (desk.replay("log").report, desk.replay("log --policy dry.toml"));
    assert!(dry.out == export("plain.jsonl"));
    assert_eq!(dry.report["dry_run"]["bytes"], real["bytes_out"]);
    assert_eq!(dry.report["saving_percent"], real["saving_percent"]);
}

#[test]
fn out_is_compressed_if_its_name_says_so() {
    let desk = Desk::new().with("log", export("plain.jsonl"));
    let plain = desk.replay("log").out;
    desk.says("replay log --out out.zst", 0);
    assert!(zstd::decode_all(&desk.read("out.zst")[..]).unwrap() == plain);
    desk.says("replay log --out out.gz", 0);
    let unpacked = std::io::read_to_string(flate2::read::GzDecoder::new(&desk.read("out.gz")[..])).unwrap();
    assert!(unpacked.as_bytes() == plain);
}

#[test]
fn completions_know_the_commands_and_their_flags() {
    for shell in ["bash", "zsh", "fish"] {
        assert_mentions(&Desk::new().says(&format!("completions {shell}"), 0), &["verify", "min-saving"]);
    }
}
