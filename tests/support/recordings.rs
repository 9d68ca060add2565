//! The recorded logs, and the checks that a filtered one must pass.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use super::{auditfold, lines};

/// A file of the repository.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A file of the reference material, which is not in the repository: `AUDITFOLD_SHARED`, or `../shared`.
pub fn shared(path: &str) -> Option<PathBuf> {
    let root = std::env::var_os("AUDITFOLD_SHARED").map_or_else(|| repository("../shared"), PathBuf::from);
    Some(root.join(path)).filter(|path| path.exists())
}

/// Like `shared`, but fails without the file, so a test that calls this is `#[ignore = "needs ../shared"]`.
pub fn reference(path: &str) -> PathBuf {
    shared(path).unwrap_or_else(|| panic!("this test needs {path} in ../shared, or in AUDITFOLD_SHARED"))
}

pub struct Recording {
    /// The log, compressed with zstd.
    pub path: PathBuf,
    pub needles: PathBuf,
    /// False for the repository's storm, which lacks the CRD flood and so saves less.
    pub complete: bool,
}

impl Recording {
    /// `name.jsonl.zst` and `name.needles.tsv` in `recordings/`.
    pub fn named(name: &str) -> Self {
        let file = |ending| repository(&format!("recordings/{name}.{ending}"));
        Self { path: file("jsonl.zst"), needles: file("needles.tsv"), complete: true }
    }

    /// Real controllers, logged with all bodies and stages.
    pub fn live_full() -> Self {
        Self::named("live-full")
    }

    /// The requests of `live_full`, under an audit policy like that of EKS.
    pub fn live_eks() -> Self {
        Self::named("live-eks")
    }

    /// The requests of `live_full`, at level Metadata.
    pub fn live_metadata() -> Self {
        Self::named("live-metadata")
    }

    pub fn steady() -> Self {
        Self::named("steady")
    }

    /// The repository's copy of the storm.
    pub fn storm_without_crds() -> Self {
        Self { complete: false, ..Self::named("storm-without-crds") }
    }

    /// The storm as it was recorded. It needs the reference material.
    pub fn whole_storm() -> Self {
        let file = |ending| reference(&format!("recordings/storm.{ending}"));
        Self { path: file("jsonl.zst"), needles: file("needles.tsv"), complete: true }
    }

    /// For what must hold of either storm: the whole one where it is at hand.
    pub fn storm() -> Self {
        if shared("recordings/storm.jsonl.zst").is_some() {
            Self::whole_storm()
        } else {
            Self::storm_without_crds()
        }
    }

    /// The one of two figures that is this storm's own.
    pub fn figure(&self, whole: f64, without_crds: f64) -> f64 {
        if self.complete { whole } else { without_crds }
    }

    pub fn read(&self) -> Vec<u8> {
        zstd::decode_all(fs::File::open(&self.path).unwrap()).unwrap()
    }

    /// Asserts the record contract, every needle, and that the log shrank `min_ratio` times. The
    /// independent `check-fold` judges where it is at hand, and `auditfold verify` elsewhere.
    pub fn assert_accounted_for(&self, filtered: &[u8], min_ratio: f64) {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, filtered).unwrap();
        let Some(check_fold) = shared("tools/check-fold") else {
            auditfold().arg("verify").arg(&self.path).arg(file.path()).assert().success();
            assert_eq!(self.lost_needles(filtered), Vec::<String>::new());
            let ratio = self.read().len() as f64 / filtered.len() as f64;
            return assert!(ratio >= min_ratio, "{ratio:.1}x is under {min_ratio}x");
        };
        let mut command = Command::new(check_fold);
        command.arg(&self.path).arg(file.path()).arg("--needles").arg(&self.needles);
        let output = command.arg(format!("--min-ratio={min_ratio}")).output().unwrap();
        let said = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
        println!("{said}");
        assert!(output.status.success(), "{said}");
    }

    /// The needles that did not come out whole, with weight 1.
    pub fn lost_needles(&self, filtered: &[u8]) -> Vec<String> {
        let whole: HashSet<String> = lines(filtered)
            .filter_map(|line| serde_json::from_slice::<Value>(line).ok())
            .filter(|record| record.get("folded").is_none() && record["stage"] != "RequestReceived")
            .filter_map(|record| record["auditID"].as_str().map(String::from))
            .collect();
        let needles = fs::read_to_string(&self.needles).unwrap();
        let ids = needles.lines().filter_map(|row| row.split('\t').next());
        ids.filter(|id| *id != "auditID" && !whole.contains(*id)).map(String::from).collect()
    }
}
