//! Whether the policy in a folder is there, and valid.

use std::path::Path;

use super::findings::Findings;
use crate::filter::Component;
use crate::policy_file::PolicyFile;

pub const FILE: &str = "auditfold.toml";

pub fn examine(folder: &Path, findings: &mut Findings) {
    let file = folder.join(FILE);
    let at = findings.at(file.display(), "policy");
    if !file.exists() {
        return at.note(
            "there is no such file, so the default policy applies",
            "If you have a policy, put it here.",
        );
    }
    match PolicyFile::load(Some(&file)).and_then(|policy| Component::check(&policy)) {
        Err(error) => at.error(
            format!("the policy is invalid, so nothing folds: {error:#}"),
            "Correct it until `auditfold check` accepts it, and restart the shipper.",
        ),
        Ok(report) if report.dry_run => {
            at.note("this is a dry run", "Remove `dry_run` when you want to fold.")
        }
        Ok(_) => {}
    }
}
