//! Keeps the metrics in a file of the state folder.

use auditfold_engine::Engine;

use crate::troubles::Troubles;
use crate::wasi::Folder;

const METRICS: &str = "metrics.prom";
const NEW_METRICS: &str = "metrics.tmp";

/// Unchanged metrics are still written this often, so that their age shows that the filter runs.
const REFRESH_MS: u64 = 15_000;

pub struct MetricsFile {
    folder: Folder,
    /// What it last showed, and when.
    published: Option<(([u64; 4], Troubles), u64)>,
}

impl MetricsFile {
    pub fn new(folder: Folder) -> Self {
        Self { folder, published: None }
    }

    pub fn publish(&mut self, engine: &Engine, troubles: Troubles, now_ms: u64) {
        let folder = self.folder;
        let (counters, gauges) = (engine.counters(), engine.gauges());
        let state = [counters.input.events, counters.projected.events, gauges.keys, gauges.is_folding.into()];
        let state = (state, troubles);
        if self.published.is_some_and(|(shown, at_ms)| shown == state && now_ms < at_ms + REFRESH_MS) {
            return;
        }
        let mut text = Vec::with_capacity(16 * 1024);
        engine.push_metrics(&mut text);
        troubles.push_metrics(&mut text);
        let written = folder.create(NEW_METRICS).and_then(|file| file.write_all(&text));
        // A failure here loses nothing, and the journal meets and reports the same fault.
        match written.and_then(|()| folder.rename(NEW_METRICS, METRICS)) {
            Ok(()) => self.published = Some((state, now_ms)),
            Err(_) => _ = folder.remove(NEW_METRICS),
        }
    }
}
