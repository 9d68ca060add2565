//! Keeps the journal of the counts in the state folder, and the engine from dropping while it cannot.

use auditfold_engine::{Engine, Fault, JournalReader};

use crate::metrics_file::MetricsFile;
use crate::wasi::{Errno, File, Folder, say};

const JOURNAL: &str = "journal";
const NEW_JOURNAL: &str = "journal.tmp";
const DAMAGED: [&str; 3] = ["journal.damaged.1", "journal.damaged.2", "journal.damaged.3"];
const PROBE: &str = "probe.tmp";

/// The journal is written anew when it has grown to twice its size and this much more.
const SLACK_BYTES: u64 = 4 << 20;

/// Folding starts only with this much room, so that a disk that is all but full does not stop it again at once.
const PROBE_BYTES: usize = 64 * 1024;

const RETRY_MS: u64 = 2000;

/// A fault that comes back within this time is not reported again.
const QUIET_MS: u64 = 600_000;

struct Journal {
    file: File,
    bytes: u64,
    compact_at: u64,
}

pub struct Store {
    folder: Folder,
    /// Nothing while the state cannot be written.
    journal: Option<Journal>,
    /// Until the old journal is in the engine, it must be neither replaced nor removed.
    is_restored: bool,
    /// The old journal was damaged, and goes aside when the new one is ready.
    is_damaged: bool,
    retry_at_ms: u64,
    quiet_until_ms: u64,
    has_said_stalled: bool,
    metrics: MetricsFile,
}

/// Why the state cannot be used.
struct Trouble(&'static str, &'static str);

impl From<Errno> for Trouble {
    fn from(errno: Errno) -> Self {
        Self("cannot write the state: ", errno.describe())
    }
}

impl Store {
    pub fn new(folder: Folder) -> Self {
        Self {
            folder,
            journal: None,
            is_restored: false,
            is_damaged: false,
            retry_at_ms: 0,
            quiet_until_ms: 0,
            has_said_stalled: false,
            metrics: MetricsFile::default(),
        }
    }

    /// Writes what has happened since the last call. Returns false if that failed.
    #[inline(always)]
    pub fn append(&mut self, engine: &mut Engine, now_ms: u64) -> bool {
        let written = engine.poll_journal(|frame| {
            let Some(journal) = &mut self.journal else { return Ok(()) };
            journal.bytes += frame.len() as u64;
            journal.file.write_all(frame)
        });
        if let Some(Err(errno)) = written {
            self.stall(engine, errno.into(), now_ms);
            return false;
        }
        true
    }

    /// Call at the start, and then about once a second.
    pub fn maintain(&mut self, engine: &mut Engine, now_ms: u64) {
        self.append(engine, now_ms);
        let result = match &self.journal {
            Some(journal) if journal.bytes >= journal.compact_at => {
                self.rewrite(engine).map_err(Trouble::from)
            }
            None if now_ms >= self.retry_at_ms => self.resume(engine),
            _ => Ok(()),
        };
        if let Err(trouble) = result {
            self.stall(engine, trouble, now_ms);
        }
        // Once its counts are out, a journal that could not say so would only repeat them after a restart.
        if self.journal.is_none()
            && self.is_restored
            && !self.is_damaged
            && engine.gauges().pending_counts == 0
        {
            _ = self.folder.remove(JOURNAL);
        }
        self.metrics.publish(self.folder, engine, now_ms);
    }

    #[cold]
    #[inline(never)]
    fn stall(&mut self, engine: &mut Engine, Trouble(what, cause): Trouble, now_ms: u64) {
        self.journal = None;
        self.retry_at_ms = now_ms + RETRY_MS;
        engine.set_stalled(true);
        engine.count_fault(Fault::StateWrite);
        if !self.has_said_stalled && now_ms >= self.quiet_until_ms {
            self.has_said_stalled = true;
            say(&[what, cause, "; nothing is dropped until that clears"]);
        }
        self.quiet_until_ms = now_ms + QUIET_MS;
    }

    fn resume(&mut self, engine: &mut Engine) -> Result<(), Trouble> {
        let probed = self.folder.create(PROBE).and_then(|file| file.write_all(&vec![0; PROBE_BYTES]));
        _ = self.folder.remove(PROBE);
        probed?;
        // Only now: counts that were released and could not be closed would come again after each restart.
        if !self.is_restored {
            self.restore(engine)?;
            self.is_restored = true;
        }
        self.rewrite(engine)?;
        engine.set_stalled(false);
        if std::mem::take(&mut self.has_said_stalled) {
            say(&["the state can be written again; folding resumes"]);
        }
        Ok(())
    }

    #[inline(never)]
    fn restore(&mut self, engine: &mut Engine) -> Result<(), Trouble> {
        let mut reader = JournalReader::default();
        let mut read = |name| {
            self.folder.open(name)?.read_pieces(|piece| {
                reader.read(piece);
                true
            })
        };
        // A stop while a damaged journal was being set aside leaves only the new one.
        let adopt_new = |errno| {
            if errno == Errno::NOT_FOUND { self.folder.rename(NEW_JOURNAL, JOURNAL) } else { Err(errno) }
        };
        match self.folder.open(JOURNAL).map(drop).or_else(adopt_new).and_then(|()| read(JOURNAL)) {
            Ok(()) | Err(Errno::NOT_FOUND) => {}
            Err(errno) => {
                return Err(Trouble("cannot read the journal in the state folder: ", errno.describe()));
            }
        }
        let newer =
            "a later auditfold wrote it in a newer format version; run that release, or move the file away";
        let recovery = engine
            .restore(reader)
            .map_err(|_| Trouble("cannot read the journal in the state folder: ", newer))?;
        if recovery.damaged_bytes > 0 {
            self.is_damaged = true;
            engine.count_fault(Fault::StateCorrupt);
            say(&[&format!(
                "the journal is torn or corrupt: {} bytes of it cannot be read. The {} counts that can are kept, and \
                 the file is set aside as {}",
                recovery.damaged_bytes, recovery.counts, DAMAGED[0]
            )]);
        }
        Ok(())
    }

    /// Replaces the journal with one that holds only the present counts.
    fn rewrite(&mut self, engine: &mut Engine) -> Result<(), Errno> {
        let written = self.write_snapshot(engine).inspect_err(|_| _ = self.folder.remove(NEW_JOURNAL))?;
        if self.is_damaged {
            let [first, second, third] = DAMAGED;
            _ = self.folder.rename(second, third);
            _ = self.folder.rename(first, second);
            self.folder.rename(JOURNAL, first)?;
            self.is_damaged = false;
        }
        self.folder.rename(NEW_JOURNAL, JOURNAL)?;
        self.journal = Some(written);
        Ok(())
    }

    fn write_snapshot(&self, engine: &Engine) -> Result<Journal, Errno> {
        let file = self.folder.create(NEW_JOURNAL)?;
        let (mut snapshot, mut piece, mut bytes) = (engine.snapshot(), Vec::new(), 0);
        loop {
            snapshot.next_piece(&mut piece);
            if piece.is_empty() {
                return file.sync().map(|()| Journal { file, bytes, compact_at: 2 * bytes + SLACK_BYTES });
            }
            file.write_all(&piece)?;
            bytes += piece.len() as u64;
        }
    }
}
