//! Counts each thread's allocations.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use warpfold::Error;

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

/// For a test program's `#[global_allocator]`. The stand-in is a library with its own, so its allocations are not counted.
pub struct Counting;

// SAFETY: it forwards to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promise.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(pointer, layout) }
    }
}

/// How often this thread has allocated.
pub fn allocated() -> usize {
    ALLOCATIONS.get()
}

/// How often this thread allocates in a second run of `work`.
pub fn allocations(mut work: impl FnMut() -> Result<(), Error>) -> usize {
    work().unwrap();
    let before = ALLOCATIONS.get();
    work().unwrap();
    ALLOCATIONS.get() - before
}
