//! Runs the commands of the README and the guide, as a reader would in a clone.

use std::fs;
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

use super::{blocks, pages};
use crate::support::auditfold;
use crate::support::recordings::repository;

/// A folder that has what the examples need of a clone.
struct Checkout(TempDir);

impl Checkout {
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        std::os::unix::fs::symlink(repository("recordings"), folder.path().join("recordings")).unwrap();
        Self(folder)
    }

    /// What the command prints. It must succeed.
    fn run(&self, command: &str) -> String {
        let program = Path::new(env!("CARGO_BIN_EXE_auditfold"));
        let path = format!("{}:{}", program.parent().unwrap().display(), std::env::var("PATH").unwrap());
        let mut shell = Command::new("sh");
        let output = shell.args(["-c", command]).current_dir(&self.0).env("PATH", path).output().unwrap();
        let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(output.status.success(), "{command}\n{said}");
        said
    }
}

#[test]
fn the_readmes_first_command_replays_the_sample() {
    let readme = fs::read_to_string(repository("README.md")).unwrap();
    let mut commands = blocks(&readme, "sh").next().unwrap().lines();
    // This test is the second command, and has built what the first would.
    let first = commands.next().unwrap().replace("cargo run --locked --", "auditfold");
    assert!(Checkout::new().run(&first).contains("Folding saves"));
    assert!(commands.next().unwrap().starts_with("cargo test --locked"));
}

/// In a `console` block, a command follows `$ `. What it prints follows that, where `…` stands for any text.
#[test]
#[ignore = "needs time"]
fn the_commands_of_the_guide_and_the_readme_print_what_they_show() {
    for page in ["docs/guide.md", "README.md"] {
        let (text, clone) = (fs::read_to_string(repository(page)).unwrap(), Checkout::new());
        let examples: Vec<&str> =
            blocks(&text, "console").flat_map(|block| block[2..].split("\n$ ")).collect();
        assert!(!examples.is_empty(), "{page}");
        for example in examples {
            let (command, shown) = example.split_once('\n').unwrap_or((example, ""));
            let said = clone.run(command);
            let mut rest = said.as_str();
            for piece in shown.split('…').map(|piece| piece.trim_matches('\n')) {
                rest = rest
                    .split_once(piece)
                    .unwrap_or_else(|| panic!("{command} does not print\n{piece}\nbut\n{said}"))
                    .1;
            }
        }
    }
}

#[test]
fn the_guide_installs_the_chart_with_the_commands_that_init_prints() {
    let guide = fs::read_to_string(repository("docs/guide.md")).unwrap();
    let init = guide
        .lines()
        .find_map(|line| line.strip_prefix("$ ").filter(|line| line.contains(" init ")))
        .unwrap();
    let said = Checkout::new().run(init);
    let installing = blocks(&guide, "sh").find(|block| block.contains("helm ")).unwrap();
    assert!(installing.lines().all(|line| said.contains(line)), "{said}");
}

#[test]
fn every_policy_in_the_manual_is_valid() {
    for (_, text) in pages() {
        for policy in blocks(&text, "toml") {
            auditfold().args(["check", "/dev/stdin"]).write_stdin(policy).assert().success();
        }
    }
}

#[test]
fn every_flag_in_an_example_exists() {
    let reference = fs::read_to_string(repository("docs/commands.md")).unwrap();
    for (path, text) in pages() {
        for line in
            blocks(&text, "sh").flat_map(str::lines).filter_map(|line| line.strip_prefix("auditfold "))
        {
            let name = line.split(' ').next().unwrap();
            let help: String =
                reference.split("\n## auditfold ").filter(|section| section.starts_with(name)).collect();
            for flag in line.split(' ').filter(|word| word.starts_with("--")) {
                assert!(help.contains(flag), "{}: {line}", path.display());
            }
        }
    }
}
