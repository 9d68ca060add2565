//! The few WASI calls that the module needs, made safe.

mod raw {
    use super::Stat;

    #[repr(C)]
    pub struct Buffer(pub *const u8, pub usize);

    #[link(wasm_import_module = "wasi_snapshot_preview1")]
    unsafe extern "C" {
        pub fn clock_time_get(clock: u32, precision: u64, nanoseconds: *mut u64) -> u16;
        pub fn random_get(bytes: *mut u8, length: usize) -> u16;
        pub fn fd_prestat_get(fd: u32, prestat: *mut [u32; 2]) -> u16;
        pub fn fd_read(fd: u32, buffers: *const Buffer, count: usize, read: *mut usize) -> u16;
        pub fn fd_write(fd: u32, buffers: *const Buffer, count: usize, written: *mut usize) -> u16;
        pub fn fd_filestat_get(fd: u32, stat: *mut Stat) -> u16;
        pub fn path_filestat_get(
            folder: u32,
            lookup: u32,
            name: *const u8,
            length: usize,
            stat: *mut Stat,
        ) -> u16;
        pub safe fn fd_allocate(fd: u32, offset: u64, length: u64) -> u16;
        pub safe fn fd_datasync(fd: u32) -> u16;
        pub safe fn fd_close(fd: u32) -> u16;
        pub fn path_unlink_file(folder: u32, name: *const u8, length: usize) -> u16;
        pub fn path_rename(
            folder: u32,
            name: *const u8,
            length: usize,
            to: u32,
            new: *const u8,
            new_length: usize,
        ) -> u16;
        pub fn path_open(
            folder: u32,
            lookup: u32,
            name: *const u8,
            length: usize,
            open: u16,
            rights: u64,
            inherited_rights: u64,
            flags: u16,
            fd: *mut u32,
        ) -> u16;
    }
}

/// A file in a ConfigMap's mount is a symbolic link.
const FOLLOW_SYMLINKS: u32 = 1;

/// WASI's `filestat`.
#[derive(Default)]
#[repr(C)]
pub struct Stat {
    device: u64,
    pub inode: u64,
    kind_and_links: [u64; 2],
    pub bytes: u64,
    times: [u64; 3],
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Errno(u16);

impl Errno {
    pub const NOT_FOUND: Self = Self(44);
    const INTERRUPTED: Self = Self(27);
    const NO_SPACE: Self = Self(51);
    const OVER_QUOTA: Self = Self(19);

    pub fn is_full_disk(self) -> bool {
        self == Self::NO_SPACE || self == Self::OVER_QUOTA
    }

    pub fn describe(self) -> &'static str {
        match self.0 {
            2 | 63 | 76 => "permission denied",
            19 => "the disk quota is used up",
            22 => "the file is too large",
            31 => "it is a folder",
            33 | 41 => "too many open files",
            44 => "no such file or folder",
            51 => "no space left on the device",
            69 => "the file system is read-only",
            _ => "input/output error",
        }
    }
}

#[inline(always)]
fn checked(errno: u16) -> Result<(), Errno> {
    if errno == 0 { Ok(()) } else { Err(Errno(errno)) }
}

#[inline(always)]
pub fn monotonic_ms() -> u64 {
    const MONOTONIC: u32 = 1;
    let mut nanoseconds = 0;
    // SAFETY: the pointer is to a live integer. If the call fails the clock stands still, which drops nothing more.
    unsafe { raw::clock_time_get(MONOTONIC, 1_000_000, &mut nanoseconds) };
    nanoseconds / 1_000_000
}

pub fn random() -> Result<u64, Errno> {
    let mut bytes = [0; 8];
    // SAFETY: the pointer and length are those of `bytes`.
    checked(unsafe { raw::random_get(bytes.as_mut_ptr(), bytes.len()) }).map(|()| u64::from_le_bytes(bytes))
}

/// Writes one line to Fluent Bit's standard error.
#[inline(never)]
pub fn say(parts: &[&str]) {
    const STDERR: u32 = 2;
    let mut line = b"[auditfold] ".to_vec();
    // A tag or a field's name comes from the log, and must not start a line of its own.
    let bytes = parts.iter().flat_map(|part| part.bytes());
    bytes.for_each(|byte| line.push(if byte.is_ascii_control() { b'?' } else { byte }));
    line.push(b'\n');
    // There is nowhere left to report a failure.
    _ = write_all(STDERR, &line);
}

#[inline]
fn write_all(fd: u32, mut bytes: &[u8]) -> Result<(), Errno> {
    while !bytes.is_empty() {
        let mut written = 0;
        // SAFETY: the buffer is `bytes`, and the other pointers are to live locals.
        match checked(unsafe {
            raw::fd_write(fd, &raw::Buffer(bytes.as_ptr(), bytes.len()), 1, &mut written)
        }) {
            Ok(()) if written == 0 => return Err(Errno::NO_SPACE),
            Ok(()) => bytes = bytes.get(written..).unwrap_or_default(),
            Err(Errno::INTERRUPTED) => {}
            Err(errno) => return Err(errno),
        }
    }
    Ok(())
}

/// One of the filter's `accessible_paths`.
#[derive(Clone, Copy)]
pub struct Folder(u32);

impl Folder {
    pub fn accessible_path(index: u32) -> Option<Self> {
        // They follow the three standard streams.
        let fd = 3 + index;
        // SAFETY: the pointer is to a temporary of the size of a prestat.
        checked(unsafe { raw::fd_prestat_get(fd, &mut [0; 2]) }).ok().map(|()| Self(fd))
    }

    pub fn open(self, name: &str) -> Result<File, Errno> {
        const READ: u64 = 1 << 1;
        self.open_with(name, 0, READ)
    }

    /// Creates a file, or empties it.
    pub fn create(self, name: &str) -> Result<File, Errno> {
        const CREATE_AND_TRUNCATE: u16 = 1 | 8;
        const DATASYNC_WRITE_AND_ALLOCATE: u64 = 1 | 1 << 6 | 1 << 8;
        self.open_with(name, CREATE_AND_TRUNCATE, DATASYNC_WRITE_AND_ALLOCATE)
    }

    pub fn stat(self, name: &str) -> Result<Stat, Errno> {
        let mut stat = Stat::default();
        // SAFETY: the pointers are to `name` and to a live local.
        checked(unsafe {
            raw::path_filestat_get(self.0, FOLLOW_SYMLINKS, name.as_ptr(), name.len(), &mut stat)
        })?;
        Ok(stat)
    }

    /// Takes this much of the disk under the name `probe`, and gives it back.
    pub fn probe(self, probe: &str, bytes: u64) -> Result<(), Errno> {
        let taken = self.create(probe).and_then(|file| checked(raw::fd_allocate(file.0, 0, bytes)));
        _ = self.remove(probe);
        taken
    }

    fn open_with(self, name: &str, open: u16, rights: u64) -> Result<File, Errno> {
        const STAT: u64 = 1 << 21;
        let rights = rights | STAT;
        let mut fd = 0;
        // SAFETY: the pointers are to `name` and to a live local.
        let errno = unsafe {
            raw::path_open(self.0, FOLLOW_SYMLINKS, name.as_ptr(), name.len(), open, rights, 0, 0, &mut fd)
        };
        checked(errno).map(|()| File(fd))
    }

    pub fn rename(self, name: &str, new: &str) -> Result<(), Errno> {
        // SAFETY: the pointers and lengths are those of the names.
        checked(unsafe {
            raw::path_rename(self.0, name.as_ptr(), name.len(), self.0, new.as_ptr(), new.len())
        })
    }

    pub fn remove(self, name: &str) -> Result<(), Errno> {
        // SAFETY: the pointer and length are those of `name`.
        checked(unsafe { raw::path_unlink_file(self.0, name.as_ptr(), name.len()) })
    }
}

pub struct File(u32);

impl File {
    #[inline(always)]
    pub fn write_all(&self, bytes: &[u8]) -> Result<(), Errno> {
        write_all(self.0, bytes)
    }

    pub fn stat(&self) -> Result<Stat, Errno> {
        let mut stat = Stat::default();
        // SAFETY: the pointer is to a live local.
        checked(unsafe { raw::fd_filestat_get(self.0, &mut stat) })?;
        Ok(stat)
    }

    pub fn sync(&self) -> Result<(), Errno> {
        checked(raw::fd_datasync(self.0))
    }

    /// Gives `take` the file piece by piece, until the end or until it returns false.
    pub fn read_pieces(&self, mut take: impl FnMut(&[u8]) -> bool) -> Result<(), Errno> {
        let mut buffer = vec![0_u8; 256 * 1024];
        loop {
            let mut read = 0;
            // SAFETY: the buffer is `buffer`, and the other pointers are to live locals.
            match checked(unsafe {
                raw::fd_read(self.0, &raw::Buffer(buffer.as_mut_ptr(), buffer.len()), 1, &mut read)
            }) {
                Ok(()) if read == 0 || !take(buffer.get(..read).unwrap_or_default()) => return Ok(()),
                Ok(()) | Err(Errno::INTERRUPTED) => {}
                Err(errno) => return Err(errno),
            }
        }
    }
}

impl Drop for File {
    fn drop(&mut self) {
        raw::fd_close(self.0);
    }
}
