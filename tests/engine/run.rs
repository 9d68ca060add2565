//! `auditfold run`: streaming, signals, and bad input.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use crate::support::events::{Event, file, repeated};
use crate::support::recordings::reference;
use crate::support::{auditfold, weight};

fn start(policy: &str) -> (Child, ChildStdin, BufReader<ChildStdout>, tempfile::NamedTempFile) {
    let policy_file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&policy_file, policy).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_auditfold"));
    command.args(["run", "--policy"]).arg(policy_file.path()).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let (stdin, stdout) = (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()));
    (child, stdin, stdout, policy_file)
}

fn next_line(stdout: &mut impl BufRead) -> String {
    stdout.lines().next().unwrap().unwrap()
}

fn peak_bytes(child: &Child) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
    1024 * status.split("VmHWM:").nth(1).unwrap().split_whitespace().next().unwrap().parse::<u64>().unwrap()
}

#[test]
fn lines_and_idle_counts_come_out_while_the_input_is_open() {
    let ((mut child, mut stdin, mut stdout, _policy), input) =
        (start("release_after = \"1s\""), repeated(&Event::read(), 3));
    stdin.write_all(&file(&input)).unwrap();
    assert_eq!(next_line(&mut stdout), input[0]);
    assert_eq!(weight(next_line(&mut stdout).as_bytes()), 2);
    drop(stdin);
    assert!(child.wait().unwrap().success());
}

#[test]
fn a_signal_drains_the_counts() {
    for signal in [Signal::INT, Signal::TERM, Signal::HUP] {
        let ((mut child, mut stdin, mut stdout, _policy), input) = (start(""), repeated(&Event::read(), 9));
        stdin.write_all(&file(&input[..1])).unwrap();
        next_line(&mut stdout);
        stdin.write_all(&file(&input[1..])).unwrap();
        kill_process(Pid::from_child(&child), signal).unwrap();
        assert_eq!(weight(next_line(&mut stdout).as_bytes()), 8);
        assert!(child.wait().unwrap().success());
    }
}

#[test]
fn line_ends_are_kept_as_they_came() {
    for input in ["a\r\n\n\nb", "a\n", ""] {
        auditfold().arg("run").write_stdin(input).assert().success().stdout(input);
    }
    let input = repeated(&Event::read(), 3).join("\r\n");
    let output = auditfold().arg("run").write_stdin(input + "\r\ncut").output().unwrap().stdout;
    assert_eq!(weight(&output), 4);
}

#[test]
#[cfg(target_os = "linux")]
fn a_line_that_never_ends_passes_as_it_arrives_in_bounded_memory() {
    let (mut child, mut stdin, mut stdout, _policy) = start("");
    let writer = std::thread::spawn(move || {
        (0..300).for_each(|_| stdin.write_all(&[b'x'; 1_000_000]).unwrap());
        stdin
    });
    assert_eq!(
        std::io::copy(&mut stdout.by_ref().take(300_000_000), &mut std::io::sink()).unwrap(),
        300_000_000
    );
    assert!(peak_bytes(&child) < 100_000_000);
    writer.join().unwrap().write_all(&[b"\n".to_vec(), file(&repeated(&Event::read(), 5))].concat()).unwrap();
    let rest: Vec<u64> = stdout.lines().map(|line| weight(line.unwrap().as_bytes())).collect();
    assert_eq!(rest, [0, 1, 4]);
    assert!(child.wait().unwrap().success());
}

#[test]
fn a_missing_or_invalid_policy_stops_the_command_before_any_output() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("bad.toml"), "\nwindow = \"soon\"").unwrap();
    for (name, cause) in [
        ("bad.toml", "bad.toml:2:10: `window` takes a time"),
        ("none.toml", "none.toml: cannot read the policy"),
    ] {
        let failed = auditfold()
            .current_dir(&folder)
            .args(["run", "--policy", name])
            .write_stdin("a\n")
            .assert()
            .code(2)
            .stdout("");
        let said = String::from_utf8_lossy(&failed.get_output().stderr);
        assert!(said.contains(cause), "{said}");
    }
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs ../shared"]
fn an_hour_of_the_crd_flood_shrinks_300_times_with_an_exact_count_in_bounded_memory() {
    let generator = reference("tools/crd-flood");
    let (mut child, stdin, mut stdout, _policy) = start("");
    let held_open = std::os::fd::AsFd::as_fd(&stdin).try_clone_to_owned().unwrap();
    let reader = std::thread::spawn(move || std::io::read_to_string(&mut stdout).unwrap());
    let totals = String::from_utf8(Command::new(generator).stdout(stdin).output().unwrap().stderr).unwrap();
    let peak = peak_bytes(&child);
    drop(held_open);
    let output = reader.join().unwrap();
    assert!(child.wait().unwrap().success());
    let numbers: Vec<u64> = totals.split(' ').filter_map(|word| word.parse().ok()).collect();
    let ratio = numbers[1] / output.len() as u64;
    println!("{totals}{ratio}x, peak memory {peak}");
    assert_eq!(weight(output.as_bytes()), numbers[0]);
    assert!(ratio >= 300 && peak < 100_000_000);
}
