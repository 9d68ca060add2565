//! What the folders have in common whose shipper sends the log through `auditfold serve`.

use std::net::SocketAddr;
use std::path::{self, Path};

use anyhow::{Context, Result, bail};

use super::paths;
use crate::sidecar::{DEFAULT_FORWARD, DEFAULT_LISTEN, DestinationUrl};

#[derive(clap::Args)]
pub struct Addresses {
    /// Where the shipper sends the log, as for `auditfold serve`
    #[arg(long, value_name = "IP:PORT", default_value = DEFAULT_LISTEN)]
    pub listen: SocketAddr,

    /// Where the shipper takes the records back, as for `auditfold serve`
    #[arg(long, value_name = "URL", default_value = DEFAULT_FORWARD)]
    forward: DestinationUrl,
}

impl Addresses {
    /// Where the shipper takes the records back.
    pub fn back(&self) -> Result<SocketAddr> {
        self.forward.ensure_apart_from(self.listen)?;
        let back =
            self.forward.address().filter(|back| back.ip().is_loopback() && self.listen.ip().is_loopback());
        back.context("--listen and --forward must be loopback addresses, as this folder has no token")
    }

    /// The command that starts the sidecar in the folder.
    pub fn serve_command(&self) -> String {
        let mut serve = String::from("auditfold serve --policy auditfold.toml --state-dir state");
        let addresses = [
            ("--listen", self.listen.to_string(), DEFAULT_LISTEN),
            ("--forward", self.forward.to_string(), DEFAULT_FORWARD),
        ];
        for (flag, address, _) in addresses.iter().filter(|(_, address, default)| address != default) {
            serve += &format!(" {flag} {address}");
        }
        serve
    }
}

/// Glob patterns for the log, and for the names that the API server gives it on rotation.
pub fn log_patterns(audit_log: &Path, shipper: &str, escape: impl Fn(char) -> String) -> Result<[String; 2]> {
    paths::ensure_is_no_folder(audit_log)?;
    let live = paths::as_pattern(&absolute(audit_log, shipper)?, escape);
    let rotated = paths::with_rotation_time(&live);
    Ok([live, rotated])
}

/// Absolute, because the shipper runs in another folder.
pub fn absolute(path: &Path, shipper: &str) -> Result<String> {
    let name = path.display();
    let absolute = path::absolute(path).with_context(|| format!("{name}: is not a path"))?;
    match absolute.into_os_string().into_string() {
        Ok(text) if !text.contains(char::is_control) => Ok(text),
        _ => bail!(
            "{name}: {shipper} cannot be given a path with control characters or bytes that are not UTF-8"
        ),
    }
}
