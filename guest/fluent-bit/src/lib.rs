//! The engine behind the C ABI of Fluent Bit's `wasm` filter.

#![cfg(target_arch = "wasm32")]

mod allocator;
mod buffers;
mod clock;
mod filter;
mod fold_watch;
mod metrics_file;
mod room;
mod startup;
mod store;
mod tick;
mod tick_watch;
mod troubles;
mod wasi;

use std::cell::UnsafeCell;

use allocator::Allocator;
use auditfold_engine::Output;
use buffers::Buffers;
use clock::Stamp;
use filter::Filter;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator::new();

/// State that lives between calls.
struct Global<T>(UnsafeCell<T>);

// SAFETY: a module has one thread.
unsafe impl<T> Sync for Global<T> {}

static FILTER: Global<Option<Box<Filter>>> = Global(UnsafeCell::new(None));
static BUFFERS: Global<Buffers> = Global(UnsafeCell::new(Buffers::new()));

/// Fluent Bit drops a record that is answered with an empty string.
const DROPPED: *const u8 = c"".as_ptr().cast();

#[inline(always)]
fn with_filter<T>(act: impl FnOnce(&mut Filter) -> T) -> T {
    // SAFETY: the host makes one call at a time, and no import calls back.
    act(unsafe { &mut *FILTER.0.get() }.get_or_insert_with(startup::start))
}

#[unsafe(no_mangle)]
extern "C" fn _initialize() {
    with_filter(|_| ());
}

/// Returns a NUL-terminated record, which stays valid until the next call.
///
/// # Safety
/// `tag` and `record` are null or come from `malloc`, with at least these lengths.
#[unsafe(no_mangle)]
unsafe extern "C" fn auditfold(
    tag: *const u8,
    tag_length: usize,
    seconds: u32,
    nanoseconds: u32,
    record: *const u8,
    record_length: usize,
) -> *const u8 {
    if record.is_null() {
        wasi::say(&["Fluent Bit could not copy a record into the module's memory, so that record is lost"]);
        return DROPPED;
    }
    if tag.is_null() {
        return record;
    }
    // SAFETY: the caller's promise.
    let (tag, text) = unsafe {
        (std::slice::from_raw_parts(tag, tag_length), std::slice::from_raw_parts(record, record_length))
    };
    with_filter(|filter| match filter.handle(tag, Stamp::new(seconds, nanoseconds), text) {
        Output::Input => record,
        Output::Nothing => DROPPED,
        Output::Record => filter.terminated_record().as_ptr(),
    })
}

/// Without this export, a record over 8 KB would arrive as a null pointer.
#[unsafe(no_mangle)]
extern "C" fn malloc(size: usize) -> *mut u8 {
    // SAFETY: as in `with_filter`.
    unsafe { &mut *BUFFERS.0.get() }.lend(size).unwrap_or(std::ptr::null_mut())
}

#[unsafe(no_mangle)]
extern "C" fn free(buffer: *mut u8) {
    // SAFETY: as in `with_filter`.
    unsafe { &mut *BUFFERS.0.get() }.take_back(buffer);
}
