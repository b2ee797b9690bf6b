//! GPU kernels in Rust, built from small functions, with inlining as a checked contract.
//!
//! ```
#![doc = include_str!("../examples/quickstart.rs")]
//! ```
//!
//! [`kernel()`] and [`function`] record a closure, and [`macro@kernel`] and [`macro@device`] do the same
//! for ordinary Rust functions; [`Device::compile`] inlines, folds and compiles the result;
//! [`Compiled::launch`] runs it. The manual is in the repository's `docs` folder.

pub use warpfold_dsl::{
    Atomic, AtomicAddend, AtomicInteger, AtomicNumber, Bind, Bits, Body, Comparand, DeviceAdd, DeviceBitAnd,
    DeviceBitOr, DeviceBitXor, DeviceDiv, DeviceEq, DeviceMul, DeviceNeg, DeviceNot, DeviceOrd, DeviceRem,
    DeviceShl, DeviceShr, DeviceSub, Dim3, Dims, Index, Kernels, Label, Loop, Order, ParamVar, Range,
    RecursiveBody, Signature,
};
pub use warpfold_dsl::{Convertible, f8e4m3, f8e5m2, tf32, tile, usually};
pub use warpfold_dsl::{
    Coordinates, Iter, Philox, Ref, Unsigned, VectorOperand, ViewPosition, libdevice, libdevice_or,
};
pub use warpfold_ir::inliner::{Reason, Remark, Remarks, Verdict};
pub use warpfold_ir::{AccessKind, Fault, FaultKind, Frame, Location, MemoryKind, OtherThread};
pub use warpfold_lower::{Arch, ArchError};
pub use warpfold_runtime::{Arg, Compiled, CompiledProgram, DeviceKind, Dumps, Error, ErrorKind, Ptx};
pub use warpfold_runtime::{Basis, Budget, Candidate, Ranking, ResourceSource, Resources, Trial, Tuner};
pub use warpfold_runtime::{BufferView, BufferViewMut, Buffers, Capture, Event, Graph, Pinned, Stream};
pub use warpfold_runtime::{Captured, CudaMut, CudaRef, cudarc, write_report};
pub use warpfold_runtime::{CheckFate, CheckKind, CheckRemark, Checks};
pub use warpfold_runtime::{Executor, Fingerprint, size_on_device};

pub mod algorithms;

#[cfg(feature = "glam-0_34")]
pub use warpfold_dsl::foreign::glam as glam_0_34;
#[cfg(feature = "num-complex-0_4")]
pub use warpfold_dsl::foreign::num_complex as num_complex_0_4;

#[doc(inline)]
pub use self::prelude::*;

/// What most programs need: `use warpfold::prelude::*;`.
pub mod prelude {
    pub use half::{bf16, f16};
    pub use warpfold_dsl::{
        ColumnMajor, DeviceType, Dyn, Float, Function, Integer, Kernel, Number, Param, Program, RowMajor,
        Scalar, Signed, Slice, SliceMut, Strided, Symbol, Val, Var, View, ViewIndex, ViewMut,
    };
    pub use warpfold_dsl::{DynamicShared, Lanes, Scope, Vec2, Vec3, Vec4};
    pub use warpfold_dsl::{
        ballot, lane_id, shuffle, shuffle_down, shuffle_up, shuffle_xor, warp_all, warp_any, warp_sync,
    };
    pub use warpfold_dsl::{barrier, barrier_all, barrier_any, barrier_count, fence, shared};
    pub use warpfold_dsl::{
        block_dim, block_idx, global_index, global_index_u32, global_position, global_position_u32, grid_dim,
        thread_idx,
    };
    pub use warpfold_dsl::{
        block_reduce, block_scan, block_scan_exclusive, warp_reduce, warp_scan, warp_scan_exclusive,
    };
    pub use warpfold_dsl::{
        break_loop, continue_loop, current_loop, for_range, for_range_inclusive, if_else, loop_forever,
        range, return_early, return_value, select, when, while_loop,
    };
    pub use warpfold_dsl::{device_assert, inline_ptx, inline_ptx_or, local_uninit};
    pub use warpfold_dsl::{function, kernel, labelled, lit, local, recursive, symbol, table, val};
    pub use warpfold_ir::Inline;
    pub use warpfold_ir::inliner::{Inlining, Math};
    pub use warpfold_macros::{DeviceType, Param, device, device_println, kernel};
    pub use warpfold_runtime::{Buffer, Device, Grid, Options, Shaped, SharedLen, compile_ptx};
}

/// For the code that the macros generate. It is not part of the API, and may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use warpfold_dsl::internal::{
        DeviceEnum, Layout, Leaves, Part, Printable, Structure, Variant, discriminant, print_line,
    };
    pub use warpfold_dsl::syntax::*;
    pub use warpfold_runtime::internal::Args;
}

/// Compiles and runs the code in the manual, but for the page that `tests/integrations` has.
#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../README.md")]
    mod readme {}
    #[doc = include_str!("../docs/tutorial.md")]
    mod tutorial {}
    #[doc = include_str!("../docs/cuda.md")]
    mod cuda {}
    #[doc = include_str!("../docs/inlining.md")]
    mod inlining {}
    #[doc = include_str!("../docs/report.md")]
    mod report {}
    #[doc = include_str!("../docs/language.md")]
    mod language {}
    #[doc = include_str!("../docs/memory.md")]
    mod memory {}
    #[doc = include_str!("../docs/attributes.md")]
    mod attributes {}
    #[doc = include_str!("../docs/threads.md")]
    mod threads {}
    #[doc = include_str!("../docs/tiles.md")]
    mod tiles {}
    #[doc = include_str!("../docs/algorithms.md")]
    mod algorithms {}
    #[doc = include_str!("../docs/debugging.md")]
    mod debugging {}
    #[doc = include_str!("../docs/checks.md")]
    mod checks {}
    #[doc = include_str!("../docs/math.md")]
    mod math {}
    #[doc = include_str!("../docs/tuning.md")]
    mod tuning {}
    #[doc = include_str!("../docs/devices.md")]
    mod devices {}
    #[doc = include_str!("../docs/export.md")]
    mod export {}
}
