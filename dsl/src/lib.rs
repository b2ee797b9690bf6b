//! The typed builder of warpfold. This crate is internal: depend on `warpfold`.
//!
//! A closure given to [`kernel`] or [`function`] runs once, and each operation on a [`Val`] appends
//! a step to that function's tape (`record`). When a kernel is compiled, the tapes that it reaches
//! become one IR module (`link`).
//!
//! The modules form layers, and each uses only those before it:
//!
//! 1. `record`: tapes, and the recorder that writes them. Its values have no Rust types.
//! 2. `types`: [`Val`] and the types that it holds, how they flatten to scalars, and how they compare.
//! 3. `control`: branches, loops, labelled blocks and variables.
//! 4. `ops`: operators and methods on numbers, vectors and arrays.
//! 5. `range`: counted loops.
//! 6. `memory`: slices and views; local, shared and constant arrays; atomics.
//! 7. `functions`: device functions, kernels and programs.
//! 8. `threads`, `math`, `debug`, `inline_ptx`: the library that is written in the layers before it.
//! 9. `random`, `tile`: random numbers, which use `math`, and tiles, which use `threads`.
//! 10. `syntax`: what `#[kernel]` and `#[device]` expand to, with patterns and iterators.
//! 11. `foreign`: other crates' types, each under a feature.
//! 12. `link`: turns tapes into an IR module.

#![warn(missing_debug_implementations)]

#[cfg(not(target_pointer_width = "64"))]
compile_error!("warpfold needs a 64-bit host: `usize` has 64 bits on the device");

#[macro_use]
mod types;

mod control;
mod debug;
#[cfg(any(feature = "glam-0_34", feature = "num-complex-0_4"))]
pub mod foreign;
mod functions;
mod inline_ptx;
mod link;
mod math;
mod memory;
mod ops;
mod random;
mod range;
mod record;
#[doc(hidden)]
#[allow(missing_debug_implementations, reason = "only generated code meets these types")]
pub mod syntax;
mod threads;
pub mod tile;

pub use control::{
    Label, Loop, ParamVar, Var, break_loop, continue_loop, current_loop, device_assert, if_else, labelled,
    loop_forever, return_early, return_value, select, usually, when, while_loop,
};
pub use functions::{
    Bind, Body, Dims, Function, Kernel, Kernels, Program, RecursiveBody, Signature, function, kernel,
    recursive,
};
pub use inline_ptx::{inline_ptx, inline_ptx_or};
pub use math::{libdevice, libdevice_or};
pub use memory::{
    Atomic, AtomicAddend, AtomicInteger, AtomicNumber, ColumnMajor, Coordinates, DynamicShared, Order,
    RowMajor, Scope, Slice, SliceMut, Strided, View, ViewIndex, ViewMut, ViewPosition, fence, local,
    local_uninit, shared, table,
};
pub use ops::{
    DeviceAdd, DeviceBitAnd, DeviceBitOr, DeviceBitXor, DeviceDiv, DeviceMul, DeviceNeg, DeviceNot,
    DeviceRem, DeviceShl, DeviceShr, DeviceSub, Index, Vec2, Vec3, Vec4, VectorOperand, lit,
};
pub use random::Philox;
pub use range::{Range, for_range, for_range_inclusive, range};
pub use syntax::iter::{Iter, Ref};
pub use threads::{
    Dim3, Lanes, ballot, barrier, barrier_all, barrier_any, barrier_count, block_dim, block_idx,
    block_reduce, block_scan, block_scan_exclusive, global_index, global_index_u32, global_position,
    global_position_u32, grid_dim, lane_id, shuffle, shuffle_down, shuffle_up, shuffle_xor, thread_idx,
    warp_all, warp_any, warp_reduce, warp_scan, warp_scan_exclusive, warp_sync,
};
pub use types::{
    Bits, Comparand, Convertible, DeviceEq, DeviceOrd, DeviceType, Dyn, Float, Integer, Number, Param,
    Scalar, Signed, Symbol, Unsigned, Val, f8e4m3, f8e5m2, symbol, tf32, val,
};

/// What the runtime and the derive macros need, and users don't.
#[doc(hidden)]
pub mod internal {
    pub use crate::debug::{Printable, Printed, print_line};
    pub use crate::functions::Root;
    pub use crate::link::link;
    pub use crate::types::{DeviceEnum, Layout, Leaves, Part, Structure, Variant, discriminant};
}
