//! The journal's file: read once, appended to, and replaced when it has grown.

use auditfold_engine::Engine;

use crate::wasi::{Errno, File, Folder};

const JOURNAL: &str = "journal";
const NEW_JOURNAL: &str = "journal.tmp";
pub const DAMAGED: [&str; 3] = ["journal.damaged.1", "journal.damaged.2", "journal.damaged.3"];

/// The journal is written anew when it has grown to twice its size and this much more.
const SLACK_BYTES: u64 = 4 << 20;

pub struct Journal {
    file: File,
    inode: u64,
    bytes: u64,
    snapshot_bytes: u64,
    /// The length of the old journal, if the snapshot holds just what that held.
    pub restored_bytes: Option<u64>,
}

impl Journal {
    /// The file that an earlier run left, if any.
    pub fn open_old(folder: Folder) -> Result<Option<File>, Errno> {
        let opened = match folder.open(JOURNAL) {
            // A stop while a damaged journal was being set aside leaves only the new one.
            Err(Errno::NOT_FOUND) => folder.rename(NEW_JOURNAL, JOURNAL).and_then(|()| folder.open(JOURNAL)),
            opened => opened,
        };
        if opened.as_ref().is_err_and(|&errno| errno == Errno::NOT_FOUND) {
            Ok(None)
        } else {
            opened.map(Some)
        }
    }

    /// Replaces the file with one that holds only the present counts. With `keeps_old`, that one is set aside.
    pub fn rewrite(folder: Folder, engine: &Engine, keeps_old: bool) -> Result<Self, Errno> {
        let written = Self::write_snapshot(folder, engine).inspect_err(|_| _ = folder.remove(NEW_JOURNAL))?;
        if keeps_old && folder.stat(JOURNAL).is_ok() {
            let [first, second, third] = DAMAGED;
            _ = folder.rename(second, third);
            _ = folder.rename(first, second);
            folder.rename(JOURNAL, first)?;
        }
        folder.rename(NEW_JOURNAL, JOURNAL).map(|()| written)
    }

    fn write_snapshot(folder: Folder, engine: &Engine) -> Result<Self, Errno> {
        let file = folder.create(NEW_JOURNAL)?;
        let (mut snapshot, mut piece, mut bytes) = (engine.snapshot(), Vec::new(), 0);
        loop {
            snapshot.next_piece(&mut piece);
            if piece.is_empty() {
                file.sync()?;
                return Ok(Self {
                    inode: file.stat()?.inode,
                    file,
                    bytes,
                    snapshot_bytes: bytes,
                    restored_bytes: None,
                });
            }
            file.write_all(&piece)?;
            bytes += piece.len() as u64;
        }
    }

    pub fn remove(folder: Folder) {
        _ = folder.remove(JOURNAL);
    }

    #[inline(always)]
    pub fn append(&mut self, frame: &[u8]) -> Result<(), Errno> {
        self.bytes += frame.len() as u64;
        self.file.write_all(frame)
    }

    pub fn has_grown(&self) -> bool {
        self.bytes >= 2 * self.snapshot_bytes + SLACK_BYTES
    }

    /// Whether a module that read a journal of this length has every count of this one. Two modules that start
    /// together both read the old journal.
    pub fn is_all_in(&self, bytes: u64) -> bool {
        self.bytes == bytes || self.bytes == self.snapshot_bytes && self.restored_bytes == Some(bytes)
    }

    /// Whether the next start would read what this module wrote. Writes to a deleted file still succeed.
    pub fn is_in_place(&self, folder: Folder) -> bool {
        folder.stat(JOURNAL).is_ok_and(|found| found.inode == self.inode && found.bytes == self.bytes)
    }
}
