//! candle's memory on each kind of device, as arguments of a launch.

mod cpu;
#[cfg(feature = "cuda")]
mod cuda;

use std::ops::Range;

use candle_core::backend::BackendStorage;
use candle_core::{Error, Result};
use warpfold::{Arg, Device, Slice, SliceMut};

use crate::element::Element;

/// One of candle's devices.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Cpu,
    #[cfg(feature = "cuda")]
    Cuda(candle_core::cuda::DeviceId),
}

pub trait Storage: BackendStorage {
    fn place(&self) -> Place;

    /// A device whose launches are in order with candle's work on this storage.
    fn open(&self) -> std::result::Result<Device, warpfold::Error>;

    /// New storage on the same device.
    fn zeros<T: Element>(&self, len: usize) -> Result<Self>;

    fn read<T: Element>(&self, range: Range<usize>) -> Result<impl Arg<Slice<T>>>;

    fn write<T: Element>(&mut self, range: Range<usize>) -> Result<impl Arg<SliceMut<T>>>;
}

fn beyond_the_storage() -> Error {
    Error::Msg("a tensor's layout reaches beyond its storage".into())
}
