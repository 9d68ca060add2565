//! The engine behind the interface in `wit/auditfold.wit`.

#![cfg(target_arch = "wasm32")]

mod conversions;
mod lines;

use std::cell::UnsafeCell;

use auditfold_engine::{Engine, JournalReader, Journaling, Policy, Seed, Snapshot};
use exports::auditfold::filter::folding as wit;
use lines::{Records, Traced};

wit_bindgen::generate!({ path: "../../wit", world: "filter" });

/// The standard allocator holds assertions, and takes more steps.
// SAFETY: a module has one thread.
#[global_allocator]
static ALLOCATOR: talc::TalckWasm = unsafe { talc::TalckWasm::new_global() };

struct Instance {
    engine: Engine,
    snapshot: Option<Snapshot>,
    journal: JournalReader,
    marks: Vec<wit::Mark>,
}

struct Global(UnsafeCell<Option<Box<Instance>>>);

// SAFETY: a component has one thread.
unsafe impl Sync for Global {}

static INSTANCE: Global = Global(UnsafeCell::new(None));

/// A `RefCell` would do the same with a panic in it.
fn with_instance<T>(act: impl FnOnce(&mut Instance) -> T) -> T {
    // SAFETY: a component is never entered twice at once, and no caller nests these calls.
    act(unsafe { &mut *INSTANCE.0.get() }.get_or_insert_with(new_instance))
}

#[cold]
fn new_instance() -> Box<Instance> {
    let engine = Engine::without_policy(Seed::default(), Journaling::Off);
    Box::new(Instance { engine, snapshot: None, journal: JournalReader::default(), marks: Vec::new() })
}

fn with_engine<T>(act: impl FnOnce(&mut Engine) -> T) -> T {
    with_instance(|instance| act(&mut instance.engine))
}

/// Keeps the marks of the records that `act` gathers, for `take_marks`.
fn gather<O>(act: impl FnOnce(&mut Engine) -> Records<O>) -> Records<O> {
    with_instance(|instance| {
        let mut records = act(&mut instance.engine);
        instance.marks = std::mem::take(&mut records.marks);
        records
    })
}

struct Filter;

export!(Filter);

impl wit::Guest for Filter {
    fn check(policy: String) -> Result<wit::PolicyReport, wit::Remark> {
        Ok(wit::PolicyReport {
            dry_run: Policy::parse(&policy)?.is_dry_run(),
            warnings: Policy::warnings(&policy)?.into_iter().map(Into::into).collect(),
            effective: Policy::effective(&policy)?,
        })
    }

    fn configure(settings: wit::Settings) -> Result<(), wit::Remark> {
        let policy = Policy::parse(&settings.policy)?;
        with_engine(|engine| {
            engine.set_journaling(if settings.journal { Journaling::Batches } else { Journaling::Off });
            engine.set_policy(policy, Seed(settings.seed.0, settings.seed.1));
        });
        Ok(())
    }

    fn handle(lines: Vec<u8>) -> Vec<u8> {
        gather(|engine| Records::new(()).handle(engine, &lines)).records
    }

    fn handle_traced(lines: Vec<u8>) -> wit::Trace {
        gather(|engine| Records::new(Traced::default()).handle(engine, &lines)).into()
    }

    fn handle_oversized(head: Vec<u8>, length: u64) {
        with_engine(|engine| engine.handle_oversized(lines::TAG, &head, length));
    }

    fn handle_entries(entries: Vec<wit::Entry>) -> Vec<u8> {
        gather(|engine| Records::new(()).handle_entries(engine, &entries)).records
    }

    fn handle_oversized_entry(tag: Vec<u8>, head: Vec<u8>, length: u64) {
        with_engine(|engine| engine.handle_oversized(&tag, &head, length));
    }

    fn take_marks() -> Vec<wit::Mark> {
        with_instance(|instance| std::mem::take(&mut instance.marks))
    }

    fn advance(now_ms: u64) -> Vec<u8> {
        with_engine(|engine| engine.handle_time(now_ms));
        gather(|engine| Records::new(()).release_some(engine)).records
    }

    fn drain() -> wit::Trace {
        with_engine(Engine::release_all);
        gather(|engine| Records::new(Traced::default()).release_some(engine)).into()
    }

    fn inspect(line: Vec<u8>) -> Option<wit::Inspection> {
        with_engine(|engine| engine.inspect(&line).map(Into::into))
    }

    fn read_counters() -> wit::Counters {
        with_engine(|engine| conversions::counters(engine))
    }

    fn metrics() -> String {
        let mut text = Vec::new();
        with_engine(|engine| engine.push_metrics(&mut text));
        String::from_utf8(text).unwrap_or_default()
    }

    fn count_fault(fault: wit::Fault) {
        with_engine(|engine| engine.count_fault(fault.into()));
    }

    fn begin() {
        with_engine(Engine::begin);
    }

    fn commit(batch: Option<(u64, u64)>) -> Vec<u8> {
        with_engine(|engine| {
            batch.inspect(|&batch| engine.note_batch(batch));
            engine.poll_journal(<[u8]>::to_vec).unwrap_or_default()
        })
    }

    fn rollback() {
        with_engine(Engine::rollback);
    }

    fn has_batch(batch: (u64, u64)) -> bool {
        with_engine(|engine| engine.has_batch(batch))
    }

    fn start_snapshot() {
        with_instance(|instance| instance.snapshot = Some(instance.engine.snapshot()));
    }

    fn next_snapshot_piece() -> Vec<u8> {
        let mut piece = Vec::new();
        with_instance(|instance| {
            instance.snapshot.iter_mut().for_each(|snapshot| snapshot.next_piece(&mut piece));
            instance.snapshot.take_if(|_| piece.is_empty());
        });
        piece
    }

    fn read_journal(piece: Vec<u8>) {
        with_instance(|instance| instance.journal.read(&piece));
    }

    fn restore() -> Result<wit::Recovery, String> {
        let restored =
            with_instance(|instance| instance.engine.restore(std::mem::take(&mut instance.journal)));
        restored.map(Into::into).map_err(|newer| newer.to_string())
    }
}
