//! The runtime of warpfold: compiling, devices, buffers and launches.
//!
//! This crate is internal: depend on `warpfold`. It is the only one that names cudarc.
//!
//! Its modules are layers, and each names only those above it in this list.
//!
//! | Module | Job |
//! | --- | --- |
//! | `error`, `environment`, `sync` | The error type, variables and locks |
//! | `compile` | Options, the steps from a kernel to PTX, exported files and the cache. It needs no device |
//! | `inspect` | What a compile made: checks, resources, budgets and the report |
//! | `backend` | The GPU, the CPU and the checker: raw memory and launches |
//! | `device` | The typed API: devices, buffers, streams, events, graphs and launches |
//! | `tune`, `interop`, `ndarray` | Users of that API: the tuner, cudarc's types and ndarray's |

mod backend;
mod compile;
mod device;
mod environment;
mod error;
mod inspect;
mod interop;
#[cfg(feature = "ndarray-0_17")]
mod ndarray;
mod sync;
mod tune;

pub use compile::{Budget, Dumps, Fingerprint, Options};
pub use cudarc;
pub use device::{
    Arg, Buffer, BufferView, BufferViewMut, Buffers, Capture, Captured, Compiled, CompiledProgram, Device,
    DeviceKind, Event, Executor, Graph, Grid, Pinned, Shaped, SharedLen, Stream, size_on_device,
};
pub use error::{Error, ErrorKind};
pub use inspect::{CheckFate, CheckKind, CheckRemark, Checks};
pub use inspect::{Ptx, ResourceSource, Resources, compile_ptx, write_report};
pub use interop::{CudaMut, CudaRef};
pub use tune::{Basis, Candidate, Ranking, Trial, Tuner};

/// What the derive macros need, and users don't.
#[doc(hidden)]
pub mod internal {
    pub use crate::device::args::Args;
}
