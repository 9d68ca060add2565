//! Keeps the component, the destination and the journal in step.
//!
//! A batch is accepted only when each of its events has reached the destination, or is in a count that is on
//! the disk or has reached the destination. An `Err` from a public method ends the process.

#[cfg(test)]
mod tests;

use std::io;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};

use super::journal::{self, Journal};
use super::log::{self, Trouble};
use super::parts::{Batch, Digest};
use super::{Records, steps};
use crate::filter::{Component, Fault};
use crate::policy_file::PolicyFile;

/// A nearly full disk takes the small journal between two batches, and would be called mended each time.
const CALM_OF_A_MENDED_DISK: Duration = Duration::from_secs(10);

pub trait Destination {
    /// Returns once the destination has taken responsibility for every record.
    fn forward(&mut self, records: &Records) -> Result<()>;
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    Forwarded,
    NothingToForward,
    /// The destination did not accept something. Trying again is safe.
    Failed,
}

enum Failure {
    Forward,
    Trap(anyhow::Error),
}

/// The component's methods fail only by a trap.
impl From<anyhow::Error> for Failure {
    fn from(trap: anyhow::Error) -> Self {
        Self::Trap(trap)
    }
}

pub struct Relay<D> {
    component: Component,
    policy: PolicyFile,
    journal: Journal,
    destination: D,
    /// The last part taken, until its client has been told 200. Whatever it holds, its twin is then a retry.
    unanswered: Option<Digest>,
    /// Kept here because an instance's counters die with it.
    traps: u64,
    forward_trouble: Trouble,
    disk_trouble: Trouble,
}

impl<D: Destination> Relay<D> {
    pub fn start(policy: PolicyFile, mut journal: Journal, destination: D) -> Result<Self> {
        let mut component = restored(&policy, &mut journal)?;
        match rewrite(&mut journal, &mut component)? {
            Err(error) if !journal::is_lack_of_room(&error) => {
                Err(error).with_context(|| format!("{}: cannot write", journal.path().display()))
            }
            _ => Ok(Self {
                component,
                policy,
                journal,
                destination,
                unanswered: None,
                traps: 0,
                forward_trouble: Trouble::default(),
                disk_trouble: Trouble::default(),
            }),
        }
    }

    /// Folds a batch and forwards what comes out. The retry of a batch of several parts
    /// goes on at the part that failed.
    pub fn accept(&mut self, batch: Batch) -> Result<Outcome> {
        let mut outcome = Outcome::NothingToForward;
        for (part, digest) in batch.parts() {
            outcome = self.accept_part(part, digest, |component| part.fold(component))?;
            if outcome == Outcome::Failed {
                break;
            }
        }
        Ok(outcome)
    }

    fn accept_part(
        &mut self,
        part: Batch,
        digest: Digest,
        fold: impl FnOnce(&mut Component) -> Result<Records>,
    ) -> Result<Outcome> {
        let mut accepted = self.take_once(part, digest, fold);
        if let Err(Failure::Trap(trap)) = &accepted {
            self.replace_component(trap)?;
            accepted = self.forward(&part.unfolded());
            self.unanswered = accepted.is_ok().then_some(digest);
        }
        self.settle(accepted)
    }

    /// Says that the last batch's client has had its 200, and so will not send it again.
    pub fn answered(&mut self) {
        self.unanswered = None;
    }

    /// Sets the clock and forwards counts that have gone idle. After `Forwarded`, more may be due.
    pub fn release_idle(&mut self, now: Duration) -> Result<Outcome> {
        let now_ms = u64::try_from(now.as_millis())?;
        let released = self.transact(None, |component| steps::release(component, |it| it.advance(now_ms)));
        let secured = released.and_then(|outcome| self.secure().map(|()| outcome));
        self.settle(secured)
    }

    pub fn reload(&mut self, path: Option<&Path>) -> Result<()> {
        let loaded = PolicyFile::load(path).and_then(|policy| log::review(&policy).map(|()| policy));
        match loaded {
            Ok(policy) => {
                self.policy = policy;
                self.ask(|relay| relay.component.configure(&relay.policy))?;
                log::say("reloaded the policy; pending counts are released now");
            }
            Err(error) => {
                self.ask(|relay| relay.component.count_fault(Fault::Policy))?;
                log::say(format_args!("{error:#}; the old policy stays in force"));
            }
        }
        Ok(())
    }

    pub fn metrics(&mut self) -> Result<String> {
        self.ask(|relay| relay.component.metrics())
    }

    fn take_once(
        &mut self,
        part: Batch,
        digest: Digest,
        fold: impl FnOnce(&mut Component) -> Result<Records>,
    ) -> Result<Outcome, Failure> {
        let mut outcome = Outcome::NothingToForward;
        if !self.unanswered.is_some_and(|last| last.includes(digest)) {
            if !self.component.has_batch(digest.into())? {
                let remember = part.holds_an_audit_event(&mut self.component)?.then_some(digest);
                outcome = self.transact(remember, fold)?;
            }
            self.unanswered = Some(digest);
        }
        self.secure().map(|()| outcome)
    }

    /// Runs a step and forwards its records, or leaves the component as if neither had happened. The journal
    /// keeps `remember`, so that a retry of that part is known after a restart.
    fn transact(
        &mut self,
        remember: Option<Digest>,
        step: impl FnOnce(&mut Component) -> Result<Records>,
    ) -> Result<Outcome, Failure> {
        self.component.begin()?;
        let records = step(&mut self.component)?;
        let forwarded = self.forward(&records);
        drop(records);
        if forwarded.is_err() {
            self.component.rollback()?;
            return forwarded;
        }
        // No rollback from here on: the destination has the records, and a retry would repeat them.
        if self.journal.append(&self.component.commit(remember.map(Digest::into))?).is_err() {
            self.component.count_fault(Fault::StateWrite)?;
        }
        forwarded
    }

    fn forward(&mut self, records: &Records) -> Result<Outcome, Failure> {
        if records.text().is_empty() {
            return Ok(Outcome::NothingToForward);
        }
        if let Err(error) = self.destination.forward(records) {
            self.forward_trouble.begin(format!("{error:#}; batches get 503 and counts wait"));
            return Err(Failure::Forward);
        }
        self.forward_trouble.end_after(Duration::ZERO, "the destination accepts records again");
        Ok(Outcome::Forwarded)
    }

    /// Makes sure that no count lives in memory alone. What the disk cannot take goes to the destination.
    fn secure(&mut self) -> Result<(), Failure> {
        let written = if self.journal.needs_rewrite() {
            rewrite(&mut self.journal, &mut self.component)?
        } else {
            Ok(())
        };
        let Err(error) = written else {
            self.disk_trouble.end_after(CALM_OF_A_MENDED_DISK, "the journal can be written again");
            return Ok(());
        };
        self.component.count_fault(Fault::StateWrite)?;
        let name = self.journal.path().display();
        self.disk_trouble.begin(format!("{name}: cannot write: {error}; counts now leave with each batch"));
        while self.transact(None, steps::drain)? == Outcome::Forwarded {}
        self.journal.discard();
        Ok(())
    }

    fn settle(&mut self, result: Result<Outcome, Failure>) -> Result<Outcome> {
        match result {
            Ok(outcome) => return Ok(outcome),
            Err(Failure::Forward) => self.ask(|relay| relay.component.count_fault(Fault::Forward))?,
            Err(Failure::Trap(trap)) => self.replace_component(&trap)?,
        }
        Ok(Outcome::Failed)
    }

    /// Makes a call that is no part of a batch, on a new instance if this one traps.
    fn ask<T>(&mut self, call: impl Fn(&mut Self) -> Result<T>) -> Result<T> {
        call(self).or_else(|trap| self.replace_component(&trap).and_then(|()| call(self)))
    }

    /// The new instance starts from the journal, which lacks only what no client has been told is safe.
    fn replace_component(&mut self, trap: &anyhow::Error) -> Result<()> {
        log::say(format_args!("the component failed ({}); starting a new instance", trap.root_cause()));
        self.unanswered = None;
        self.traps += 1;
        // In two moves, so that the dead instance's memory is freed before the counts are read.
        self.component = Component::with_journal(&self.policy)?;
        self.component = restored(&self.policy, &mut self.journal)?;
        (0..self.traps).try_for_each(|_| self.component.count_fault(Fault::Trap))
    }
}

/// Writes the journal anew. The outer error is the component's, and the inner one the disk's.
fn rewrite(journal: &mut Journal, component: &mut Component) -> Result<io::Result<()>> {
    match journal.rewrite(|file| component.write_snapshot(file)) {
        Ok(()) => Ok(Ok(())),
        Err(error) => error.downcast().map(Err),
    }
}

/// A new instance, with the counts that the journal holds.
fn restored(policy: &PolicyFile, journal: &mut Journal) -> Result<Component> {
    let mut component = Component::with_journal(policy)?;
    let Some(file) = journal.open()? else { return Ok(component) };
    let name = journal.path().display();
    let recovery = component.restore(file).with_context(|| format!("{name}: cannot restore the counts"))?;
    if recovery.damaged_bytes > 0 {
        component.count_fault(Fault::StateCorrupt)?;
        let kept = match journal.keep_aside() {
            Ok(path) => format!("the file is kept as {}", path.display()),
            Err(error) => format!("the file cannot be kept: {error}"),
        };
        log::say(format_args!("{name}: {} bytes are damaged; {kept}", recovery.damaged_bytes));
    }
    if recovery.counts > 0 {
        log::say(format_args!("{name}: releasing {} counts of {} events", recovery.counts, recovery.events));
    }
    Ok(component)
}
