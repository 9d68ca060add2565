//! The policy and the state folder of `auditfold serve`, beside the configuration of its shipper.

use std::path::Path;

use super::findings::Findings;
use super::policy;
use super::state::StateFolder;

/// The sidecar's command line names the two. This looks where `init` puts them.
pub fn examine(file: &Path, findings: &mut Findings) -> Vec<StateFolder> {
    let folder = file.parent().unwrap_or(file);
    policy::examine(folder, findings);
    let state =
        StateFolder { path: folder.join("state"), file: file.into(), place: file.display().to_string() };
    Vec::from_iter(state.path.exists().then_some(state))
}
