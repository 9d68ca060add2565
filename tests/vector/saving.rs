//! The sidecar saves what `run` saves.

use super::rig::sidecar::Sidecar;
use crate::support::auditfold;
use crate::support::recordings::Recording;

#[test]
#[ignore = "needs time"]
fn two_api_servers_through_one_sidecar_save_within_a_tenth_of_run() {
    let recording = Recording::live_eks();
    let log = recording.read();
    let by_run = auditfold().arg("run").write_stdin(log.clone()).assert().success().get_output().stdout.len();

    let (sidecar, receiver) = Sidecar::with_receiver();
    let lines: Vec<&[u8]> = log.split_inclusive(|&byte| byte == b'\n').collect();
    lines.chunks(100).for_each(|batch| sidecar.accepts(&batch.concat()));
    sidecar.flush();
    let folded = receiver.accepted();
    let [of_run, of_sidecar] = [by_run, folded.len()].map(|bytes| log.len() as f64 / bytes as f64);
    println!("run: {of_run:.2}x, the sidecar: {of_sidecar:.2}x");
    assert!((of_sidecar / of_run - 1.0).abs() <= 0.1);
    recording.assert_accounted_for(&folded, 0.9 * of_run);
}
