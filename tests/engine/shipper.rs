//! An imitation of Fluent Bit around the module.

use auditfold::filter::{Disk, FluentBitModule, Machine};

use super::hosts::{metric, module};
use crate::support::events::file;

pub const POLICY: &str = "window = \"1m\"\nrelease_after = \"20s\"";

/// Fluent Bit as the module meets it: it filters a chunk, then stores it, then moves its offset.
pub struct Shipper {
    pub module: FluentBitModule,
    pub stored: Vec<u8>,
}

impl Shipper {
    pub fn new() -> Self {
        Self { module: module(POLICY), stored: Vec::new() }
    }

    pub fn ship(&mut self, chunk: &[u8]) {
        let records = self.module.handle(chunk).unwrap();
        self.store(records);
    }

    /// A chunk that does not fit in the buffers is lost.
    fn store(&mut self, records: Vec<u8>) {
        let machine = self.module.machine();
        let disk = machine.buffers.as_ref().or(machine.state.as_ref()).unwrap();
        if disk.capacity.is_none_or(|capacity| disk.used_bytes() + records.len() <= capacity) {
            self.stored.extend(records);
        }
    }

    /// The first `calls` of a second's 250 ticks.
    pub fn filter_ticks(&mut self, calls: usize) -> Vec<u8> {
        self.module.machine().clock_ms += 1000;
        let records = (0..calls)
            .filter_map(|_| self.module.call("audit", br#"{"auditfold":"tick","copies":250}"#).unwrap());
        file(&records.map(|record| FluentBitModule::unwrap(&record).unwrap()).collect::<Vec<_>>())
    }

    pub fn tick(&mut self) {
        let records = self.filter_ticks(250);
        self.store(records);
    }

    /// A stop, a hot reload and a kill are all the same to the module, which is told of none.
    pub fn restart(self, meanwhile: impl FnOnce(&mut Machine)) -> Self {
        let mut machine = self.module.stop();
        meanwhile(&mut machine);
        Self { module: FluentBitModule::start(machine).unwrap(), ..self }
    }

    pub fn disk(&mut self) -> &mut Disk {
        self.module.machine().state.as_mut().unwrap()
    }

    pub fn said(&mut self, words: &str) -> usize {
        self.module.machine().stderr.matches(words).count()
    }

    pub fn metric(&mut self, series: &str) -> u64 {
        metric(str::from_utf8(&self.disk().files["metrics.prom"]).unwrap(), series)
    }

    pub fn trouble(&mut self, kind: &str) -> u64 {
        self.metric(&format!("trouble{{kind=\"{kind}\"}}"))
    }

    /// Everything shipped, once the counts are out. One more restart must not bring any of them back.
    pub fn finish(mut self) -> Vec<u8> {
        (0..35).for_each(|_| self.tick());
        let mut restarted = self.restart(|_| ());
        assert_eq!(restarted.module.drain().unwrap(), b"");
        restarted.stored
    }
}
