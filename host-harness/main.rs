//! The `auditfold` command.

use std::io::{self, Write};
use std::mem::ManuallyDrop;
use std::os::fd::{BorrowedFd, FromRawFd, OwnedFd};
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};

const STDOUT: i32 = 1;

static STDOUT_WAS_CLOSED: AtomicBool = AtomicBool::new(false);

/// Runs before Rust's own start, which opens /dev/null in the place of a closed standard output.
#[used]
#[cfg_attr(target_vendor = "apple", unsafe(link_section = "__DATA,__mod_init_func"))]
#[cfg_attr(not(target_vendor = "apple"), unsafe(link_section = ".init_array"))]
static BEFORE_MAIN: extern "C" fn() = note_closed_stdout;

extern "C" fn note_closed_stdout() {
    // SAFETY: there is no other thread yet, and asking for the flags of a closed descriptor only fails.
    let flags = rustix::io::fcntl_getfd(unsafe { BorrowedFd::borrow_raw(STDOUT) });
    STDOUT_WAS_CLOSED.store(flags.is_err(), Ordering::Relaxed);
}

/// Makes a closed standard output a pipe without a reader, so that no record goes to /dev/null unnoticed.
fn break_closed_stdout() -> anyhow::Result<()> {
    if STDOUT_WAS_CLOSED.load(Ordering::Relaxed) {
        // SAFETY: the descriptor is open by now, and stays open.
        let mut stdout = ManuallyDrop::new(unsafe { OwnedFd::from_raw_fd(STDOUT) });
        rustix::io::dup2(io::pipe()?.1, &mut stdout)?;
    }
    Ok(())
}

fn main() -> ExitCode {
    break_closed_stdout().and_then(|()| auditfold::commands::run()).unwrap_or_else(|error| {
        // Standard error may be the same broken pipe.
        _ = writeln!(io::stderr(), "auditfold: {error:#}");
        ExitCode::from(2)
    })
}
