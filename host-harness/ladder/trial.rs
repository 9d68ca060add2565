//! Runs some of a log through a policy, only to see how much is left.

use std::borrow::Cow;

use anyhow::Result;

use crate::amount::Amount;
use crate::filter::Component;
use crate::input::Log;
use crate::policy_file::PolicyFile;

const BATCH_BYTES: usize = 1 << 20;

pub struct Trial {
    component: Component,
    batch: Vec<u8>,
}

impl Trial {
    pub fn new(policy: &PolicyFile) -> Result<Self> {
        Ok(Self { component: Component::new(policy)?, batch: Vec::new() })
    }

    pub fn add(&mut self, line: &[u8]) -> Result<()> {
        self.batch.extend_from_slice(line);
        self.batch.push(b'\n');
        if self.batch.len() >= BATCH_BYTES {
            self.component.handle(&self.batch)?;
            self.batch.clear();
        }
        Ok(())
    }

    /// What came out, with every count released.
    pub fn finish(mut self) -> Result<Amount> {
        self.component.handle(&self.batch)?;
        self.component.drain_all(|_| Ok(()))?;
        let counters = self.component.counters()?;
        Ok(Amount { events: counters.records_out, bytes: counters.bytes_out })
    }
}

/// `written` gives what the filter is to see of a line, if anything.
pub fn left_of(
    log: &Log,
    policy: &PolicyFile,
    written: impl Fn(&[u8]) -> Option<Cow<[u8]>>,
) -> Result<Amount> {
    let mut trial = Trial::new(policy)?;
    log.for_each(|line| written(line.bytes).map_or(Ok(()), |line| trial.add(&line)))?;
    trial.finish()
}

pub fn whole(line: &[u8]) -> Option<Cow<'_, [u8]>> {
    Some(line.into())
}
