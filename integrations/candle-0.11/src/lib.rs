//! warpfold kernels as custom operations of candle 0.11, on candle's own storage.
//!
//! ```
//! use candle_core::{Device, Tensor};
//! use warpfold::prelude::*;
//! use warpfold_candle_0_11::Op;
//!
//! #[kernel]
//! fn shift(out: SliceMut<f32>, x: Slice<f32>, by: Val<f32>) {
//!     let i = global_index();
//!     if i < out.len() {
//!         out[i] = x[i] + by;
//!     }
//! }
//!
//! let (shift, x) = (Op::new(shift()), Tensor::new(&[1.0f32, 2.0], &Device::Cpu)?);
//! let y = shift.apply(x.shape(), Grid::covering(x.elem_count()), (&x, 0.5))?;
//! assert_eq!(y.to_vec1::<f32>()?, [1.5, 2.5]);
//! # Ok::<(), candle_core::Error>(())
//! ```
//!
//! The `cuda` feature adds tensors on a GPU. `docs/frameworks.md` is the manual's page.

// Each file names only those above it here:
//
// - `element`: the types that both libraries have.
// - `storage`: candle's memory on each kind of device, as arguments of a launch.
// - `parameter`, `signature`: which tensor or value goes to which parameter.
// - `code`: a kernel's compiled code for each device.
// - `call`: one application of a kernel, as candle's traits want it.
// - `op`: the API.
#![forbid(unsafe_code)]

mod call;
mod code;
mod element;
mod op;
mod parameter;
mod signature;
mod storage;

pub use self::element::Element;
pub use self::op::Op;
pub use self::signature::OpSignature;

/// Compiles and runs the code in the manual.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/frameworks.md")]
mod manual {}
