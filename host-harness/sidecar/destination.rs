//! Where the records go.

use std::fmt::{self, Display};
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::str::FromStr;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use hyper::Uri;

use crate::relay::Destination;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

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
            Some("https") => bail!("the sidecar has no TLS; forward to a Vector on this host, which has"),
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

pub struct HttpDestination {
    agent: ureq::Agent,
    url: DestinationUrl,
}

impl HttpDestination {
    pub fn new(url: DestinationUrl, timeout: Duration) -> Self {
        let config = ureq::Agent::config_builder()
            .user_agent(concat!("auditfold/", env!("CARGO_PKG_VERSION")))
            .timeout_connect(Some(CONNECT_TIMEOUT))
            .timeout_global(Some(timeout))
            .http_status_as_error(false)
            // Audit events must not follow an HTTP_PROXY that was set for something else.
            .proxy(None)
            // A redirect would turn the POST into a GET, whose 200 says nothing about the records.
            .max_redirects(0)
            // A kept connection that the peer has closed fails like a lost answer, and costs a repeat.
            .max_idle_connections(0)
            .build();
        Self { agent: config.into(), url }
    }
}

impl Destination for HttpDestination {
    fn forward(&mut self, records: &[u8]) -> Result<()> {
        let request = self.agent.post(&self.url.uri).content_type("application/x-ndjson");
        // The answer's body stays unread: it may quote the records.
        let status =
            request.send(records).with_context(|| format!("cannot forward to {}", self.url))?.status();
        ensure!(status.is_success(), "cannot forward to {}: it answered {status}", self.url);
        Ok(())
    }
}
