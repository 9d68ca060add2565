//! The module's allocator: talc, behind a few spare blocks of each small size.
//!
//! The standard allocator holds assertions. talc has none, but takes some 180 steps to hand out a block and take it
//! back. Most blocks live for one event or two, and a spare one takes 30.

use std::alloc::{GlobalAlloc, Layout};
use std::cell::Cell;
use std::ptr;

use talc::TalckWasm;

/// Small blocks have a multiple of this size.
const STEP: usize = 16;
const ALIGN: usize = 8;

/// Up to 2 KB, which holds an event without bodies.
const SIZES: usize = 128;

/// So the spare blocks take half a megabyte at most.
const SPARES_OF_A_SIZE: usize = 4;

/// What a spare block holds.
struct Spare {
    next: *mut Spare,
    /// How many there are from this one on.
    count: usize,
}

pub struct Allocator {
    heap: TalckWasm,
    spares: [Cell<*mut Spare>; SIZES],
}

// SAFETY: a module has one thread.
unsafe impl Sync for Allocator {}

impl Allocator {
    pub const fn new() -> Self {
        // SAFETY: a module has one thread.
        Self {
            heap: unsafe { TalckWasm::new_global() },
            spares: [const { Cell::new(ptr::null_mut()) }; SIZES],
        }
    }

    /// The first spare block that would do, if blocks like this are kept.
    #[inline(always)]
    fn spares_for(&self, layout: Layout) -> Option<&Cell<*mut Spare>> {
        self.spares.get(layout.size().wrapping_sub(1) / STEP).filter(|_| layout.align() <= ALIGN)
    }

    /// The layout that the heap knows the block by.
    fn in_heap(&self, layout: Layout) -> Layout {
        let rounded = |_| Layout::from_size_align(layout.size().next_multiple_of(STEP), ALIGN).ok();
        self.spares_for(layout).and_then(rounded).unwrap_or(layout)
    }

    #[inline(never)]
    unsafe fn take_from_heap(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise that the size is not 0.
        unsafe { self.heap.alloc(self.in_heap(layout)) }
    }

    #[inline(never)]
    unsafe fn return_to_heap(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the block came from `take_from_heap`, with a layout that rounds to the same.
        unsafe { self.heap.dealloc(block, self.in_heap(layout)) }
    }
}

// SAFETY: a block is in use, or spare, or the heap's. A spare one is large and aligned enough for a `Spare`, and for
// every layout that leads to its list.
unsafe impl GlobalAlloc for Allocator {
    #[inline(never)]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        unsafe {
            match self.spares_for(layout).filter(|first| !first.get().is_null()) {
                Some(first) => first.replace((*first.get()).next).cast(),
                None => self.take_from_heap(layout),
            }
        }
    }

    #[inline(never)]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe {
            if let Some(first) = self.spares_for(layout)
                && let count @ ..SPARES_OF_A_SIZE = first.get().as_ref().map_or(0, |spare| spare.count)
            {
                let spare = block.cast::<Spare>();
                return spare.write(Spare { next: first.replace(spare), count: count + 1 });
            }
            self.return_to_heap(block, layout);
        }
    }

    #[inline(never)]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        unsafe {
            let wanted = Layout::from_size_align_unchecked(size, layout.align());
            // The heap can often resize a large block where it lies.
            if self.spares_for(layout).or(self.spares_for(wanted)).is_none() {
                return self.heap.realloc(block, layout, size);
            }
            let moved = self.alloc(wanted);
            if !moved.is_null() {
                ptr::copy_nonoverlapping(block, moved, layout.size().min(size));
                self.dealloc(block, layout);
            }
            moved
        }
    }
}
