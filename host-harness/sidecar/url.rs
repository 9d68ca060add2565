//! The address that the records go to.

use std::fmt::{self, Display};
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::str::FromStr;

use anyhow::{Context, Result, bail, ensure};
use hyper::Uri;

/// An `http://` URL. It prints as host and port alone, because the rest may hold a credential.
#[derive(Clone)]
pub struct DestinationUrl {
    uri: Uri,
    host: String,
    port: u16,
}

impl DestinationUrl {
    /// The address, if the URL gives one rather than a name to look up.
    pub fn address(&self) -> Option<SocketAddr> {
        let ip = match self.host.trim_matches(['[', ']']) {
            "localhost" => IpAddr::V4(Ipv4Addr::LOCALHOST),
            host => host.parse().ok()?,
        };
        Some(SocketAddr::new(ip, self.port))
    }

    /// The whole URL, with `default_path` if it has no path of its own.
    pub(super) fn with_default_path(&self, default_path: &str) -> String {
        let Some(authority) = self.uri.authority().filter(|_| self.uri.path() == "/") else {
            return self.uri.to_string();
        };
        let query = self.uri.query().map(|query| format!("?{query}")).unwrap_or_default();
        format!("http://{authority}{default_path}{query}")
    }

    /// A sidecar that forwards to itself would wait for its own answer.
    pub fn ensure_apart_from(&self, listen: SocketAddr) -> Result<()> {
        let is_listened_on = |address: SocketAddr| {
            let same_host =
                address.ip() == listen.ip() || listen.ip().is_unspecified() && address.ip().is_loopback();
            same_host && address.port() == listen.port()
        };
        ensure!(!self.address().is_some_and(is_listened_on), "--forward {self} is the sidecar's own address");
        Ok(())
    }
}

impl FromStr for DestinationUrl {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        const EXPECTED: &str = "expected a URL such as http://127.0.0.1:9881";
        let uri: Uri = text.parse().context(EXPECTED)?;
        match uri.scheme_str() {
            Some("http") => {}
            Some("https") => bail!("the sidecar has no TLS; forward to a Vector or a Collector on this host"),
            _ => bail!(EXPECTED),
        }
        let host = uri.host().filter(|host| !host.is_empty()).context(EXPECTED)?.to_owned();
        // `Uri` takes a port that it cannot read for no port at all.
        let has_port = uri.authority().is_some_and(|authority| !authority.as_str().ends_with(&host));
        let port = if has_port { uri.port_u16().context("the port must be 65535 or less")? } else { 80 };
        Ok(Self { uri, host, port })
    }
}

impl Display for DestinationUrl {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "http://{}:{}", self.host, self.port)
    }
}
