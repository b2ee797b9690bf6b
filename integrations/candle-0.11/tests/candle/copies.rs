//! That the CPU works on candle's own storage: a copy would have to be allocated.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use candle_core::{Device, Result};
use warpfold::prelude::*;
use warpfold_candle_0_11::Op;

use crate::{accumulate, counting, grid, shift};

const SIDE: usize = 256;
const TENSOR_BYTES: usize = SIDE * SIDE * size_of::<f32>();

thread_local!(static ALLOCATED: Cell<usize> = const { Cell::new(0) });

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: it passes each call on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATED.set(ALLOCATED.get().wrapping_add(layout.size()));
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(pointer, layout) }
    }
}

/// How many tensors' worth a call allocates, once it has compiled.
fn allocated<T>(call: impl Fn() -> Result<T>) -> Result<usize> {
    call()?;
    ALLOCATED.set(0);
    call().map(|_| (ALLOCATED.get() + TENSOR_BYTES / 2) / TENSOR_BYTES)
}

#[test]
fn only_the_output_is_allocated() -> Result<()> {
    let (shift, accumulate) = (Op::new(shift()), Op::new(accumulate()));
    let wide = || counting(SIDE, SIDE + 3, &Device::Cpu);
    let (x, gaps) = (wide()?.flatten_all()?.narrow(0, 1, SIDE * SIDE)?, wide()?.narrow(1, 3, SIDE)?);
    let across = counting(SIDE, SIDE, &Device::Cpu)?.t()?;
    assert_eq!(allocated(|| shift.apply(x.shape(), grid(&x), (&x, 1.0)))?, 1);
    assert_eq!(allocated(|| accumulate.apply(gaps.shape(), grid(&x), (&gaps,)))?, 1);
    assert_eq!(allocated(|| accumulate.apply_in_place(&gaps, grid(&x), (&across,)))?, 0);
    Ok(())
}

/// This also shows that the count sees a copy.
#[test]
fn a_kernel_that_needs_alignment_gets_a_copy_of_a_tensor_that_lacks_it() -> Result<()> {
    let slide = Op::new(kernel("slide", |x: SliceMut<f32>| x.as_vec4().set(0, x.as_vec4().get(1))));
    let all = counting(SIDE + 1, SIDE, &Device::Cpu)?.flatten_all()?;
    for (start, copies) in [(4, 0), (1, 1)] {
        let x = all.narrow(0, start, SIDE * SIDE)?;
        assert_eq!(allocated(|| slide.apply_in_place(&x, Grid::new(1, 1), ()))?, copies);
    }
    Ok(())
}
