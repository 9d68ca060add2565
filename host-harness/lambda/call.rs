//! Folds the records of one call into a reply that Lambda accepts.
//!
//! A record is taken whole or not at all. One that is not taken is answered as failed and is in no count, so
//! that it can be sent again.

use anyhow::{Result, ensure};
use bytes::Bytes;
use flate2::Compression;

use super::tally::{Flow, Tally};
use super::{Output, Settings};
use crate::envelope::Entry;
use crate::envelope::firehose::{Call, Message, Reply};
use crate::filter::Component;
use crate::policy_file::PolicyFile;
use crate::relay::{self, Batch, Records};

/// Lambda refuses a reply over 6 MiB, and Firehose then fails every record of the call.
const LARGEST_REPLY: usize = 6_000_000;

/// Bounds the time that zip bombs can take. It is over 80 times Firehose's largest buffer.
const MOST_UNZIPPED: u64 = 256 << 20;

/// The quick level makes audit events a little larger than CloudWatch sent them, and the thorough one smaller.
const QUICK: Compression = Compression::new(2);
const THOROUGH: Compression = Compression::new(8);

/// Without a policy, everything passes.
pub fn transform(call: &Call, policy: Option<&PolicyFile>, settings: &Settings) -> Result<(Reply, Tally)> {
    let empty_size = serde_json::to_vec(&Reply::to(call))?.len();
    ensure!(empty_size <= LARGEST_REPLY, "the IDs of the records alone are too much for a reply");
    let (mut level, mut most_records) = (QUICK, call.records.len());
    loop {
        let mut attempt = Attempt {
            settings,
            level,
            component: policy.map(Component::new).transpose()?,
            reply: Reply::to(call),
            size: empty_size,
            taken: Vec::new(),
            tally: Tally::default(),
        };
        attempt.take(call, most_records)?;
        attempt.release_counts()?;
        let fits = attempt.size <= LARGEST_REPLY;
        if settings.output == Output::Gzip
            && level == QUICK
            && (!fits || attempt.tally.overflowed_records > 0)
        {
            level = THOROUGH;
        } else if fits {
            return Ok((attempt.reply, attempt.tally));
        } else {
            // The size of the counts is known only at the end. With fewer records, there are fewer counts too.
            most_records = attempt.taken.len() * LARGEST_REPLY / attempt.size * 19 / 20;
        }
    }
}

struct Attempt<'a> {
    settings: &'a Settings,
    level: Compression,
    component: Option<Component>,
    reply: Reply,
    /// Of the reply as JSON, or a little more.
    size: usize,
    /// The places of the records with data that were taken.
    taken: Vec<usize>,
    tally: Tally,
}

impl Attempt<'_> {
    fn take(&mut self, call: &Call, most_records: usize) -> Result<()> {
        let mut budget = MOST_UNZIPPED;
        for (place, record) in call.records.iter().enumerate() {
            match record.open(&mut budget) {
                Err(cause) => self.tally.count_unreadable(place, cause),
                Ok(messages) if messages.is_empty() => self.reply.records[place].deliver(b""),
                Ok(messages) => {
                    let is_taken =
                        self.taken.len() < most_records && self.take_if_it_fits(place, messages)?;
                    self.tally.overflowed_records += u64::from(!is_taken);
                }
            }
        }
        Ok(())
    }

    fn take_if_it_fits(&mut self, place: usize, messages: Vec<Message>) -> Result<bool> {
        self.component.as_mut().map(Component::begin).transpose()?;
        let (mut flow, mut text) = (self.tally.flow, Vec::new());
        for message in messages {
            let records = self.fold(message, &mut flow)?;
            self.settings.output.spell(&records, &mut text);
        }
        let data = self.settings.output.pack(text, self.level);
        if self.size + Reply::growth_by(&data) > LARGEST_REPLY {
            self.component.as_mut().map(Component::rollback).transpose()?;
            return Ok(false);
        }
        self.tally.flow = flow;
        self.taken.push(place);
        self.deliver(place, &data);
        Ok(true)
    }

    fn fold(&mut self, mut message: Message, flow: &mut Flow) -> Result<Records> {
        // Every API server of a cluster has its own stream, and they all write to the same objects.
        let group = serde_json::to_vec(&(&message.owner, &message.log_group))?;
        let (tag, events) = (blake3::hash(&group).to_hex(), message.take_events());
        let note_at = self.settings.output.notes_for(&message);
        let entries = events.into_iter().map(|mut event| {
            event.message.truncate(event.message.strip_suffix('\n').unwrap_or(&event.message).len());
            let (tag, line) = (tag.as_bytes().to_vec(), Bytes::from(event.message));
            Entry { tag, note: note_at(event.timestamp), line, may_fold: true }
        });
        let entries: Vec<Entry> = entries.collect();
        let batch = Batch::Entries(&entries);
        if !message.log_stream.starts_with(&self.settings.audit_streams) {
            flow.other_lines += entries.len() as u64;
            return Ok(batch.unfolded());
        }
        let records = match &mut self.component {
            Some(component) => batch.fold(component)?,
            None => batch.unfolded(),
        };
        flow.count_in(&entries);
        flow.count_out(&records);
        Ok(records)
    }

    /// They go with the last record, and so after the events whose repeats they count.
    fn release_counts(&mut self) -> Result<()> {
        let (Some(component), Some(&last)) = (&mut self.component, self.taken.last()) else { return Ok(()) };
        let mut text = Vec::new();
        loop {
            let records = relay::drain(component)?;
            if records.text().is_empty() {
                break;
            }
            self.tally.flow.count_out(&records);
            self.settings.output.spell(&records, &mut text);
        }
        let counters = component.counters()?;
        self.tally.dry_run_bytes_out = counters.dry_run.then_some(counters.projected_bytes);
        self.deliver(last, &self.settings.output.pack(text, self.level));
        Ok(())
    }

    fn deliver(&mut self, place: usize, data: &[u8]) {
        self.size += Reply::growth_by(data);
        self.reply.records[place].deliver(data);
    }
}
