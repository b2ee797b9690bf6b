//! The types that both libraries have.

use candle_core::{CpuStorage, WithDType};
use warpfold::{DeviceType, bf16, f16};

/// What a tensor of an operation may hold: `f16`, `bf16`, `f32`, `f64`, `u8`, `u32`, `i16`, `i32` or `i64`. It is sealed.
pub trait Element: DeviceType + WithDType + Sealed {}

/// It cannot be named outside this crate.
pub trait Sealed: OnGpu + Sized {
    /// candle has only the shared form of this.
    fn items_mut(storage: &mut CpuStorage) -> Option<&mut [Self]>;
}

macro_rules! elements {
    ($($ty:ty: $variant:ident),*) => {$(
        impl Element for $ty {}
        impl OnGpu for $ty {}
        impl Sealed for $ty {
            fn items_mut(storage: &mut CpuStorage) -> Option<&mut [Self]> {
                if let CpuStorage::$variant(items) = storage { Some(items) } else { None }
            }
        }
    )*};
}

elements!(f16: F16, bf16: BF16, f32: F32, f64: F64, u8: U8, u32: U32, i16: I16, i32: I32, i64: I64);

#[cfg(feature = "cuda")]
pub trait OnGpu:
    candle_core::cuda::CudaDType
    + warpfold::cudarc::driver::DeviceRepr
    + warpfold::cudarc::driver::ValidAsZeroBits
{
}

#[cfg(not(feature = "cuda"))]
pub trait OnGpu {}
