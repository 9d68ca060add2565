//! A file that a replay writes: it appears whole or not at all, compressed if its name says so.

use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use flate2::write::GzEncoder;
use tempfile::TempPath;

use crate::stdio::{self, Waiting};

pub struct Destination {
    path: PathBuf,
    /// Nothing when writing straight to a pipe or a device.
    draft: Option<TempPath>,
    writer: Writer,
}

enum Writer {
    Plain(BufWriter<Waiting>),
    Gzip(Box<GzEncoder<Waiting>>),
    Zstd(zstd::Encoder<'static, Waiting>),
}

fn cannot_write(path: &Path) -> String {
    format!("{}: cannot write", path.display())
}

impl Destination {
    /// The file that `path` leads to, whether or not it exists yet.
    pub fn resolve(path: &Path) -> PathBuf {
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let in_folder = || Some(folder.canonicalize().ok()?.join(path.file_name()?));
        path.canonicalize().ok().or_else(in_folder).unwrap_or_else(|| path.into())
    }

    pub fn is_standard_output(path: &Path) -> bool {
        path == Path::new("-") || path == Path::new("/dev/stdout")
    }

    pub fn create(path: &Path) -> Result<Self> {
        Self::open(path).with_context(|| cannot_write(path))
    }

    fn open(path: &Path) -> io::Result<Self> {
        let existing = fs::metadata(path).ok();
        let (file, draft) = if Self::is_standard_output(path) {
            (stdio::output()?, None)
        } else if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
            (Waiting(File::create(path)?), None)
        } else {
            let permissions =
                existing.map_or(Permissions::from_mode(0o666), |metadata| metadata.permissions());
            let folder = Self::resolve(path).with_file_name("");
            let draft =
                tempfile::Builder::new().prefix(".auditfold").permissions(permissions).tempfile_in(folder);
            // The draft's name would only confuse.
            let (file, draft) = draft.map_err(|error| io::Error::from(error.kind()))?.into_parts();
            (Waiting(file), Some(draft))
        };
        let writer = match path.extension().and_then(|extension| extension.to_str()) {
            Some("gz") => Writer::Gzip(Box::new(GzEncoder::new(file, flate2::Compression::default()))),
            Some("zst") => Writer::Zstd(zstd::Encoder::new(file, 0)?),
            _ => Writer::Plain(BufWriter::new(file)),
        };
        Ok(Self { path: path.into(), draft, writer })
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        let written = match &mut self.writer {
            Writer::Plain(writer) => writer.write_all(bytes),
            Writer::Gzip(writer) => writer.write_all(bytes),
            Writer::Zstd(writer) => writer.write_all(bytes),
        };
        written.with_context(|| cannot_write(&self.path))
    }

    pub fn finish(self) -> Result<()> {
        let finished = match self.writer {
            Writer::Plain(mut writer) => writer.flush(),
            Writer::Gzip(writer) => writer.finish().map(drop),
            Writer::Zstd(writer) => writer.finish().map(drop),
        };
        let persist = |()| self.draft.map_or(Ok(()), |draft| Ok(draft.persist(Self::resolve(&self.path))?));
        finished.and_then(persist).with_context(|| cannot_write(&self.path))
    }
}
