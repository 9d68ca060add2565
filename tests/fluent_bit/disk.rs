//! A disk that a test can fill.

use std::fs::{self, File};
use std::io;
use std::path::PathBuf;
use std::process::Command;

/// A small file system over a folder, until it is dropped.
pub struct SmallDisk(PathBuf);

impl SmallDisk {
    pub fn mount(folder: PathBuf) -> Self {
        let mount =
            Command::new("mount").args(["-t", "tmpfs", "-o", "size=32m", "tmpfs"]).arg(&folder).status();
        assert!(mount.unwrap().success(), "this test needs root on Linux, to mount a tmpfs");
        Self(folder)
    }

    pub fn fill(&self) {
        let error =
            io::copy(&mut io::repeat(1), &mut File::create(self.0.join("filler")).unwrap()).unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::StorageFull);
    }

    pub fn fill_but_for(&self, bytes: u64) {
        self.fill();
        let filler = File::options().write(true).open(self.0.join("filler")).unwrap();
        filler.set_len(filler.metadata().unwrap().len() - bytes).unwrap();
    }

    pub fn clear(&self) {
        fs::remove_file(self.0.join("filler")).unwrap();
    }
}

impl Drop for SmallDisk {
    fn drop(&mut self) {
        let _ = Command::new("umount").arg("--lazy").arg(&self.0).status();
    }
}
