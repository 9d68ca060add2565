//! The WASI calls that the Fluent Bit module makes, answered by a machine in memory.

use anyhow::Result;
use wasmtime::{Caller, Extern, Linker};

use super::machine::{Errno, Machine};

const BAD_ADDRESS: Errno = 21;
const IO_ERROR: Errno = 29;

/// The module's memory, as WASI's arguments point into it.
struct Guest<'a>(&'a mut [u8]);

impl Guest<'_> {
    fn bytes(&mut self, at: u32, length: u32) -> Result<&mut [u8], Errno> {
        self.0.get_mut(at as usize..at as usize + length as usize).ok_or(BAD_ADDRESS)
    }

    fn text(&mut self, at: u32, length: u32) -> Result<String, Errno> {
        Ok(String::from_utf8_lossy(self.bytes(at, length)?).into_owned())
    }

    /// The first of a list of buffers. WASI allows a call to stop after that one.
    fn buffer(&mut self, list_at: u32) -> Result<&mut [u8], Errno> {
        let words = self.bytes(list_at, 8)?.as_chunks().0;
        let (at, length) = (u32::from_le_bytes(words[0]), u32::from_le_bytes(words[1]));
        self.bytes(at, length)
    }

    fn put(&mut self, at: u32, bytes: &[u8]) -> Result<(), Errno> {
        self.bytes(at, bytes.len() as u32).map(|place| place.copy_from_slice(bytes))
    }

    fn put_stat(&mut self, at: u32, [inode, length]: [u64; 2]) -> Result<(), Errno> {
        self.put(at, [0, inode, 0, 1, length, 0, 0, 0].map(u64::to_le_bytes).as_flattened())
    }
}

fn call(
    mut caller: Caller<Machine>,
    act: impl FnOnce(&mut Machine, &mut Guest) -> Result<(), Errno>,
) -> Errno {
    let Some(Extern::Memory(memory)) = caller.get_export("memory") else { return BAD_ADDRESS };
    let (memory, machine) = memory.data_and_store_mut(&mut caller);
    act(machine, &mut Guest(memory)).err().unwrap_or(0)
}

/// A module that imports anything else fails to load.
pub(super) fn add_to_linker(linker: &mut Linker<Machine>) -> Result<()> {
    macro_rules! define {
        ($name:literal, |$machine:pat_param, $guest:pat_param $(, $argument:tt: $type:ty)*| $body:expr) => {
            linker.func_wrap("wasi_snapshot_preview1", $name, |caller: Caller<Machine> $(, $argument: $type)*| {
                call(caller, |$machine, $guest| $body)
            })?
        };
    }
    define!("clock_time_get", |machine, guest, _: u32, _: u64, out: u32| {
        guest.put(out, &(machine.clock_ms * 1_000_000).to_le_bytes())
    });
    define!("random_get", |_, guest, at: u32, length: u32| getrandom::fill(guest.bytes(at, length)?)
        .map_err(|_| IO_ERROR));
    define!("fd_prestat_get", |machine, guest, fd: u32, out: u32| {
        machine.has_folder(fd)?;
        guest.put(out, &[0; 8])
    });
    define!("fd_filestat_get", |machine, guest, fd: u32, out: u32| guest.put_stat(out, machine.stat(fd)?));
    define!("path_filestat_get", |machine, guest, folder: u32, _: u32, at: u32, length: u32, out: u32| {
        let stat = machine.stat_name(folder, &guest.text(at, length)?)?;
        guest.put_stat(out, stat)
    });
    define!("fd_allocate", |machine, _, fd: u32, _: u64, length: u64| machine.allocate(fd, length));
    define!("path_open", |machine,
                          guest,
                          folder: u32,
                          _: u32,
                          at: u32,
                          length: u32,
                          how: u32,
                          _: u64,
                          _: u64,
                          _: u32,
                          out: u32| {
        let fd = machine.open(folder, &guest.text(at, length)?, how & 1 != 0)?;
        guest.put(out, &fd.to_le_bytes())
    });
    define!("fd_read", |machine, guest, fd: u32, buffers: u32, _: u32, out: u32| {
        let length = machine.read(fd, guest.buffer(buffers)?)?;
        guest.put(out, &(length as u32).to_le_bytes())
    });
    define!("fd_write", |machine, guest, fd: u32, buffers: u32, _: u32, out: u32| {
        let length = machine.write(fd, guest.buffer(buffers)?)?;
        guest.put(out, &(length as u32).to_le_bytes())
    });
    define!("fd_datasync", |machine, _, fd: u32| machine.stat(fd).map(drop));
    define!("fd_close", |machine, _, fd: u32| machine.close(fd));
    define!("path_rename", |machine,
                            guest,
                            folder: u32,
                            at: u32,
                            length: u32,
                            _: u32,
                            new_at: u32,
                            new_length: u32| {
        machine.rename(folder, &guest.text(at, length)?, guest.text(new_at, new_length)?)
    });
    define!("path_unlink_file", |machine, guest, folder: u32, at: u32, length: u32| {
        machine.remove(folder, &guest.text(at, length)?)
    });
    Ok(())
}
