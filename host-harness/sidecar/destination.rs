//! Posts records to the destination, in requests of a size that it takes.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::io::ErrorKind;
use std::ops::Range;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use hyper::StatusCode;

use super::url::DestinationUrl;
use crate::envelope::otlp::Encoding;
use crate::relay::{Destination, Records, log};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// A Collector answers 400, and not 413, to more than 20 MiB. The envelopes can be several times the lines.
const MOST_FOR_OTLP: usize = 2 << 20;

/// A smaller request fits in the kernel's buffers, so its size is not why it broke off.
const LEAST_THAT_BREAKS_OFF: usize = 128 << 10;

const LONGEST_ANSWER: u64 = 64 << 10;

/// A batch and a release of idle counts can fail by turns.
const FAILURES_REMEMBERED: usize = 4;

#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub enum Format {
    /// One line for each record
    #[default]
    Lines,
    /// OTLP/HTTP, as protobuf
    Otlp,
    /// OTLP/HTTP, as JSON
    OtlpJson,
}

pub struct HttpDestination {
    agent: ureq::Agent,
    url: DestinationUrl,
    otlp: Option<Encoding>,
    /// How many bytes of records go in one request, once the destination has refused more.
    learnt_limit: Option<usize>,
    /// How much had been accepted of records whose rest was not, and its hash. Their retry goes on from there.
    accepted_starts: VecDeque<(usize, blake3::Hash)>,
}

impl HttpDestination {
    pub fn new(url: DestinationUrl, format: Format, timeout: Duration) -> Self {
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
        let otlp = match format {
            Format::Lines => None,
            Format::Otlp => Some(Encoding::Protobuf),
            Format::OtlpJson => Some(Encoding::Json),
        };
        Self { agent: config.into(), url, otlp, learnt_limit: None, accepted_starts: VecDeque::new() }
    }

    /// Posts the next records from `start`, and returns where the accepted ones end.
    fn forward_some(&mut self, records: &Records, start: usize) -> Result<usize> {
        let most = self.learnt_limit.unwrap_or(if self.otlp.is_some() { MOST_FOR_OTLP } else { usize::MAX });
        let run = start..records.end_of_run(start, most);
        match self.post(records, run.clone()) {
            Ok(status) if status.is_success() => Ok(run.end),
            Ok(StatusCode::PAYLOAD_TOO_LARGE) if records.within(run.clone()).nth(1).is_some() => {
                self.learnt_limit = Some(run.len() / 2);
                Ok(start)
            }
            Ok(status @ StatusCode::PAYLOAD_TOO_LARGE) => {
                self.learnt_limit = None;
                bail!("it answered {status} to one record of {} bytes; raise its limit", run.len() - 1)
            }
            Ok(status) => bail!("it answered {status}"),
            Err(error) => {
                // A server that answers 413 and closes, with the body still coming, is seen only to break off.
                if is_broken_off(&error) && run.len() > LEAST_THAT_BREAKS_OFF {
                    self.learnt_limit = Some(run.len() / 2);
                }
                Err(error.into())
            }
        }
    }

    fn post(&self, records: &Records, run: Range<usize>) -> Result<StatusCode, ureq::Error> {
        let (path, content_type, body) = match self.otlp {
            Some(otlp) => ("/v1/logs", otlp.content_type(), Cow::Owned(otlp.request(records.within(run)))),
            None => ("/", "application/x-ndjson", Cow::Borrowed(&records.text()[run])),
        };
        let mut answer =
            self.agent.post(self.url.with_default_path(path)).content_type(content_type).send(&*body)?;
        // No text of an answer is repeated: it may quote the records.
        if let Some(otlp) = self.otlp.filter(|_| answer.status().is_success())
            && let Ok(body) = answer.body_mut().with_config().limit(LONGEST_ANSWER).read_to_vec()
            && let rejected @ 1.. = otlp.rejected_in(body)
        {
            log::say(format_args!("{} threw away {rejected} records, and OTLP forbids a retry", self.url));
        }
        Ok(answer.status())
    }

    /// How much of these records the destination accepted when they were last tried.
    fn take_accepted_start(&mut self, records: &Records) -> usize {
        let is_start = |&(length, hash): &(usize, _)| records.hash_of_start(length) == hash;
        let known = self.accepted_starts.iter().position(is_start);
        known.and_then(|index| self.accepted_starts.remove(index)).map_or(0, |(length, _)| length)
    }
}

fn is_broken_off(error: &ureq::Error) -> bool {
    matches!(error, ureq::Error::Io(io) if matches!(io.kind(), ErrorKind::BrokenPipe | ErrorKind::ConnectionReset))
}

impl Destination for HttpDestination {
    fn forward(&mut self, records: &Records) -> Result<()> {
        let mut accepted = self.take_accepted_start(records);
        while accepted < records.text().len() {
            let forwarded = self.forward_some(records, accepted);
            if forwarded.is_err() && accepted > 0 {
                self.accepted_starts.truncate(FAILURES_REMEMBERED - 1);
                self.accepted_starts.push_front((accepted, records.hash_of_start(accepted)));
            }
            accepted = forwarded.with_context(|| format!("cannot forward to {}", self.url))?;
        }
        Ok(())
    }
}
