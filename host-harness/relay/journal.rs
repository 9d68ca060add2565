//! Stores the journal's bytes in the state folder. What they mean is the engine's business.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

const DAMAGED_FILES_KEPT: u32 = 3;

/// The frames may grow to this size, or to the snapshot's if that is more, before the file is written anew.
const LEAST_ROOM_FOR_FRAMES: u64 = 4 << 20;

pub struct Journal {
    path: PathBuf,
    /// Holds the lock, which needs no room on the disk and ends with the process.
    folder: File,
    /// `None` while the file does not hold the engine's present counts.
    current: Option<Current>,
}

struct Current {
    file: File,
    length: u64,
    rewrite_at: u64,
}

impl Journal {
    /// Creates the folder if need be, and takes it for this process alone.
    pub fn lock(state_dir: &Path) -> Result<Self> {
        let name = state_dir.display();
        if state_dir.exists() && !state_dir.is_dir() {
            bail!("{name}: the state folder is not a folder");
        }
        let created = DirBuilder::new().recursive(true).mode(0o700).create(state_dir);
        let folder = created
            .and_then(|()| File::open(state_dir))
            .with_context(|| format!("{name}: cannot open the state folder"))?;
        match folder.try_lock() {
            Ok(()) => Ok(Self { path: state_dir.join("journal"), folder, current: None }),
            Err(TryLockError::WouldBlock) => {
                bail!("{name}: the state folder is in use by another auditfold; give each one its own")
            }
            Err(TryLockError::Error(error)) => {
                Err(error).with_context(|| format!("{name}: cannot lock the state folder"))
            }
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The file as it is, for a new instance, which must `rewrite` it before its frames count.
    pub fn open(&mut self) -> Result<Option<File>> {
        self.current = None;
        match File::open(&self.path) {
            Ok(file) => Ok(Some(file)),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error).with_context(|| format!("{}: cannot read", self.path.display())),
        }
    }

    pub fn needs_rewrite(&self) -> bool {
        self.current.as_ref().is_none_or(|current| current.length > current.rewrite_at)
    }

    /// Puts a frame on the disk. After a failure, frames are left out until the next `rewrite`.
    pub fn append(&mut self, frame: &[u8]) -> io::Result<()> {
        let Some(current) = self.current.as_mut().filter(|_| !frame.is_empty()) else { return Ok(()) };
        let appended = current.append(frame);
        if appended.is_err() {
            // Half a frame would look like damage at the next start.
            let _ = current.file.set_len(current.length);
            self.current = None;
        }
        appended
    }

    /// Replaces the file with what `write_snapshot` writes, so that a crash leaves the old one or the new one.
    pub fn rewrite(&mut self, write_snapshot: impl FnOnce(&mut File) -> Result<u64>) -> Result<()> {
        self.current = None;
        let temporary = self.path.with_extension("tmp");
        let _ = fs::remove_file(&temporary);
        let mut file = File::options().write(true).create_new(true).mode(0o600).open(&temporary)?;
        let written = write_snapshot(&mut file);
        let put_in_place = |length| {
            file.sync_all()?;
            fs::rename(&temporary, &self.path)?;
            Ok(length)
        };
        let length = written.and_then(put_in_place).inspect_err(|_| drop(fs::remove_file(&temporary)))?;
        self.folder.sync_all()?;
        self.current = Some(Current { file, length, rewrite_at: length + length.max(LEAST_ROOM_FOR_FRAMES) });
        Ok(())
    }

    /// Removes a file whose counts have all been released. If it stays, a restart only repeats them.
    pub fn discard(&mut self) {
        self.current = None;
        if fs::remove_file(&self.path).is_ok() {
            let _ = self.folder.sync_all();
        }
    }

    /// Keeps the file as `journal.damaged.1`. It also stays in place, for a crash before the next `rewrite`.
    pub fn keep_aside(&self) -> io::Result<PathBuf> {
        let damaged = |age: u32| self.path.with_extension(format!("damaged.{age}"));
        for age in (1..DAMAGED_FILES_KEPT).rev() {
            let _ = fs::rename(damaged(age), damaged(age + 1));
        }
        let newest = damaged(1);
        fs::hard_link(&self.path, &newest).or_else(|_| fs::copy(&self.path, &newest).map(drop))?;
        Ok(newest)
    }
}

impl Current {
    fn append(&mut self, frame: &[u8]) -> io::Result<()> {
        self.file.write_all(frame)?;
        self.file.sync_data()?;
        if self.file.metadata()?.nlink() == 0 {
            return Err(io::Error::other("the file was deleted"));
        }
        self.length += frame.len() as u64;
        Ok(())
    }
}

/// Whether the error passes once somebody makes room, unlike a folder that was set up wrongly.
pub fn is_lack_of_room(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge)
}
